//! Remembers the Secret values that a run has seen, so that no output repeats them.
//!
//! A secret value can turn up outside its Secret, for example in an env entry or in an error from
//! the server. The client and the release crate teach each value to the [`Redactor`]. Errors are
//! then cleaned with [`Redactor::text`], and the plan uses a [`Finder`] to decide which fields to
//! hide. See rule 16 in docs/safety-rules.md.

use std::collections::BTreeSet;
use std::sync::{PoisonError, RwLock};

use aho_corasick::AhoCorasick;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

const HIDDEN: &str = "(hidden)";
/// A value shorter than this occurs inside too many ordinary words. It is hidden only where it
/// stands in quotes, or is the whole of a field.
const SHORTEST_PART: usize = 4;
/// A [`Finder`] searches for only this many leading bytes of a value, to keep its index small.
const LONGEST_PART: usize = 128;

/// The secret values that one run knows. It can be shared between threads.
#[derive(Debug, Default)]
pub struct Redactor {
    forms: RwLock<BTreeSet<String>>,
}

impl Redactor {
    /// Remembers a value in the forms that it may appear in: as it is, trimmed, escaped for JSON
    /// and in base64. Each long line counts by itself too, since a template may indent a PEM key.
    pub fn learn(&self, value: &str) {
        let quoted = Value::from(value).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        let encoded = STANDARD.encode(value);
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= 16);
        let forms = [value, value.trim(), escaped, &encoded]
            .into_iter()
            .chain(lines);
        let mut known = self.forms.write().unwrap_or_else(PoisonError::into_inner);
        known.extend(forms.filter(|form| !form.is_empty()).map(str::to_owned));
    }

    /// Remembers every value in a Secret's `data` and `stringData`.
    pub fn learn_secret(&self, secret: &Value) {
        let values = |key| {
            secret[key]
                .as_object()
                .into_iter()
                .flat_map(|map| map.values())
        };
        for encoded in values("data").filter_map(Value::as_str) {
            match STANDARD.decode(encoded).map(String::from_utf8) {
                Ok(Ok(text)) => self.learn(&text),
                _ => self.learn(encoded),
            }
        }
        values("stringData")
            .filter_map(Value::as_str)
            .for_each(|text| self.learn(text));
    }

    /// Returns the text with each known value replaced by `(hidden)`.
    pub fn text(&self, text: &str) -> String {
        let forms = self.forms.read().unwrap_or_else(PoisonError::into_inner);
        // Mark first and replace afterwards. Replacing one value at a time would leave pieces of
        // values that overlap.
        let mut secret = vec![false; text.len()];
        for form in forms.iter() {
            for (start, _) in text.match_indices(form.as_str()) {
                let end = start + form.len();
                if form.len() >= SHORTEST_PART || is_quoted(&text[..start], &text[end..]) {
                    secret[start..end].fill(true);
                }
            }
        }
        let mut clean = String::with_capacity(text.len());
        for (index, letter) in text.char_indices() {
            if !secret[index] {
                clean.push(letter);
            } else if index == 0 || !secret[index - 1] {
                clean.push_str(HIDDEN);
            }
        }
        clean
    }

    /// Builds a searcher for the values that are known so far. It looks for all of them in one pass
    /// over a text, which suits checking many fields.
    pub fn finder(&self) -> Finder {
        let forms = self.forms.read().unwrap_or_else(PoisonError::into_inner);
        let (short, long): (Vec<_>, Vec<_>) = forms.iter().partition(|f| f.len() < SHORTEST_PART);
        let starts = long
            .iter()
            .map(|form| &form.as_bytes()[..form.len().min(LONGEST_PART)]);
        Finder {
            short: short.into_iter().cloned().collect(),
            long: AhoCorasick::new(starts).ok(),
            is_idle: forms.is_empty(),
        }
    }
}

/// Tells whether a field contains a secret value. Made by [`Redactor::finder`].
#[non_exhaustive]
pub struct Finder {
    short: BTreeSet<String>,
    /// `None` if there are too many values to search for. Every text then counts as secret.
    long: Option<AhoCorasick>,
    /// Whether no secret value is known, so that a caller can skip the search.
    pub is_idle: bool,
}

impl Finder {
    /// Whether any string or number in `value`, at any depth, holds a secret. Keys do not count.
    pub fn finds(&self, value: &Value) -> bool {
        let in_text = |text: &str| {
            self.short.contains(text) || self.long.as_ref().is_none_or(|long| long.is_match(text))
        };
        match value {
            Value::Null | Value::Bool(_) => false,
            Value::String(text) => in_text(text),
            Value::Number(number) => in_text(&number.to_string()),
            Value::Array(items) => items.iter().any(|item| self.finds(item)),
            Value::Object(fields) => fields.values().any(|field| self.finds(field)),
        }
    }
}

fn is_quoted(before: &str, after: &str) -> bool {
    before.ends_with(['"', '\'']) && after.starts_with(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn rule_16_every_form_of_a_secret_value_is_hidden() {
        let redactor = Redactor::default();
        redactor
            .learn_secret(&json!({"data": {"a": "aHVudGVyMg=="}, "stringData": {"b": "x\"y\"z"}}));
        redactor.learn("ter2-more");
        redactor.learn("ab");
        for (text, expected) in [
            ("got hunter2.", "got (hidden)."),
            ("got aHVudGVyMg==", "got (hidden)"),
            (
                r#"Invalid value: "x\"y\"z""#,
                r#"Invalid value: "(hidden)""#,
            ),
            ("hunter2-more overlaps", "(hidden) overlaps"),
            (r#"a table has "ab""#, r#"a table has "(hidden)""#),
        ] {
            assert_eq!(redactor.text(text), expected);
        }
        assert!(
            redactor
                .finder()
                .finds(&json!({"url": ["db://u:hunter2@h"]}))
        );
        assert!(redactor.finder().finds(&json!("ab")));
        assert!(!redactor.finder().finds(&json!("table")));
    }
}
