//! Sends fetches to another server than the one that an Engine or a chart names.
//!
//! Each URL passes here once, where it enters the crate: from a caller, from `.gitmodules`, or from a
//! Helm repository's index. The cache and all messages then know only the mirror's URL.

use std::fmt;
use std::str::FromStr;

use crate::{Error, address};

/// Replaces one prefix of URLs by another. It parses from `FROM=TO`, and displays without logins.
#[derive(Clone, PartialEq, Eq)]
pub struct Mirror {
    from: String,
    to: String,
}

impl FromStr for Mirror {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let sides = text
            .split_once('=')
            .filter(|(from, to)| !from.is_empty() && !to.is_empty());
        let (from, to) = sides.ok_or_else(|| {
            Error::invalid("write FROM=TO, such as oci://ghcr.io=oci://registry.example.com/ghcr")
        })?;
        Ok(Self {
            from: from.to_owned(),
            to: to.to_owned(),
        })
    }
}

impl fmt::Display for Mirror {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The user of an ssh URL is no secret, and the prefix would not match without it.
        let shown = |url: &str| match url.strip_prefix("ssh://").unwrap_or(url) {
            rest if rest.starts_with("git@") || rest.starts_with('/') => url.to_owned(),
            _ => address::redacted(url),
        };
        write!(f, "{}={}", shown(&self.from), shown(&self.to))
    }
}

impl Mirror {
    /// A prefix that ends in `/` also fits the same URL without it.
    fn rewrite(&self, url: &str) -> Option<String> {
        let rest = url.strip_prefix(&self.from);
        let rest = rest.or_else(|| (self.from.strip_suffix('/') == Some(url)).then_some(""))?;
        let joint =
            if self.from.ends_with('/') && !self.to.ends_with(['/', ':']) && !rest.is_empty() {
                "/"
            } else {
                ""
            };
        let rest = if self.to.ends_with('/') {
            rest.trim_start_matches('/')
        } else {
            rest
        };
        Some(format!("{}{joint}{rest}", self.to))
    }
}

/// The URL after the mirror with the longest prefix of it, if there is any.
pub(crate) fn rewritten(mirrors: &[Mirror], url: &str) -> Option<String> {
    let fitting = mirrors
        .iter()
        .filter_map(|it| Some((it.from.len(), it.rewrite(url)?)));
    fitting.max_by_key(|it| it.0).map(|it| it.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_prefix_is_replaced_once() {
        let mirrors = [
            "https://a=https://b/",
            "https://a/org/=/srv/git",
            "https://b=https://c",
        ];
        let mirrors = mirrors.map(|it| it.parse().unwrap());
        for (url, expected) in [
            ("https://a/x", Some("https://b/x")),
            ("https://a/org/x.git", Some("/srv/git/x.git")),
            ("https://a/org", Some("/srv/git")),
            ("http://a/x", None),
        ] {
            assert_eq!(rewritten(&mirrors, url).as_deref(), expected);
        }
    }

    #[test]
    fn a_mirror_shows_no_login() {
        let mirror: Mirror = "git@a:=https://me:pw@b/".parse().unwrap();
        assert_eq!(mirror.to_string(), "git@a:=https://b/");
    }
}
