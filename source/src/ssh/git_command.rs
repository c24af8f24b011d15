//! Reads the options out of `GIT_SSH_COMMAND` or `core.sshCommand`.
//!
//! The command is never run. Most such commands only pick a key or a known_hosts file, which our own
//! ssh client can do too. Whatever else they ask for is named in a warning.

use std::path::Path;

use crate::Error;
use crate::credentials::{GitConfig, User};

const HONOURED: [&str; 6] = [
    "hostname",
    "identityagent",
    "identityfile",
    "port",
    "user",
    "userknownhostsfile",
];
/// These ask for what we do anyway, or change only what ssh prints.
const NEEDLESS: [&str; 5] = ["-q", "-v", "-T", "batchmode", "loglevel"];
/// The letters of ssh's options that are followed by a value.
const WITH_VALUE: &str = "BDEFIJLOPQRSWbceilmopw";

#[derive(Debug, Default)]
pub(super) struct GitCommand {
    /// As lines of `~/.ssh/config` would give them: a keyword in lower case, and its words.
    pub(super) options: Vec<(String, Vec<String>)>,
    /// Read in place of `~/.ssh/config`.
    pub(super) config_file: Option<String>,
    /// Only names, since a value may be a secret.
    ignored: Vec<String>,
}

impl GitCommand {
    pub(super) fn of(user: User<'_>) -> Result<Self, Error> {
        let config = GitConfig::load(user)?;
        let Some((setting, text)) = config.ssh_command() else {
            return Ok(Self::default());
        };
        let Some(command) = Self::parse(text, user) else {
            tracing::warn!(
                "{setting} is ignored, because it is more than `ssh` with options and secateur runs no \
                 ssh program; name the key in ~/.ssh/config, or add it to the agent"
            );
            return Ok(Self::default());
        };
        if !command.ignored.is_empty() {
            let ignored = command.ignored.join(", ");
            tracing::warn!(
                "ignoring {ignored} in {setting}; secateur takes only the host, port, user, keys \
                 and known hosts from it, and always checks the host's key"
            );
        }
        Ok(command)
    }

    /// `None` for another program, or for what only a shell could work out.
    fn parse(text: &str, user: User<'_>) -> Option<Self> {
        let words = shlex::split(text)?.into_iter();
        let words: Option<Vec<_>> = words.map(|word| with_variables(&word, user)).collect();
        let mut words = words?.into_iter();
        if Path::new(&words.next()?).file_name()? != "ssh" {
            return None;
        }
        let mut command = Self::default();
        while let Some(word) = words.next() {
            let mut letters = word.strip_prefix('-')?.chars();
            while let Some(letter) = letters.next() {
                if !WITH_VALUE.contains(letter) {
                    command.ignore(&format!("-{letter}"));
                    continue;
                }
                let attached = Some(letters.as_str()).filter(|rest| !rest.is_empty());
                command.take(
                    letter,
                    attached.map(str::to_owned).or_else(|| words.next())?,
                );
                break;
            }
        }
        Some(command)
    }

    fn take(&mut self, letter: char, value: String) {
        match letter {
            'i' => self.options.push(("identityfile".into(), vec![value])),
            'l' => self.options.push(("user".into(), vec![value])),
            'p' => self.options.push(("port".into(), vec![value])),
            'F' => self.config_file = Some(value),
            'o' => self.take_option(&value),
            _ => self.ignore(&format!("-{letter}")),
        }
    }

    fn take_option(&mut self, line: &str) {
        let (name, words) = super::config::split_line(line.trim());
        let key = name.to_ascii_lowercase();
        match (key.as_str(), words.as_slice()) {
            ("stricthostkeychecking", ["yes"]) => {}
            // This goes with turning the check off. We do check, so the usual file must stay.
            ("userknownhostsfile", ["/dev/null"]) => self.ignore(name),
            _ if HONOURED.contains(&key.as_str()) => {
                let words = words.into_iter().map(str::to_owned).collect();
                self.options.push((key, words));
            }
            _ => self.ignore(name),
        }
    }

    fn ignore(&mut self, name: &str) {
        if !NEEDLESS
            .iter()
            .any(|other| other.eq_ignore_ascii_case(name))
        {
            self.ignored.push(name.to_owned());
        }
    }
}

/// Fills in `$NAME` and `${NAME}`. `None` for any other substitution.
fn with_variables(word: &str, user: User<'_>) -> Option<String> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut parts = word.split('$');
    let mut filled = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) = match part.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => part.split_at(part.find(|c| !is_name(c)).unwrap_or(part.len())),
        };
        if name.is_empty() || !name.chars().all(is_name) {
            return None;
        }
        filled.extend([user.variable(name).unwrap_or_default(), rest]);
    }
    (!word.contains('`')).then_some(filled)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::time::Duration;

    use super::*;
    use crate::deadline::Deadline;

    #[test]
    fn options_are_taken_or_named_and_other_commands_are_not_guessed_at() {
        let environment = BTreeMap::from([("KEYS".into(), "/keys".into())]);
        let user = User::new(&environment, Deadline::after(Duration::from_secs(60)));
        for (text, expected) in [
            ("ssh", Some(("", ""))),
            ("/bin/ssh -qi '/my key'", Some(("identityfile /my key", ""))),
            (
                "ssh -i${KEYS}/a -oPort=2",
                Some(("identityfile /keys/a, port 2", "")),
            ),
            ("ssh -o 'User ada' -o BatchMode=yes", Some(("user ada", ""))),
            (
                "ssh -J gate -o ProxyCommand='nc pw'",
                Some(("", "-J ProxyCommand")),
            ),
            (
                "ssh -o UserKnownHostsFile=/dev/null",
                Some(("", "UserKnownHostsFile")),
            ),
            ("sshpass -p pw ssh", None),
            ("ssh -i $(find-key)", None),
            ("ssh -i", None),
            ("ssh -q && true", None),
            ("ssh '", None),
        ] {
            let found = GitCommand::parse(text, user).map(|command| {
                let lines = command.options.iter();
                let lines: Vec<_> = lines.map(|(k, v)| format!("{k} {}", v.join(" "))).collect();
                (lines.join(", "), command.ignored.join(" "))
            });
            let found = found.as_ref().map(|(a, b)| (a.as_str(), b.as_str()));
            assert_eq!(found, expected, "{text}");
        }
    }
}
