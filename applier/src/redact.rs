//! Rule 16: the Secret values that a run has seen, so that no text repeats them.

use std::collections::BTreeSet;
use std::sync::{PoisonError, RwLock};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

const HIDDEN: &str = "(hidden)";
/// A shorter value is part of too many words. It is hidden only where it stands alone.
const SHORTEST_PART: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct Redactor {
    forms: RwLock<BTreeSet<String>>,
}

impl Redactor {
    pub(crate) fn learn(&self, value: &str) {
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

    pub(crate) fn learn_secret(&self, secret: &Value) {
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

    pub(crate) fn text(&self, text: &str) -> String {
        let forms = self.forms.read().unwrap_or_else(PoisonError::into_inner);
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

    pub(crate) fn finds(&self, value: &Value) -> bool {
        let in_text = |text: &str| {
            let forms = self.forms.read().unwrap_or_else(PoisonError::into_inner);
            let mut parts = forms.iter().filter(|form| form.len() >= SHORTEST_PART);
            forms.contains(text) || parts.any(|form| text.contains(form.as_str()))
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
        assert!(redactor.finds(&json!({"url": ["db://u:hunter2@h"]})));
        assert!(redactor.finds(&json!("ab")));
        assert!(!redactor.finds(&json!("table")));
    }
}
