//! Expands every key and text of an object.
//!
//! Flux substitutes in YAML text, so `replicas: ${COUNT}` becomes a number. Manifests rely on that,
//! and get it here too. But each value is read by itself, so a variable can never reach out of its
//! field, and it stays text where Kubernetes takes nothing else.

use std::collections::BTreeSet;

use secateur_renderer::yaml;
use serde_json::{Map, Value};

use super::forms::{Expander, Problem};
use crate::load::values::collect_texts;

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";
/// Maps whose values are all text.
const OF_TEXTS: [&str; 4] = ["annotations", "labels", "matchLabels", "nodeSelector"];

pub(super) struct Substitution<'a, 'v> {
    expander: &'a mut Expander<'v>,
    secrets: &'a mut Vec<String>,
    /// The secret values from before, if they have anything to expand.
    decrypted: BTreeSet<String>,
    /// The keys that lead to the current value. An item of a list has none of its own.
    path: Vec<String>,
    is_in_list: bool,
    holds_data: bool,
}

impl<'a, 'v> Substitution<'a, 'v> {
    pub(super) fn new(expander: &'a mut Expander<'v>, secrets: &'a mut Vec<String>) -> Self {
        let decrypted = secrets
            .iter()
            .filter(|it| it.contains('$'))
            .cloned()
            .collect();
        Self {
            expander,
            secrets,
            decrypted,
            path: Vec::new(),
            is_in_list: false,
            holds_data: false,
        }
    }

    pub(super) fn in_object(&mut self, object: &mut Value) -> Result<(), String> {
        let marks = ["labels", "annotations"].map(|it| &object["metadata"][it][OPT_OUT]);
        if marks.iter().any(|mark| *mark == "disabled") {
            return Ok(());
        }
        let text = |value: &Value| {
            value
                .as_str()
                .unwrap_or_default()
                .escape_debug()
                .to_string()
        };
        let (kind, name) = (text(&object["kind"]), text(&object["metadata"]["name"]));
        self.holds_data = kind == "ConfigMap" || kind == "Secret";
        self.in_value(object).map_err(|problem| {
            format!(
                "{kind} {name}, {}: {problem}",
                self.path.join(".").escape_debug()
            )
        })
    }

    fn in_value(&mut self, value: &mut Value) -> Result<(), String> {
        match value {
            Value::String(text) if text.contains('$') => {
                let known = self.secrets.len();
                let expanded = self.expand(text)?;
                if expanded != *text {
                    *value = typed(text, expanded, self.wants_text());
                }
                // YAML may have changed its spelling, or split it up.
                if self.secrets.len() > known && !value.is_string() {
                    collect_texts(value, self.secrets);
                } else if let Some(text) = value.as_str()
                    && self.secrets[known..].iter().any(|it| !text.contains(it))
                {
                    self.secrets.push(text.to_owned());
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.is_in_list = true;
                    self.in_value(item)?;
                }
            }
            Value::Object(fields) => {
                let mut expanded = Map::new();
                for (key, mut field) in std::mem::take(fields) {
                    self.path.push(key.clone());
                    self.is_in_list = false;
                    self.in_value(&mut field)?;
                    let key = if key.contains('$') {
                        self.expand(&key)?
                    } else {
                        key
                    };
                    if expanded.insert(key, field).is_some() {
                        return Err(
                            "another key becomes the same as this one; remove one".to_owned()
                        );
                    }
                    self.path.pop();
                }
                *fields = expanded;
            }
            _ => {}
        }
        Ok(())
    }

    fn expand(&mut self, text: &str) -> Result<String, String> {
        let is_secret = self.decrypted.iter().any(|it| text.contains(it));
        let escape = format!(
            "write `$${{` for a `${{` that is meant as it stands, or annotate the object `{OPT_OUT}: disabled`"
        );
        // What looks like a name may be a piece of a password, and is not for a note.
        let before = is_secret.then(|| self.expander.missed.clone());
        let expanded = self.expander.expand(text);
        if let Some(before) = before.filter(|it| it.len() < self.expander.missed.len()) {
            self.expander.missed = before;
            self.expander.missed.insert("(encrypted)".to_owned());
        }
        let expanded = expanded.map_err(|problem| match problem {
            // What looks like a name may be a piece of a password.
            Problem::Unset(_) if is_secret => {
                format!("this encrypted value names a variable that has no value; set it, {escape}")
            }
            Problem::Unset(name) => format!(
                "the variable {name} has no value; set it in `substitute`, give it a default as in \
                 `${{{name}:=default}}`, {escape}"
            ),
            Problem::Malformed => {
                format!("a `${{` starts none of the forms of a variable; {escape}")
            }
            Problem::TooLarge => {
                "the component's variables are past the limit of 64 MiB".to_owned()
            }
        })?;
        self.secrets
            .extend(self.expander.secrets.drain(..).filter(|it| !it.is_empty()));
        self.secrets
            .extend((is_secret && !expanded.is_empty()).then(|| expanded.clone()));
        Ok(expanded)
    }

    fn wants_text(&self) -> bool {
        let mut keys = self.path.iter().rev().map(String::as_str);
        match (
            keys.next().unwrap_or_default(),
            keys.next().unwrap_or_default(),
        ) {
            ("value", "env") | ("name" | "namespace", "metadata") => true,
            (_, "data" | "stringData") => self.holds_data,
            ("args" | "command", _) => self.is_in_list,
            (_, parent) => OF_TEXTS.contains(&parent),
        }
    }
}

/// What `expanded` means where `written` stood.
fn typed(written: &str, expanded: String, wants_text: bool) -> Value {
    // Flux writes the object out again first, and a text that needs quotes then keeps them.
    let needs_quotes = written.starts_with(|it| "\"'[]{}#&*!|>%@`, ".contains(it))
        || written.ends_with([':', ' '])
        || [": ", " #", "\n"].iter().any(|it| written.contains(it));
    let within = |open, close| expanded.starts_with(open) && expanded.ends_with(close);
    let is_quoted = within('"', '"') || within('\'', '\'');
    let is_collection = within('[', ']') || within('{', '}');
    let is_word = expanded
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "+-._~".contains(it));
    if needs_quotes || !(is_quoted || !wants_text && (is_word || is_collection)) {
        return expanded.into();
    }
    let read = yaml::documents("", format!("value: {expanded}\n").as_bytes());
    match read.ok().and_then(|mut all| all.pop()) {
        Some(mut document) => document["value"].take(),
        None => expanded.into(),
    }
}
