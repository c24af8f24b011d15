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
        let folder = fetch.fetcher.options().working_directory.as_deref();
        let config = fetch.user().map(|user| GitConfig::load_at(user, folder));
        let config = config.transpose()?;
        let in_url = login.as_ref().filter(|login| !login.password.is_empty());
        let mut http = Self {
            client: client(fetch, address, config.as_ref())?,
            url: url.clone(),
            authorization: fetch
                .credentials()
                .authorization()
                .or(in_url.map(Login::basic)),
            reply: Box::new(io::empty()),
        };
        let mut response = http.ask_for_refs()?;
        if response.status() == 401 && http.authorization.is_none() {
            response = http.log_in(address, config.as_ref())?.unwrap_or(response);
        }
        http.reply = after_service_line(response.success(HOW_TO_LOG_IN)?)?;
        Ok(http)
    }

    /// Asks again with the logins that the user has. `None` if there is none to try.
    fn log_in(
        &mut self,
        address: &Address,
        config: Option<&GitConfig<'_>>,
    ) -> Result<Option<Response>, Error> {
        let is_home = |http: &Self| address::same_server(&address.url, &http.url);
        // A name alone in the URL is a hint to the helpers, or else a token.
        let named = address.login.as_ref().filter(|_| is_home(self));
        let username = named.map(|login| login.username.as_str());
        let helped = config.map(|config| config.login(&self.url, username));
        if let Some(login) = helped.transpose()?.flatten() {
            return self.ask_as(&login).map(Some);
        }
        let response = named.map(|token| self.ask_as(token)).transpose()?;
        let is_refused = response.as_ref().is_none_or(|r| r.status() == 401);
        // Many askpass programs print their token whichever server asks, so a server that we were
        // redirected to must not get to ask.
        if let Some(config) = config.filter(|_| is_refused && is_home(self))
            && let Some(login) = config.asked_login(&self.url, username)?
        {
            return self.ask_as(&login).map(Some);
        }
        Ok(response)
    }

    fn ask_as(&mut self, login: &Login) -> Result<Response, Error> {
        self.authorization = Some(login.basic());
        self.ask_for_refs()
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

fn client(
    fetch: &Fetch<'_>,
    address: &Address,
    config: Option<&GitConfig<'_>>,
) -> Result<Client, Error> {
    let url = &address.url;
    let mut tls = fetch.credentials().tls().clone();
    if let Some(config) = config {
        config.add_to(&mut tls, url)?;
    }
    let mut client = Client::new(fetch, url, tls);
    if let Some(proxy) = config.and_then(|config| config.http("proxy", url)) {
        client.set_proxy(proxy);
    }
    if let Some(config) = config {
        client.set_extra_headers(config.extra_headers(address));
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
