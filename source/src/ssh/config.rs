//! The part of `~/.ssh/config` that says where a host is and which files to use for it.

use std::path::PathBuf;

use super::git_command::GitCommand;
use super::{DEFAULT_PORT, Target};
use crate::credentials::{User, read_settings};
use crate::{Error, wildcard};

const DEFAULT_KEYS: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];
const USER_KNOWN_HOSTS: &str = "~/.ssh/known_hosts";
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
        let command = user.map(GitCommand::of).transpose()?.unwrap_or_default();
        let text = user.map(|user| match &command.config_file {
            Some(path) => read_settings(&user.expand(path)),
            None => user.read_in_home(".ssh/config"),
        });
        let text = text.transpose()?.unwrap_or_default();
        let options = command.options.iter();
        let lines: Vec<(_, Vec<_>)> = options
            .map(|(key, words)| (key.clone(), words.iter().map(String::as_str).collect()))
            .chain(lines_for(&text, &target.host))
            .collect();
        let all = |key| {
            lines
                .iter()
                .filter(move |(k, _)| k == key)
                .map(|(_, words)| words)
        };
        // The first value wins, so the command's options override the file's.
        let first = |key| all(key).next()?.first().copied();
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
        let chosen_keys = paths(all("identityfile").flatten().copied().collect());
        let known_hosts = all("userknownhostsfile").next();
        let known_hosts = known_hosts.map_or(&[USER_KNOWN_HOSTS][..], Vec::as_slice);
        let agent = first("identityagent").filter(|agent| *agent != "SSH_AUTH_SOCK");
        let agent = agent.or_else(|| user?.variable("SSH_AUTH_SOCK"));
        let name = target.user.as_deref().or(first("user"));
        let port = target.port.or_else(|| first("port")?.parse().ok());
        Ok(Self {
            host: first("hostname")
                .unwrap_or("%h")
                .replace("%h", &target.host),
            port: port.unwrap_or(DEFAULT_PORT),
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
            known_hosts: paths([known_hosts, &[SYSTEM_KNOWN_HOSTS]].concat()),
        })
    }
}

/// The host that an alias stands for. With no readable settings there are no aliases.
pub(crate) fn host_name(target: &Target, user: User<'_>) -> String {
    let text = user.read_in_home(".ssh/config").unwrap_or_default();
    let lines = lines_for(&text, &target.host);
    let name = lines.iter().find(|(key, _)| key == "hostname");
    let name = name.and_then(|(_, words)| words.first().copied());
    name.unwrap_or("%h").replace("%h", &target.host)
}

/// Keywords in lower case with their words, from the top and from each `Host` that matches.
fn lines_for<'a>(text: &'a str, host: &str) -> Vec<(String, Vec<&'a str>)> {
    let (mut applies, mut lines) = (true, Vec::new());
    for line in text.lines().map(str::trim) {
        let (key, words) = split_line(line);
        match key.to_ascii_lowercase() {
            key if key == "host" => applies = wildcard::list_matches(words.into_iter(), host),
            key if key == "match" => applies = words == ["all"],
            key if applies => lines.push((key, words)),
            _ => {}
        }
    }
    lines
}

/// A keyword and its words.
pub(super) fn split_line(line: &str) -> (&str, Vec<&str>) {
    let (key, value) = line.split_once([' ', '\t', '=']).unwrap_or((line, ""));
    (key, words(value.trim_start_matches([' ', '\t', '='])))
}

/// Up to a comment. Double quotes keep spaces in a word.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while !text.is_empty() && !text.starts_with('#') {
        let (word, rest) = match text.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
            None => text.split_once([' ', '\t']).unwrap_or((text, "")),
        };
        words.push(word);
        text = rest.trim_start();
    }
    words
}
