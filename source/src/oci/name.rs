//! Parses `oci://HOST/PATH[:TAG][@DIGEST]`. Each part goes into the URL of a request, so each is
//! checked here first.

use std::fmt;

use crate::Error;
use crate::address::{self, Address};
use crate::digest::Digest;
use crate::login::Login;

/// Displays without the pin.
pub(super) struct Name {
    /// With its port.
    pub(super) registry: String,
    pub(super) repository: String,
    pub(super) pin: Option<Pin>,
    pub(super) login: Option<Login>,
}

pub(super) enum Pin {
    Tag(String),
    /// Of the manifest.
    Digest(Digest),
}

impl Name {
    pub(super) fn parse(text: &str, chart: Option<&str>) -> Result<Self, Error> {
        let Address { url, login } = Address::parse(text)?;
        let path = format!(
            "{}/{}",
            url.path().trim_end_matches('/'),
            chart.unwrap_or_default()
        );
        let path = path.trim_matches('/');
        let (path, digest) = split(path, '@');
        let (repository, tag) = split(path, ':');
        if url.scheme() != "oci" || !repository.split('/').all(is_component) {
            return Err(Error::invalid(
                "what is in a registry is written oci://HOST/PATH[:TAG][@DIGEST], with a path in lower case",
            ));
        }
        let pin = match digest {
            Some(digest) => Some(Pin::Digest(Digest::parse(digest)?)),
            None => tag.map(Pin::tag).transpose()?,
        };
        Ok(Self {
            registry: address::authority(&url).to_ascii_lowercase(),
            repository: repository.to_owned(),
            pin,
            login,
        })
    }

    pub(super) fn label(&self, pin: &Pin) -> String {
        match pin {
            Pin::Tag(tag) => format!("{self}:{}", version_of(tag)),
            Pin::Digest(digest) => format!("{self}@{digest}"),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "oci://{}/{}", self.registry, self.repository)
    }
}

impl Pin {
    /// A tag cannot hold a `+`, so Helm pushes a version's as `_`.
    pub(super) fn tag(version: &str) -> Result<Self, Error> {
        let tag = version.replace('+', "_");
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if tag.is_empty() || tag.starts_with(['.', '-']) || !tag.chars().all(allowed) {
            return Err(Error::invalid(format!("`{version}` cannot be a tag")));
        }
        Ok(Self::Tag(tag))
    }

    /// Whether this is a whole version, which unlike `latest` or `1.2` is not meant to move.
    pub(super) fn is_release(&self) -> bool {
        matches!(self, Self::Tag(tag) if crate::request::is_release(&version_of(tag)))
    }
}

/// Only in a version does `_` stand for `+`.
pub(super) fn version_of(tag: &str) -> String {
    let version = tag.replace('_', "+");
    if crate::request::is_release(&version) {
        version
    } else {
        tag.to_owned()
    }
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    let parts = text.split_once(separator);
    parts.map_or((text, None), |(front, back)| (front, Some(back)))
}

fn is_component(text: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.starts_with(plain) && text.chars().all(|c| plain(c) || "._-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_wins_over_a_tag_and_a_port_is_no_tag() {
        let digest = format!("sha256:{}", "a".repeat(64));
        let label = |text: &str| {
            let name = Name::parse(text, None).unwrap();
            name.pin.as_ref().map(|pin| name.label(pin))
        };
        assert_eq!(label("oci://r:5000/a/b"), None);
        assert_eq!(label("oci://r/a:1.0.0+x").unwrap(), "oci://r/a:1.0.0+x");
        let pinned = label(&format!("oci://r/a:1@{digest}"));
        assert_eq!(pinned.unwrap(), format!("oci://r/a@{digest}"));
    }

    #[test]
    fn a_name_cannot_reach_another_path_of_the_registry() {
        for chart in ["../x", "a?b", "a:../x", "a@sha256:../x", "A", "a:"] {
            assert!(
                Name::parse("oci://r/charts", Some(chart)).is_err(),
                "{chart}"
            );
        }
    }
}
