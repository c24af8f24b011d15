//! What is done each time an Engine is woken.
//!
//! `schedule` says whether a run is due, and most times none is, which costs no request. A due run
//! waits for a slot in `lanes`. Then `run` loads the release and applies it, and the result goes
//! into the Engine's status (`report`) and its Events (`events`).
//!
//! A run never blocks on a rollout. It applies what it can, and the next run carries on when a
//! watched object changes.

mod access;
mod approval;
mod attempts;
mod contests;
mod context;
mod events;
mod lanes;
mod messages;
mod notifying;
mod report;
mod resource;
mod run;
mod schedule;
mod subscriptions;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use futures::FutureExt;
use kube::ResourceExt;
use secateur_applier::Class;
use tokio::sync::Notify;
use tokio::time::Instant;

pub(crate) use context::Context;
pub(crate) use notifying::finish_notifying;

use crate::backoff::Backoff;
use crate::error::Error;
use crate::metrics::GaugeShare;
use crate::notify::Outbox;
use crate::promotion::Trail;
use crate::stored::StoredEngine;
use crate::watch::Inbox;
use approval::Approvals;
use attempts::Attempts;
use contests::Contests;
use events::{EngineEvent, EventLog};
use report::Report;
use resource::Resource;
use run::{LastSeen, Run};
use schedule::{Request, Schedule};
use subscriptions::Subscriptions;

const REPUBLISH: Backoff = Backoff {
    first: Duration::from_millis(250),
    longest: Duration::from_secs(60),
};

/// What is remembered of one Engine. Losing it costs one run that changes nothing.
///
/// There is one for each of thousands of Engines, so the lists within grow by one item at a time.
struct EngineCache {
    inbox: Inbox,
    resource: Resource,
    schedule: Schedule,
    subscriptions: Arc<Subscriptions>,
    seen: LastSeen,
    approvals: Approvals,
    contests: Contests,
    attempts: Attempts,
    event_log: EventLog,
    report: Option<Report>,
    /// These two are part of the status, and a new leader carries on from there.
    trail: Trail,
    outbox: Outbox,
    /// How often in a row the status could not be written, and when to try again.
    unpublished: Option<(u32, Instant)>,
    gauge_shares: Vec<GaugeShare>,
}

impl EngineCache {
    fn new(inbox: Inbox, engine: Arc<StoredEngine>) -> Self {
        let resource = Resource::new(engine);
        let status = resource.status();
        Self {
            trail: Trail(status.map(|it| it.revisions.clone()).unwrap_or_default()),
            outbox: status
                .map(|it| Outbox::after(&it.notifications))
                .unwrap_or_default(),
            subscriptions: Subscriptions::new(&inbox),
            inbox,
            seen: LastSeen::after(resource.status()),
            resource,
            schedule: Schedule::default(),
            contests: Contests::default(),
            attempts: Attempts::default(),
            approvals: Approvals::default(),
            event_log: EventLog::default(),
            report: None,
            unpublished: None,
            gauge_shares: Vec::new(),
        }
    }
}

/// Says when to be called again, unless `waker` is notified first. It never fails, since `schedule`
/// has its own backoff.
pub(crate) async fn reconcile(
    engine: Arc<StoredEngine>,
    waker: &Arc<Notify>,
    context: &Context,
) -> Option<Instant> {
    let cache = context.cache(&engine, waker)?;
    // The wait for a lane can be long, and the store may have a newer version by then.
    drop(engine);
    let cache = &mut *cache.lock().await;
    let mut reconciler = Reconciler { context, cache };
    reconciler.take_receipts().await;
    reconciler.run_if_due().await;
    if !context.stop.is_stopped() {
        reconciler.publish_if_due().await;
        reconciler.dispatch();
    }
    // No notification is sent while the status cannot be written.
    let republish = cache
        .unpublished
        .map(|(_, at)| at)
        .or(cache.outbox.next_retry());
    let next = cache.schedule.next(cache.inbox.peek());
    next.into_iter().chain(republish).min()
}

/// One call of [`reconcile`], which holds the Engine's cache locked.
struct Reconciler<'a> {
    context: &'a Context,
    cache: &'a mut EngineCache,
}

impl Reconciler<'_> {
    /// Every error of an Engine is counted here and nowhere else, so none is counted twice.
    fn count(&self, error: &Error) {
        self.context
            .replica
            .metrics
            .errors_of(error.error_type())
            .inc();
    }

    /// What the Engine asks for now. `None` if it is gone.
    fn refresh(&mut self) -> Option<Request> {
        let resource = &mut self.cache.resource;
        resource.refresh(self.context.latest(resource.stored())?);
        Some(Request::of(resource.stored()))
    }

    async fn run_if_due(&mut self) -> Option<()> {
        let (context, noticed) = (self.context, Instant::now());
        let request = self.refresh()?;
        let lane = (self.cache.schedule).lane(&request, self.cache.inbox.peek(), noticed)?;
        let slot = tokio::select! {
            biased;
            () = context.stop.stopped() => return None,
            slot = context.lanes.enter(lane) => slot,
        };
        let is_on_own_cluster = AtomicBool::new(false);
        let due = Box::pin(self.run_once(noticed, &is_on_own_cluster));
        slot.hold_for(due, &is_on_own_cluster).await
    }

    async fn run_once(&mut self, noticed: Instant, is_on_own_cluster: &AtomicBool) -> Option<()> {
        let (context, request) = (self.context, self.refresh()?);
        let _timer = context.replica.metrics.run_seconds.start_timer();
        let (triggers, has_broken_watch) = (
            self.cache.inbox.take(),
            self.cache.subscriptions.has_broken_watch(),
        );
        let mut due = (self.cache.schedule).begin(request, triggers, noticed, context.began);
        due.must_apply |= has_broken_watch;
        let mut run = Run::new(context, self.cache, due, is_on_own_cluster);
        let ended = AssertUnwindSafe(run.perform()).catch_unwind().await;
        if context.stop.is_stopped() {
            return None;
        }
        let (events, errors) = run.conclude(ended.unwrap_or(Err(Error::Panicked)));
        errors.iter().for_each(|error| self.count(error));
        self.publish().await;
        self.dispatch();
        for event in events {
            self.record(event).await;
        }
        Some(())
    }

    /// Makes up for a status that was lost or overwritten, without running anything again.
    async fn publish_if_due(&mut self) {
        let is_due = (self.cache.unpublished).is_none_or(|(_, at)| at <= Instant::now());
        if is_due && self.refresh().is_some() {
            Box::pin(self.publish()).await;
        }
    }

    async fn publish(&mut self) {
        let failures = self.cache.unpublished.take().map_or(0, |(count, _)| count);
        let Some(report) = &self.cache.report else {
            return;
        };
        let resource = &mut self.cache.resource;
        let mut status = report.status(resource.status());
        status.revisions.clone_from(&self.cache.trail.0);
        status.notifications = self.cache.outbox.status();
        let Err(error) = resource.publish(&self.context.engines, status).await else {
            return;
        };
        let engine = resource.stored().name_any();
        if error.class() == Class::Conflict {
            self.context.replica.metrics.engine_status_conflicts.inc();
            tracing::debug!(engine, "{error}");
        } else {
            tracing::warn!(engine, "{error}");
        }
        self.count(&error);
        let failures = failures.saturating_add(1);
        self.cache.unpublished = Some((failures, Instant::now() + REPUBLISH.after(failures)));
    }

    async fn record(&mut self, event: EngineEvent) {
        let (engine, event_log) = (self.cache.resource.stored(), &mut self.cache.event_log);
        if let Err(error) = event_log.record(event, engine, &self.context.replica).await {
            tracing::warn!(engine = engine.name_any(), "{error}");
            self.count(&error);
        }
    }
}
