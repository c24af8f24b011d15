//! The proxy variables, read the way Go programs such as Helm read them.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use ureq::{Proxy, ProxyProtocol};
use url::Url;

use crate::Error;
use crate::address::{self, Address};

pub(super) struct Proxies {
    http: String,
    https: String,
    exempt: String,
}

impl Proxies {
    pub(super) fn new(environment: &BTreeMap<String, String>) -> Self {
        let first = |names: &[&str]| {
            let names = names.iter().flat_map(|n| [n.to_uppercase(), n.to_string()]);
            let mut values = names.filter_map(|name| environment.get(&name).cloned());
            values.find(|value| !value.is_empty()).unwrap_or_default()
        };
        Self {
            http: first(&["http_proxy", "all_proxy"]),
            https: first(&["https_proxy", "all_proxy"]),
            exempt: first(&["no_proxy"]).to_lowercase(),
        }
    }

    pub(super) fn set(&mut self, proxy: &str) {
        (self.http, self.https) = (proxy.to_owned(), proxy.to_owned());
    }

    pub(super) fn for_url(&self, url: &Url) -> Result<Option<Proxy>, Error> {
        let proxy = match url.scheme() {
            "https" => &self.https,
            _ => &self.http,
        };
        let mut rules = self.exempt.split(',').map(str::trim);
        if proxy.is_empty() || address::is_loopback(url) || rules.any(|rule| exempts(rule, url)) {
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

fn exempts(rule: &str, url: &Url) -> bool {
    let host = address::host(url);
    if let Ok(network) = rule.parse::<IpNet>() {
        return host.parse().is_ok_and(|ip: IpAddr| network.contains(&ip));
    }
    if rule == "*" || rule == host {
        return true;
    }
    let (name, port) = rule.rsplit_once(':').unwrap_or((rule, ""));
    let name = name.trim_start_matches('*').trim_matches(['[', ']']);
    let fits = host.strip_suffix(name).is_some_and(|front| {
        !name.is_empty() && (front.is_empty() || front.ends_with('.') || name.starts_with('.'))
    });
    fits && (port.is_empty() || port.parse().ok() == url.port_or_known_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_takes_domains_ports_and_networks() {
        for (rule, url, expected) in [
            ("example.com", "https://example.com", true),
            ("example.com", "https://a.example.com", true),
            ("example.com", "https://badexample.com", false),
            (".example.com", "https://example.com", false),
            ("*.example.com", "https://a.example.com", true),
            ("example.com:443", "https://example.com", true),
            ("example.com:80", "https://example.com", false),
            ("192.0.2.0/24", "https://192.0.2.7", true),
            ("192.0.2.0/24", "https://198.51.100.7", false),
            ("2001:db8::1", "https://[2001:db8::1]", true),
            ("", "https://example.com.", false),
        ] {
            let exempt = exempts(rule, &url.parse().unwrap());
            assert_eq!(exempt, expected, "{rule} {url}");
        }
    }
}
