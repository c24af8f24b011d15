//! Parses the URLs that users write, and shows them without their credentials.
//!
//! A URL can hold a password or a token, so messages name servers through this module. It also
//! decides when two URLs are the same server, which limits where a login is sent.

use std::fmt;
use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::Error;
use crate::login::Login;

/// A URL, with any login that was in it set apart. Displays without login and query.
#[derive(Clone)]
pub(crate) struct Address {
    pub(crate) url: Url,
    pub(crate) login: Option<Login>,
}

impl Address {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let invalid = |why: &dyn fmt::Display| {
            Error::invalid(format!("`{}` is not a URL: {why}", redacted(text)))
        };
        let url = Url::parse(text).map_err(|error| invalid(&error))?;
        if url.host_str().is_none_or(str::is_empty) {
            return Err(invalid(&"it names no host"));
        }
        Ok(Self::from(url))
    }
}

impl From<Url> for Address {
    fn from(mut url: Url) -> Self {
        let has_login = !url.username().is_empty() || url.password().is_some();
        let login = has_login.then(|| Login {
            username: decoded(url.username()),
            password: decoded(url.password().unwrap_or_default()),
        });
        // These fail only for a URL that cannot hold a login.
        let _ = (url.set_username(""), url.set_password(None));
        Self { url, login }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&self.url))
    }
}

/// A query is left out, since signed links keep their token there.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}://{}{}", url.scheme(), authority(url), url.path())
}

/// How to name whatever a user wrote for a URL.
pub(crate) fn label(text: &str) -> String {
    match Url::parse(text) {
        Ok(url) if url.has_authority() => shown(&url),
        _ if text.starts_with(['@', '/', '.']) => text.to_owned(),
        _ => redacted(text),
    }
}

/// For text that may not parse, and so may have a `/` in its password.
pub(crate) fn redacted(text: &str) -> String {
    let (scheme, rest) = text.split_at(text.find("://").map_or(0, |at| at + 3));
    let (rest, digest) = rest.split_at(rest.rfind("@sha256:").unwrap_or(rest.len()));
    let rest = rest.rsplit('@').next().unwrap_or_default();
    let rest = rest.split('?').next().unwrap_or_default();
    format!("{scheme}{rest}{digest}")
}

/// The host, and the port unless it is the scheme's own.
pub(crate) fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    match url.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_owned(),
    }
}

/// Without the brackets of an IPv6 address.
pub(crate) fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = host(url);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Whether credentials meant for `home` may go to `url`: its own port, or the move to TLS.
pub(crate) fn same_server(home: &Url, url: &Url) -> bool {
    let to_tls = (home.scheme(), url.scheme()) == ("http", "https");
    authority(home) == authority(url) && (home.scheme() == url.scheme() || to_tls)
}

/// `url` with more path after it. Its query stays.
pub(crate) fn below(url: &Url, path: &str) -> Url {
    let mut below = url.clone();
    below.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
    below
}

pub(crate) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redacted_drops_logins_and_queries() {
        for (text, expected) in [
            ("https://me:pw@host/a?sig=pw", "https://host/a"),
            ("https://me:p/w@@host/a", "https://host/a"),
            ("https://token@host/a", "https://host/a"),
            ("me:pw@host:a.git", "host:a.git"),
            ("oci://me:pw@host/a@sha256:0", "oci://host/a@sha256:0"),
        ] {
            assert_eq!(redacted(text), expected);
        }
    }

    #[test]
    fn a_server_is_its_scheme_host_and_port() {
        for (home, url, expected) in [
            ("https://a/x", "https://A:443/y", true),
            ("http://a/x", "https://a/x", true),
            ("https://a/x", "http://a/x", false),
            ("https://a/x", "https://a:8443/x", false),
            ("https://a/x", "https://b.a/x", false),
        ] {
            let same = same_server(&home.parse().unwrap(), &url.parse().unwrap());
            assert_eq!(same, expected, "{home} {url}");
        }
    }
}
