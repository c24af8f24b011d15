//! The first page: every Engine of every context, and first those that need a person.

use std::sync::Arc;

use maud::{Markup, html};
use secateur_report::text::{clean, count};

use super::{Page, Stage, Visit};
use crate::address::Address;
use crate::parts::{self, Tone, Words};
use crate::site::{Need, Site, Summary};

/// Each need, with its word in an address and on its tile.
const NEEDS: [(Need, &str, &str); 5] = [
    (Need::Repair, "failing", "Failing"),
    (Need::Approval, "held", "To approve"),
    (Need::Patience, "progressing", "Progressing"),
    (Need::Resuming, "suspended", "Suspended"),
    (Need::Nothing, "ready", "Ready"),
];
/// The Engine's own page has the whole message.
const LONGEST_MESSAGE: usize = 240;

type Row<'a> = (&'a Site, Arc<Summary>);

pub(super) fn draw(visit: &mut Visit) -> Page {
    let (app, address) = (visit.app.clone(), &visit.address);
    let (mut rows, mut problems, mut awaited, mut trouble) =
        (Vec::new(), Vec::new(), Vec::new(), None);
    let context = address.get("context");
    let sites = app
        .sites
        .iter()
        .filter(|it| context.is_empty() || it.name == context);
    for site in sites {
        visit.watches.channel(&site.name, &site.listing);
        let listing = site.listing.borrow();
        let engines = listing.engines.iter().flat_map(|it| it.values());
        rows.extend(engines.map(|it| (&**site, it.clone())));
        match (&listing.engines, &listing.problem) {
            (None, None) => awaited.push(site),
            (None, Some(problem)) => problems.push((site, problem.clone())),
            (Some(_), Some(problem)) => {
                trouble = Some(format!("{}: {}", site.name, problem.detail))
            }
            (Some(_), None) => {}
        }
    }
    rows.sort_by(|a, b| (a.1.need, &a.1.verdict.name).cmp(&(b.1.need, &b.1.verdict.name)));
    let is_known = problems.is_empty() && awaited.is_empty();
    let has_several = app.sites.len() > 1;
    let body = html! {
        header.title {
            h1 { "Engines" }
            @if !rows.is_empty() { p.lead { (in_a_sentence(&rows, is_known && trouble.is_none())) } }
        }
        @for (site, problem) in &problems {
            @if has_several { h2 { (clean(&site.name)) } }
            (parts::problem(problem))
        }
        @for site in &awaited { (parts::loading(&format!("Listing the Engines of {}", site.name))) }
        @if !rows.is_empty() || !context.is_empty() {
            (tiles(address, &rows))
            (parts::search(address, "Search Engines", &["context"], contexts(&app.sites, context)))
            (table(address, &rows, has_several))
        } @else if is_known {
            (parts::empty(
                "There is no Engine yet",
                "Create one with `kubectl apply`, and it appears here. To see the plan of a file instead, run `secateur ui engine.yaml`.",
            ))
        }
    };
    let mut page = Page {
        trouble,
        ..Page::new("Engines", body)
    };
    if !awaited.is_empty() {
        page.stage = if awaited.len() == app.sites.len() {
            Stage::Blank
        } else {
            Stage::Partial
        };
    }
    page
}

/// `is_all` is false while a cluster is missing or out of date. It would then be wrong to say that all is well.
fn in_a_sentence(rows: &[Row<'_>], is_all: bool) -> String {
    let urgent = rows.iter().filter(|it| it.1.need <= Need::Approval).count();
    let is_ready = rows.iter().all(|it| it.1.need == Need::Nothing);
    let all = count(rows.len(), "Engine");
    match urgent {
        0 if !is_all => format!("{all} so far; not every cluster has answered."),
        0 if is_ready => format!("Everything is healthy: {all}, all ready."),
        0 => format!("{all}, and none needs you."),
        1 => format!("1 of {all} needs you."),
        _ => format!("{urgent} of {all} need you."),
    }
}

fn tiles(address: &Address, rows: &[Row<'_>]) -> Markup {
    html! {
        nav.tiles aria-label="Filter by state" {
            @for (need, key, label) in NEEDS {
                @let (tone, is_chosen) = (Tone::of_need(need), address.get("state") == key);
                @let number = rows.iter().filter(|it| it.1.need == need).count();
                a.tile.zero[number == 0] id={ "tile-" (key) } href=(address.filtered("state", if is_chosen { "" } else { key })) aria-current=[is_chosen.then_some("true")] {
                    b { (number) } (parts::state(tone, label))
                }
            }
        }
    }
}

fn contexts(sites: &[Arc<Site>], chosen: &str) -> Markup {
    html! {
        @if sites.len() > 1 {
            select #context name="context" aria-label="Context" {
                option value="" { "All contexts" }
                @for site in sites { option value=(site.name) selected[site.name == chosen] { (clean(&site.name)) } }
            }
        }
    }
}

fn table(address: &Address, rows: &[Row<'_>], has_contexts: bool) -> Markup {
    let words = Words::of(address);
    let need = NEEDS
        .iter()
        .find(|it| it.1 == address.get("state"))
        .map(|it| it.0);
    let rows = Vec::from_iter(rows.iter().filter(|(site, it)| {
        let (verdict, revision) = (
            &it.verdict,
            it.verdict.revision.as_deref().unwrap_or_default(),
        );
        need.is_none_or(|need| need == it.need)
            && words.are_in(&[
                &verdict.name,
                &site.key,
                &it.namespace,
                &verdict.state,
                &verdict.message,
                revision,
            ])
    }));
    let (shown, pager) = parts::paged(address, &rows);
    html! {
        @if shown.is_empty() {
            div.empty { b { "No Engine matches" } p { a href="/" { "Show them all" } } }
        } @else {
            table #engines .card {
                thead { tr {
                    th { "Engine" } th { "State" } @if has_contexts { th { "Context" } }
                    th { "Message" } th { "Revision" } th title="How long it has been ready, or not ready" { "For" } th { "Age" }
                } }
                tbody { @for (site, summary) in shown { (row(site, summary, has_contexts)) } }
            }
            (pager)
        }
    }
}

fn row(site: &Site, summary: &Summary, has_contexts: bool) -> Markup {
    let (verdict, page) = (&summary.verdict, site.address_of(&summary.verdict.name));
    let message = parts::message(verdict);
    let line = message.lines().next().unwrap_or_default();
    let line = &line[..line.floor_char_boundary(LONGEST_MESSAGE)];
    html! {
        tr id={ "engine:" (page) } {
            th.name scope="row" { a href=(page) { (clean(&verdict.name)) } }
            td.status { (parts::engine_state(summary.need, verdict)) }
            @if has_contexts { td.brief { (clean(&site.name)) } }
            td.words {
                (clean(line)) @if line != message { "…" }
                @if summary.need == Need::Approval { " " a.next href=(page.join("deletions")) { "Review" } }
                @if summary.need == Need::Repair { " " a.next href=(page.join("changes")) { "What changed" } }
            }
            td.brief { (parts::revision(verdict.revision.as_deref())) }
            td.brief data-label="for" { (parts::age(verdict.since.as_ref().and_then(|it| it.parse().ok()), "")) }
            td.brief data-label="age" { (parts::age(summary.created, "")) }
        }
    }
}
