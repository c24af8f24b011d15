//! Plans as a comment on a pull request.
//!
//! Whatever a chart or a cluster wrote goes inside a code block, where no markup, link or mention
//! has any effect. A comment has a size limit, so it is written in two steps. First comes what is
//! never cut: every deletion, risk and component. The diffs then share the room that is left.

use std::collections::BTreeMap;

use secateur_applier::{Action, Change, Plan, Risk};

pub use crate::Section;
use crate::changes::{self, Tense};
use crate::outline::Outline;
use crate::review;
use crate::text::{clean, clean_lines, count, unstyled};

/// The longest comment that GitHub takes. It counts characters, so a count of bytes is on the safe
/// side.
pub const COMMENT_BYTES: usize = 65_536;
/// Left for the line that says what was cut, and for a marker and a link that a pipeline adds.
const SPARE_BYTES: usize = 1000;
/// What a block needs besides its lines: fences, and a count of those that are left out.
const FRAME_BYTES: usize = 100;

/// How much is said of each deletion and risk. They must all be listed, so a long list says less of
/// each.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Density {
    Full,
    /// Deletions lose their reasons, and risks with the same detail share it.
    Grouped,
    /// Risks lose their details too.
    Names,
}

/// A piece of the comment.
enum Part {
    Fixed(String),
    /// A code block that may lose entries. With a `title` it is a component's, and is folded.
    Block {
        title: Option<String>,
        entries: Vec<String>,
    },
}

/// One comment for all clusters.
///
/// Deletions, risks and the names of components are never cut, even when they alone pass
/// [`COMMENT_BYTES`].
pub fn comment(sections: &[Section<'_>]) -> String {
    let outlined = Vec::from_iter(
        sections
            .iter()
            .map(|it| (it, it.plan.as_ref().ok().map(|plan| Outline::of(plan)))),
    );
    let tails =
        Vec::from_iter(
            outlined
                .iter()
                .map(|(section, outline)| match (&section.plan, outline) {
                    (Ok(plan), Some(outline)) => tail(plan, outline),
                    (plan, _) => vec![Part::block(
                        plan.as_ref().err().map(|error| clean_lines(error) + "\n"),
                    )],
                }),
        );
    let heads = |density| {
        Vec::from_iter(
            outlined
                .iter()
                .map(|(it, outline)| head(it, outline.as_ref(), density)),
        )
    };
    let least: usize = tails.iter().flatten().map(Part::least_bytes).sum();
    let room_after =
        |heads: &[String]| (COMMENT_BYTES - SPARE_BYTES).checked_sub(least + heads.concat().len());
    let densities = [Density::Full, Density::Grouped].into_iter();
    let fitting = densities
        .map(|it| (it, heads(it)))
        .find(|(_, heads)| room_after(heads).is_some());
    let (density, heads) = fitting.unwrap_or_else(|| (Density::Names, heads(Density::Names)));

    let share = fair_share(
        tails.iter().flatten().map(Part::wanted_bytes).collect(),
        room_after(&heads).unwrap_or(0),
    );
    let (mut text, mut left_out) = (String::new(), 0);
    for (head, tail) in heads.iter().zip(&tails) {
        text += head;
        text.extend(tail.iter().map(|part| part.cut_to(share, &mut left_out)));
    }
    let outlines = || outlined.iter().filter_map(|it| it.1.as_ref());
    let deletes = outlines().any(|it| !it.deletions.is_empty());
    let risks = outlines().any(|it| !it.risks.is_empty());
    let losses = [
        (left_out > 0, format!("{left_out} of the entries above")),
        (
            deletes && density > Density::Full,
            "the reasons for deletions".to_owned(),
        ),
        (
            risks && density > Density::Grouped,
            "the details of risks".to_owned(),
        ),
    ];
    let losses = Vec::from_iter(losses.into_iter().filter(|it| it.0).map(|it| it.1));
    if !losses.is_empty() {
        text += &format!(
            "Left out to fit a comment: {}. `-o html` and `-o json` have all.\n",
            losses.join("; ")
        );
    }
    text
}

/// The most that any block may take, if those that want less leave the rest to the others. One large
/// component must not crowd out the ones after it.
fn fair_share(mut wanted: Vec<usize>, mut room: usize) -> usize {
    wanted.sort_unstable();
    for (index, bytes) in wanted.iter().enumerate() {
        let share = room / (wanted.len() - index);
        if *bytes > share {
            return share;
        }
        room -= bytes;
    }
    usize::MAX
}

impl Part {
    fn block(entries: impl IntoIterator<Item = String>) -> Self {
        Self::Block {
            title: None,
            entries: entries.into_iter().map(|it| unstyled(&it)).collect(),
        }
    }

    fn least_bytes(&self) -> usize {
        self.cut_to(0, &mut 0).len()
    }

    /// Beyond the least. A long run of backticks lengthens both fences.
    fn wanted_bytes(&self) -> usize {
        match self {
            Self::Fixed(_) => 0,
            Self::Block { entries, .. } => {
                FRAME_BYTES
                    + entries
                        .iter()
                        .map(|it| it.len() + 2 * backticks(it))
                        .sum::<usize>()
            }
        }
    }

    fn cut_to(&self, room: usize, left_out: &mut usize) -> String {
        let (title, entries) = match self {
            Self::Fixed(text) => return text.clone(),
            Self::Block { title, entries } => (title, entries),
        };
        let (mut body, mut missing, mut room) =
            (String::new(), 0, room.saturating_sub(FRAME_BYTES));
        for entry in entries {
            match room.checked_sub(entry.len() + 2 * backticks(entry)) {
                Some(left) => (room, body) = (left, body + entry),
                None => missing += 1,
            }
        }
        *left_out += missing;
        let loss = if missing > 0 {
            format!(" {missing} left out.")
        } else {
            String::new()
        };
        match (title, body.is_empty()) {
            (Some(title), true) => format!("<p>{title}{loss}</p>\n\n"),
            (Some(title), false) => format!(
                "<details><summary>{title}{loss}</summary>\n\n{}</details>\n\n",
                block("text", &body)
            ),
            (None, true) => format!("{}\n\n", loss.trim_start()),
            (None, false) if missing > 0 => {
                format!("{}{}\n\n", block("text", &body), loss.trim_start())
            }
            (None, false) => block("text", &body),
        }
    }
}

/// The heading, the counts, and every deletion, conflict and risk.
fn head(section: &Section<'_>, outline: Option<&Outline>, density: Density) -> String {
    let place = match section.context {
        "" => String::new(),
        context => format!(" on {}", code(context)),
    };
    let (Ok(plan), Some(outline)) = (&section.plan, outline) else {
        return format!("## No plan{place}\n\n");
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
    if !plan.unknown.is_empty() {
        let names = Vec::from_iter(plan.unknown.iter().map(|it| code(&it.component)));
        let number = count(names.len(), "component");
        text += &format!(
            "**This plan lacks {number} that could not be rendered:** {}\n\n",
            names.join(", ")
        );
    }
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
                _ => names(sign, &found),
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
    if !outline.risks.is_empty() {
        text += &format!(
            "### Risks ({})\n\n{}",
            outline.risks.len(),
            block("diff", &risks(&outline.risks, density))
        );
    }
    text
}

/// What follows the head, and may be cut.
fn tail<'a>(plan: &'a Plan, outline: &Outline<'a>) -> Vec<Part> {
    let errors = plan.unknown.iter().map(|it| &it.error);
    let lines = |text: &String| clean_lines(text) + "\n";
    let mut parts = Vec::new();
    let add = |parts: &mut Vec<Part>, title: &str, entries: Vec<String>| {
        if !entries.is_empty() {
            parts.extend([
                Part::Fixed(format!("### {title}\n\n")),
                Part::block(entries),
            ]);
        }
    };
    add(&mut parts, "Versions", review::versions(plan));
    add(&mut parts, "Errors", errors.map(lines).collect());
    add(&mut parts, "On many objects", review::folded(outline));
    for group in plan.changes.chunk_by(|a, b| a.component == b.component) {
        let changed = group.iter().filter(|it| it.action != Action::Unchanged);
        if changed.clone().next().is_some() {
            let summary = changes::summary(changed, Tense::Planned);
            parts.push(Part::Block {
                title: Some(format!(
                    "<code>{}</code>: {summary}",
                    html(&group[0].component)
                )),
                entries: review::entries(outline, group)
                    .iter()
                    .map(|it| unstyled(it))
                    .collect(),
            });
        }
    }
    add(&mut parts, "Notes", plan.notes.iter().map(lines).collect());
    parts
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

/// A code block does not wrap, so each detail gets a line of its own.
fn risks(risks: &[(&Change, &Risk)], density: Density) -> String {
    if density == Density::Full {
        let entry = |(change, risk): &(&Change, &Risk)| {
            let (object, component) = (clean(&change.object.to_string()), clean(&change.component));
            format!(
                "! {}: {object}  ({component})\n    {}\n",
                risk.r#type.as_str(),
                clean(&risk.detail)
            )
        };
        return risks.iter().map(entry).collect();
    }
    let mut groups: BTreeMap<_, Vec<&Change>> = BTreeMap::new();
    for (change, risk) in risks {
        let detail = if density == Density::Names {
            ""
        } else {
            &*risk.detail
        };
        groups
            .entry((risk.r#type, detail))
            .or_default()
            .push(change);
    }
    let entries = groups.into_iter().map(|((r#type, detail), changes)| {
        format!(
            "! {}: {}\n{}",
            r#type.as_str(),
            clean(detail),
            names(' ', &changes)
        )
    });
    entries.collect()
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
