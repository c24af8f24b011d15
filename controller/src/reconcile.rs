//! What is done each time an Engine is woken. Most times that is nothing, and costs no request.

mod access;
mod approval;
mod interests;
mod news;
mod report;
mod resource;
mod run;
mod schedule;

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use futures::FutureExt;
use kube::ResourceExt;
use kube::runtime::controller::Action;
use secateur_applier::Class;
use tokio::time::Instant;

pub(crate) use report::State;

use crate::backoff::Backoff;
use crate::error::Error;
use crate::events::{Journal, News};
use crate::metrics::Share;
use crate::term::{Stored, Term};
use crate::watch::Inbox;
use approval::Approvals;
use interests::Interests;
use report::Report;
use resource::Resource;
use run::{Run, Seen};
use schedule::{Request, Schedule};

const REPUBLISH: Backoff = Backoff {
    first: Duration::from_millis(250),
    longest: Duration::from_secs(60),
};

/// What is remembered of one Engine. Losing it costs one run that changes nothing.
pub(crate) struct Memory {
    inbox: Inbox,
    resource: Resource,
    schedule: Schedule,
    interests: Arc<Interests>,
    seen: Seen,
    approvals: Approvals,
    journal: Journal,
    report: Option<Report>,
    /// How often in a row the status could not be written, and when to try again.
    unpublished: Option<(u32, Instant)>,
    tallies: Vec<Share>,
}

impl Memory {
    pub(crate) fn new(inbox: Inbox, engine: Arc<Stored>) -> Self {
        Self {
            interests: Interests::new(&inbox),
            inbox,
            resource: Resource::new(engine),
            schedule: Schedule::default(),
            seen: Seen::default(),
            approvals: Approvals::default(),
            journal: Journal::default(),
            report: None,
            unpublished: None,
            tallies: Vec::new(),
        }
    }
}

pub(crate) async fn reconcile(engine: Arc<Stored>, term: Arc<Term>) -> Result<Action, Infallible> {
    let Some(memory) = term.memory(&engine) else {
        return Ok(Action::await_change());
    };
    let memory = &mut *memory.lock().await;
    let mut visit = Visit {
        term: &term,
        memory,
    };
    visit.run_if_due().await;
    if !term.stop.is_stopped() {
        visit.publish_if_due().await;
    }
    let republish = memory.unpublished.map(|(_, at)| at);
    let next = memory
        .schedule
        .next(memory.inbox.peek())
        .into_iter()
        .chain(republish);
    let until = |at: Instant| Action::requeue(at.saturating_duration_since(Instant::now()));
    Ok(next.min().map_or_else(Action::await_change, until))
}

struct Visit<'a> {
    term: &'a Term,
    memory: &'a mut Memory,
}

impl Visit<'_> {
    /// Every error is counted here, and nowhere else.
    fn count(&self, error: &Error) {
        self.term
            .service
            .metrics
            .errors_of(error.error_type())
            .inc();
    }

    /// What the Engine asks for now. `None` if it is gone.
    fn refresh(&mut self) -> Option<Request> {
        let resource = &mut self.memory.resource;
        resource.refresh(self.term.latest(resource.stored())?);
        Some(Request::of(resource.stored()))
    }

    async fn run_if_due(&mut self) -> Option<()> {
        let (term, noticed) = (self.term, Instant::now());
        let request = self.refresh()?;
        let lane = (self.memory.schedule).lane(&request, self.memory.inbox.peek(), noticed)?;
        let place = tokio::select! {
            biased;
            () = term.stop.stopped() => return None,
            place = term.lanes.enter(lane) => place,
        };
        let is_here = AtomicBool::new(false);
        let turn = Box::pin(self.take_turn(noticed, &is_here));
        place.hold_for(turn, &is_here).await
    }

    async fn take_turn(&mut self, noticed: Instant, is_here: &AtomicBool) -> Option<()> {
        let (term, request) = (self.term, self.refresh()?);
        let _timer = term.service.metrics.run_seconds.start_timer();
        let (mail, is_blind) = (self.memory.inbox.take(), self.memory.interests.is_blind());
        let mut turn = (self.memory.schedule).begin(request, mail, noticed, term.began);
        turn.must_apply |= is_blind;
        let mut run = Run::new(term, self.memory, turn, is_here);
        let ended = AssertUnwindSafe(run.perform()).catch_unwind().await;
        if term.stop.is_stopped() {
            return None;
        }
        let (news, errors) = run.conclude(ended.unwrap_or(Err(Error::Panicked)));
        errors.iter().for_each(|error| self.count(error));
        self.publish().await;
        for news in news {
            self.tell(news).await;
        }
        Some(())
    }

    /// Makes up for a status that was lost or overwritten, without running anything again.
    async fn publish_if_due(&mut self) {
        let is_due = (self.memory.unpublished).is_none_or(|(_, at)| at <= Instant::now());
        if is_due && self.refresh().is_some() {
            Box::pin(self.publish()).await;
        }
    }

    async fn publish(&mut self) {
        let failures = self.memory.unpublished.take().map_or(0, |(count, _)| count);
        let Some(report) = &self.memory.report else {
            return;
        };
        let resource = &mut self.memory.resource;
        let Err(error) = resource.publish(&self.term.engines, report).await else {
            return;
        };
        let engine = resource.stored().name_any();
        if error.class() == Class::Conflict {
            self.term.service.metrics.engine_status_conflicts.inc();
            tracing::debug!(engine, "{error}");
        } else {
            tracing::warn!(engine, "{error}");
        }
        self.count(&error);
        let failures = failures.saturating_add(1);
        self.memory.unpublished = Some((failures, Instant::now() + REPUBLISH.after(failures)));
    }

    async fn tell(&mut self, news: News) {
        let (engine, journal) = (self.memory.resource.stored(), &mut self.memory.journal);
        if let Err(error) = journal.tell(news, engine, &self.term.service).await {
            tracing::warn!(engine = engine.name_any(), "{error}");
            self.count(&error);
        }
    }
}
