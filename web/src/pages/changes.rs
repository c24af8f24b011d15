//! The diff between two releases, `from` and `to`. By default `to` is the newest, and `from` the one
//! before it.

use maud::html;
use secateur_operations::history;
use secateur_report::html::{filters, plan};

use super::heading::Heading;
use super::{Follow, Page, Visit};
use crate::parts;
use crate::problem::Result;

pub(super) async fn draw(visit: &mut Visit, heading: &Heading) -> Result<Page> {
    visit.meanwhile(|| heading.around("Changes", parts::loading("Comparing the releases")));
    let (cluster, engine) = (heading.cluster().await?, &heading.engine);
    let (from, given) = (visit.address.number("from"), visit.address.number("to"));
    let to = match given {
        Some(to) => to,
        None => {
            heading.watch_snapshots(visit, &cluster);
            match history::releases(&cluster, engine).await?.releases.last() {
                Some(newest) => newest.number,
                None => return Ok(heading.around("Changes", super::history::none())),
            }
        }
    };
    let changes = history::changes(&cluster, engine, from, to).await?;
    let title = match from {
        Some(from) => format!("From release {from} to release {to}"),
        None => format!("What release {to} changed"),
    };
    let content = html! {
        header.title {
            h2 { (title) }
            @if heading.may_act && given.is_none() && to > 1 {
                div.actions { a.button.rollback href=(heading.address.join("rollback")) { "Roll back…" } }
            }
        }
        (filters(&[&changes]))
        article { (plan(0, &changes)) }
    };
    Ok(heading
        .around(&title, content)
        .following(Follow::OnlyWatches))
}
