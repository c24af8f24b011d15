//! Decides who gets in. Whoever does acts with the user's own kubeconfig.
//!
//! Loopback alone is not enough. Other users of the machine can connect to it, so it takes a token.
//! Any web site can have the browser send a request there, cookie and all, so a write must name our
//! origin. And a site can point its own name at 127.0.0.1, so `Host` must be ours.

use std::net::SocketAddr;
use std::sync::Mutex;

use axum::http::{HeaderMap, HeaderName, Method, header};
use secateur_inventory::sha256;

use crate::{lock, random_name};

pub(crate) struct Door {
    host: String,
    token: String,
    /// Good once, in place of the token. It is for a browser's command line, which other users can read.
    ticket: Mutex<Option<String>>,
    /// A browser keeps cookies by host alone, so two servers need different names.
    cookie_name: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Admission {
    Granted,
    /// It has the token in its address, and is to come back with this cookie instead.
    Welcome(String),
    Refused(&'static str),
}

impl Door {
    pub(crate) fn new(address: SocketAddr) -> Self {
        Self {
            host: address.to_string(),
            token: random_name(),
            ticket: Mutex::default(),
            cookie_name: format!("secateur-{}", address.port()),
        }
    }

    pub(crate) fn origin(&self) -> String {
        format!("http://{}", self.host)
    }

    pub(crate) fn token(&self) -> &str {
        &self.token
    }

    pub(crate) fn new_ticket(&self) -> String {
        lock(&self.ticket).insert(random_name()).clone()
    }

    /// `token` is that of the request's address, or empty.
    pub(crate) fn admit(&self, method: &Method, headers: &HeaderMap, token: &str) -> Admission {
        let is_only =
            |name: HeaderName, wanted: &str| Vec::from_iter(headers.get_all(name)) == [wanted];
        if !is_only(header::HOST, &self.host) {
            return Admission::Refused(
                "This page answers only at the address that `secateur ui` printed.",
            );
        }
        let is_read = matches!(*method, Method::GET | Method::HEAD);
        if !is_read && !is_only(header::ORIGIN, &self.origin()) {
            return Admission::Refused("Only this page's own buttons can change anything.");
        }
        if is_read && !token.is_empty() && (self.is_key(token) || self.has_cookie(headers)) {
            let (name, value) = (&self.cookie_name, &self.token);
            return Admission::Welcome(format!(
                "{name}={value}; Path=/; HttpOnly; SameSite=Strict"
            ));
        }
        if self.has_cookie(headers) {
            return Admission::Granted;
        }
        Admission::Refused(
            "Open the address that `secateur ui` printed, with its token. Each start makes a new one.",
        )
    }

    fn is_key(&self, given: &str) -> bool {
        is_same(given, &self.token)
            || lock(&self.ticket)
                .take_if(|it| is_same(given, it))
                .is_some()
    }

    fn has_cookie(&self, headers: &HeaderMap) -> bool {
        // Another program's cookie for this host need not be ASCII.
        let lines = headers.get_all(header::COOKIE).into_iter();
        lines
            .map(|it| String::from_utf8_lossy(it.as_bytes()))
            .any(|line| {
                let mut cookies = line.split(';').filter_map(|it| it.trim().split_once('='));
                cookies.any(|(name, value)| name == self.cookie_name && is_same(value, &self.token))
            })
    }
}

/// Compares digests, so that the time it takes does not tell how much of a guess is right.
fn is_same(given: &str, secret: &str) -> bool {
    sha256([given]) == sha256([secret])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_is_good_once_and_the_token_always() {
        let door = Door::new(SocketAddr::from(([127, 0, 0, 1], 7)));
        let headers = HeaderMap::from_iter([(header::HOST, "127.0.0.1:7".parse().unwrap())]);
        let lets_in = |key| {
            matches!(
                door.admit(&Method::GET, &headers, key),
                Admission::Welcome(_)
            )
        };
        let ticket = door.new_ticket();
        let tries = ["", "guess", &ticket, &ticket, door.token(), door.token()];
        assert_eq!(tries.map(lets_in), [false, false, true, false, true, true]);
    }
}
