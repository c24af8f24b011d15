//! Puts a template's failure into words, without showing a secret.

use std::fmt::Write;

use secateur_gotemplate::{Failure, Location};

use crate::functions::TPL_SOURCE;
use crate::{Error, yaml};

const MASK: &str = "***";
/// How many characters are shown on each side of the caret.
const CONTEXT: usize = 80;
const MAX_MESSAGE_BYTES: usize = 16 << 10;
/// A shorter secret, such as `1`, would be found in every message.
const MIN_SECRET_BYTES: usize = 4;

pub(super) struct Reporter<'a> {
    /// The lines of the secrets, the longest first.
    secrets: Vec<&'a str>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(secrets: &'a [String]) -> Self {
        let lines = secrets
            .iter()
            .flat_map(|secret| secret.lines())
            .map(str::trim);
        let mut secrets: Vec<_> = lines
            .filter(|line| line.len() >= MIN_SECRET_BYTES)
            .collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { secrets }
    }

    /// Masks a secret as it is, quoted, or in base64, which are the forms that templates give it.
    pub(super) fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            let encoded = data_encoding::BASE64_NOPAD.encode(secret.as_bytes());
            let quoted = format!("{secret:?}");
            for form in [secret, &encoded[..], &quoted[1..quoted.len() - 1]] {
                text = text.replace(form, MASK);
            }
        }
        text.truncate(text.floor_char_boundary(MAX_MESSAGE_BYTES));
        text
    }

    pub(super) fn failure(&self, failure: &Failure) -> String {
        let mut message = self.redact(&failure.to_string());
        let trace = failure.trace();
        let Some((place, callers)) = trace.split_first() else {
            return message;
        };
        let is_secret = |secret: &&str| place.text.contains(secret);
        if place.file == TPL_SOURCE && self.secrets.iter().any(is_secret) {
            message = "tpl: a value from a Secret fails as a template".into();
        } else {
            message.push_str(&excerpt(place));
        }
        for caller in callers {
            let _ = write!(message, "\n  called from {caller}");
        }
        message
    }

    /// Shows the lines up to the fault with their keys only, since a template can make any value secret.
    pub(super) fn invalid_output(&self, source: &str, text: &[u8], why: &yaml::Invalid) -> Error {
        let mut message = format!("{source} writes invalid YAML: {}", why.problem);
        let text = String::from_utf8_lossy(text);
        for (number, line) in (1..=why.line)
            .zip(text.lines())
            .skip(why.line.saturating_sub(3))
        {
            let shown: String = self.redact(&outline(line)).chars().take(CONTEXT).collect();
            let _ = write!(message, "\n{number:>5} | {shown}");
        }
        let (line, column) = (why.line, why.column);
        let _ = write!(
            message,
            "\n  at line {line}, column {column} of the document; values are not shown"
        );
        Error::Template(message)
    }
}

fn excerpt(place: &Location) -> String {
    let skipped = (place.column - 1).saturating_sub(CONTEXT);
    let shown = place.text.chars().skip(skipped).take(2 * CONTEXT);
    let line: String = shown
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    let number = place.line.to_string();
    let gutter = " ".repeat(number.len());
    let lead = " ".repeat(place.column - 1 - skipped);
    let carets = "^".repeat(place.width.clamp(1, CONTEXT));
    format!("\n{gutter}--> {place}\n{number} | {line}\n{gutter} | {lead}{carets}")
}

fn outline(line: &str) -> String {
    let content = line.trim_start_matches([' ', '\t', '-']);
    let is_key = |key: &str| {
        key.chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
    };
    let key = match content.split_once(':') {
        Some((key, rest)) if is_key(key) && (rest.is_empty() || rest.starts_with(' ')) => {
            key.len() + 1
        }
        _ => 0,
    };
    let (shown, hidden) = line.split_at(line.len() - content.len() + key);
    match hidden.trim() {
        "" => shown.to_owned(),
        _ if key == 0 => format!("{shown}…"),
        _ => format!("{shown} …"),
    }
}
