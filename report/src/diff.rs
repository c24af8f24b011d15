//! The changed fields of one object, as the lines under its entry in a list of changes.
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

/// Cut to [`LINES_PER_OBJECT`], so that one large object does not bury the rest of a plan.
pub(crate) fn lines(fields: &[FieldChange]) -> Vec<String> {
    let mut lines: Vec<String> = fields.iter().flat_map(field_lines).collect();
    if lines.len() > LINES_PER_OBJECT {
        let more = count(lines.split_off(LINES_PER_OBJECT).len(), "more line");
        lines.push(format!("{DIM}and {more}, which `-o json` has{DIM:#}"));
    }
    lines
}

fn field_lines(field: &FieldChange) -> Vec<String> {
    let path = clean(&field.path);
    let [before, after] = [&field.before, &field.after].map(|side| side.as_ref().map(text));
    let both = before.iter().chain(&after);
    if both.clone().map(String::len).sum::<usize>() <= INLINE_CHARS
        && !both.clone().any(|t| t.contains('\n'))
    {
        let shown = |side: &Option<String>| side.as_deref().map_or("(unset)".to_owned(), clean);
        let (before, after) = (shown(&before), shown(&after));
        return vec![format!(
            "{path}: {RED}{before}{RED:#} -> {GREEN}{after}{GREEN:#}"
        )];
    }
    let mut lines = line_diff(&before.unwrap_or_default(), &after.unwrap_or_default());
    lines.insert(0, format!("{path}:"));
    lines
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

fn line_diff(before: &str, after: &str) -> Vec<String> {
    let diff = TextDiff::configure()
        .timeout(PATIENCE)
        .diff_lines(before, after);
    let mut lines = Vec::new();
    for (index, group) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        if index > 0 {
            lines.push(format!("{DIM}  ...{DIM:#}"));
        }
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let (style, sign) = match change.tag() {
                ChangeTag::Delete => (RED, '-'),
                ChangeTag::Insert => (GREEN, '+'),
                ChangeTag::Equal => (DIM, ' '),
            };
            let mut line = clean(change.value().trim_end_matches('\n'));
            if let Some((cut, _)) = line.char_indices().nth(CHARS_PER_LINE) {
                line.replace_range(cut.., "...");
            }
            lines.push(format!("{style}{sign} {line}{style:#}"));
        }
    }
    lines
}
