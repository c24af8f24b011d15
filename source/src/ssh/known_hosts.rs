//! Checking a server's key against known_hosts, whose format is in sshd(8).

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::hmac;
use russh::keys::{Algorithm, HashAlg, PublicKey, parse_public_key_base64};

use super::DEFAULT_PORT;
use super::config::Settings;
use crate::credentials::read_settings;
use crate::fetch::Fetch;
use crate::{Class, Error, wildcard};

/// The keys listed for one server.
pub(super) struct KnownHosts {
    name: String,
    trusted: Vec<PublicKey>,
    revoked: Vec<PublicKey>,
}

impl KnownHosts {
    pub(super) fn load(fetch: &Fetch<'_>, settings: &Settings) -> Result<Self, Error> {
        let text = match fetch.credentials().known_hosts() {
            Some(text) => text.to_owned(),
            None => {
                let texts = settings.known_hosts.iter().map(|path| read_settings(path));
                texts.collect::<Result<Vec<_>, _>>()?.join("\n")
            }
        };
        let host = settings.host.to_ascii_lowercase();
        Ok(match settings.port {
            DEFAULT_PORT => Self::parse(&text, host),
            port => Self::parse(&text, format!("[{host}]:{port}")),
        })
    }

    fn parse(text: &str, name: String) -> Self {
        let (mut trusted, mut revoked) = (Vec::new(), Vec::new());
        for line in text.lines().filter(|l| !l.trim_start().starts_with('#')) {
            let (list, hosts, key) = match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["@revoked", hosts, _, key, ..] => (&mut revoked, hosts, key),
                [hosts, _, key, ..] if !hosts.starts_with('@') => (&mut trusted, hosts, key),
                _ => continue,
            };
            if names(hosts, &name) {
                list.extend(parse_public_key_base64(key));
            }
        }
        Self {
            name,
            trusted,
            revoked,
        }
    }

    /// A server has several keys, and has to be asked for a kind that is listed.
    pub(super) fn prefer_known(&self, algorithms: &mut [Algorithm]) {
        algorithms.sort_by_key(|algorithm| {
            !self
                .trusted
                .iter()
                .any(|key| match (key.algorithm(), algorithm) {
                    (Algorithm::Rsa { .. }, Algorithm::Rsa { .. }) => true,
                    (known, _) => known == *algorithm,
                })
        });
    }

    pub(super) fn check(&self, key: &PublicKey) -> Result<(), Error> {
        let is_in = |list: &[PublicKey]| list.iter().any(|k| k.key_data() == key.key_data());
        let fault = if is_in(&self.revoked) {
            "is revoked"
        } else if is_in(&self.trusted) {
            return Ok(());
        } else if self.trusted.is_empty() {
            "is unknown; check it with the server's owner, then add what `ssh-keyscan` prints to known_hosts"
        } else {
            "is not the one in known_hosts; either it was changed or this is another server, so ask its owner"
        };
        let (name, fingerprint) = (&self.name, key.fingerprint(HashAlg::Sha256));
        let message = format!("the host key of {name} ({fingerprint}) {fault}");
        Err(Error::new(Class::Forbidden, message))
    }
}

fn names(hosts: &str, name: &str) -> bool {
    let Some((salt, hash)) = hosts.strip_prefix("|1|").and_then(|h| h.split_once('|')) else {
        return wildcard::list_matches(hosts.split(','), name);
    };
    let [salt, hash] = [salt, hash].map(|text| BASE64_STANDARD.decode(text).unwrap_or_default());
    let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &salt);
    hmac::verify(&key, name.as_bytes(), &hash).is_ok()
}
