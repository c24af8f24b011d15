//! HTTP for git, registries and Helm repositories.
//!
//! Redirects are followed here and not by the library, so that every hop gets its own decision
//! on credentials, client certificate and proxy.

mod proxy;
mod response;
mod retry;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::thread;

use ureq::Agent;
use url::Url;

use crate::address::{self, Address};
use crate::deadline::Deadline;
use crate::fetch::Fetch;
use crate::outages::Outages;
use crate::tls::Tls;
use crate::{Class, Error, limits};
use proxy::Proxies;
pub(crate) use response::Response;

/// Some git hosts speak git's protocol only to an agent that starts with `git/`.
const USER_AGENT: &str = concat!("git/2.0 (secateur ", env!("CARGO_PKG_VERSION"), ")");

/// The connections of one fetch.
pub(crate) struct Client {
    /// The only server that is shown the client certificate.
    home: Url,
    tls: Tls,
    proxies: Proxies,
    /// These may hold a login, so they too go only to `home`.
    extra_headers: Vec<(String, String)>,
    deadline: Deadline,
    outages: Outages,
    agents: BTreeMap<String, Agent>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Request<'a> {
    pub(crate) headers: &'a [(&'a str, &'a str)],
    /// Goes to the request's own server, and to none that it redirects to.
    pub(crate) authorization: Option<&'a str>,
    /// Makes it a POST, which follows no redirect.
    pub(crate) body: Option<&'a [u8]>,
}

impl Client {
    pub(crate) fn new(fetch: &Fetch<'_>, home: &Url, mut tls: Tls) -> Self {
        let environment = &fetch.fetcher.options().environment;
        tls.trust_variables(environment);
        Self {
            home: home.clone(),
            tls,
            proxies: Proxies::new(environment),
            extra_headers: Vec::new(),
            deadline: fetch.deadline,
            outages: fetch.fetcher.outages().clone(),
            agents: BTreeMap::new(),
        }
    }

    /// In place of the proxy variables. Empty means none.
    pub(crate) fn set_proxy(&mut self, proxy: &str) {
        self.proxies.set(proxy);
    }

    /// Their names are in lower case. A request's own `authorization` replaces one among them.
    pub(crate) fn set_extra_headers(&mut self, headers: Vec<(String, String)>) {
        self.extra_headers = headers;
    }

    /// Any status but a redirect is a response, not an error.
    pub(crate) fn send(&mut self, url: &Url, request: Request<'_>) -> Result<Response, Error> {
        let mut hop = url.clone();
        for _ in 0..=limits::REDIRECTS {
            let authorization = request.authorization;
            let authorization = authorization.filter(|_| address::same_server(url, &hop));
            let request = Request {
                authorization,
                ..request
            };
            let response = self.send_patiently(&hop, request)?;
            match response.redirect().filter(|_| request.body.is_none()) {
                Some(location) => hop = next_hop(&hop, location)?,
                None => return Ok(response),
            }
        }
        let (url, limit) = (address::shown(url), limits::REDIRECTS);
        let message = format!("{url} redirects more than {limit} times");
        Err(Error::new(Class::Unavailable, message))
    }

    fn send_patiently(&mut self, url: &Url, request: Request<'_>) -> Result<Response, Error> {
        let (outages, server) = (self.outages.clone(), url.origin().ascii_serialization());
        let mut attempt = 1;
        loop {
            let response = outages.attempt(&server, || self.send_once(url, request))?;
            let Some(pause) = retry::pause(&response, attempt, self.deadline) else {
                return Ok(response);
            };
            let (shown, status) = (address::shown(url), response.status());
            tracing::warn!("{shown} answered {status}; asking again in {pause:.1?}");
            drop(response);
            thread::sleep(pause);
            attempt += 1;
        }
    }

    fn send_once(&mut self, url: &Url, request: Request<'_>) -> Result<Response, Error> {
        let method = request.body.map_or("GET", |_| "POST");
        let mut builder = ureq::http::Request::builder().method(method);
        let authorization = request.authorization.map(|value| ("authorization", value));
        for (name, value) in request.headers.iter().copied().chain(authorization) {
            builder = builder.header(name, value);
        }
        if address::same_server(&self.home, url) {
            for (name, value) in &self.extra_headers {
                if name != "authorization" || authorization.is_none() {
                    builder = builder.header(name, value);
                }
            }
        }
        let builder = builder.uri(url.as_str());
        let (deadline, left) = (self.deadline, Some(self.deadline.left()?));
        let agent = self.agent(url)?;
        let unsendable =
            |_| Error::invalid("the URL or a credential has a character that HTTP forbids");
        let sent = match request.body {
            Some(body) => {
                let request = agent.configure_request(builder.body(body).map_err(unsendable)?);
                agent.run(request.timeout_global(left).build())
            }
            None => {
                let request = agent.configure_request(builder.body(()).map_err(unsendable)?);
                agent.run(request.timeout_global(left).build())
            }
        };
        let inner = sent.map_err(|error| response::failure(url, error, deadline))?;
        Ok(Response::new(url.clone(), inner, deadline))
    }

    fn agent(&mut self, url: &Url) -> Result<&Agent, Error> {
        let vacant = match self.agents.entry(url.origin().ascii_serialization()) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let tls = if address::same_server(&self.home, url) {
            self.tls.config(url)
        } else {
            self.tls.trust_only().config(url)
        };
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(USER_AGENT)
            .timeout_resolve(Some(self.deadline.connect))
            .timeout_connect(Some(self.deadline.connect))
            .timeout_per_read(Some(self.deadline.silence))
            .proxy(self.proxies.for_url(url)?)
            .tls_config(tls);
        Ok(vacant.insert(config.build().new_agent()))
    }
}

fn next_hop(from: &Url, location: &str) -> Result<Url, Error> {
    let refuse = |why: &str| Error::invalid(format!("{} redirects to {why}", address::shown(from)));
    let to = from.join(location);
    let to = Address::from(to.map_err(|_| refuse("something that is not a URL"))?);
    match (from.scheme(), to.url.scheme()) {
        (_, "https") | ("http", "http") => Ok(to.url),
        _ => Err(refuse(&format!("{to}, which is not https"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_never_leaves_tls_or_http() {
        let hop = |from: &str, to| next_hop(&from.parse().unwrap(), to).map(String::from);
        assert_eq!(hop("https://a/x/y", "z").unwrap(), "https://a/x/z");
        assert_eq!(hop("http://a/", "https://u:p@b/").unwrap(), "https://b/");
        assert!(hop("https://a/", "http://a/").is_err());
        assert!(hop("http://a/", "file:///x").is_err());
    }
}
