//! Asking the user's askpass program for a login, which is git's last resort before the terminal.

use std::process::Command;

use url::Url;

use super::GitConfig;
use crate::error::printable;
use crate::login::Login;
use crate::{Error, address};

impl GitConfig<'_> {
    /// The prompts are git's, because programs tell the two questions apart by their words.
    pub(crate) fn asked_login(
        &self,
        url: &Url,
        username: Option<&str>,
    ) -> Result<Option<Login>, Error> {
        let Some((setting, program)) = self.askpass() else {
            return Ok(None);
        };
        let ask = |prompt: String| -> Result<Option<String>, Error> {
            let mut command = Command::new(self.user.expand(program));
            let answer = self.user.ask(setting, command.arg(prompt), "")?;
            Ok(answer.map(|text| text.lines().next().unwrap_or_default().to_owned()))
        };
        let (scheme, server) = (url.scheme(), address::authority(url));
        let username = match username.or(self.credential("username", url).pop()) {
            Some(known) => Some(known.to_owned()),
            None => ask(format!("Username for '{scheme}://{server}': "))?,
        };
        let Some(username) = username else {
            return Ok(None);
        };
        let shown = printable(&username);
        let password = ask(format!("Password for '{scheme}://{shown}@{server}': "))?;
        Ok(password.map(|password| Login { username, password }))
    }

    /// The first that is set decides, so an empty one turns the others off.
    fn askpass(&self) -> Option<(&'static str, &str)> {
        let variable = |name| Some((name, self.user.environment.get(name)?.as_str()));
        variable("GIT_ASKPASS")
            .or(self
                .core("askPass")
                .map(|program| ("core.askPass", program)))
            .or(variable("SSH_ASKPASS"))
            .filter(|(_, program)| !program.is_empty())
    }
}
