//! Fetches a chart from a Helm repository: reads its `index.yaml`, picks a version, and downloads
//! the archive, which is checked against the index's digest if that has one.

mod index;

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::address::{self, Address};
use crate::digest::Digest;
use crate::error::Symptom;
use crate::fetch::{Fetch, or_last_known};
use crate::http::{Client, Request, Response};
use crate::{Archive, Class, Error, Fetcher, Remote, Version, limits, oci};
use index::{Entry, Index};

const HOW_TO_LOG_IN: &str = "give a valid login with `helm repo add`, or in a Secret";

struct Repository<'a> {
    fetch: &'a Fetch<'a>,
    url: Url,
    client: Client,
    authorization: Option<String>,
    /// Whether this fetch has downloaded the index, and not taken it from the cache.
    has_new_index: bool,
}

#[derive(Serialize, Deserialize)]
struct CachedIndex {
    etag: Option<String>,
    index: Index,
}

impl Fetcher {
    /// A chart in a Helm repository, or under an `oci://` prefix.
    ///
    /// In place of a URL, `@NAME` or `alias:NAME` is a repository that `helm repo add` saved.
    pub fn helm_chart(
        &self,
        remote: &Remote,
        name: &str,
        version: Version<'_>,
        max_age: Duration,
    ) -> Result<Archive, Error> {
        // A mirror may name one chart of a registry, whose name is no part of `remote`.
        let whole = Remote {
            url: format!("{}/{name}", remote.url.trim_end_matches('/')),
            ..remote.clone()
        };
        if whole.url.starts_with("oci://")
            && self
                .mirror_of(&whole.url)
                .is_some_and(|it| it.starts_with("oci://"))
        {
            return self.oci_chart(&whole, version, max_age);
        }
        let remote = &self.mirrored(remote);
        let fetch = Fetch::new(self, remote, max_age);
        let chart = self.cache().making_room(|| {
            if remote.url.starts_with("oci://") {
                oci::chart(&fetch, Some(name), version)
            } else {
                chart(&fetch, name, version)
            }
        });
        let repository = address::label(&remote.url);
        chart.map_err(|error| error.within(&format!("cannot fetch {name} from {repository}")))
    }
}

fn chart(fetch: &Fetch<'_>, name: &str, version: Version<'_>) -> Result<Archive, Error> {
    let mut repository = Repository::new(fetch)?;
    let entry = repository.find(name, version)?;
    let is_outdated =
        |error: &Error| error.shows(Symptom::WrongDigest) || error.class() == Class::NotFound;
    match repository.archive(name, &entry) {
        // The chart may have been published again, or moved, since the index was cached.
        Err(error) if is_outdated(&error) && !repository.has_new_index => {
            let current = repository.find_afresh(name, version)?;
            if (&current.url, &current.digest) == (&entry.url, &entry.digest) {
                return Err(error);
            }
            repository.archive(name, &current)
        }
        archive => archive,
    }
}

impl<'a> Repository<'a> {
    fn new(fetch: &'a Fetch<'a>) -> Result<Self, Error> {
        let Address { url, login } = Address::parse(&url_of(fetch)?)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::invalid(
                "a chart repository's URL starts with https://, http:// or oci://",
            ));
        }
        let saved = fetch.user().map(|user| user.helm_repository_at(&url));
        let saved = saved.transpose()?.flatten().unwrap_or_default();
        let mut tls = fetch.credentials().tls().clone();
        saved.add_to(&mut tls)?;
        let login = login.or_else(|| saved.login()).map(|login| login.basic());
        Ok(Self {
            fetch,
            client: Client::new(fetch, &url, tls),
            authorization: fetch.credentials().authorization().or(login),
            has_new_index: false,
            url,
        })
    }

    fn find(&mut self, name: &str, version: Version<'_>) -> Result<Entry, Error> {
        let (url, key) = self.index_and_key();
        let _guard = self.fetch.lock_key(&key)?;
        let cached = self.fetch.cache().answer::<CachedIndex>(&key);
        let is_fresh = cached.as_ref().is_some_and(|c| self.fetch.is_fresh(c));
        let cached = cached.map(|answer| answer.value);
        // What the cached index lacks may have been published since.
        let known = cached
            .as_ref()
            .and_then(|c| c.index.find(name, version).ok());
        if is_fresh && let Some(entry) = known {
            return Ok(entry);
        }
        let found = self.download_index(&url, cached).and_then(|current| {
            self.fetch.remember(&key, &current)?;
            current.index.find(name, version)
        });
        let is_pinned = matches!(version, Version::Exact(_));
        or_last_known(found, || known.filter(|_| is_pinned))
    }

    /// Sends no ETag: one made of a file's size and time can stay the same when a digest changes.
    fn find_afresh(&mut self, name: &str, version: Version<'_>) -> Result<Entry, Error> {
        let (url, key) = self.index_and_key();
        let _guard = self.fetch.lock_key(&key)?;
        let current = self.download_index(&url, None)?;
        self.fetch.remember(&key, &current)?;
        current.index.find(name, version)
    }

    fn index_and_key(&self) -> (Url, Digest) {
        let url = address::below(&self.url, "index.yaml");
        let key = self.fetch.key(&["helm index", url.as_str()]);
        (url, key)
    }

    fn download_index(
        &mut self,
        url: &Url,
        old: Option<CachedIndex>,
    ) -> Result<CachedIndex, Error> {
        let mut headers = vec![("accept-encoding", "gzip")];
        let etag = old.as_ref().and_then(|old| old.etag.as_deref());
        headers.extend(etag.map(|etag| ("if-none-match", etag)));
        let response = self.get(url, &headers)?;
        if let (304, Some(old)) = (response.status(), old) {
            return Ok(old);
        }
        let response = response.success(HOW_TO_LOG_IN)?;
        let etag = response.header("etag").map(str::to_owned);
        let yaml = response.unpacked_bytes(limits::INDEX_BYTES)?;
        let index = Index::parse(&yaml)?;
        self.has_new_index = true;
        Ok(CachedIndex { etag, index })
    }

    fn archive(&mut self, name: &str, entry: &Entry) -> Result<Archive, Error> {
        let url = self.locate(entry)?;
        if url.scheme() == "oci" {
            return self.archive_in_registry(&url, entry);
        }
        let shown = address::shown(&self.url);
        let label = format!("{}/{name}:{}", shown.trim_end_matches('/'), entry.version);
        let bytes = self.packaged_chart(&url, entry)?;
        Ok(Archive { bytes, label })
    }

    fn packaged_chart(&mut self, url: &Url, entry: &Entry) -> Result<Bytes, Error> {
        let listed = Some(entry.digest.as_str()).filter(|digest| !digest.is_empty());
        let listed = listed.map(Digest::parse).transpose()?;
        let fetch = self.fetch;
        let key = fetch.key(&["helm chart", url.as_str()]);
        let _guard = fetch.lock_key(&key)?;
        let expected = listed.clone().or_else(|| fetch.fresh_answer(&key));
        if let Some(bytes) = expected.and_then(|digest| fetch.content(&digest)) {
            return Ok(bytes);
        }
        let downloaded = self.get(url, &[]).and_then(|response| {
            let bytes = response
                .success(HOW_TO_LOG_IN)?
                .bytes(limits::ARCHIVE_BYTES)?;
            match &listed {
                Some(listed) => listed.verify(&bytes, &address::shown(url))?,
                None => expect_gzip(&bytes, url)?,
            }
            fetch.remember(&key, fetch.keep_content(&bytes)?)?;
            Ok(bytes.into())
        });
        or_last_known(downloaded, || {
            fetch.content(&fetch.any_answer(&key).filter(|_| listed.is_none())?)
        })
    }

    fn locate(&self, entry: &Entry) -> Result<Url, Error> {
        // A copy of an index still has the original's absolute URLs, unless it rewrote them.
        let is_own = entry
            .url
            .starts_with(address::below(&self.url, "").as_str());
        let mirrored = self
            .fetch
            .fetcher
            .mirror_of(&entry.url)
            .filter(|_| !is_own && Url::parse(&entry.url).is_ok());
        let url = address::below(&self.url, "")
            .join(mirrored.as_ref().unwrap_or(&entry.url))
            .ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https" | "oci"));
        let mut url = url.filter(|_| !entry.url.is_empty()).ok_or_else(|| {
            let version = &entry.version;
            Error::invalid(format!(
                "the index gives no http, https or oci URL for version {version}"
            ))
        })?;
        // As under Helm, a token in the repository's query also opens the charts in it.
        let is_relative = Url::parse(&entry.url).is_err() && address::same_server(&self.url, &url);
        if is_relative && url.query().is_none() {
            url.set_query(self.url.query());
        }
        Ok(Address::from(url).url)
    }

    fn archive_in_registry(&self, url: &Url, entry: &Entry) -> Result<Archive, Error> {
        let credentials = self.fetch.credentials();
        let is_home = address::authority(url) == address::authority(&self.url);
        let remote = Remote {
            url: url.to_string(),
            credentials: if is_home {
                credentials.clone()
            } else {
                credentials.trust_only()
            },
        };
        oci::chart(
            &self.fetch.for_remote(&remote),
            None,
            Version::Exact(&entry.version),
        )
    }

    /// An index can name any server, and only the repository's own is given the login.
    fn get(&mut self, url: &Url, headers: &[(&str, &str)]) -> Result<Response, Error> {
        let authorization = self.authorization.as_deref();
        let request = Request {
            headers,
            authorization: authorization.filter(|_| address::same_server(&self.url, url)),
            body: None,
        };
        self.client.send(url, request)
    }
}

fn url_of(fetch: &Fetch<'_>) -> Result<String, Error> {
    let url = &fetch.remote.url;
    let Some(name) = url.strip_prefix('@').or(url.strip_prefix("alias:")) else {
        return Ok(url.clone());
    };
    let saved = fetch.user().map(|user| user.helm_repository_named(name));
    let unknown = || Error::not_found("`helm repo add` has saved no such name here; write its URL");
    let url = saved.transpose()?.flatten().ok_or_else(unknown)?.url;
    Ok(fetch.fetcher.mirror_of(&url).unwrap_or(url))
}

/// With no digest to check, this keeps a sign-in page out of the cache.
fn expect_gzip(bytes: &[u8], url: &Url) -> Result<(), Error> {
    if bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(());
    }
    let message = format!("{} sent no packaged chart", address::shown(url));
    Err(Error::new(Class::Unavailable, message))
}
