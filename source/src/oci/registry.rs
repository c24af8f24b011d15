//! The requests of the OCI distribution API that a pull needs.

use serde::Deserialize;
use url::Url;

use super::challenge::{Challenge, HOW_TO_LOG_IN};
use super::manifest;
use super::name::{Name, Pin};
use crate::address::{self, Address};
use crate::credentials::RegistryLogin;
use crate::digest::Digest;
use crate::error::Symptom;
use crate::fetch::Fetch;
use crate::http::{Client, Request, Response};
use crate::{Error, limits};

/// Registries that are spoken to without TLS, as `HOST[:PORT]`, separated by commas.
const PLAIN_HTTP: &str = "SECATEUR_PLAIN_HTTP";
/// By the distribution specification. A longer one could not be pulled, and would only fill memory.
const LONGEST_TAG: usize = 128;

pub(super) struct Registry<'a> {
    fetch: &'a Fetch<'a>,
    name: &'a Name,
    scheme: &'static str,
    /// Made on the first request, which a pull from the cache never gets to.
    client: Option<Client>,
    authorization: Option<String>,
}

#[derive(Deserialize)]
struct TagPage {
    tags: Option<Vec<String>>,
}

impl<'a> Registry<'a> {
    pub(super) fn new(fetch: &'a Fetch<'a>, name: &'a Name) -> Self {
        let plain = fetch.fetcher.options().environment.get(PLAIN_HTTP);
        let is_plain = plain.is_some_and(|all| all.split(',').any(|r| r.trim() == name.registry));
        Self {
            fetch,
            name,
            scheme: if is_plain { "http" } else { "https" },
            client: None,
            authorization: None,
        }
    }

    pub(super) fn use_plain_http(&mut self) {
        self.scheme = "http";
    }

    pub(super) fn manifest(&mut self, pin: &Pin) -> Result<Vec<u8>, Error> {
        let (path, digest) = match pin {
            Pin::Tag(tag) => (format!("manifests/{tag}"), None),
            Pin::Digest(digest) => (format!("manifests/{digest}"), Some(digest)),
        };
        let json = self.get(&path, manifest::MEDIA_TYPES)?;
        let json = json.bytes(limits::REGISTRY_ANSWER_BYTES)?;
        digest.map_or(Ok(()), |digest| digest.verify(&json, "the manifest"))?;
        Ok(json)
    }

    pub(super) fn blob(
        &mut self,
        digest: &Digest,
        what: &str,
        limit: u64,
    ) -> Result<Vec<u8>, Error> {
        let response = self.get(&format!("blobs/{digest}"), "*/*")?;
        let bytes = response.bytes(limit)?;
        digest.verify(&bytes, what)?;
        Ok(bytes)
    }

    /// An image index of the manifests whose subject is `digest`. Not every registry has this.
    pub(super) fn referrers(&mut self, digest: &Digest) -> Result<Vec<u8>, Error> {
        let index = self.get(&format!("referrers/{digest}"), manifest::MEDIA_TYPES)?;
        index.bytes(limits::REGISTRY_ANSWER_BYTES)
    }

    pub(super) fn tags(&mut self) -> Result<Vec<String>, Error> {
        let (mut tags, mut query) = (Vec::new(), String::new());
        for _ in 0..limits::TAG_PAGES {
            let response = self.get(&format!("tags/list{query}"), "application/json")?;
            let next = response
                .header("link")
                .and_then(next_query)
                .map(str::to_owned);
            let page: TagPage = serde_json::from_slice(
                &response.bytes(limits::REGISTRY_ANSWER_BYTES)?,
            )
            .map_err(|_| Error::invalid("the server sent no list of tags; is it a registry?"))?;
            let listed = page.tags.into_iter().flatten();
            tags.extend(listed.filter(|tag| tag.len() <= LONGEST_TAG));
            match next {
                _ if tags.len() > limits::TAGS => break,
                Some(next) => query = next,
                None => return Ok(tags),
            }
        }
        let (tags, pages) = (limits::TAGS, limits::TAG_PAGES);
        Err(Error::invalid(format!(
            "it has more than {tags} tags or {pages} pages of them; name an exact version"
        )))
    }

    fn get(&mut self, path: &str, accept: &str) -> Result<Response, Error> {
        let url = self.url(path)?;
        match self.get_logged_in(&url, accept) {
            // What stays on this machine needs no TLS, and a registry for trials seldom has it.
            Err(error) if error.shows(Symptom::NoTls) && self.scheme == "https" => {
                if !address::is_loopback(&url) {
                    let fix = format!("to allow that, set {PLAIN_HTTP}={}", self.name.registry);
                    return Err(error.with_fix(&fix));
                }
                self.scheme = "http";
                let url = self.url(path)?;
                self.get_logged_in(&url, accept)
            }
            response => response,
        }?
        .success(HOW_TO_LOG_IN)
    }

    fn get_logged_in(&mut self, url: &Url, accept: &str) -> Result<Response, Error> {
        let (fetch, name) = (self.fetch, self.name);
        let new_client = || Client::new(fetch, url, fetch.credentials().tls().clone());
        let client = self.client.get_or_insert_with(new_client);
        let send = |client: &mut Client, authorization: Option<&str>| {
            let request = Request {
                headers: &[("accept", accept)],
                authorization,
                body: None,
            };
            client.send(url, request)
        };
        let response = send(client, self.authorization.as_deref())?;
        // A server that we were redirected to must not be able to ask for the registry's login.
        if response.status() != 401 || !address::same_server(url, &response.url) {
            return Ok(response);
        }
        let challenge = Challenge::parse(response.header("www-authenticate").unwrap_or_default());
        self.authorization =
            challenge.answer(client, url, &name.repository, login(fetch, name)?)?;
        match &self.authorization {
            Some(authorization) => send(client, Some(authorization)),
            None => Ok(response),
        }
    }

    fn url(&self, path: &str) -> Result<Url, Error> {
        let host = match self.name.registry.as_str() {
            "docker.io" => "registry-1.docker.io",
            host => host,
        };
        let (scheme, repository) = (self.scheme, &self.name.repository);
        Ok(Address::parse(&format!("{scheme}://{host}/v2/{repository}/{path}"))?.url)
    }
}

fn login(fetch: &Fetch<'_>, name: &Name) -> Result<Option<RegistryLogin>, Error> {
    let given = fetch.credentials().registry_login(&name.registry);
    match (
        given.or(name.login.clone().map(RegistryLogin::Password)),
        fetch.user(),
    ) {
        (None, Some(user)) => user.registry_login(&name.registry),
        (given, _) => Ok(given),
    }
}

/// Only the query is taken from a link, so the next page is asked of the same server.
fn next_query(header: &str) -> Option<&str> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    let (target, _) = links.find(|(_, relation)| relation.contains("next"))?;
    Some(&target[target.find('?')?..])
}
