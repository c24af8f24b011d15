//! The changed fields of one object, with the old values on the left and the new on the right.

use maud::{Markup, html};
use secateur_applier::FieldChange;
use similar::ChangeTag;

use crate::diff::Diff;
use crate::text::clean;

/// `remark` follows each path.
pub(super) fn table(fields: &[&FieldChange], remark: &str) -> Markup {
    html! {
        div.diff {
            @for field in fields {
                code { (clean(&field.path)) (remark) }
                @match Diff::of(field) {
                    Diff::Short([before, after]) => { del { (before) } ins { (after) } }
                    Diff::Long(hunks) => {
                        @for (index, lines) in hunks.iter().enumerate() {
                            @if index > 0 { hr; }
                            (hunk(lines))
                        }
                    }
                }
            }
        }
    }
}

/// Each run of lines is one cell, since a cell for each line would make a large page slow.
fn hunk(lines: &[(ChangeTag, String)]) -> Markup {
    let is_same = |line: &(ChangeTag, String)| line.0 == ChangeTag::Equal;
    let joined = |run: &[(ChangeTag, String)], tag| {
        String::from_iter(
            run.iter()
                .filter(|it| it.0 == tag)
                .flat_map(|it| [&*it.1, "\n"]),
        )
    };
    html! {
        @for run in lines.chunk_by(|a, b| is_same(a) == is_same(b)) {
            @if is_same(&run[0]) {
                @let text = joined(run, ChangeTag::Equal);
                samp { (text) } samp.again aria-hidden="true" { (text) }
            } @else {
                del { (joined(run, ChangeTag::Delete)) } ins { (joined(run, ChangeTag::Insert)) }
            }
        }
    }
}
