//! Reads an artifact as files, as `flux push artifact` and `oras push` make them.
//!
//! A tag is first resolved to a digest. All else goes by that digest, so that what is read is what
//! was verified, even if the tag moves in between.

use std::time::Duration;

use super::cosign::CosignKeys;
use super::manifest::{Layer, Manifest};
use super::name::{Name, Pin};
use super::registry::Registry;
use super::unpack::Unpacked;
use super::{Pull, other_spelling};
use crate::digest::Digest;
use crate::error::printable;
use crate::fetch::{Fetch, or_last_known};
use crate::request::unfetched;
use crate::{Archive, Class, Error, Fetcher, Remote, Tree, Version, address, limits};

const TITLE: &str = "org.opencontainers.image.title";
/// How oras marks a layer that it made of a folder.
const IS_FOLDER: &str = "io.deis.oras.content.unpack";

/// One repository of a registry. Digests are given and taken as `sha256:HEX`.
pub struct Artifacts {
    fetcher: Fetcher,
    remote: Remote,
    is_plain: bool,
    max_age: Duration,
}

impl Fetcher {
    /// The repository at `oci://HOST/PATH`. With `insecure` it is spoken to without TLS, unless a
    /// mirror leads to another registry. This does no I/O.
    pub fn artifacts(&self, remote: &Remote, insecure: bool, max_age: Duration) -> Artifacts {
        let mirrored = self.mirrored(remote);
        let registry = |it: &Remote| Name::parse(&it.url, None).ok().map(|name| name.registry);
        Artifacts {
            fetcher: self.clone(),
            is_plain: insecure && registry(remote) == registry(&mirrored),
            remote: mirrored,
            max_age,
        }
    }
}

impl Artifacts {
    /// The digest that this very tag has.
    pub fn tagged(&self, tag: &str) -> Result<String, Error> {
        Ok(self
            .pull(|pull| self.digest(pull, &Pin::tag(tag)?))?
            .to_string())
    }

    /// The digest of a version, whose tag is chosen as a chart's is.
    pub fn version(&self, version: Version<'_>) -> Result<String, Error> {
        let digest = self.pull(|pull| {
            let Version::Exact(version) = version else {
                let best = pull.best(version)?;
                return self.digest(pull, &best);
            };
            let found = self.digest(pull, &Pin::tag(version)?);
            found.or_else(|error| match other_spelling(version) {
                Some(other) if matches!(error.class(), Class::NotFound | Class::Unavailable) => {
                    self.digest(pull, &other).map_err(|_| error)
                }
                _ => Err(error),
            })
        })?;
        Ok(digest.to_string())
    }

    /// Fails unless one of `keys` has signed this digest.
    pub fn verify(&self, digest: &str, keys: &CosignKeys) -> Result<(), Error> {
        let digest = Digest::parse(digest)?;
        let verified = self.attempt(|pull| keys.verify(pull, &digest));
        let url = address::label(&self.remote.url);
        verified.map_err(|error| error.within(&format!("cannot verify {url}@{digest}")))
    }

    /// The files of the artifact, or of its first layer of `media_type`. Its digest is their commit.
    pub fn files(&self, digest: &str, media_type: Option<&str>) -> Result<Tree, Error> {
        self.pull(|pull| pull.files(&Digest::parse(digest)?, media_type))
    }

    /// The chart that `helm push` stored under this digest.
    pub fn chart(&self, digest: &str) -> Result<Archive, Error> {
        self.pull(|pull| pull.pinned(&Pin::Digest(Digest::parse(digest)?)))
    }

    fn pull<T>(&self, work: impl Fn(&mut Pull<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.attempt(work)
            .map_err(|error| unfetched(&error, &self.remote))
    }

    fn attempt<T>(&self, work: impl Fn(&mut Pull<'_>) -> Result<T, Error>) -> Result<T, Error> {
        let name = Name::parse(&self.remote.url, None)?;
        if name.pin.is_some() {
            return Err(Error::invalid(
                "its URL has a tag or a digest; give that apart",
            ));
        }
        let fetch = Fetch::new(&self.fetcher, &self.remote, self.max_age);
        let _guard = fetch.lock_key(&fetch.key(&["oci", &name.to_string()]))?;
        fetch.cache().making_room(|| {
            let mut registry = Registry::new(&fetch, &name);
            if self.is_plain {
                registry.use_plain_http();
            }
            work(&mut Pull {
                fetch: &fetch,
                name: &name,
                registry,
            })
        })
    }

    fn digest(&self, pull: &mut Pull<'_>, tag: &Pin) -> Result<Digest, Error> {
        // An answer that came without TLS is not for those who asked for TLS.
        let (fetch, way) = (pull.fetch, self.is_plain.to_string());
        let question = fetch.key(&["oci digest", &pull.name.label(tag), &way]);
        if let Some(digest) = fetch.fresh_answer(&question) {
            return Ok(digest);
        }
        let asked = pull.registry.manifest(tag).and_then(|json| {
            Manifest::parse(&json)?;
            let digest = fetch.keep_content(&json)?;
            fetch.remember(&question, &digest).map(|()| digest)
        });
        or_last_known(asked, || {
            fetch.any_answer(&question).filter(|_| tag.is_release())
        })
    }
}

impl Pull<'_> {
    fn files(&mut self, digest: &Digest, media_type: Option<&str>) -> Result<Tree, Error> {
        let manifest = self.manifest(digest)?;
        let layers = chosen(&manifest, media_type)?;
        let (mut unpacked, mut left) = (Unpacked::default(), limits::ARTIFACT_BYTES);
        for layer in &layers {
            let too_large = || limits::too_large("the artifact", limits::ARTIFACT_BYTES);
            left = left.checked_sub(layer.size).ok_or_else(too_large)?;
            let bytes = self.blob(&Digest::parse(&layer.digest)?, "a layer", layer.size)?;
            // Alone, an archive is the artifact's content whatever it is called, as under Flux.
            let is_archive = layer.annotation(IS_FOLDER) == Some("true")
                || (layers.len() == 1 && Unpacked::is_compressed(&bytes));
            match layer.annotation(TITLE).filter(|_| !is_archive) {
                Some(path) => unpacked.add_file(path, bytes)?,
                None => unpacked.add_archive(&bytes)?,
            }
        }
        let label = format!("{}@sha256:{}:", self.name, &digest.hex()[..12]);
        Ok(Tree::of_commit(
            unpacked.into_top(),
            digest.to_string(),
            label,
        ))
    }
}

fn chosen<'a>(manifest: &'a Manifest, media_type: Option<&str>) -> Result<Vec<&'a Layer>, Error> {
    let Some(first) = manifest.layers.first() else {
        return Err(Error::invalid(if manifest.manifests.is_empty() {
            "the artifact has no layers"
        } else {
            "it is an image index; name the digest of one artifact in it"
        }));
    };
    let layers = manifest.layers.iter();
    if let Some(wanted) = media_type {
        let found = layers.clone().find(|layer| layer.media_type == wanted);
        return found.map(|layer| vec![layer]).ok_or_else(|| {
            let types = Vec::from_iter(layers.map(|it| &*it.media_type)).join(", ");
            let types = printable(&types);
            Error::not_found(format!(
                "it has no layer of the type {wanted}, only {types}"
            ))
        });
    }
    if first.annotation(TITLE).is_none() {
        // Helm may put a chart's provenance file before the chart.
        let archive = layers.clone().find(|it| it.media_type.contains("tar"));
        return Ok(vec![archive.unwrap_or(first)]);
    }
    let named = Vec::from_iter(layers.filter(|layer| layer.annotation(TITLE).is_some()));
    if named.len() > limits::ARTIFACT_LAYERS {
        let limit = limits::ARTIFACT_LAYERS;
        return Err(Error::invalid(format!(
            "it has more than {limit} layers; push a folder"
        )));
    }
    Ok(named)
}
