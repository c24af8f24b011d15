//! Gathers what is said about Applications. One remark that fits many of them becomes one note.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::Values;

use super::application::is_blank;

const MOST_NAMES: usize = 8;

/// The names of the resources that each remark is about.
#[derive(Default)]
pub(super) struct Remarks(BTreeMap<String, BTreeSet<String>>);

impl Remarks {
    pub(super) fn add(&mut self, name: &str, remark: &str) {
        let names = self.0.entry(remark.to_owned()).or_default();
        names.insert(name.to_owned());
    }

    pub(super) fn add_unread(&mut self, name: &str, field: &str) {
        self.add(name, &format!("{field} is not honoured"));
    }

    /// Names each of the fields under `path` that says something, unless it is `idle` here.
    pub(super) fn add_others(&mut self, name: &str, path: &str, fields: &Values, idle: &[&str]) {
        for (field, value) in fields {
            if !is_blank(value) && !idle.contains(&field.as_str()) {
                self.add_unread(name, &format!("{path}.{field}"));
            }
        }
    }

    pub(super) fn extend(&mut self, other: Self) {
        for (remark, names) in other.0 {
            self.0.entry(remark).or_default().extend(names);
        }
    }

    pub(super) fn into_notes(self) -> Vec<String> {
        let note = |(remark, names): (String, BTreeSet<String>)| {
            let shown = Vec::from_iter(names.iter().take(MOST_NAMES).cloned()).join(", ");
            match names.len().saturating_sub(MOST_NAMES) {
                0 => format!("Argo CD's {shown}: {remark}."),
                more => format!("Argo CD's {shown} and {more} more: {remark}."),
            }
        };
        self.0.into_iter().map(note).collect()
    }
}
