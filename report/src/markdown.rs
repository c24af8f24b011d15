//! Plans as a comment on a pull request.
//!
//! Whatever a chart or a cluster wrote goes inside a code block, where no markup, link or mention
//! has any effect. A comment has a size limit, so deletions come first and other changes get the room
//! that is left.

use std::collections::BTreeMap;

use secateur_applier::{Action, Change, Plan};

use crate::Compared;
use crate::changes::{self, Tense};
use crate::text::{clean, clean_lines, count, unstyled};

/// The longest comment that GitHub takes. It counts characters, so a count of bytes is on the safe
/// side.
pub const COMMENT_BYTES: usize = 65_536;
/// Room for one folded block's own markup, and for the line that says what was left out.
const FRAME_BYTES: usize = 400;

/// One cluster's plan, or why it has none.
#[derive(Debug)]
#[non_exhaustive]
pub struct Section<'a> {
    context: &'a str,
    compared: Option<Compared<'a>>,
    plan: Result<&'a Plan, String>,
}

impl<'a> Section<'a> {
    /// An empty `context` leaves the cluster out of the heading. `compared` is for a plan between two
    /// releases.
    pub fn new(
        context: &'a str,
        compared: Option<Compared<'a>>,
        plan: Result<&'a Plan, String>,
    ) -> Self {
        Self {
            context,
            compared,
            plan,
        }
    }
}

/// How much is said of each deletion. They must all be listed, so a long list says less of each.
#[derive(Clone, Copy)]
enum Density {
    Full,
    /// Only the names of what is pruned or held.
    Names,
}

/// One comment for all clusters, which share its room equally.
///
/// Deletions and holds are never cut, even when they alone pass [`COMMENT_BYTES`].
pub fn comment(sections: &[Section<'_>]) -> String {
    let heads = |density| {
        sections
            .iter()
            .map(|s| head(s, density))
            .collect::<Vec<_>>()
    };
    let size = |heads: &[String]| {
        heads
            .iter()
            .map(|head| head.len() + FRAME_BYTES)
            .sum::<usize>()
    };
    let mut chosen = heads(Density::Full);
    if size(&chosen) > COMMENT_BYTES {
        chosen = heads(Density::Names);
    }
    let room = COMMENT_BYTES.saturating_sub(size(&chosen)) / sections.len().max(1);
    let whole = |(head, section): (String, &Section<'_>)| match section.plan {
        Ok(plan) => head + &folded(plan, room),
        Err(_) => head,
    };
    chosen.into_iter().zip(sections).map(whole).collect()
}

/// The part of a section that is never cut: its summary, deletions, holds, conflicts and notes.
fn head(section: &Section<'_>, density: Density) -> String {
    let place = match section.context {
        "" => String::new(),
        context => format!(" on {}", code(context)),
    };
    let plan = match &section.plan {
        Ok(plan) => plan,
        Err(error) => {
            return format!(
                "## No plan{place}\n\n{}",
                block("text", &(clean_lines(error) + "\n"))
            );
        }
    };
    let summary = changes::summary(&plan.changes, Tense::Planned);
    let sides = section
        .compared
        .map(|sides| format!(" {}", sides.sentence(code)));
    let sides = sides.unwrap_or_default();
    let mut text = format!(
        "## Plan for {}{place}{sides}\n\n**{summary}**\n\n",
        code(&plan.engine)
    );
    for (action, title, sign) in [
        (Action::Prune, "Will be deleted", '-'),
        (Action::Replace, "Will be deleted and made again", '-'),
        (Action::Hold, "Held for approval", '!'),
        (Action::Conflict, "In conflict", '!'),
    ] {
        let found: Vec<&Change> = plan.changes.iter().filter(|c| c.action == action).collect();
        if !found.is_empty() {
            let list = match density {
                Density::Full => found.iter().map(|change| full_line(sign, change)).collect(),
                Density::Names => names(sign, &found),
            };
            text += &format!("### {title} ({})\n\n{}", found.len(), block("diff", &list));
        }
    }
    if plan.changes.iter().any(|change| change.approvable) {
        text += &format!(
            "Approve the holds with {}.\n\n",
            code(&format!("--approve {}", plan.prune_digest))
        );
    }
    if !plan.notes.is_empty() {
        text += &format!(
            "### Notes\n\n{}",
            block("text", &(clean_lines(&plan.notes.join("\n")) + "\n"))
        );
    }
    text
}

fn full_line(sign: char, change: &Change) -> String {
    let (object, component) = (clean(&change.object.to_string()), clean(&change.component));
    format!(
        "{sign} {object}  ({component}: {})\n",
        clean(&change.reason)
    )
}

fn names(sign: char, changes: &[&Change]) -> String {
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for Change { object, .. } in changes {
        groups
            .entry((&object.kind, &object.namespace))
            .or_default()
            .push(&object.name);
    }
    let line = |((kind, namespace), names): ((&String, &String), Vec<&str>)| {
        let place = if namespace.is_empty() { "" } else { " in " };
        clean(&format!(
            "{sign} {kind}{place}{namespace}: {}",
            names.join(" ")
        )) + "\n"
    };
    groups.into_iter().map(line).collect()
}

/// The other changes, one folded block for each component, as far as `room` allows.
fn folded(plan: &Plan, mut room: usize) -> String {
    let is_listed = |c: &&Change| {
        matches!(
            c.action,
            Action::Prune | Action::Hold | Action::Conflict | Action::Unchanged
        )
    };
    let others: Vec<&Change> = plan.changes.iter().filter(|c| !is_listed(c)).collect();
    let (mut text, mut left_out) = (String::new(), 0);
    for group in others.chunk_by(|a, b| a.component == b.component) {
        let (mut body, mut longest) = (String::new(), 0);
        for entry in changes::entries(group).iter().map(|entry| unstyled(entry)) {
            // A long run of backticks lengthens both fences.
            let ticks = backticks(&entry).max(longest);
            if body.len() + entry.len() + 2 * ticks + FRAME_BYTES <= room {
                (body, longest) = (body + &entry, ticks);
            } else {
                left_out += 1;
            }
        }
        if !body.is_empty() {
            let summary = changes::summary(group.iter().copied(), Tense::Planned);
            let title = format!("<code>{}</code>: {summary}", html(&group[0].component));
            let details = format!(
                "<details><summary>{title}</summary>\n\n{}</details>\n\n",
                block("text", &body)
            );
            room = room.saturating_sub(details.len());
            text += &details;
        }
    }
    if left_out > 0 {
        text += &format!(
            "Left out to fit a comment: {}. `-o json` has all.\n\n",
            count(left_out, "other change")
        );
    }
    text
}

fn backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// The fence is longer than any run of backticks inside, so that the content cannot close it.
fn block(language: &str, lines: &str) -> String {
    let fence = "`".repeat(backticks(lines).max(2) + 1);
    format!("{fence}{language}\n{lines}{fence}\n\n")
}

fn code(text: &str) -> String {
    let ticks = "`".repeat(backticks(text) + 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{}{pad}{ticks}", clean(text))
}

fn html(text: &str) -> String {
    clean(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
