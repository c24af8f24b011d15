//! What an Engine's controller holds or has yet to prune, and the button that approves it.
//!
//! The button sends the digest of the set beside it. A page that has shown the button is followed at
//! an address with that digest in `seen`. If the set changes, the button gives way to the difference,
//! so a click that was meant for one set never lands on another's.

use std::collections::BTreeSet;

use maud::{Markup, html};
use secateur_crds::{Engine, PendingPrune};
use secateur_operations::engines::{self, Verdict};
use secateur_operations::steering;
use secateur_report::text::{clean, clean_lines, count};

use super::heading::Heading;
use super::{Follow, Page, Visit};
use crate::parts::{self, Tone};

pub(super) fn draw(visit: &Visit, heading: &Heading) -> Page {
    let (engine, address) = (&heading.engine, &visit.address);
    let (pending, digest) = (steering::pending(engine), approvable(engine));
    let key = |digest: &str| format!("{} {digest}", heading.address);
    let [seen, refused, approved] = ["seen", "refused", "approved"].map(|it| address.get(it));
    // The controller may take the annotation away a moment before its status says what it did.
    let under_way =
        steering::approval(engine).or((!engines::is_answered(engine)).then_some(approved));
    let is_approved = digest.is_some() && digest.as_deref() == under_way;
    // Once what was approved has gone, the set has changed too, but that is no news.
    let approved = if digest.is_some() { approved } else { "" };
    let earlier = [refused, seen, approved]
        .into_iter()
        .find(|it| !it.is_empty());
    let outdated = earlier.filter(|it| Some(*it) != digest.as_deref());
    let mut follow = Follow::Here;
    let decision = match (outdated, &digest) {
        (Some(earlier), _) => {
            let was_refused = !refused.is_empty();
            difference(
                heading,
                visit.app.offered.get(&key(earlier)).as_deref(),
                was_refused,
            )
        }
        (None, _) if is_approved => parts::callout(
            Tone::Busy,
            html! { p { "This set is approved, and waits for the controller." } },
        ),
        (None, Some(digest)) => {
            visit.app.offered.put(key(digest), pending.into());
            follow = Follow::At(address.with("seen", digest));
            offer(heading, digest)
        }
        (None, None) if steering::held(engine).is_empty() => html! {},
        (None, None) => parts::callout(
            Tone::Idle,
            html! { p { "No approval frees these at present. Each reason says what has to change." } },
        ),
    };
    let (held, going): (Vec<_>, Vec<_>) = pending.iter().partition(|it| it.action == "hold");
    let (above, below) = if outdated.is_some() {
        (Some(decision), None)
    } else {
        (None, Some(decision))
    };
    let content = html! {
        @if let Some(difference) = above { (difference) }
        @if !held.is_empty() {
            section #held { h2 { "Held " span.dim { (held.len()) } } (table(heading, &held, "Why it is held, and what would go with it")) }
        } @else if digest.is_some() {
            h2 { "Held" }
            pre.card.listing.log { (clean_lines(&heading.verdict.message)) }
        }
        @if !going.is_empty() {
            section #going { h2 { "To be pruned " span.dim { (going.len()) } } (table(heading, &going, "Why")) }
        }
        @if pending.is_empty() && digest.is_none() {
            (parts::empty("Nothing is about to be deleted", "When a release drops something that may hold data, such as a Namespace or a volume claim, it waits here for your approval."))
        }
        @if steering::is_cut_off(engine) {
            (parts::callout(Tone::Held, html! { p {
                "The Engine lists no more than these, and an approval covers any others too. "
                code { "secateur plan " (clean(heading.name())) } " shows all."
            } }))
        }
        @if let Some(decision) = below { (decision) }
    };
    heading.around("Deletions", content).following(follow)
}

/// The digest that is worth approving.
fn approvable(engine: &Engine) -> Option<String> {
    // An Engine that has settled says in its message whether an approval would free anything.
    let state = Verdict::of(engine).state;
    let listed =
        steering::listed_digest(engine).filter(|_| !["Held", "RolledBack"].contains(&&*state));
    steering::requested_digest(engine).or(listed)
}

fn offer(heading: &Heading, digest: &str) -> Markup {
    let label = match steering::held(&heading.engine).len() {
        0 => "Approve".to_owned(),
        held => format!("Approve and delete {}", count(held, "object")),
    };
    html! {
        div.decision.card id={ "offer-" (digest) } {
            div {
                p { b { "A delete cannot be undone." } " An approval is for this very set. If that changes, nothing is deleted." }
                p.dim { "Digest " code { (clean(digest)) } }
            }
            @if !heading.may_act {
                p.dim { "This page is read-only. To approve, run " code { "secateur approve " (clean(heading.name())) } "." }
            } @else if heading.engine.spec.suspend() {
                p.dim { "The Engine is suspended. Resume it first." }
            } @else {
                (parts::button(&heading.address.join("approve"), "danger approve", &label, &[("digest", digest)]))
            }
        }
    }
}

/// `before` is `None` if this server never showed that set, or has forgotten it.
fn difference(heading: &Heading, before: Option<&[PendingPrune]>, was_refused: bool) -> Markup {
    let now = steering::pending(&heading.engine);
    let names = |all: &[PendingPrune]| BTreeSet::from_iter(all.iter().map(name));
    let (before, now) = (before.map(names), names(now));
    let content = html! {
        p { b { @if was_refused { "Nothing was approved: the set has changed since you saw it." } @else { "The set has changed since you saw it." } } }
        @if let Some(before) = &before {
            ul.difference {
                @for name in now.difference(before) { li { b.badge.prune { "+ now listed" } " " (clean(name)) } }
                @for name in before.difference(&now) { li { b.badge.create { "− no longer listed" } " " (clean(name)) } }
                @if *before == now { li { "The list reads the same. What changed is beyond its end, or no longer needs this approval." } }
            }
        }
        p { a #review .button href=(heading.address.join("deletions")) { "Review the set as it is now" } }
    };
    html! { div #difference role="alert" { (parts::callout(Tone::Held, content)) } }
}

fn name(it: &PendingPrune) -> String {
    match &it.namespace {
        Some(namespace) => format!("{} {namespace}/{}", it.kind, it.name),
        None => format!("{} {}", it.kind, it.name),
    }
}

fn table(heading: &Heading, rows: &[&PendingPrune], why: &str) -> Markup {
    html! {
        table.card {
            thead { tr { th { "Object" } th { "Component" } th { (why) } } }
            tbody {
                @for it in rows {
                    @let namespace = it.namespace.as_deref().unwrap_or_default();
                    tr {
                        th.name scope="row" {
                            // A sweep's objects are in no record, so they have no page.
                            @if heading.engine.spec.only_sweeps() { (clean(&name(it))) }
                            @else { a href=(heading.address_of_object([&it.api_version, &it.kind, namespace, &it.name])) { (clean(&name(it))) } }
                        }
                        td.brief data-label="of" { (clean(&it.component)) }
                        td.words.strong { (clean(&it.reason)) }
                    }
                }
            }
        }
    }
}
