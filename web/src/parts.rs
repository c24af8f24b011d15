//! The pieces that several pages are drawn from.
//!
//! maud escapes all text. Text from a cluster also passes `clean`, which spells out the characters
//! that would reorder a line. A state always has an icon and a word besides its colour.

use jiff::Timestamp;
use maud::{Markup, html};
use secateur_applier::{ClusterEvent, State};
use secateur_operations::engines::Verdict;
use secateur_report::html::prose;
use secateur_report::text::{clean, clean_lines, short};

use crate::address::Address;
use crate::problem::Problem;
use crate::site::Need;

const ROWS: usize = 100;

/// How something is doing, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tone {
    Bad,
    Held,
    Busy,
    Idle,
    Good,
}

impl Tone {
    /// Both its class and its icon.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Bad => "bad",
            Self::Held => "held",
            Self::Busy => "busy",
            Self::Idle => "idle",
            Self::Good => "good",
        }
    }

    pub(crate) fn of_need(need: Need) -> Self {
        match need {
            Need::Repair => Self::Bad,
            Need::Approval => Self::Held,
            Need::Patience => Self::Busy,
            Need::Resuming => Self::Idle,
            Need::Nothing => Self::Good,
        }
    }
}

pub(crate) fn icon(name: &str) -> Markup {
    html! { svg.icon aria-hidden="true" { use href={ "#icon-" (name) } {} } }
}

pub(crate) fn state(tone: Tone, word: &str) -> Markup {
    html! { span class={ "state " (tone.name()) } { (icon(tone.name())) (clean(word)) } }
}

pub(crate) fn engine_state(need: Need, verdict: &Verdict) -> Markup {
    state(
        Tone::of_need(need),
        match (need, &*verdict.state) {
            (Need::Nothing, _) => "Ready",
            // That is the controller's word for a release that a held replace stops.
            (Need::Approval, "Invalid") => "Held",
            (_, state) => state,
        },
    )
}

pub(crate) fn object_state(of: State) -> (Tone, &'static str) {
    match of {
        State::Failed => (Tone::Bad, "Failed"),
        State::Absent => (Tone::Bad, "Absent"),
        State::Unknown => (Tone::Busy, "Unknown"),
        State::Waiting => (Tone::Busy, "Waiting"),
        State::Ready => (Tone::Good, "Ready"),
    }
}

/// The controller's message, without the instructions for an approval that the page has a button for.
pub(crate) fn message(verdict: &Verdict) -> String {
    let Some((before, after)) = verdict
        .message
        .split_once(" until the Engine is annotated ")
    else {
        return verdict.message.clone();
    };
    let rest = after.find(';').map_or("", |end| &after[end..]);
    format!("{before} for approval{rest}")
}

pub(crate) fn callout(tone: Tone, content: Markup) -> Markup {
    html! { div class={ "callout " (tone.name()) } { (icon(tone.name())) div { (content) } } }
}

pub(crate) fn problem(problem: &Problem) -> Markup {
    let content = html! {
        p { b { (clean(&problem.title)) } }
        @if !problem.detail.is_empty() { pre { (clean_lines(&problem.detail)) } }
        @if !problem.advice.is_empty() { p { (prose(problem.advice)) } }
    };
    callout(Tone::Bad, content)
}

/// Stands in for a list that has nothing in it. Backticks in `advice` mark code.
pub(crate) fn empty(title: &str, advice: &str) -> Markup {
    html! { div.empty { b { (clean(title)) } p { (prose(advice)) } } }
}

pub(crate) fn loading(what: &str) -> Markup {
    html! { div.empty.loading role="status" { (state(Tone::Busy, what)) } }
}

/// A button that sends `fields` to `action`.
pub(crate) fn button(
    action: &Address,
    class: &str,
    label: &str,
    fields: &[(&str, &str)],
) -> Markup {
    html! {
        form method="post" action=(action) {
            @for (name, value) in fields { input type="hidden" name=(name) value=(value); }
            button class={ "button " (class) } { (label) }
        }
    }
}

pub(crate) fn revision(revision: Option<&str>) -> Markup {
    match revision.filter(|it| !it.is_empty()) {
        Some(revision) => html! { code title=(revision) { (clean(short(revision))) } },
        None => html! { span.dim { "none" } },
    }
}

/// How long ago it was, followed by `suffix`. It has no seconds, which would change at every drawing.
pub(crate) fn age(time: Option<Timestamp>, suffix: &str) -> Markup {
    let Some(time) = time else { return html! {} };
    let words = match Timestamp::now().duration_since(time).as_mins() {
        ..1 => "<1 min".to_owned(),
        minutes @ ..120 => format!("{minutes} min"),
        minutes @ ..2880 => format!("{} h", minutes / 60),
        minutes => format!("{} d", minutes / 1440),
    };
    html! { time datetime=(time) title=(time) { (words) (suffix) } }
}

pub(crate) fn events(events: &Result<Vec<ClusterEvent>, String>) -> Markup {
    html! {
        @match events {
            Err(why) => p.dim { (clean(why)) },
            Ok(events) if events.is_empty() => p.dim { "None. Kubernetes usually keeps them for an hour." },
            Ok(events) => ol.events.card {
                @for event in events {
                    li {
                        (state(if event.is_warning { Tone::Held } else { Tone::Good }, &event.reason))
                        span.said { (clean_lines(&event.message)) }
                        span.dim { @if event.count > 1 { (event.count) "×, " } (age(Some(event.time), " ago")) }
                    }
                }
            },
        }
    }
}

/// A form that narrows a list as one types. It keeps the rest of the address, apart from `own`.
pub(crate) fn search(address: &Address, label: &str, own: &[&str], controls: Markup) -> Markup {
    let is_kept = |key: &str| !["q", "page"].contains(&key) && !own.contains(&key);
    html! {
        form #narrow role="search" action=(address.path()) {
            input #q type="search" name="q" value=(address.get("q")) placeholder={ (label) " (/)" } aria-label=(label) autocomplete="off" spellcheck="false";
            (controls)
            @for (key, value) in address.query().filter(|it| is_kept(it.0)) { input type="hidden" name=(key) value=(value); }
        }
    }
}

/// What was typed into the [`search`].
pub(crate) struct Words(Vec<String>);

impl Words {
    pub(crate) fn of(address: &Address) -> Self {
        Self(
            address
                .get("q")
                .split_whitespace()
                .map(str::to_lowercase)
                .collect(),
        )
    }

    /// Whether each word is in one of the texts.
    pub(crate) fn are_in(&self, texts: &[&str]) -> bool {
        self.0.is_empty() || {
            let text = texts.join("\n").to_lowercase();
            self.0.iter().all(|word| text.contains(word))
        }
    }
}

/// The rows of the address's `page`, and the links to the others. A browser is slow with thousands.
pub(crate) fn paged<'a, T>(address: &Address, all: &'a [T]) -> (&'a [T], Markup) {
    let pages = all.len().div_ceil(ROWS).max(1);
    let page = address.get("page").parse().unwrap_or(1).clamp(1, pages);
    let (start, end) = ((page - 1) * ROWS, all.len().min(page * ROWS));
    let links = html! {
        @if pages > 1 {
            nav.pager aria-label="Pages of the list" {
                span.dim { (start + 1) "–" (end) " of " (all.len()) }
                @if page > 1 { a.button rel="prev" href=(address.with("page", page - 1)) { "Previous" } }
                @if page < pages { a.button rel="next" href=(address.with("page", page + 1)) { "Next" } }
            }
        }
    };
    (&all[start..end], links)
}
