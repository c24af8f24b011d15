//! One file at an HTTP address, as a kustomization may name among its resources.

use std::time::Duration;

use bytes::Bytes;

use crate::address::Address;
use crate::digest::Digest;
use crate::fetch::Fetch;
use crate::http::{Client, Request};
use crate::request::unfetched;
use crate::{Error, Fetcher, Remote, limits};

impl Fetcher {
    /// The body of an `https://` or `http://` address.
    pub fn file(&self, remote: &Remote, max_age: Duration) -> Result<Bytes, Error> {
        let remote = &self.mirrored(remote);
        let fetch = Fetch::new(self, remote, max_age);
        let file = self.cache().making_room(|| download(&fetch));
        file.map_err(|error| unfetched(&error, remote))
    }
}

fn download(fetch: &Fetch<'_>) -> Result<Bytes, Error> {
    let Address { url, login } = Address::parse(&fetch.remote.url)?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Error::invalid(
            "a file's URL starts with https:// or http://",
        ));
    }
    let key = fetch.key(&["file", url.as_str()]);
    let _guard = fetch.lock_key(&key)?;
    if let Some(bytes) = (fetch.fresh_answer::<Digest>(&key)).and_then(|it| fetch.content(&it)) {
        return Ok(bytes);
    }
    let login = login.map(|login| login.basic());
    let authorization = fetch.credentials().authorization().or(login);
    let request = Request {
        authorization: authorization.as_deref(),
        ..Request::default()
    };
    let mut client = Client::new(fetch, &url, fetch.credentials().tls().clone());
    let response = client.send(&url, request)?;
    let response = response.success("put a copy of the file in the source")?;
    let bytes = response.bytes(limits::FILE_BYTES)?;
    fetch.remember(&key, fetch.keep_content(&bytes)?)?;
    Ok(bytes.into())
}
