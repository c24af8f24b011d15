//! Plans as one web page that stands alone, or as parts of the pages of `secateur ui`.
//!
//! All of the plan is in the markup, so it can be read with scripts off; `page.js` adds the filters.
//! maud escapes whatever a chart wrote. The page's own policy forbids every request and any script
//! but its own, so it is safe to serve beside a pipeline's other files.

mod diffs;

use std::collections::BTreeSet;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use secateur_applier::{Action, Change, Plan};
use sha2::{Digest, Sha256};

use crate::Section;
use crate::changes::{self, Tense};
use crate::outline::{self, Outline};
use crate::text::{clean, clean_lines, count};

/// The style sheet that the parts need.
pub const STYLE: &str = include_str!("html/page.css");
/// The script that makes the [`filters`] work. It looks again on the document's event `replaced`.
pub const SCRIPT: &str = include_str!("html/page.js");
/// Rows come in batches that the browser lays out only when they are scrolled to.
const BATCH_ROWS: usize = 50;
/// A component with fewer rows is laid out at once, which keeps the scroll bar true.
const FEW_ROWS: usize = 12;

/// One page for all clusters.
pub fn page(sections: &[Section<'_>]) -> String {
    let plans = Vec::from_iter(
        sections
            .iter()
            .filter_map(|it| it.plan.as_ref().ok().copied()),
    );
    let [style, script] = [STYLE, SCRIPT].map(|it| STANDARD.encode(Sha256::digest(it)));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; img-src data:; base-uri 'none'; form-action 'none'"
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Plan" @if let Some(plan) = plans.first() { " for " (clean(&plan.engine)) } }
                // Without one, a browser asks the server for /favicon.ico.
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) }
            }
            body {
                (controls(&plans, Place::Alone))
                main {
                    @for (index, it) in sections.iter().enumerate() { (section(index, it)) }
                }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string() + "\n"
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Alone,
    /// In a page that has its own switch for the theme, and its own way to approve.
    Within,
}

/// The search and the filters for all the plans of a page.
pub fn filters(plans: &[&Plan]) -> Markup {
    controls(plans, Place::Within)
}

/// One plan, with no title. `index` is its place among those of the page.
pub fn plan(index: usize, plan: &Plan) -> Markup {
    View::of(index, plan).whole(Place::Within)
}

fn controls(plans: &[&Plan], place: Place) -> Markup {
    let changes = || plans.iter().flat_map(|it| &it.changes);
    let actions = BTreeSet::from_iter(changes().map(|it| it.action));
    let risks = BTreeSet::from_iter(changes().flat_map(|it| &it.risks).map(|it| it.r#type));
    let components = BTreeSet::from_iter(changes().map(|it| &it.component));
    html! {
        div #filters role="search" hidden {
            input #search type="search" placeholder="Search (/)" aria-label="Search";
            select #action aria-label="Action" {
                option value="" { "All changes" }
                @for action in actions { option { (action.as_str()) } }
            }
            select #risk aria-label="Risk" {
                option value="" { "With or without risk" }
                option value="any" { "Any risk" }
                @for risk in risks { option { (risk.as_str()) } }
            }
            select #component aria-label="Component" {
                option value="" { "All components" }
                @for name in components { option value=(name) { (clean(name)) } }
            }
            button #unfold type="button" aria-pressed="false" { "Unfold all" }
            @if place == Place::Alone { button #theme type="button" { "Light or dark" } }
            output #shown aria-live="polite" {}
        }
    }
}

fn section(index: usize, section: &Section<'_>) -> Markup {
    let place = html! { @if !section.context.is_empty() { " on " (clean(section.context)) } };
    html! {
        article {
            @match &section.plan {
                Err(error) => {
                    h1 { "No plan" (place) }
                    pre.error { (clean_lines(error)) }
                }
                Ok(plan) => {
                    h1 { "Plan for " (clean(&plan.engine)) (place) }
                    @if let Some(sides) = section.compared { p.dim { (sides.sentence(clean)) } }
                    (View::of(index, plan).whole(Place::Alone))
                }
            }
        }
    }
}

/// One plan of the page.
struct View<'a> {
    index: usize,
    plan: &'a Plan,
    outline: Outline<'a>,
}

impl<'a> View<'a> {
    fn of(index: usize, plan: &'a Plan) -> Self {
        let outline = Outline::of(plan);
        Self {
            index,
            plan,
            outline,
        }
    }

    fn whole(&self, place: Place) -> Markup {
        let Self { plan, outline, .. } = self;
        let conflicts = plan
            .changes
            .iter()
            .filter(|it| it.action == Action::Conflict);
        let with_reason =
            |it: &Change| self.link(it, badge(it.action.as_str()), &risk_names(it), &it.reason);
        let risks = outline.risks.iter().map(|(change, risk)| {
            let name = risk.r#type.as_str();
            self.link(
                change,
                html! { b.badge.risk { (name) } },
                name,
                &risk.detail,
            )
        });
        let versions = outline::versions(plan).into_iter().map(|it| html! {
            div.row.item data-component=(it.components.join(" ")) {
                (badge(it.what)) code.wide { (clean(&it.change)) } span.dim { (clean(&it.place())) }
            }
        });
        html! {
            p.counts { (changes::summary(&plan.changes, Tense::Planned)) }
            @for unknown in &plan.unknown {
                h2 { "Unknown component " (clean(&unknown.component)) }
                pre.error { (clean_lines(&unknown.error)) }
            }
            (summary("Deletions", "Nothing is deleted.", outline.deletions.iter().map(|it| with_reason(it)).collect()))
            @if place == Place::Alone && plan.changes.iter().any(|it| it.approvable) {
                p.dim { "Approve the holds with " code { "--approve " (plan.prune_digest) } }
            }
            (summary("Conflicts", "", conflicts.map(with_reason).collect()))
            (summary("Risks", "None was found.", risks.collect()))
            (summary("Versions", "", versions.collect()))
            @if !outline.folded.is_empty() {
                section.group {
                    h2 { "On many objects" }
                    div.list {
                        @for (field, objects) in &outline.folded {
                            div.item { (diffs::table(&[*field], &format!(" ({})", count(*objects, "object")))) }
                        }
                    }
                }
            }
            section.group data-key="changes" {
                h2 { "Changes" }
                @for group in plan.changes.chunk_by(|a, b| a.component == b.component) { (self.component(group)) }
            }
            @if !plan.notes.is_empty() {
                h2 { "Notes" }
                ul { @for note in &plan.notes { li { (prose(note)) } } }
            }
        }
    }

    /// The `id` of the change's own row.
    fn anchor(&self, change: &Change) -> String {
        let position = self.plan.changes.element_offset(change).unwrap_or_default();
        format!("c{}-{position}", self.index)
    }

    /// A row of the summary, which leads to the change's own.
    fn link(&self, change: &Change, badge: Markup, risks: &str, words: &str) -> Markup {
        html! {
            div.row.item data-action=(change.action.as_str()) data-risk=(risks) data-component=(change.component) {
                (badge)
                a href={ "#" (self.anchor(change)) } { (clean(&change.object.to_string())) }
                span { (prose(words)) }
            }
        }
    }

    fn component(&self, changes: &'a [Change]) -> Markup {
        let is_idle = |changes: &[&Change]| changes.iter().all(|it| it.action == Action::Unchanged);
        let mut sorted = Vec::from_iter(changes);
        sorted.sort_by_cached_key(|it| (it.action == Action::Unchanged, self.outline.is_noise(it)));
        html! {
            section.group data-key=(changes[0].component) hidden[is_idle(&sorted)] {
                h3 { (clean(&changes[0].component)) " " span.dim { (changes::summary(changes, Tense::Planned)) } }
                div.list {
                    @for batch in sorted.chunks(BATCH_ROWS) {
                        div.group.batch[sorted.len() > FEW_ROWS] hidden[is_idle(batch)] {
                            @for change in batch { (self.change(change)) }
                        }
                    }
                }
            }
        }
    }

    fn change(&self, change: &'a Change) -> Markup {
        let (fields, action) = (self.outline.own_fields(change), change.action.as_str());
        let is_noise = self.outline.is_noise(change);
        let line = html! {
            (badge(action))
            span { (clean(&change.object.to_string())) }
            span.dim {
                @for risk in &change.risks { b.badge.risk { (risk.r#type.as_str()) } " " }
                @if is_noise { "only what changes on many objects" } @else { (clean(&change.reason)) }
            }
        };
        let (id, risks) = (self.anchor(change), risk_names(change));
        html! {
            @if fields.is_empty() && change.risks.is_empty() {
                div.row.item.change id=(id) data-action=(action) data-component=(change.component) hidden[change.action == Action::Unchanged] { (line) }
            } @else {
                details.item.change id=(id) data-key=(change.object) data-action=(action) data-risk=(risks) data-component=(change.component) {
                    summary.row { (line) }
                    @for risk in &change.risks { p { b { (risk.r#type.as_str()) ": " } (prose(&risk.detail)) } }
                    @if !fields.is_empty() { (diffs::table(&fields, "")) }
                }
            }
        }
    }
}

/// A list of the summary. If it is empty it says `otherwise`, or with no such words is left out.
fn summary(title: &str, otherwise: &str, rows: Vec<Markup>) -> Markup {
    // A long list scrolls in a box, so that the next one stays within reach.
    let is_tall = rows.len() > BATCH_ROWS;
    html! {
        @if !rows.is_empty() {
            section.group {
                h2 { (title) " " span.dim { (rows.len()) } }
                div.list.tall[is_tall] {
                    @for batch in rows.chunks(BATCH_ROWS) {
                        div.group.batch[is_tall] { @for row in batch { (row) } }
                    }
                }
            }
        } @else if !otherwise.is_empty() {
            h2 { (title) }
            p.dim { (otherwise) }
        }
    }
}

fn badge(word: &'static str) -> Markup {
    html! { b class={ "badge " (word) } { (word) } }
}

fn risk_names(change: &Change) -> String {
    Vec::from_iter(change.risks.iter().map(|it| it.r#type.as_str())).join(" ")
}

/// Words in which backticks mark code.
pub fn prose(words: &str) -> Markup {
    let words = clean_lines(words);
    html! {
        @if words.matches('`').count().is_multiple_of(2) {
            @for (index, part) in words.split('`').enumerate() {
                @if index.is_multiple_of(2) { (part) } @else { code { (part) } }
            }
        } @else { (words) }
    }
}
