//! A plan as text for its reviewer: deletions, risks and versions first, and then the diffs.
//!
//! The Markdown form reuses the parts that it puts into code blocks.

use secateur_applier::{Action, Change, Plan};

use crate::outline::{self, Outline};
use crate::text::{BOLD, DIM, RED, YELLOW, aligned, clean, clean_lines, count};
use crate::{changes, diff};

/// Everything but the notes and the counts. Ends with an empty line unless it is empty.
pub fn text(plan: &Plan) -> String {
    let outline = Outline::of(plan);
    let unknown = plan.unknown.iter().map(|it| {
        let error = clean_lines(&it.error).replace('\n', "\n    ");
        format!("  {RED}{}{RED:#}\n    {error}\n", clean(&it.component))
    });
    let deletions = outline.deletions.iter().map(|change| {
        let [action, object, reason] = changes::row(change);
        [
            action,
            object,
            format!("{reason} {DIM}({}){DIM:#}", clean(&change.component)),
        ]
    });
    let risks = outline.risks.iter().map(|(change, risk)| {
        let name = risk.r#type.as_str();
        [
            format!("{YELLOW}{name}{YELLOW:#}"),
            clean(&change.object.to_string()),
            clean(&risk.detail),
        ]
    });
    let mut text = String::new();
    for (title, lines) in [
        ("Unknown components", unknown.collect()),
        ("Deletions", aligned("  ", deletions)),
        ("Risks", aligned("  ", risks)),
        ("Versions", versions(plan)),
        ("On many objects", folded(&outline)),
    ] {
        if !lines.is_empty() {
            text += &format!("{BOLD}{title}{BOLD:#}\n{}\n", lines.concat());
        }
    }
    let summary = text.len();
    for group in plan.changes.chunk_by(|a, b| a.component == b.component) {
        let entries = entries(&outline, group).concat();
        if !entries.is_empty() {
            text += &format!("{BOLD}{}{BOLD:#}\n{entries}", clean(&group[0].component));
        }
    }
    if text.len() > summary {
        text + "\n"
    } else {
        text
    }
}

pub(crate) fn versions(plan: &Plan) -> Vec<String> {
    let rows = outline::versions(plan).into_iter();
    aligned(
        "  ",
        rows.map(|it| {
            [
                it.what.to_owned(),
                clean(&it.change),
                format!("{DIM}({}){DIM:#}", clean(&it.place())),
            ]
        }),
    )
}

pub(crate) fn folded(outline: &Outline) -> Vec<String> {
    let line = |(field, objects): &(_, usize)| {
        let lines = diff::lines(&[*field]).join("\n    ");
        format!("  {lines} {DIM}({}){DIM:#}\n", count(*objects, "object"))
    };
    outline.folded.iter().map(line).collect()
}

/// One component's changes with their diffs, less those that the summary says all of.
pub(crate) fn entries<'a>(outline: &Outline<'a>, changes: &'a [Change]) -> Vec<String> {
    let is_left = |change: &&Change| match change.action {
        Action::Unchanged => false,
        Action::Prune | Action::Hold => !change.diff.is_empty(),
        _ => true,
    };
    let (noise, shown): (Vec<_>, Vec<_>) = changes
        .iter()
        .filter(is_left)
        .partition(|it| outline.is_noise(it));
    let mut entries = changes::entries(&shown, |change| outline.own_fields(change));
    if !noise.is_empty() {
        let objects = count(noise.len(), "object");
        entries.push(format!(
            "  {DIM}{objects} with only what changes on many objects{DIM:#}\n"
        ));
    }
    entries
}
