//! Keeps each open page up to date.
//!
//! One task draws a page, waits for one of its watches to ring, and draws it again. The request for
//! the document starts it, and the document's script then follows it as a stream of events. It ends
//! soon after the last browser has left.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::address::Address;
use crate::app::App;
use crate::lock;
use crate::pages::{self, Follow, Page, Stage, Visit};
use crate::watches::{REFRESH, Watches};

/// How long a page waits between the request for its document and that of its script.
const LINGER: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const AFTER_AN_OUTAGE: Duration = Duration::from_secs(2);
/// A network that drops packets gives no error for over a minute.
const SILENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(crate) struct OpenPages(Mutex<BTreeMap<Address, watch::Sender<Page>>>);

impl OpenPages {
    /// Draws the page anew, as a reload should.
    pub(crate) fn open(
        self: &Arc<Self>,
        app: &Arc<App>,
        address: &Address,
    ) -> watch::Receiver<Page> {
        self.start(app, address, LINGER)
    }

    fn start(
        self: &Arc<Self>,
        app: &Arc<App>,
        address: &Address,
        linger: Duration,
    ) -> watch::Receiver<Page> {
        let (page, reader) = watch::channel(Page::blank());
        lock(&self.0).insert(address.clone(), page.clone());
        let (all, app, address) = (self.clone(), app.clone(), address.clone());
        tokio::spawn(async move {
            let visit = Visit {
                app,
                address: address.clone(),
                watches: Watches::default(),
                shown: page.clone(),
            };
            let drawing = tokio::spawn(keep_drawing(visit));
            loop {
                page.closed().await;
                sleep(linger).await;
                let mut all = lock(&all.0);
                if page.is_closed() {
                    all.retain(|_, it| !it.same_channel(&page));
                    return drawing.abort();
                }
            }
        });
        reader
    }

    /// Follows the page that is open already, if it is.
    pub(crate) fn join(
        self: &Arc<Self>,
        app: &Arc<App>,
        address: &Address,
    ) -> watch::Receiver<Page> {
        let open = lock(&self.0).get(address).map(watch::Sender::subscribe);
        // Someone who types a search leaves a page at each letter, and its reads end with it.
        open.unwrap_or_else(|| self.start(app, address, Duration::ZERO))
    }
}

async fn keep_drawing(mut visit: Visit) {
    let (shown, bell) = (visit.shown.clone(), visit.watches.bell.clone());
    let warn = |trouble: String| shown.send_modify(|page| page.trouble = Some(trouble));
    loop {
        let began = Instant::now();
        let drawn = {
            let mut drawing = pin!(pages::draw(&mut visit));
            match timeout(SILENCE, &mut drawing).await {
                Ok(drawn) => drawn,
                Err(_) => {
                    warn(format!(
                        "There has been no answer for {} seconds.",
                        SILENCE.as_secs()
                    ));
                    drawing.await
                }
            }
        };
        let is_outage = drawn.as_ref().is_err_and(|it| it.is_outage());
        let has_something = {
            let page = shown.borrow();
            page.stage == Stage::Whole && page.status.is_success()
        };
        match drawn {
            Err(problem) if is_outage && has_something => warn(problem.detail),
            // A browser that comes back to the page still has an earlier drawing, and keeps that.
            Err(problem) if is_outage => {
                let (stage, trouble) = (Stage::Partial, Some(problem.detail.clone()));
                shown.send_replace(Page {
                    stage,
                    trouble,
                    ..Page::of_problem(&problem)
                });
            }
            drawn => {
                if drawn.is_ok() {
                    visit.watches.settle();
                }
                let page = drawn.unwrap_or_else(|problem| Page::of_problem(&problem));
                shown.send_if_modified(|old| std::mem::replace(old, page) != *old);
            }
        }
        let follow = shown.borrow().follow.clone();
        // A page that is dear to draw leaves the cluster alone for most of the time.
        sleep((began.elapsed() * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        match follow {
            _ if is_outage => drop(timeout(AFTER_AN_OUTAGE, bell.notified()).await),
            Follow::Never => return,
            Follow::OnlyWatches => bell.notified().await,
            Follow::Here | Follow::At(_) => drop(timeout(REFRESH, bell.notified()).await),
        }
    }
}
