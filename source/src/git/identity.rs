//! Whether two URLs lead to one repository.
//!
//! An Engine names its source by https, say, and a developer cloned it over ssh. This only decides
//! which files a preview reads. It is too generous to decide who gets a credential or a cache entry.

use std::path::{Path, PathBuf};

use super::location::Location;
use crate::address::{self, Address};
use crate::credentials::User;
use crate::ssh;

pub(super) enum Identity {
    /// The git directory that all work trees of the repository share.
    Local(PathBuf),
    Served {
        host: String,
        scheme: String,
        /// `None` for the scheme's own.
        port: Option<u16>,
        path: Vec<String>,
    },
}

impl Identity {
    /// `None` for what cannot be a repository. A relative path starts at `start`.
    pub(super) fn of(url: &str, start: &Path, user: User<'_>) -> Option<Self> {
        Some(match Location::parse(url).ok()? {
            Location::Local(path) => Self::local(&start.join(path)),
            Location::Http(Address { url, .. }) | Location::Daemon(url) => {
                let path = address::decoded(url.path());
                Self::served(url.scheme(), address::host(&url), url.port(), &path)
            }
            Location::Ssh { target, path } => {
                let port = target.port.filter(|port| *port != ssh::DEFAULT_PORT);
                Self::served("ssh", &ssh::host_name(&target, user), port, &path)
            }
        })
    }

    fn local(path: &Path) -> Self {
        // As in git, `platform` also finds `platform.git`.
        let path: PathBuf = path.components().collect();
        let mut bare = path.clone().into_os_string();
        bare.push(".git");
        let directory = |path: &Path| {
            let git = git2::Repository::open(path).ok()?;
            git.commondir().canonicalize().ok()
        };
        let found = directory(&path).or_else(|| directory(Path::new(&bare)));
        // One that is not on this machine can still be named alike.
        Self::Local(found.unwrap_or(path))
    }

    fn served(scheme: &str, host: &str, port: Option<u16>, path: &str) -> Self {
        let (host, path) = (host.to_lowercase(), path.to_lowercase());
        // GitHub, GitLab and Azure DevOps serve ssh under a name of its own.
        let plain = ["ssh.", "altssh."]
            .iter()
            .find_map(|p| host.strip_prefix(p));
        let path = path.trim_matches('/');
        let names = path.strip_suffix(".git").unwrap_or(path).split('/');
        // Bitbucket and Azure DevOps put a fixed word into the path of one protocol only.
        let fixed = if scheme == "ssh" { "v3" } else { "scm" };
        let mut path: Vec<_> = names
            .filter(|name| !matches!(*name, "" | "_git"))
            .map(str::to_owned)
            .collect();
        if path.len() > 2 && path[0] == fixed {
            path.remove(0);
        }
        Self::Served {
            host: plain.unwrap_or(&host).to_owned(),
            scheme: scheme.to_owned(),
            port,
            path,
        }
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Local(ours), Self::Local(theirs)) => ours == theirs,
            (
                Self::Served {
                    host,
                    scheme,
                    port,
                    path,
                },
                Self::Served {
                    host: their_host,
                    scheme: their_scheme,
                    port: their_port,
                    path: their_path,
                },
            ) => {
                // One server has a port for each protocol, but two ports for one are two servers.
                let is_other_port = port.zip(*their_port).is_some_and(|(a, b)| a != b);
                (host, path) == (their_host, their_path)
                    && !(scheme == their_scheme && is_other_port)
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::time::Duration;

    use super::*;
    use crate::deadline::Deadline;

    #[test]
    fn a_repository_is_known_under_each_of_its_urls() {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir(home.path().join(".ssh")).unwrap();
        let alias = "Host work\n HostName git.example\n ProxyJump gate\n";
        std::fs::write(home.path().join(".ssh/config"), alias).unwrap();
        let environment = BTreeMap::from([("HOME".into(), home.path().display().to_string())]);
        let user = User::new(&environment, Deadline::after(Duration::from_secs(60)));
        let web = "https://git.example/team/app";
        for (ours, theirs, expected) in [
            (web, "https://me:pw@GIT.example:443/Team/app.git/", true),
            (web, "git@git.example:team/app.git", true),
            (web, "git@work:team/app", true),
            (web, "ssh://git@git.example:2222/team/app", true),
            (web, "ssh://git@ssh.git.example:443/team/app", true),
            (web, "git://git.example/team/app/.git", true),
            (web, "https://git.example/scm/team/app.git", true),
            (
                "https://h.example/o/p/_git/r",
                "git@ssh.h.example:v3/o/p/r",
                true,
            ),
            ("/nowhere/app/", "file:///nowhere/app", true),
            (web, "https://git.example/fork/app", false),
            (web, "https://git.example/team/app-charts", false),
            (web, "https://other.example/team/app", false),
            (web, "/team/app", false),
            (
                "http://localhost:3000/app",
                "http://localhost:3001/app",
                false,
            ),
        ] {
            let [a, b] = [ours, theirs].map(|url| Identity::of(url, home.path(), user).unwrap());
            assert_eq!((a.is(&b), b.is(&a)), (expected, expected), "{theirs}");
        }
    }
}
