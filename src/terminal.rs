//! Writes to stdout and stderr: `print*` for results, and `say*` for progress, warnings and errors.
//!
//! Text from `secateur_report` always has colour codes. They are stripped here unless the output is
//! a terminal, with `NO_COLOR` and `CLICOLOR_FORCE` overriding that.

use std::io::{self, Write};

use secateur_report::text::{RED, clean_lines};
use serde_json::Value;

use crate::error::{Error, Result};

/// Text that may hold styles.
pub(crate) fn print(text: &str) -> Result<()> {
    write(anstream::stdout().lock(), text.as_bytes())
}

/// Exactly these bytes, for output that a program reads.
pub(crate) fn print_bytes(bytes: &[u8]) -> Result<()> {
    write(io::stdout().lock(), bytes)
}

pub(crate) fn print_json(value: &Value) -> Result<()> {
    print_bytes(format!("{value:#}\n").as_bytes())
}

/// A reader that has seen enough, such as `head`, changes neither the run nor its exit code.
fn write(mut to: impl Write, bytes: &[u8]) -> Result<()> {
    match to.write_all(bytes).and_then(|()| to.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(Error::system("write the output")),
    }
}

/// To stderr, with no line end added.
pub(crate) fn say(text: &str) {
    // With stderr gone, there is nowhere left to report that.
    let _ = anstream::stderr().lock().write_all(text.as_bytes());
}

/// One message to stderr. It is cleaned, so it may quote a chart or a server.
pub(crate) fn say_line(text: &str) {
    say(&(clean_lines(text) + "\n"));
}

pub(crate) fn say_error(error: &dyn std::error::Error) {
    let style = RED.bold();
    say(&format!(
        "{style}error:{style:#} {}\n",
        clean_lines(&error.to_string())
    ));
}

/// A revision as people quote it: the start of a commit or digest, or all of anything else.
pub(crate) fn short(revision: &str) -> &str {
    let id = revision.trim_start_matches("sha256:");
    let is_commit = id.bytes().all(|it| it.is_ascii_hexdigit());
    let start = revision.get(..revision.len() - id.len() + 12);
    start.filter(|_| is_commit).unwrap_or(revision)
}

/// Quotes a word if a POSIX shell would need it.
pub(crate) fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:@=+,".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggested_words_survive_a_shell() {
        assert_eq!(shell_word("envs/prod.yaml"), "envs/prod.yaml");
        assert_eq!(shell_word("it's $HOME"), r"'it'\''s $HOME'");
    }
}
