//! Chooses the proxy for an address, by kubectl's rules.
//!
//! The kubeconfig's `proxy-url` always applies, even to `localhost`, which then means the far end
//! of an SSH tunnel. The proxy variables apply to neither loopback nor what `NO_PROXY` lists.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

/// Has no `Debug`, since it may hold a password.
#[derive(Clone)]
pub(super) struct Proxy {
    /// The field or variable that named it.
    pub(super) setting: &'static str,
    pub(super) address: Intercept,
}

/// Names the setting and not its value, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0} is not the address of a proxy; write it as http://[USER:PASSWORD@]HOST:PORT, or with \
     https:// or socks5://, and percent-encode the password"
)]
pub(super) struct ProxyError(&'static str);

pub(super) const FIELD: &str = "`proxy-url`";

impl Proxy {
    pub(super) fn parse(setting: &'static str, text: &str) -> Result<Self, ProxyError> {
        let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
        let (login, host) = rest.rsplit_once('@').unwrap_or(("", rest));
        let scheme = scheme.to_ascii_lowercase();
        // One of these characters would end the authority, and make the user's name the host.
        let is_cut_short = login.contains(['/', '?', '#']);
        if is_cut_short || !matches!(&*scheme, "http" | "https" | "socks5" | "socks5h") {
            return Err(ProxyError(setting));
        }
        let uri = format!("{scheme}://{host}").parse::<Uri>();
        let uri = uri.or(Err(ProxyError(setting)))?;
        let mut url = format!("{scheme}://");
        if !login.is_empty() {
            url += &format!("{}@", login.replace('@', "%40"));
        }
        url += uri.authority().ok_or(ProxyError(setting))?.as_str();
        if scheme.starts_with("socks") && uri.port().is_none() {
            url += ":1080";
        }
        let address = Matcher::builder().all(url).build().intercept(&anywhere());
        let address = address.ok_or(ProxyError(setting))?;
        Ok(Self { setting, address })
    }

    /// The proxy that this process's variables name for `target`.
    pub(super) fn from_environment(target: &Uri) -> Result<Option<Self>, ProxyError> {
        Self::from_variables(target, |name| std::env::var(name).ok())
    }

    fn from_variables(
        target: &Uri,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, ProxyError> {
        let first = |names: [&'static str; 2]| {
            let set = names.map(|name| Some(name).zip(variable(name)));
            set.into_iter().flatten().find(|it| !it.1.is_empty())
        };
        let (names, usual_port) = match target.scheme_str() {
            Some("http") => (["HTTP_PROXY", "http_proxy"], 80),
            _ => (["HTTPS_PROXY", "https_proxy"], 443),
        };
        let (_, exempt) = first(["NO_PROXY", "no_proxy"]).unwrap_or_default();
        let port = target.port_u16().unwrap_or(usual_port);
        if is_loopback(target) || is_listed(target, port, &exempt) {
            return Ok(None);
        }
        let proxy = first(names).map(|(name, text)| Self::parse(name, &text));
        proxy.transpose()
    }
}

/// hyper-util parses a proxy only on the way to some target. This one is never contacted.
fn anywhere() -> Uri {
    Uri::from_static("http://anywhere.invalid")
}

fn is_loopback(target: &Uri) -> bool {
    let host = target.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = |ip: IpAddr| ip.to_canonical().is_loopback();
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(is_local)
}

/// hyper-util matches domains, addresses and networks as curl does. Go also knows ports and `*.`,
/// takes `*` to cover addresses, and takes `.example.com` to leave out `example.com` itself. Those
/// are settled here, before the rest of the list is handed over.
fn is_listed(target: &Uri, port: u16, list: &str) -> bool {
    let (host, port) = (target.host().unwrap_or_default(), format!(":{port}"));
    let mut rules = Vec::new();
    for rule in list.split(',').map(str::trim) {
        if rule == "*" {
            return true;
        }
        // An entry for another port keeps it, and so matches no host.
        let is_address = rule.parse::<IpAddr>().is_ok();
        let bare = rule.strip_suffix(&port).filter(|_| !is_address);
        let rule = bare.unwrap_or(rule).trim_matches(['[', ']']);
        let rule = rule
            .strip_prefix('*')
            .filter(|rest| rest.starts_with('.'))
            .unwrap_or(rule);
        if !rule
            .strip_prefix('.')
            .is_some_and(|parent| parent.eq_ignore_ascii_case(host))
        {
            rules.push(rule);
        }
    }
    let matcher = Matcher::builder().all(anywhere().to_string());
    let matcher = matcher.no(rules.join(",")).build();
    matcher.intercept(target).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_apply_to_neither_loopback_nor_what_is_listed() {
        for (list, target, is_direct) in [
            ("", "https://example.com", false),
            ("", "https://localhost:6443", true),
            ("", "https://127.0.0.2", true),
            ("", "https://[::1]:6443", true),
            ("*", "https://192.0.2.7", true),
            ("other.test,", "https://example.com", false),
            ("other.test, Example.com,", "https://a.example.com", true),
            ("example.com", "https://badexample.com", false),
            (".example.com", "https://example.com", false),
            ("*.example.com", "https://a.example.com", true),
            ("example.com:443", "https://example.com", true),
            ("example.com:443", "https://example.com:6443", false),
            ("192.0.2.0/24", "https://192.0.2.7:6443", true),
            ("192.0.2.0/24,1/99", "https://198.51.100.7", false),
            ("2001:db8::443", "https://[2001:db8::443]", true),
            ("[2001:db8::1]:6443", "https://[2001:db8::1]:6443", true),
            ("", "http://example.com", true),
        ] {
            let variable = |name: &str| match name {
                "HTTPS_PROXY" => Some(String::new()),
                "https_proxy" => Some("proxy.test:3128".to_owned()),
                "no_proxy" => Some(list.to_owned()),
                _ => None,
            };
            let proxy = Proxy::from_variables(&target.parse().unwrap(), variable).unwrap();
            assert_eq!(proxy.is_none(), is_direct, "{list} {target}");
        }
    }

    #[test]
    fn address_is_completed_and_keeps_no_password() {
        for (text, expected) in [
            ("proxy.test:3128", Some("http://proxy.test:3128/")),
            ("me:p@ss@proxy.test", Some("http://proxy.test/")),
            (
                "socks5://me:pass@proxy.test/",
                Some("socks5://proxy.test:1080/"),
            ),
            ("http://me:pa/ss@proxy.test", None),
            ("socks4://proxy.test", None),
            ("http://", None),
            ("a b", None),
        ] {
            let found = Proxy::parse(FIELD, text).ok();
            let found = found.map(|proxy| proxy.address.uri().to_string());
            assert_eq!(found.as_deref(), expected, "{text}");
        }
    }
}
