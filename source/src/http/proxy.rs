//! Chooses the proxy for a request, from git's `http.proxy` or else the variables.

use std::collections::BTreeMap;

use secateur_proxy::{first_set, is_direct, variables_for};
use ureq::{Proxy, ProxyProtocol};
use url::Url;

use crate::Error;
use crate::address::{self, Address};

pub(super) struct Proxies {
    environment: BTreeMap<String, String>,
    configured: Option<String>,
}

impl Proxies {
    pub(super) fn new(environment: &BTreeMap<String, String>) -> Self {
        let mut environment = environment.clone();
        environment.retain(|name, _| name.to_ascii_lowercase().ends_with("_proxy"));
        Self {
            environment,
            configured: None,
        }
    }

    /// Overrides the variables, except `NO_PROXY`. An empty one turns the proxy off.
    pub(super) fn set(&mut self, proxy: &str) {
        self.configured = Some(proxy.to_owned());
    }

    pub(super) fn for_url(&self, url: &Url) -> Result<Option<Proxy>, Error> {
        let variable = |name: &str| self.environment.get(name).cloned();
        // git knows `ALL_PROXY` too, which Go programs do not.
        let names = variables_for(url.scheme()).into_iter();
        let names = names.chain(["ALL_PROXY", "all_proxy"]);
        let (_, inherited) = first_set(names, variable).unwrap_or_default();
        let proxy = self.configured.as_ref().unwrap_or(&inherited);
        let port = url.port_or_known_default().unwrap_or_default();
        if proxy.is_empty() || is_direct(address::host(url), port, variable) {
            return Ok(None);
        }
        parse(proxy).map(Some).ok_or_else(|| {
            let proxy = address::redacted(proxy);
            Error::invalid(format!(
                "cannot use the proxy {proxy}; write it as http://[USER:PASSWORD@]HOST:PORT"
            ))
        })
    }
}

fn parse(text: &str) -> Option<Proxy> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    let Address { url, login } = Address::parse(&format!("{scheme}://{rest}")).ok()?;
    let protocol = match url.scheme() {
        "http" => ProxyProtocol::Http,
        "https" => ProxyProtocol::Https,
        _ => return None,
    };
    let mut proxy = Proxy::builder(protocol)
        .host(url.host_str()?)
        .port(url.port_or_known_default()?);
    if let Some(login) = login {
        proxy = proxy.username(&login.username).password(&login.password);
    }
    // ureq parses the password back out of a URL, where a `/` would make part of it the host.
    let proxy = proxy.build().ok()?;
    (Some(proxy.host()) == url.host_str()).then_some(proxy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setting_wins_over_the_variables_but_not_over_no_proxy() {
        let environment = [
            ("https_proxy", "secure.test"),
            ("ALL_PROXY", "all.test"),
            ("NO_PROXY", "direct.test:443"),
        ];
        let environment = environment.map(|(name, value)| (name.to_owned(), value.to_owned()));
        for (configured, url, expected) in [
            (None, "https://example.com", Some("secure.test")),
            (None, "http://example.com", Some("all.test")),
            (Some("git.test"), "https://example.com", Some("git.test")),
            (Some("git.test"), "https://direct.test", None),
            (Some(""), "https://example.com", None),
        ] {
            let mut proxies = Proxies::new(&environment.clone().into());
            configured.into_iter().for_each(|it| proxies.set(it));
            let proxy = proxies.for_url(&url.parse().unwrap()).unwrap();
            assert_eq!(proxy.as_ref().map(Proxy::host), expected, "{url}");
        }
    }
}
