//! Sorts a plan into what every view shows, in the order that a reviewer needs it: deletions, risks,
//! versions, and then the diffs.
//!
//! An upgrade changes a version label on nearly every object. Such a change is shown once, and an
//! object with no other change is only counted.

use std::collections::{BTreeMap, BTreeSet};

use secateur_applier::{Action, Change, FieldChange, ImageChange, Plan, Risk, Shown};

use crate::text::count;

/// A label or annotation is folded if it changes in the same way on this many objects.
const FEWEST_TO_FOLD: usize = 3;

pub(crate) struct Outline<'a> {
    /// What is pruned, replaced or held, in that order.
    pub(crate) deletions: Vec<&'a Change>,
    /// The gravest type first.
    pub(crate) risks: Vec<(&'a Change, &'a Risk)>,
    /// Each folded field, with the number of objects on which it changes.
    pub(crate) folded: Vec<(&'a FieldChange, usize)>,
    folded_keys: BTreeSet<Key<'a>>,
}

/// The path and both values of a label or annotation.
type Key<'a> = (&'a str, Option<&'a str>, Option<&'a str>);

/// One row of the versions that change.
pub(crate) struct Version<'a> {
    /// `chart` or `image`.
    pub(crate) what: &'static str,
    /// Such as `nginx:1.27 -> 1.28`.
    pub(crate) change: String,
    pub(crate) components: &'a [String],
}

impl<'a> Outline<'a> {
    pub(crate) fn of(plan: &'a Plan) -> Self {
        let with = |action| plan.changes.iter().filter(move |it| it.action == action);
        let mut risks = Vec::from_iter(plan.risks());
        risks.sort_by_key(|(_, risk)| risk.r#type);
        let mut counts = BTreeMap::new();
        for field in plan.changes.iter().flat_map(|it| &it.diff) {
            if let Some(key) = key_of(field) {
                counts.entry(key).or_insert((field, 0)).1 += 1;
            }
        }
        counts.retain(|_, (_, objects)| *objects >= FEWEST_TO_FOLD);
        Self {
            deletions: [Action::Prune, Action::Replace, Action::Hold]
                .into_iter()
                .flat_map(with)
                .collect(),
            risks,
            folded_keys: counts.keys().copied().collect(),
            folded: counts.into_values().collect(),
        }
    }

    /// The change's diff without the folded fields.
    pub(crate) fn own_fields(&self, change: &'a Change) -> Vec<&'a FieldChange> {
        let is_folded = |field| key_of(field).is_some_and(|key| self.folded_keys.contains(&key));
        change
            .diff
            .iter()
            .filter(|field| !is_folded(field))
            .collect()
    }

    /// Whether it is an update of nothing but folded fields, and risks nothing.
    pub(crate) fn is_noise(&self, change: &'a Change) -> bool {
        change.action == Action::Update
            && !change.repairs_drift
            && change.risks.is_empty()
            && !change.diff.is_empty()
            && self.own_fields(change).is_empty()
    }
}

fn key_of(field: &FieldChange) -> Option<Key<'_>> {
    fn text(side: &Option<Shown>) -> Option<Option<&str>> {
        match side {
            None => Some(None),
            Some(Shown::Value(value)) => value.as_str().map(Some),
            Some(_) => None,
        }
    }
    let is_mark = ["metadata.labels", "metadata.annotations"]
        .iter()
        .any(|it| field.path.contains(it));
    is_mark.then_some((&*field.path, text(&field.before)?, text(&field.after)?))
}

/// Charts, then images.
pub(crate) fn versions(plan: &Plan) -> Vec<Version<'_>> {
    let charts = plan.charts.iter().map(|chart| Version {
        what: "chart",
        change: moved(&chart.before, &chart.after, ' '),
        components: std::slice::from_ref(&chart.component),
    });
    let images = plan.images.iter().map(
        |ImageChange {
             before,
             after,
             components,
             ..
         }| Version {
            what: "image",
            change: match (before, after) {
                (Some(before), Some(after)) => moved(before, after, ':'),
                (Some(before), None) => format!("{before} is dropped"),
                (None, after) => format!("{} is new", after.as_deref().unwrap_or_default()),
            },
            components,
        },
    );
    charts.chain(images).collect()
}

/// Leaves out the second name where only the version after `separator` differs.
fn moved(before: &str, after: &str, separator: char) -> String {
    let name_end = before.rfind('/').unwrap_or(0);
    let name = before[name_end..]
        .find(separator)
        .map(|at| &before[..=name_end + at]);
    let version = name.and_then(|name| after.strip_prefix(name));
    format!("{before} -> {}", version.unwrap_or(after))
}

impl Version<'_> {
    /// The components by name, unless they are many.
    pub(crate) fn place(&self) -> String {
        match self.components.len() {
            ..=3 => self.components.join(", "),
            many => count(many, "component"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_stays_is_said_once() {
        for (before, after, expected) in [
            ("host:5000/a:1", "host:5000/a:2", "host:5000/a:1 -> 2"),
            (
                "host:5000/a:1",
                "host:5000/b:1",
                "host:5000/a:1 -> host:5000/b:1",
            ),
            ("a", "a:2", "a -> a:2"),
        ] {
            assert_eq!(moved(before, after, ':'), expected);
        }
    }
}
