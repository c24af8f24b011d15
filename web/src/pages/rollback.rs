//! The plan of a rollback with the button that carries it out, and with `run` in the address, how
//! that is going.

use std::sync::Arc;

use maud::{Markup, html};
use secateur_applier::{Action, Back, Options, Outcome};
use secateur_engine::Request;
use secateur_operations::planning;
use secateur_operations::rollback::{self, Purpose};
use secateur_report::changes::{Tense, summary};
use secateur_report::html::{filters, plan, prose};
use secateur_report::text::{clean, clean_lines, count};

use super::heading::Heading;
use super::{Page, Visit};
use crate::app::{Progress, Proposal};
use crate::parts::{self, Tone};
use crate::problem::{Problem, Result};

pub(super) async fn draw(visit: &mut Visit, heading: &Heading) -> Result<Page> {
    if !heading.may_act {
        return Err(Problem::read_only());
    }
    match visit.address.get("run").to_owned() {
        run if run.is_empty() => propose(visit, heading).await,
        run => {
            let progress = visit.app.rollbacks.get(&run).ok_or_else(Problem::no_page)?;
            visit.watches.channel(&run, &progress);
            Ok(heading.around("Rollback", report(heading, &progress.borrow())))
        }
    }
}

async fn propose(visit: &mut Visit, heading: &Heading) -> Result<Page> {
    visit.meanwhile(|| heading.around("Rollback", parts::loading("Planning the rollback")));
    let connection = heading.home.to(&heading.engine).await?;
    let request = Request::resource(heading.engine.clone());
    let back = visit.address.number("to").map_or(Back::Previous, Back::To);
    let (loaded, to) = rollback::prepare(&connection, &request, back, Purpose::Preview).await?;
    let mut options = Options::default();
    options.for_review = true;
    let planned = planning::preview(&connection, &loaded, &options).await?;
    let proposal = visit.app.proposals.add(Arc::new(Proposal {
        engine: heading.address.clone(),
        to,
        basis: planned.basis.clone(),
    }));
    let title = format!("Roll back to release {to}");
    let content = html! {
        header.title { h2 { (title) } p.lead { "This is its plan. Nothing has been written." } }
        (filters(&[&planned]))
        article { (plan(0, &planned)) }
        @for refusal in &planned.refusals { (parts::callout(Tone::Bad, html! { p.said { (clean_lines(refusal)) } })) }
        @if planned.refusals.is_empty() {
            div.decision.card {
                div {
                    p { b { (summary(&planned.changes, Tense::Planned)) } }
                    p.dim { "If the cluster has changed since this plan, nothing is written. What is held stays until you approve it." }
                }
                (parts::button(&heading.address.join("rollback"), "danger confirm", &title, &[("plan", &proposal)]))
            }
        }
    };
    Ok(heading.around(&title, content).still())
}

fn report(heading: &Heading, progress: &Progress) -> Markup {
    let again = heading.address.join("rollback").with("to", progress.to);
    let (has_ended_well, result) = match &progress.outcome {
        None => (
            None,
            parts::callout(
                Tone::Busy,
                html! {
                    p { b { "Rolling back" } ", with " (count(progress.done, "change")) " made so far. It goes on if you close this page." }
                    @for (subject, waits) in &progress.waits { p.said { (clean(subject)) " waits for " (clean(&waits.join("; "))) } }
                },
            ),
        ),
        Some(Err(problem)) => (Some(false), parts::problem(problem)),
        Some(Ok(outcome)) => (Some(outcome.error.is_none()), ended(outcome)),
    };
    html! {
        header.title { h2 { "Rollback to release " (progress.to) } }
        div #outcome role="status" { (result) }
        @match has_ended_well {
            Some(true) => a.button href=(heading.address) { "To the overview" },
            Some(false) => a #again .button href=(again) { "Plan it again" },
            None => {}
        }
    }
}

fn ended(outcome: &Outcome) -> Markup {
    let held = outcome
        .pending_prune
        .iter()
        .filter(|it| it.action == Action::Hold)
        .count();
    let (tone, title) = match &outcome.error {
        None => (Tone::Good, "Rolled back."),
        Some(_) if outcome.wrote => (Tone::Bad, "The rollback did not finish."),
        Some(_) => (Tone::Bad, "Nothing was written."),
    };
    let content = html! {
        p { b { (title) } @if !outcome.done.is_empty() { " " (summary(&outcome.done, Tense::Done)) } }
        @if let Some(error) = &outcome.error { pre { (clean_lines(&error.to_string())) } }
        @if held > 0 { p { "Held for your approval, under Deletions: " (count(held, "object")) "." } }
        @for note in &outcome.notes { p { (prose(note)) } }
    };
    parts::callout(tone, content)
}
