//! An Engine's releases as a timeline, the newest first.

use maud::{Markup, html};
use secateur_applier::{PastRelease, Standing};
use secateur_operations::history::{self, remarks};
use secateur_report::text::clean;

use super::heading::Heading;
use super::{Page, Visit};
use crate::parts::{self, Tone};
use crate::problem::{Problem, Result};

pub(super) async fn draw(visit: &mut Visit, heading: &Heading) -> Result<Page> {
    visit.meanwhile(|| heading.around("History", parts::loading("Reading the releases")));
    let cluster = heading.cluster().await?;
    heading.watch_snapshots(visit, &cluster);
    let history = history::releases(&cluster, &heading.engine).await?;
    let releases = &history.releases;
    let content = html! {
        @if let Some(error) = &history.error { (parts::problem(&Problem::of(error.class(), error))) }
        @if releases.is_empty() {
            (none())
        } @else {
            (comparer(heading, releases))
            ol.timeline {
                @for (index, release) in releases.iter().enumerate().rev() {
                    (entry(heading, release, releases[..index].last(), index + 1 == releases.len()))
                }
            }
        }
    };
    Ok(heading.around("History", content))
}

pub(super) fn none() -> Markup {
    parts::empty(
        "No release is stored",
        "Each one from now on appears here, provided that whoever applies it may create Secrets in the target namespace.",
    )
}

fn comparer(heading: &Heading, releases: &[PastRelease]) -> Markup {
    let [.., older, newest] = releases else {
        return html! {};
    };
    let choice = |name: &str, chosen: u32| {
        html! {
            select id=(name) name=(name) {
                @for it in releases.iter().rev() { option value=(it.number) selected[it.number == chosen] { "release " (it.number) } }
            }
        }
    };
    html! {
        form.comparer action=(heading.address.join("changes").path()) {
            label { "From " (choice("from", older.number)) }
            label { "to " (choice("to", newest.number)) }
            @for (key, value) in heading.address.query() { input type="hidden" name=(key) value=(value); }
            button.button { "Compare" }
        }
    }
}

fn entry(
    heading: &Heading,
    release: &PastRelease,
    before: Option<&PastRelease>,
    is_newest: bool,
) -> Markup {
    let tone = match release.outcome {
        Standing::Ready | Standing::Applied => Tone::Good,
        Standing::Failed => Tone::Bad,
        _ => Tone::Busy,
    };
    let page = |name| heading.address.join(name).with("to", release.number);
    let remarks = remarks(release, before);
    html! {
        li id={ "release-" (release.number) } class=(tone.name()) {
            div.card {
                div {
                    h3 {
                        "Release " (release.number) " " (parts::state(tone, &format!("{:?}", release.outcome)))
                        @if is_newest { " " span.tag { "newest" } }
                    }
                    p.dim { (parts::revision(Some(&release.revision))) " · " (parts::age(release.time.parse().ok(), " ago")) " · " time { (release.time) } }
                    p { @if remarks.is_empty() { "The same chart versions" } @else { (clean(&remarks)) } }
                }
                div.actions {
                    a.button.changes href=(page("changes")) { "What changed" }
                    @if heading.may_act && !is_newest { a.button.rollback href=(page("rollback")) { "Roll back to this…" } }
                }
            }
        }
    }
}
