//! Runs one of the user's credential helpers, for git or for a registry, within the deadline of the
//! fetch.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;

use super::User;
use crate::{Class, Error, limits};

pub(super) const NEXT: &str = "log in again, or run it by hand to see why";
/// How Docker's helpers say that they have no login for a registry.
const NO_LOGIN: &str = "credentials not found";

impl User<'_> {
    /// What the helper printed, or `None` when it fails. That is no error, since the source may need
    /// no login or another helper may have one. What it printed goes into no message.
    pub(super) fn ask(
        self,
        name: &str,
        helper: &mut Command,
        question: &str,
    ) -> Result<Option<String>, Error> {
        let patience = self.deadline.left()?;
        let failed = |class, why: String| {
            Error::new(class, format!("the credential helper {name} {why}; {NEXT}"))
        };
        helper.env_clear().envs(self.environment);
        // Its stderr stays ours, since a helper may prompt there.
        let child = helper.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child =
            child.map_err(|error| failed(Class::Forbidden, format!("cannot run: {error}")))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (sender, printed) = mpsc::channel();
        let question = question.to_owned();
        thread::spawn(move || {
            let (mut input, output) = pipes?;
            // A helper need not read the question.
            let _ = input.write_all(question.as_bytes());
            drop(input);
            let mut text = String::new();
            output.take(limits::MIB).read_to_string(&mut text).ok()?;
            sender.send(text).ok()
        });
        let text = printed.recv_timeout(patience);
        if text.is_err() {
            let _ = child.kill();
        }
        let succeeded = child.wait().is_ok_and(|status| status.success());
        if text == Err(mpsc::RecvTimeoutError::Timeout) {
            return Err(failed(Class::Timeout, "did not answer in time".into()));
        }
        let is_answer = |text: &String| succeeded || text.starts_with(NO_LOGIN);
        if !text.as_ref().is_ok_and(is_answer) {
            tracing::warn!("the credential helper {name} failed, so it gave no login; {NEXT}");
        }
        Ok(text.ok().filter(|_| succeeded))
    }
}
