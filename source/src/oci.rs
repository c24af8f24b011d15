//! Fetches a chart from an OCI registry: picks a tag, reads its manifest, and downloads the chart's
//! layer, which is checked against its digest. `artifact` does the like for other files, and `cosign`
//! checks the signatures of both.

mod artifact;
mod challenge;
mod cosign;
mod manifest;
mod name;
mod registry;
mod unpack;

use std::time::Duration;

use bytes::Bytes;

use crate::digest::Digest;
use crate::fetch::{Fetch, or_last_known};
use crate::request::unfetched;
use crate::{Archive, Class, Error, Fetcher, Remote, Version, limits};
pub use artifact::Artifacts;
pub use cosign::CosignKeys;
use manifest::Manifest;
use name::{Name, Pin};
use registry::Registry;

impl Fetcher {
    /// The chart at `oci://HOST/PATH`. A `:TAG` or `@DIGEST` in the URL wins over a range.
    pub fn oci_chart(
        &self,
        remote: &Remote,
        version: Version<'_>,
        max_age: Duration,
    ) -> Result<Archive, Error> {
        let remote = &self.mirrored(remote);
        let fetch = Fetch::new(self, remote, max_age);
        let chart = self.cache().making_room(|| chart(&fetch, None, version));
        chart.map_err(|error| unfetched(&error, remote))
    }
}

/// With `chart`, the remote's URL is the prefix under which that chart is.
pub(crate) fn chart(
    fetch: &Fetch<'_>,
    chart: Option<&str>,
    version: Version<'_>,
) -> Result<Archive, Error> {
    let name = Name::parse(&fetch.remote.url, chart)?;
    let _guard = fetch.lock_key(&fetch.key(&["oci", &name.to_string()]))?;
    let mut pull = Pull {
        fetch,
        registry: Registry::new(fetch, &name),
        name: &name,
    };
    match (&name.pin, version) {
        (Some(Pin::Tag(tag)), Version::Exact(wanted)) if !same_version(tag, wanted) => {
            Err(Error::invalid(format!(
                "the URL has the tag {tag} and the version is {wanted}; keep one"
            )))
        }
        (Some(pin), _) => pull.pinned(pin),
        (None, Version::Exact(version)) => pull.exact(version),
        (None, Version::Range(_)) => {
            let best = pull.best(version)?;
            pull.pinned(&best)
        }
    }
}

struct Pull<'a> {
    fetch: &'a Fetch<'a>,
    name: &'a Name,
    registry: Registry<'a>,
}

impl Pull<'_> {
    fn exact(&mut self, version: &str) -> Result<Archive, Error> {
        let pin = Pin::tag(version)?;
        let Some(other) = other_spelling(version) else {
            return self.pinned(&pin);
        };
        let key = self.key(&other);
        let pulled = self.pinned(&pin).or_else(|error| match error.class() {
            Class::NotFound => self.pinned(&other).map_err(|_| error),
            _ => Err(error),
        });
        or_last_known(pulled, || self.cached(self.fetch.any_answer(&key)?, &other))
    }

    fn best(&mut self, range: Version<'_>) -> Result<Pin, Error> {
        let choose = |tags: &[String]| {
            let versions: Vec<_> = tags.iter().map(|tag| name::version_of(tag)).collect();
            range.choose(&versions.iter().map(String::as_str).collect::<Vec<_>>())
        };
        let key = self.fetch.key(&["oci tags", &self.name.to_string()]);
        let known: Option<Vec<String>> = self.fetch.fresh_answer(&key);
        let version = match known.and_then(|tags| choose(&tags).ok()) {
            Some(version) => version,
            None => {
                let tags = self.registry.tags()?;
                self.fetch.remember(&key, &tags)?;
                choose(&tags)?
            }
        };
        Pin::tag(&version)
    }

    fn pinned(&mut self, pin: &Pin) -> Result<Archive, Error> {
        let key = self.key(pin);
        let layer = match pin {
            Pin::Digest(_) => self.fetch.any_answer(&key),
            Pin::Tag(_) => self.fetch.fresh_answer(&key),
        };
        if let Some(archive) = layer.and_then(|layer| self.cached(layer, pin)) {
            return Ok(archive);
        }
        or_last_known(self.download(pin), || {
            self.cached(
                self.fetch.any_answer(&key).filter(|_| pin.is_release())?,
                pin,
            )
        })
    }

    fn download(&mut self, pin: &Pin) -> Result<Archive, Error> {
        let layer = manifest::chart_layer(pin, |pin| self.registry.manifest(pin))?;
        let bytes = self.blob(&layer, "the chart", limits::ARCHIVE_BYTES)?;
        self.fetch.remember(&self.key(pin), &layer)?;
        let label = self.name.label(pin);
        Ok(Archive { bytes, label })
    }

    fn blob(&mut self, digest: &Digest, what: &str, limit: u64) -> Result<Bytes, Error> {
        if let Some(bytes) = self.fetch.content(digest) {
            return Ok(bytes);
        }
        let bytes = self.registry.blob(digest, what, limit)?;
        self.fetch.keep_content(&bytes)?;
        Ok(bytes.into())
    }

    fn manifest(&mut self, digest: &Digest) -> Result<Manifest, Error> {
        if let Some(json) = self.fetch.content(digest) {
            return Manifest::parse(&json);
        }
        let json = self.registry.manifest(&Pin::Digest(digest.clone()))?;
        self.fetch.keep_content(&json)?;
        Manifest::parse(&json)
    }

    fn cached(&self, layer: Digest, pin: &Pin) -> Option<Archive> {
        let (bytes, label) = (self.fetch.content(&layer)?, self.name.label(pin));
        Some(Archive { bytes, label })
    }

    fn key(&self, pin: &Pin) -> Digest {
        self.fetch.key(&["oci chart", &self.name.label(pin)])
    }
}

/// The tag of a whole version with a `v` that it lacks, or without the one that it has.
fn other_spelling(version: &str) -> Option<Pin> {
    let other = match version.strip_prefix('v') {
        Some(bare) => Pin::tag(bare),
        None => Pin::tag(&format!("v{version}")),
    };
    other
        .ok()
        .filter(|_| Pin::tag(version).is_ok_and(|it| it.is_release()))
}

fn same_version(tag: &str, version: &str) -> bool {
    let [tag, version] = [tag, version].map(|text| name::version_of(text.trim_start_matches('v')));
    tag == version
}
