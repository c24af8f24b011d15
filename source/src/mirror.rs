//! Sends fetches to another server than the one that an Engine or a chart names.
//!
//! Each URL passes here once, where it enters the crate: from a caller, from `.gitmodules`, or from a
//! Helm repository's index. The cache and all messages then know only the mirror's URL.

use std::fmt;
use std::str::FromStr;

use url::Url;

use crate::{Error, Fetcher, Remote, address};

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

impl Fetcher {
    /// The URL after the mirror with the longest prefix of it, if there is any.
    pub(crate) fn mirror_of(&self, url: &str) -> Option<String> {
        let mirrors = self.options().mirrors.iter();
        let rewritten = mirrors.filter_map(|it| Some((it.from.len(), it.rewrite(url)?)));
        rewritten.max_by_key(|it| it.0).map(|it| it.1)
    }

    /// Credentials were given for the server that `remote` names, so no other one gets them.
    pub(crate) fn mirrored(&self, remote: &Remote) -> Remote {
        let Some(url) = self.mirror_of(&remote.url) else {
            return remote.clone();
        };
        let servers = Url::parse(&remote.url).ok().zip(Url::parse(&url).ok());
        let credentials =
            if servers.is_some_and(|(home, there)| address::same_server(&home, &there)) {
                remote.credentials.clone()
            } else {
                remote.credentials.trust_only()
            };
        Remote { url, credentials }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Mode, Options};

    #[test]
    fn the_longest_prefix_is_replaced_once() {
        let mut options = Options::new(Mode::User);
        let mirrors = [
            "https://a=https://b/",
            "https://a/org/=/srv/git",
            "https://b=https://c",
        ];
        options.mirrors = mirrors.iter().map(|it| it.parse().unwrap()).collect();
        let fetcher = Fetcher::new(options);
        for (url, expected) in [
            ("https://a/x", Some("https://b/x")),
            ("https://a/org/x.git", Some("/srv/git/x.git")),
            ("https://a/org", Some("/srv/git")),
            ("http://a/x", None),
        ] {
            assert_eq!(fetcher.mirror_of(url).as_deref(), expected);
        }
    }

    #[test]
    fn a_mirror_shows_no_login() {
        let mirror: Mirror = "git@a:=https://me:pw@b/".parse().unwrap();
        assert_eq!(mirror.to_string(), "git@a:=https://b/");
    }
}
