//! Collects the `Warning` headers with which the server answers a write or a dry run.
//!
//! They tell of deprecated APIs, of pods that an admission policy would refuse, and whatever else a
//! webhook has to say. The applier shows them as notes.

use std::collections::{BTreeMap, BTreeSet};

use http::{HeaderMap, header};

use crate::failure::{WITHHELD, shorten};
use secateur_secrets::Redactor;

/// A webhook can say something different about each object, and the notes must stay readable.
const MOST_TEXTS: usize = 50;

/// Each text, with the attempts that it answered.
#[derive(Default)]
pub(crate) struct Warnings {
    texts: BTreeMap<String, BTreeSet<String>>,
    has_left_some_out: bool,
}

impl Warnings {
    /// `attempt` is what the request was for. If it sent a Secret, a warning could quote that.
    pub(crate) fn collect(&mut self, attempt: &str, sends_secret: bool, headers: &HeaderMap) {
        for value in headers.get_all(header::WARNING) {
            let text = if sends_secret {
                WITHHELD.to_owned()
            } else {
                text_of(&String::from_utf8_lossy(value.as_bytes()))
            };
            if self.texts.len() < MOST_TEXTS || self.texts.contains_key(&text) {
                let attempts = self.texts.entry(text).or_default();
                attempts.insert(attempt.to_owned());
            } else {
                self.has_left_some_out = true;
            }
        }
    }

    /// One sentence for each text, however many objects it was about.
    pub(crate) fn notes(&self, redactor: &Redactor) -> Vec<String> {
        let note = |(text, attempts): (&String, &BTreeSet<String>)| {
            let others = match attempts.len() - 1 {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let text = shorten(redactor.text(text));
            Some(format!(
                "Asked to {}{others}, the server warns: {text}",
                attempts.first()?
            ))
        };
        let rest = "The server gave further warnings, which are not shown.";
        let rest = self.has_left_some_out.then(|| rest.to_owned());
        self.texts.iter().filter_map(note).chain(rest).collect()
    }
}

/// The text of a header such as `299 - "a \"quoted\" word"`. The server escapes only quotes and
/// backslashes, so the text is a JSON string too.
fn text_of(header: &str) -> String {
    let quoted = header.splitn(3, ' ').nth(2).unwrap_or_default();
    serde_json::from_str(quoted).unwrap_or_else(|_| header.to_owned())
}
