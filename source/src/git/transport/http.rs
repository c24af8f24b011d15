//! Git's smart HTTP, from gitprotocol-http(5).

use std::io::{self, Read};

use url::Url;

use super::Transport;
use crate::Error;
use crate::address::{self, Address};
use crate::credentials::GitConfig;
use crate::fetch::Fetch;
use crate::git::packet;
use crate::http::{Client, Request, Response};
use crate::login::Login;

const HOW_TO_LOG_IN: &str =
    "check the URL, and give a valid login with a git credential helper, or in a Secret";

pub(super) struct Http {
    client: Client,
    /// The repository, after redirects.
    url: Url,
    authorization: Option<String>,
    reply: Box<dyn Read>,
}

impl Http {
    pub(super) fn connect(fetch: &Fetch<'_>, address: &Address) -> Result<Self, Error> {
        let Address { url, login } = address;
        let config = fetch.user().map(GitConfig::load).transpose()?;
        let in_url = login.as_ref().filter(|login| !login.password.is_empty());
        let mut http = Self {
            client: client(fetch, url, config.as_ref())?,
            url: url.clone(),
            authorization: fetch
                .credentials()
                .authorization()
                .or(in_url.map(Login::basic)),
            reply: Box::new(io::empty()),
        };
        let mut response = http.ask_for_refs()?;
        if response.status() == 401 && http.authorization.is_none() {
            // A name alone in the URL is a hint to the helpers, or else a token.
            let login = login
                .as_ref()
                .filter(|_| address::same_server(url, &http.url));
            let username = login.map(|login| login.username.as_str());
            let helped = config.map(|config| config.login(&http.url, username));
            if let Some(login) = helped.transpose()?.flatten().as_ref().or(login) {
                http.authorization = Some(login.basic());
                response = http.ask_for_refs()?;
            }
        }
        http.reply = after_service_line(response.success(HOW_TO_LOG_IN)?)?;
        Ok(http)
    }

    fn ask_for_refs(&mut self) -> Result<Response, Error> {
        let mut url = address::below(&self.url, "info/refs");
        url.query_pairs_mut()
            .append_pair("service", "git-upload-pack");
        let request = Request {
            headers: &[("cache-control", "no-cache")],
            authorization: self.authorization.as_deref(),
            body: None,
        };
        let response = self.client.send(&url, request)?;
        // A repository that has moved is fetched from its new place.
        if let Some(path) = response.url.path().strip_suffix("/info/refs") {
            let stayed = address::same_server(&self.url, &response.url);
            let mut moved = response.url.clone();
            moved.set_path(path);
            moved.set_query(self.url.query().filter(|_| stayed));
            self.authorization.take_if(|_| !stayed);
            self.url = moved;
        }
        Ok(response)
    }
}

impl Read for Http {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reply.read(buffer)
    }
}

impl Transport for Http {
    fn send(&mut self, request: &[u8]) -> Result<(), Error> {
        let request = Request {
            headers: &[
                ("content-type", "application/x-git-upload-pack-request"),
                ("accept", "application/x-git-upload-pack-result"),
            ],
            authorization: self.authorization.as_deref(),
            body: Some(request),
        };
        let url = address::below(&self.url, "git-upload-pack");
        let response = self.client.send(&url, request)?;
        self.reply = Box::new(response.success(HOW_TO_LOG_IN)?.reader());
        Ok(())
    }

    /// Each request stands alone, so no server is waiting.
    fn hang_up(&mut self) {}
}

fn client(fetch: &Fetch<'_>, url: &Url, config: Option<&GitConfig<'_>>) -> Result<Client, Error> {
    let mut tls = fetch.credentials().tls().clone();
    if let Some(config) = config {
        config.add_to(&mut tls, url)?;
    }
    let mut client = Client::new(fetch, url, tls);
    if let Some(proxy) = config.and_then(|config| config.http("proxy", url)) {
        client.set_proxy(proxy);
    }
    Ok(client)
}

fn after_service_line(response: Response) -> Result<Box<dyn Read>, Error> {
    let kind = response.header("content-type").unwrap_or_default();
    if !kind.starts_with("application/x-git-upload-pack-advertisement") {
        return Err(packet::not_git());
    }
    let mut body = response.reader();
    match (packet::read(&mut body)?, packet::read(&mut body)?) {
        (Some(line), None) if line.starts_with(b"# service=") => Ok(Box::new(body)),
        _ => Err(packet::not_git()),
    }
}
