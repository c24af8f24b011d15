//! The changed fields of one object: as data for the page, and as the lines under its entry in a list
//! of changes.
//!
//! Short values go on one line, and long ones become a line diff. The applier has already replaced
//! what must stay secret, so this only cuts for length.

use std::time::Duration;

use secateur_applier::{FieldChange, Shown};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::text::{DIM, GREEN, RED, clean, count};

/// Values that are longer together go on lines of their own.
const INLINE_CHARS: usize = 100;
const LINES_PER_OBJECT: usize = 40;
const CHARS_PER_LINE: usize = 240;
const CONTEXT_LINES: usize = 2;
/// The shortest diff of two long texts takes quadratic time. After this, a longer one will do.
const PATIENCE: Duration = Duration::from_millis(500);

/// How one field changes. All text in it is cleaned.
pub(crate) enum Diff {
    /// The value before and after.
    Short([String; 2]),
    /// Each run of changed lines, with the lines around it.
    Long(Vec<Vec<(ChangeTag, String)>>),
}

impl Diff {
    pub(crate) fn of(field: &FieldChange) -> Self {
        let sides = [&field.before, &field.after];
        let mut texts = sides.map(|side| side.as_ref().map(text));
        let both = texts.iter().flatten();
        if both.clone().map(String::len).sum::<usize>() <= INLINE_CHARS
            && !both.clone().any(|it| it.contains('\n'))
        {
            return Self::Short(
                texts.map(|side| side.as_deref().map_or("(unset)".to_owned(), clean)),
            );
        }
        // Where only the layout of the JSON changes, unfolding it would leave nothing to show.
        let unfolded = sides.map(|side| {
            side.as_ref()
                .map(|it| unfolded_json(it).unwrap_or_else(|| text(it)))
        });
        if unfolded[0] != unfolded[1] {
            texts = unfolded;
        }
        let [before, after] = texts.map(Option::unwrap_or_default);
        let diff = TextDiff::configure()
            .timeout(PATIENCE)
            .diff_lines(&before, &after);
        let hunk = |group: &Vec<_>| {
            let changes = group.iter().flat_map(|op| diff.iter_changes(op));
            changes
                .map(|it| {
                    (
                        it.tag(),
                        clean(&it.value().trim_end_matches('\n').replace('\t', "    ")),
                    )
                })
                .collect()
        };
        Self::Long(diff.grouped_ops(CONTEXT_LINES).iter().map(hunk).collect())
    }
}

fn text(side: &Shown) -> String {
    match side {
        Shown::Hidden => "(hidden)".to_owned(),
        Shown::KnownAtApply => "(known at apply)".to_owned(),
        Shown::Value(Value::String(text)) if text.contains('\n') => text.clone(),
        Shown::Value(value) => match value.to_string() {
            short if short.len() <= INLINE_CHARS => short,
            long => serde_yaml::to_string(value).unwrap_or(long),
        },
    }
}

/// JSON that a field holds on a single line, as dashboards do, laid out with a line for each value.
fn unfolded_json(side: &Shown) -> Option<String> {
    let Shown::Value(Value::String(text)) = side else {
        return None;
    };
    let line = Some(text.trim()).filter(|it| it.starts_with(['{', '[']) && !it.contains('\n'))?;
    Some(format!("{:#}\n", serde_json::from_str::<Value>(line).ok()?))
}

/// Cut to [`LINES_PER_OBJECT`], so that one large object does not bury the rest of a plan.
pub(crate) fn lines(fields: &[&FieldChange]) -> Vec<String> {
    let mut lines: Vec<String> = fields.iter().flat_map(|it| field_lines(it)).collect();
    if lines.len() > LINES_PER_OBJECT {
        let more = count(lines.split_off(LINES_PER_OBJECT).len(), "more line");
        lines.push(format!(
            "{DIM}and {more}, which `-o html` and `-o json` have{DIM:#}"
        ));
    }
    lines
}

fn field_lines(field: &FieldChange) -> Vec<String> {
    let path = clean(&field.path);
    let hunks = match Diff::of(field) {
        Diff::Short([before, after]) => {
            return vec![format!(
                "{path}: {RED}{before}{RED:#} -> {GREEN}{after}{GREEN:#}"
            )];
        }
        Diff::Long(hunks) => hunks,
    };
    let mut lines = vec![format!("{path}:")];
    for (index, hunk) in hunks.into_iter().enumerate() {
        if index > 0 {
            lines.push(format!("{DIM}  ...{DIM:#}"));
        }
        for (tag, mut line) in hunk {
            let (style, sign) = match tag {
                ChangeTag::Delete => (RED, '-'),
                ChangeTag::Insert => (GREEN, '+'),
                ChangeTag::Equal => (DIM, ' '),
            };
            if let Some((cut, _)) = line.char_indices().nth(CHARS_PER_LINE) {
                line.replace_range(cut.., "...");
            }
            lines.push(format!("{style}{sign} {line}{style:#}"));
        }
    }
    lines
}
