//! The part of `~/.ssh/config` that says where a host is and which files to use for it.

use std::fs;
use std::path::PathBuf;

use super::Target;
use crate::credentials::User;
use crate::{Error, wildcard};

const DEFAULT_KEYS: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];
const SYSTEM_KNOWN_HOSTS: &str = "/etc/ssh/ssh_known_hosts";

pub(super) struct Settings {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) user: String,
    /// Named for this host, and so tried before the agent's.
    pub(super) chosen_keys: Vec<PathBuf>,
    pub(super) default_keys: Vec<PathBuf>,
    pub(super) agent: Option<PathBuf>,
    pub(super) known_hosts: Vec<PathBuf>,
}

impl Settings {
    pub(super) fn of(target: &Target, user: Option<User<'_>>) -> Result<Self, Error> {
        let path = user.and_then(|user| user.in_home(".ssh/config"));
        let text = path.and_then(|path| fs::read_to_string(path).ok());
        let lines = lines_for(text.as_deref().unwrap_or_default(), &target.host);
        let all = |key| lines.iter().filter(move |(k, _)| k == key).map(|(_, v)| *v);
        // In this file the first value wins.
        let first = |key| all(key).next();
        if first("proxyjump")
            .or(first("proxycommand"))
            .is_some_and(|proxy| proxy != "none")
        {
            return Err(Error::invalid(
                "ProxyJump and ProxyCommand in ~/.ssh/config are not supported; forward a port, or use https",
            ));
        }
        let paths = |paths: Vec<&str>| -> Vec<_> {
            let paths = paths.into_iter();
            paths.filter_map(|path| Some(user?.expand(path))).collect()
        };
        let chosen_keys = paths(all("identityfile").collect());
        let known_hosts = first("userknownhostsfile").unwrap_or("~/.ssh/known_hosts");
        let agent = first("identityagent").filter(|agent| *agent != "SSH_AUTH_SOCK");
        let agent = agent.or_else(|| user?.variable("SSH_AUTH_SOCK"));
        let name = target.user.as_deref().or(first("user"));
        let port = target.port.or_else(|| first("port")?.parse().ok());
        Ok(Self {
            host: first("hostname")
                .unwrap_or("%h")
                .replace("%h", &target.host),
            port: port.unwrap_or(22),
            user: name
                .or_else(|| user?.variable("USER"))
                .unwrap_or("git")
                .to_owned(),
            default_keys: paths(
                DEFAULT_KEYS
                    .into_iter()
                    .filter(|_| chosen_keys.is_empty())
                    .collect(),
            ),
            chosen_keys,
            agent: paths(agent.into_iter().filter(|agent| *agent != "none").collect()).pop(),
            known_hosts: paths(
                known_hosts
                    .split_whitespace()
                    .chain([SYSTEM_KNOWN_HOSTS])
                    .collect(),
            ),
        })
    }
}

/// Keywords in lower case with their values, from the top and from each `Host` that matches.
fn lines_for<'a>(text: &'a str, host: &str) -> Vec<(String, &'a str)> {
    let (mut applies, mut lines) = (true, Vec::new());
    for line in text.lines().map(str::trim) {
        let (key, value) = line.split_once([' ', '\t', '=']).unwrap_or((line, ""));
        let value = value.split(" #").next().unwrap_or_default();
        let value = value.trim_matches([' ', '\t', '=', '"']);
        match key.to_ascii_lowercase() {
            key if key == "host" => {
                applies = wildcard::list_matches(value.split_whitespace(), host)
            }
            key if key == "match" => applies = value == "all",
            key if applies => lines.push((key, value)),
            _ => {}
        }
    }
    lines
}
