//! Parses the kinds of URL that git takes, which decides the transport and where credentials may
//! go.

use std::path::PathBuf;

use url::Url;

use crate::address::{self, Address};
use crate::{Error, ssh};

pub(super) enum Location {
    Local(PathBuf),
    Http(Address),
    Daemon(Url),
    Ssh { target: ssh::Target, path: String },
}

impl Location {
    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(scp_like(text).unwrap_or_else(|| Self::Local(text.into())));
        };
        match scheme.to_ascii_lowercase().as_str() {
            "file" => {
                let path = rest
                    .strip_prefix("localhost")
                    .filter(|p| p.starts_with('/'));
                Ok(Self::Local(address::decoded(path.unwrap_or(rest)).into()))
            }
            "http" | "https" => Ok(Self::Http(Address::parse(text)?)),
            "git" => Ok(Self::Daemon(Address::parse(text)?.url)),
            "ssh" | "git+ssh" | "ssh+git" => {
                let Address { url, login } = Address::parse(text)?;
                let target = ssh::Target {
                    user: login.map(|login| login.username),
                    host: address::host(&url).to_owned(),
                    port: url.port(),
                };
                let path = path_on_server(&url);
                Ok(Self::Ssh { target, path })
            }
            _ => Err(Error::invalid(
                "a git URL starts with https://, http://, ssh://, git:// or file://, or is USER@HOST:PATH",
            )),
        }
    }

    /// Whether credentials for this may also be given to `other`.
    pub(super) fn shares_server_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Http(home), Self::Http(other)) => address::same_server(&home.url, &other.url),
            (Self::Ssh { target: home, .. }, Self::Ssh { target, .. }) => {
                let port = |target: &ssh::Target| target.port.unwrap_or(ssh::DEFAULT_PORT);
                home.host == target.host && port(home) == port(target)
            }
            _ => false,
        }
    }

    /// Tells repositories apart in the cache. It leaves out passwords, which come and go.
    pub(super) fn identity(&self) -> String {
        match self {
            Self::Local(path) => path.display().to_string(),
            Self::Http(Address { url, .. }) | Self::Daemon(url) => url.to_string(),
            Self::Ssh { target, path } => format!("{target:?} {path}"),
        }
    }
}

/// `/~ada/repository` is in Ada's home.
pub(super) fn path_on_server(url: &Url) -> String {
    let path = address::decoded(url.path());
    if path.starts_with("/~") {
        path[1..].to_owned()
    } else {
        path
    }
}

/// Applies a submodule's `./` or `../` URL to its parent's. It cannot climb out of the path.
pub(super) fn join(parent: &str, relative: &str) -> String {
    let path_start = match parent.find("://") {
        Some(at) => parent[at + 3..]
            .find('/')
            .map_or(parent.len(), |slash| at + 3 + slash),
        None if scp_like(parent).is_some() => parent.find(':').map_or(0, |colon| colon + 1),
        None => 0,
    };
    let (server, path) = parent.split_at(path_start);
    let root = if path.starts_with('/') || server.contains("://") {
        "/"
    } else {
        ""
    };
    let mut names: Vec<_> = path.split('/').filter(|name| !name.is_empty()).collect();
    for name in relative.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    format!("{server}{root}{}", names.join("/"))
}

/// `[USER@]HOST:PATH`, which it is when no slash comes before the colon.
fn scp_like(text: &str) -> Option<Location> {
    let (front, path) = text.split_once("]:").or_else(|| text.split_once(':'))?;
    let (user, host) = front
        .rsplit_once('@')
        .map_or((None, front), |(u, h)| (Some(u), h));
    let target = ssh::Target {
        user: user.map(str::to_owned),
        host: host.trim_start_matches('[').to_owned(),
        port: None,
    };
    let path = path.to_owned();
    (!front.contains('/') && !host.is_empty()).then_some(Location::Ssh { target, path })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_url_stays_on_its_parents_server() {
        for (parent, relative, expected) in [
            ("https://h/a/b.git", "../c.git", "https://h/a/c.git"),
            ("https://h/a/", "./c", "https://h/a/c"),
            ("https://h/a", "../../../other/c", "https://h/other/c"),
            ("https://h", "../@other/c", "https://h/@other/c"),
            ("git@h:a/b", "../c", "git@h:a/c"),
            ("git@h:b", "../../c", "git@h:c"),
            ("file:///a/b", "../c", "file:///a/c"),
            ("/a/b", "../c", "/a/c"),
        ] {
            assert_eq!(join(parent, relative), expected);
        }
    }

    #[test]
    fn both_forms_of_ssh_url_name_the_same_repository() {
        let identity = |text| Location::parse(text).unwrap().identity();
        assert_eq!(identity("git@h:/a b"), identity("ssh://git@h/a%20b"));
        assert_eq!(identity("[::1]:~ada/a"), identity("ssh://[::1]/~ada/a"));
        assert_eq!(identity("./a:b"), "./a:b");
    }
}
