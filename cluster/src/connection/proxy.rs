//! Chooses the proxy for an address, by kubectl's rules.
//!
//! The kubeconfig's `proxy-url` always applies, even to `localhost`, which then means the far end
//! of an SSH tunnel. The proxy variables apply to neither loopback nor what `NO_PROXY` lists.

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use secateur_proxy::{first_set, is_direct, variables_for};

/// Has no `Debug`, since it may hold a password.
#[derive(Clone)]
pub(super) struct Proxy {
    /// The field or variable that named it.
    pub(super) setting: &'static str,
    pub(super) address: Intercept,
    /// With the password, if it has one.
    pub(super) url: Uri,
}

/// Names the setting and not its value, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0} is not the address of a proxy; write it as http://[USER:PASSWORD@]HOST:PORT, or with \
     https:// or socks5://, and percent-encode the password"
)]
pub(super) struct ProxyError(&'static str);

pub(super) const FIELD: &str = "`proxy-url`";
/// A `kube::Config` does not say where its proxy came from.
pub(super) const EITHER: &str = "`proxy-url` or a proxy variable";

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
        let address = Matcher::builder().all(&url).build().intercept(&anywhere());
        let address = address.ok_or(ProxyError(setting))?;
        let url = url.parse().or(Err(ProxyError(setting)))?;
        Ok(Self {
            setting,
            address,
            url,
        })
    }

    /// The proxy that this process's variables name for `target`.
    pub(super) fn from_environment(target: &Uri) -> Result<Option<Self>, ProxyError> {
        Self::from_variables(target, |name| std::env::var(name).ok())
    }

    fn from_variables(
        target: &Uri,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, ProxyError> {
        let scheme = target.scheme_str().unwrap_or_default();
        let port = (target.port_u16()).unwrap_or(if scheme == "http" { 80 } else { 443 });
        if is_direct(target.host().unwrap_or_default(), port, &variable) {
            return Ok(None);
        }
        let named = first_set(variables_for(scheme), variable);
        let proxy = named.map(|(name, text)| Self::parse(name, &text));
        proxy.transpose()
    }
}

/// hyper-util parses a proxy only on the way to some target. This one is never contacted.
fn anywhere() -> Uri {
    Uri::from_static("http://anywhere.invalid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_apply_to_neither_loopback_nor_what_is_listed() {
        for (list, target, is_direct) in [
            ("", "https://example.com", false),
            ("", "https://localhost:6443", true),
            ("example.com:443", "https://example.com", true),
            ("example.com:443", "https://example.com:6443", false),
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
