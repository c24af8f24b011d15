//! A list of changes as text for a terminal: grouped by component, then counted in a summary.
//!
//! A plan and a finished run are both lists of changes, so they share this layout and differ in
//! [`Tense`]. The Markdown form reuses its entries and its summary.

use anstyle::Style;
use secateur_applier::{Action, Change, FieldChange};

use crate::diff;
use crate::text::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, aligned, clean};

/// Whether a summary counts what will happen, or what has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tense {
    /// `1 to update`
    Planned,
    /// `1 updated`
    Done,
}

/// Each action, with how a summary counts it before and after the run.
const WORDS: [(Action, &str, &str); 12] = [
    (Action::Conflict, "in conflict", "in conflict"),
    (Action::Create, "to create", "created"),
    (Action::Update, "to update", "updated"),
    (Action::Adopt, "to adopt", "adopted"),
    (Action::Move, "to move", "moved"),
    (Action::Replace, "to replace", "replaced"),
    (Action::Run, "to run", "run"),
    (Action::Prune, "to prune", "pruned"),
    (Action::Hold, "held", "held"),
    (Action::Keep, "kept", "kept"),
    (Action::Forget, "already gone", "already gone"),
    (Action::Unchanged, "unchanged", "unchanged"),
];

/// Every change but `unchanged`, under its component. Ends with an empty line unless it is empty.
pub fn by_component<'a>(changes: impl IntoIterator<Item = &'a Change>) -> String {
    let shown = changes
        .into_iter()
        .filter(|c| c.action != Action::Unchanged);
    let mut shown: Vec<&Change> = shown.collect();
    shown.sort_by_key(|change| (&change.component, change.action, &change.object));
    let mut text = String::new();
    for group in shown.chunk_by(|a, b| a.component == b.component) {
        text += &format!("{BOLD}{}{BOLD:#}\n", clean(&group[0].component));
        text += &entries(group, |change| change.diff.iter().collect()).concat();
    }
    if text.is_empty() { text } else { text + "\n" }
}

/// For each change, its line and the diff of the `fields` that are to be shown of it.
pub(crate) fn entries<'a>(
    changes: &[&'a Change],
    fields: impl Fn(&'a Change) -> Vec<&'a FieldChange>,
) -> Vec<String> {
    let with_diff = |(row, change): (String, &&'a Change)| {
        let lines = diff::lines(&fields(change)).into_iter();
        lines.fold(row, |entry, line| format!("{entry}            {line}\n"))
    };
    let rows = aligned("  ", changes.iter().map(|change| row(change)));
    rows.into_iter().zip(changes).map(with_diff).collect()
}

/// The action, the object and the reason.
pub(crate) fn row(change: &Change) -> [String; 3] {
    let (action, style) = (change.action, style(change.action));
    [
        format!("{style}{action:6}{style:#}"),
        clean(&change.object.to_string()),
        clean(&change.reason),
    ]
}

/// Such as `1 to update, 1 held, 212 unchanged.`
pub fn summary<'a>(changes: impl IntoIterator<Item = &'a Change> + Clone, tense: Tense) -> String {
    let counts = WORDS.iter().filter_map(|(action, planned, done)| {
        let count = changes
            .clone()
            .into_iter()
            .filter(|c| c.action == *action)
            .count();
        let word = if tense == Tense::Planned {
            planned
        } else {
            done
        };
        (count > 0).then(|| format!("{count} {word}"))
    });
    match counts.collect::<Vec<_>>().join(", ") {
        counts if counts.is_empty() => "No objects.".to_owned(),
        counts => counts + ".",
    }
}

/// How to delete what is held, if an approval can free any of it.
pub fn approval_hint(changes: &[Change], command: &str, digest: &str) -> String {
    let objects = match changes
        .iter()
        .filter(|c| c.action == Action::Hold && c.approvable)
        .count()
    {
        0 => return String::new(),
        1 => "object",
        _ => "objects",
    };
    format!(
        "To delete the held {objects} too: {} --approve {digest}\n",
        clean(command)
    )
}

fn style(action: Action) -> Style {
    match action {
        Action::Create => GREEN,
        Action::Update | Action::Adopt | Action::Move | Action::Run => CYAN,
        Action::Prune | Action::Replace => RED,
        Action::Conflict => RED.bold(),
        Action::Hold => YELLOW,
        Action::Keep | Action::Forget | Action::Unchanged => DIM,
    }
}
