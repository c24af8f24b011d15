//! Asking git's credential helpers for a login, as gitcredentials(7) describes.

use std::process::Command;

use url::Url;

use super::{GitConfig, Login};
use crate::{Error, address};

impl GitConfig<'_> {
    /// From the first helper that knows one, or else from `~/.netrc`.
    pub(crate) fn login(&self, url: &Url, username: Option<&str>) -> Result<Option<Login>, Error> {
        let username = username.or(self.credential("username", url).pop());
        let question = self.question(url, username)?;
        let helpers = self.credential("helper", url);
        // An empty value drops the helpers before it.
        let helpers = helpers.rsplit(|helper| helper.is_empty()).next();
        for helper in helpers.unwrap_or_default() {
            let answer = self
                .user
                .ask(name_of(helper), &mut self.command(helper), &question)?;
            let answer = answer.unwrap_or_default();
            let field = |key| answer.lines().rev().find_map(|line| line.strip_prefix(key));
            if let Some(password) = field("password=") {
                let username = field("username=").or(username).unwrap_or_default();
                return Ok(Some(Login {
                    username: username.to_owned(),
                    password: password.to_owned(),
                }));
            }
            if field("quit=").is_some_and(is_true) {
                break;
            }
        }
        self.user.netrc_login(address::host(url))
    }

    fn question(&self, url: &Url, username: Option<&str>) -> Result<String, Error> {
        let mut lines = vec![
            format!("protocol={}", url.scheme()),
            format!("host={}", address::authority(url)),
        ];
        if self
            .credential("useHttpPath", url)
            .pop()
            .is_some_and(is_true)
        {
            let path = address::decoded(url.path().trim_matches('/'));
            lines.push(format!("path={path}"));
        }
        lines.extend(username.map(|username| format!("username={username}")));
        // A line break would let a URL ask for another host's password.
        if lines.iter().any(|line| line.contains(char::is_control)) {
            return Err(Error::invalid("the URL holds a control character"));
        }
        Ok(lines.join("\n") + "\n\n")
    }

    fn command(&self, helper: &str) -> Command {
        let name = helper.split_whitespace().next().unwrap_or_default();
        let script = if let Some(script) = helper.strip_prefix('!') {
            script.to_owned()
        } else if helper.starts_with('/') {
            helper.to_owned()
        } else if self.user.has_program(&format!("git-credential-{name}")) {
            format!("git-credential-{helper}")
        } else {
            // `store` and `cache` are part of git itself.
            format!("git credential-{helper}")
        };
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(script + " get");
        command
    }
}

/// Only its program: a helper that is written out in git's settings may hold the password itself.
fn name_of(helper: &str) -> &str {
    let first = helper.trim_start_matches('!').split_whitespace().next();
    let is_plain = |c: char| c.is_alphanumeric() || "/._-".contains(c);
    first
        .filter(|word| word.chars().all(is_plain))
        .unwrap_or("in `credential.helper`")
}

fn is_true(value: &str) -> bool {
    git2::Config::parse_bool(value).unwrap_or(false)
}
