//! Reads what each page shows, and draws it. [`draw`] has the list of their addresses.
//!
//! A page is drawn whole each time, from its address alone. While it does so it names its watches, and
//! a slow one shows a part of itself first.

mod changes;
mod deletions;
mod engines;
mod graph;
mod heading;
mod history;
mod object;
mod overview;
mod plan;
mod rollback;

use std::sync::Arc;

use axum::http::StatusCode;
use futures::future::BoxFuture;
use maud::{Markup, html};
use tokio::sync::watch;

use crate::address::Address;
use crate::app::App;
use crate::parts;
use crate::problem::{Problem, Result};
use crate::watches::Watches;
use heading::Heading;

/// One drawing of a page.
#[derive(Clone, PartialEq)]
pub(crate) struct Page {
    pub(crate) title: String,
    /// The HTML inside `main`.
    pub(crate) body: String,
    pub(crate) status: StatusCode,
    pub(crate) stage: Stage,
    pub(crate) follow: Follow,
    /// Why it may be out of date.
    pub(crate) trouble: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Blank,
    Partial,
    Whole,
}

/// How a page is kept up to date.
#[derive(Clone, PartialEq)]
pub(crate) enum Follow {
    /// When a watch rings, and now and then besides.
    Here,
    /// Only when a watch rings, since it is dear to draw.
    OnlyWatches,
    /// As [`Here`](Self::Here), but from this address, which says what is on the screen.
    At(Address),
    /// It must not change while someone decides on it.
    Never,
}

/// One page that is open.
pub(crate) struct Visit {
    pub(crate) app: Arc<App>,
    pub(crate) address: Address,
    pub(crate) watches: Watches,
    pub(crate) shown: watch::Sender<Page>,
}

pub(crate) fn draw(visit: &mut Visit) -> BoxFuture<'_, Result<Page>> {
    Box::pin(async move {
        let address = visit.address.clone();
        match address.segments()[..] {
            [] if !visit.app.sites.is_empty() => Ok(engines::draw(visit)),
            [] | ["plan"] => plan::draw(visit).await,
            ["engines", name, ref rest @ ..] => {
                let heading = Heading::read(visit, name).await?;
                let drawn = match rest {
                    [] => overview::draw(visit, &heading).await,
                    ["object"] => object::draw(visit, &heading).await,
                    ["deletions"] => Ok(deletions::draw(visit, &heading)),
                    ["history"] => history::draw(visit, &heading).await,
                    ["changes"] => changes::draw(visit, &heading).await,
                    ["rollback"] => rollback::draw(visit, &heading).await,
                    _ => Err(Problem::no_page()),
                };
                drawn.or_else(|problem| heading.around_problem(problem))
            }
            _ => Err(Problem::no_page()),
        }
    })
}

impl Page {
    fn new(title: impl ToString, body: Markup) -> Self {
        Self {
            title: title.to_string(),
            body: body.into_string(),
            status: StatusCode::OK,
            stage: Stage::Whole,
            follow: Follow::Here,
            trouble: None,
        }
    }

    pub(crate) fn blank() -> Self {
        let page = Self::new("Loading", parts::loading("Asking the cluster"));
        Self {
            stage: Stage::Blank,
            ..page
        }
    }

    pub(crate) fn of_problem(problem: &Problem) -> Self {
        let body = html! { div.lone { (parts::problem(problem)) a.button href="/" { "To the first page" } } };
        Self {
            status: problem.status,
            ..Self::new(&problem.title, body)
        }
    }

    /// Whether it is all that there is to show for now.
    pub(crate) fn is_settled(&self) -> bool {
        self.stage == Stage::Whole || self.trouble.is_some()
    }

    pub(crate) fn still(self) -> Self {
        self.following(Follow::Never)
    }

    fn following(self, follow: Follow) -> Self {
        Self { follow, ..self }
    }

    /// Where the browser gets its next drawing, unless that is from the page's own address.
    pub(crate) fn stream(&self) -> Option<String> {
        match &self.follow {
            Follow::Here | Follow::OnlyWatches => None,
            Follow::At(address) => Some(address.to_string()),
            Follow::Never => Some("/pulse".to_owned()),
        }
    }
}

impl Visit {
    /// Shows a part of the page while the rest is read, unless more than that has been shown before.
    fn meanwhile(&self, draw: impl FnOnce() -> Page) {
        if !self.shown.borrow().is_settled() {
            self.shown.send_replace(Page {
                stage: Stage::Partial,
                ..draw()
            });
        }
    }
}
