//! Picks objects by type, name, namespace, labels and annotations, for patches and replacements.

use regex::{Regex, RegexBuilder};

use crate::budget::Budget;
use crate::error::Result;
use crate::fields::Fields;
use crate::resource::{Id, Resource};
use crate::selector::Selector;
use crate::set::Set;

const MOST_PATTERN_BYTES: usize = 1 << 20;

/// A regular expression that must match a whole text. Most are plain names, for which compiling
/// one would cost more than the rest of the build.
pub(crate) enum Pattern {
    Any,
    /// Nothing in it is special but `.`.
    Name(String),
    Regex(Regex),
}

pub(crate) fn is_plain(pattern: &str) -> bool {
    pattern.is_ascii() && !pattern.contains(|c| "\\+*?()|[]{}^$".contains(c))
}

/// For a pattern that [`is_plain`].
pub(crate) fn fits(pattern: &[u8], text: &[u8]) -> bool {
    pattern.len() == text.len() && pattern.iter().zip(text).all(|(a, b)| a == b || *a == b'.')
}

/// `expression` holds the user's `pattern`.
pub(crate) fn compile(expression: &str, pattern: &str) -> Result<Regex> {
    // Go takes a brace that starts no count, as in `${NAME}`, for itself.
    let has_count = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    let mut escaped = String::new();
    for (at, character) in expression.char_indices() {
        if character == '{' && !has_count(&expression[at + 1..]) && !escaped.ends_with('\\') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    let regex = RegexBuilder::new(&escaped)
        .size_limit(MOST_PATTERN_BYTES)
        .build();
    regex.map_err(|_| format!("`{pattern}` is not a regular expression").into())
}

impl Pattern {
    fn read(fields: &Fields, name: &'static str) -> Result<Self> {
        Ok(match fields.text(name)? {
            text if text.is_empty() || text == ".*" => Self::Any,
            text if is_plain(&text) => Self::Name(text),
            text => {
                let regex = compile(&format!("^(?:{text})$"), &text);
                Self::Regex(regex.map_err(|error| error.within(fields.path(name)))?)
            }
        })
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Name(name) => fits(name.as_bytes(), text.as_bytes()),
            Self::Regex(regex) => regex.is_match(text),
        }
    }

    fn is_any(&self) -> bool {
        matches!(self, Self::Any)
    }
}

pub(crate) struct Target {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: Selector,
    annotations: Selector,
}

impl Target {
    pub(crate) fn read(fields: &Fields) -> Result<Self> {
        let selector = |name| -> Result<_> {
            let selector = Selector::parse(&fields.text(name)?);
            Ok(selector.map_err(|why| format!("{}: {why}", fields.path(name)))?)
        };
        Ok(Self {
            group: Pattern::read(fields, "group")?,
            version: Pattern::read(fields, "version")?,
            kind: Pattern::read(fields, "kind")?,
            name: Pattern::read(fields, "name")?,
            namespace: Pattern::read(fields, "namespace")?,
            labels: selector("labelSelector")?,
            annotations: selector("annotationSelector")?,
        })
    }

    /// The objects that are worth a closer look.
    pub(crate) fn candidates(&self, set: &mut Set, budget: &Budget) -> Result<Vec<usize>> {
        let found = set.candidates(match &self.name {
            Pattern::Name(name) if !name.contains('.') => Some(name),
            _ => None,
        });
        budget.steps(found.len() * 4).map(|()| found)
    }

    /// As a patch selects: by an object's first or present name, and first or present namespace.
    pub(crate) fn select(&self, set: &mut Set, budget: &Budget) -> Result<Vec<usize>> {
        let mut found = self.candidates(set, budget)?;
        found.retain(|&at| {
            let resource = &set.all()[at];
            let ids = [resource.id(), resource.first_id()];
            self.matches_type(&ids[0])
                && ids.iter().any(|id| self.name.matches(id.name))
                && ids.iter().any(|id| self.namespace.matches(id.scope()))
                && self.matches_labels(resource)
        });
        Ok(found)
    }

    fn matches_type(&self, id: &Id) -> bool {
        self.kind.matches(id.kind)
            && self.group.matches(id.group)
            && self.version.matches(id.version)
    }

    /// As a replacement selects: by any name that it has had, with the namespace of that time.
    pub(crate) fn matches_an_id(&self, resource: &Resource) -> bool {
        resource.ids().any(|id| {
            self.matches_type(&id)
                && self.name.matches(id.name)
                && self.namespace.matches(id.namespace)
        })
    }

    pub(crate) fn matches_labels(&self, resource: &Resource) -> bool {
        self.labels.matches(|key| resource.label("labels", key))
            && self
                .annotations
                .matches(|key| resource.label("annotations", key))
    }

    /// For `reject`, where either the identity or the selectors are enough, if they are given.
    pub(crate) fn rejects(&self, resource: &Resource) -> bool {
        let patterns = [
            &self.group,
            &self.version,
            &self.kind,
            &self.name,
            &self.namespace,
        ];
        let has_selectors = !(self.labels.is_empty() && self.annotations.is_empty());
        !patterns.into_iter().all(Pattern::is_any) && self.matches_an_id(resource)
            || has_selectors && self.matches_labels(resource)
    }
}
