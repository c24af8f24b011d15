//! Decides when an Engine runs, and how fresh its source has to be. It does no I/O.
//!
//! A run is due when the Engine changes, its interval passes, a retry comes up or a watch reports a
//! change. Runs that watches cause are rate-limited.

use std::time::Duration;

use kube::{Resource, ResourceExt};
use secateur_crds::{APPROVE_ANNOTATION, RECONCILE_ANNOTATION};
use tokio::time::Instant;

use super::lanes::Lane;
use crate::backoff::{Backoff, jittered};
use crate::stored::StoredEngine;
use crate::watch::Triggers;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(300);
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30 * 24 * 3600);

const FAILED: Backoff = Backoff {
    first: Duration::from_millis(500),
    longest: Duration::from_secs(300),
};
/// Watches end a wait. This is for what none of them sees.
const WAITING: Backoff = Backoff {
    first: Duration::from_secs(10),
    longest: Duration::from_secs(300),
};
const BUSY: Duration = Duration::from_secs(2);

/// Events cause one run a second after a burst of ten, so that a fight with another controller
/// over a field stays cheap. A failing Engine pays more to have its release tried again, and until
/// it can afford that, an event causes only a repair.
const EVENT_COST: Duration = Duration::from_secs(1);
const HIGHEST_EVENT_COST: Duration = Duration::from_secs(30);
const BURST: Duration = Duration::from_secs(10);

/// Engines that arrive together share one question to their repository.
const AGE_FOR_NEW: Duration = Duration::from_secs(60);
const AGE_FOR_RETRY: Duration = Duration::from_secs(5);
pub(super) const ANY_AGE: Duration = Duration::MAX;

/// All that a user can change on an Engine to ask for a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Request {
    pub(super) generation: Option<i64>,
    pub(super) reconcile: Option<String>,
    pub(super) approve: Option<String>,
    pub(super) is_deletion: bool,
}

impl Request {
    pub(super) fn of(engine: &StoredEngine) -> Self {
        Self {
            generation: engine.meta().generation,
            reconcile: engine.annotations().get(RECONCILE_ANNOTATION).cloned(),
            approve: engine.annotations().get(APPROVE_ANNOTATION).cloned(),
            is_deletion: engine.meta().deletion_timestamp.is_some(),
        }
    }
}

/// What a run that is about to start has been asked to do.
#[derive(Debug)]
pub(super) struct DueRun {
    pub(super) request: Request,
    pub(super) triggers: Triggers,
    /// Otherwise it is a poll, which leaves the cluster alone unless the release has changed.
    pub(super) must_apply: bool,
    /// The release is failing and is not to be tried yet, but drift is to be undone.
    pub(super) only_repairs: bool,
    /// How old a cached answer from the source may be.
    pub(super) max_age: Duration,
    /// Whether a hook that failed has waited long enough to be run again.
    pub(super) retry_hooks: bool,
}

/// How a run ended, which decides when the next one is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RunResult {
    /// Nothing is left to do until the next poll or event.
    Settled,
    /// Objects are not ready yet.
    Waiting,
    /// Another run holds the engine's Lease.
    Busy,
    Failed,
    /// Only a change to the Engine can make a difference.
    Dormant,
}

pub(super) struct Schedule {
    handled: Option<Request>,
    last_result: RunResult,
    /// How many runs in a row ended with this result.
    streak: u32,
    pub(super) interval: Duration,
    /// When the source was last asked for a poll's worth of freshness.
    polled: Instant,
    poll_after: Duration,
    retry_at: Option<Instant>,
    /// Each run that an event causes moves this later by its cost. Events wait while it is more
    /// than `BURST` ahead of now.
    paid_at: Instant,
    /// Likewise for the events that have a failing release tried again.
    retries_paid_at: Instant,
    /// When to look at the objects again although no watch has seen a change.
    pub(super) revisit_at: Option<Instant>,
    /// How often in a row a hook has failed, and when it may run again. `streak` cannot count that:
    /// each try waits for its Job in between, and the Job's own events start runs.
    failed_hooks: Option<(u32, Instant)>,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            handled: None,
            last_result: RunResult::Dormant,
            streak: 0,
            interval: DEFAULT_INTERVAL,
            polled: Instant::now(),
            poll_after: Duration::ZERO,
            retry_at: None,
            paid_at: Instant::now(),
            retries_paid_at: Instant::now(),
            revisit_at: None,
            failed_hooks: None,
        }
    }
}

impl Schedule {
    /// Where the Engine has to queue, if anything is due.
    pub(super) fn lane(&self, request: &Request, triggers: Triggers, now: Instant) -> Option<Lane> {
        if self.handled.as_ref() != Some(request) {
            return Some(Lane::Release);
        }
        let lane = match self.last_result {
            RunResult::Failed => Lane::Retry,
            _ if triggers.is_stale && !triggers.was_pushed => Lane::Repair,
            _ => Lane::Release,
        };
        (self.next(triggers)? <= now).then_some(lane)
    }

    /// When something will be due, unless more happens.
    pub(super) fn next(&self, triggers: Triggers) -> Option<Instant> {
        let poll_after = if triggers.was_pushed {
            Duration::ZERO
        } else {
            self.poll_after
        };
        let affordable = self.paid_at.checked_sub(BURST).unwrap_or(self.polled);
        let times = [
            Some(self.polled + poll_after),
            self.retry_at,
            self.revisit_at,
            self.is_event(triggers).then_some(affordable),
        ];
        let first = times.into_iter().flatten().min();
        first.filter(|_| self.last_result != RunResult::Dormant)
    }

    /// New kinds can change a chart's `Capabilities`, but a settled Engine leaves that to its poll.
    fn is_event(&self, triggers: Triggers) -> bool {
        triggers.is_stale || (triggers.kinds_changed && self.last_result != RunResult::Settled)
    }

    /// `noticed` is when the Engine began to queue, and `began` when this replica began to lead.
    pub(super) fn begin(
        &mut self,
        request: Request,
        mut triggers: Triggers,
        noticed: Instant,
        began: Instant,
    ) -> DueRun {
        let now = Instant::now();
        triggers.is_stale |= self.revisit_at.take_if(|at| *at <= now).is_some();
        let is_poll = triggers.was_pushed || self.polled + self.poll_after <= now;
        let max_age = match &self.handled {
            None => AGE_FOR_NEW.min(now - began),
            Some(old)
                if (old.generation, &old.reconcile) != (request.generation, &request.reconcile) =>
            {
                (self.streak, self.failed_hooks) = (0, None);
                now - noticed
            }
            Some(_) if self.last_result == RunResult::Failed => {
                AGE_FOR_RETRY.min(self.interval / 2)
            }
            Some(_) if is_poll => self.interval / 2,
            Some(_) => ANY_AGE,
        };
        let is_new = self.handled.replace(request.clone()).as_ref() != Some(&request);
        let mut only_repairs = false;
        if self.is_event(triggers) {
            self.paid_at = self.paid_at.max(now) + EVENT_COST;
            let is_asked = is_new || is_poll || self.retry_at.is_none_or(|at| at <= now);
            only_repairs =
                self.last_result == RunResult::Failed && !is_asked && !self.pay_for_retry(now);
        }
        if max_age != ANY_AGE && !only_repairs {
            self.polled = now;
        }
        DueRun {
            only_repairs,
            must_apply: is_new
                || triggers.is_stale
                || triggers.kinds_changed
                || self.last_result != RunResult::Settled,
            request,
            triggers,
            max_age,
            retry_hooks: self.failed_hooks.is_none_or(|(_, at)| at <= now),
        }
    }

    /// Whether an event may have the failing release tried now. If not, the retry is brought forward
    /// to when it may, since the event could be what mends it.
    fn pay_for_retry(&mut self, now: Instant) -> bool {
        let affordable = self.retries_paid_at.checked_sub(BURST).unwrap_or(now);
        if affordable > now {
            self.retry_at = self.retry_at.map(|at| at.min(affordable));
            return false;
        }
        let cost = FAILED
            .after(self.streak)
            .clamp(EVENT_COST, HIGHEST_EVENT_COST);
        self.retries_paid_at = self.retries_paid_at.max(now) + cost;
        true
    }

    pub(super) fn end(&mut self, result: RunResult) {
        let before = if result == self.last_result {
            self.streak
        } else {
            0
        };
        (self.last_result, self.streak) = (result, before.saturating_add(1));
        let pause = match result {
            RunResult::Settled | RunResult::Dormant => None,
            RunResult::Waiting => Some(WAITING.after(self.streak)),
            RunResult::Busy => Some(BUSY),
            RunResult::Failed => Some(FAILED.after(self.streak)),
        };
        let now = Instant::now();
        self.failed_hooks.take_if(|_| result == RunResult::Settled);
        let hook_retry = self.failed_hooks.map(|(_, at)| at).filter(|at| *at > now);
        self.retry_at = pause.map(|pause| hook_retry.unwrap_or(now + pause));
        self.poll_after = jittered(self.interval.clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL));
    }

    pub(super) fn note_failed_hook(&mut self) {
        let failures = self
            .failed_hooks
            .map_or(1, |(count, _)| count.saturating_add(1));
        self.failed_hooks = Some((failures, Instant::now() + FAILED.after(failures)));
    }

    /// Another release may well have mended the hook.
    pub(super) fn forget_failed_hooks(&mut self) {
        self.failed_hooks = None;
    }

    /// Our own removal of the annotation asks for nothing.
    pub(super) fn forget_approval(&mut self) {
        if let Some(handled) = &mut self.handled {
            handled.approve = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STALE: Triggers = Triggers {
        is_stale: true,
        kinds_changed: false,
        was_pushed: false,
    };

    fn run_once(schedule: &mut Schedule, triggers: Triggers, result: RunResult) -> DueRun {
        let due = schedule.begin(Request::default(), triggers, Instant::now(), Instant::now());
        schedule.end(result);
        due
    }

    fn after(result: RunResult) -> Schedule {
        let mut schedule = Schedule::default();
        run_once(&mut schedule, Triggers::default(), result);
        schedule
    }

    #[test]
    fn what_is_due_depends_on_how_the_last_turn_ended() {
        let quiet = Triggers::default();
        let kinds = Triggers {
            kinds_changed: true,
            ..quiet
        };
        let pushed = Triggers {
            was_pushed: true,
            ..quiet
        };
        for (result, triggers, seconds, expected) in [
            (RunResult::Settled, quiet, 0, None),
            (RunResult::Settled, quiet, 300, Some(Lane::Release)),
            (RunResult::Settled, STALE, 0, Some(Lane::Repair)),
            (RunResult::Settled, pushed, 0, Some(Lane::Release)),
            (RunResult::Settled, kinds, 0, None),
            (RunResult::Failed, kinds, 0, Some(Lane::Retry)),
            (RunResult::Failed, quiet, 1, Some(Lane::Retry)),
            (RunResult::Waiting, quiet, 10, Some(Lane::Release)),
            (RunResult::Dormant, STALE, 300, None),
        ] {
            let schedule = after(result);
            let now = Instant::now() + Duration::from_secs(seconds);
            let lane = schedule.lane(&Request::default(), triggers, now);
            assert_eq!(lane, expected, "{result:?} {triggers:?} {seconds}");
        }
    }

    #[test]
    fn repair_does_not_ask_the_source_and_poll_does_not_apply() {
        let repair = run_once(&mut after(RunResult::Settled), STALE, RunResult::Settled);
        assert_eq!((repair.must_apply, repair.max_age), (true, ANY_AGE));
        let pushed = Triggers {
            was_pushed: true,
            ..Triggers::default()
        };
        let poll = run_once(&mut after(RunResult::Settled), pushed, RunResult::Settled);
        assert_eq!(
            (poll.must_apply, poll.max_age),
            (false, DEFAULT_INTERVAL / 2)
        );
    }

    #[test]
    fn rule_24_a_failed_hook_waits_longer_each_time_whatever_events_come() {
        let mut schedule = after(RunResult::Settled);
        for _ in 0..8 {
            run_once(&mut schedule, STALE, RunResult::Waiting);
            schedule.note_failed_hook();
            schedule.end(RunResult::Failed);
        }
        assert!(!run_once(&mut schedule, STALE, RunResult::Failed).retry_hooks);
        let pause = schedule.retry_at.unwrap() - Instant::now();
        assert!((40..=64).contains(&pause.as_secs()), "{pause:?}");
        run_once(&mut schedule, STALE, RunResult::Settled);
        assert!(run_once(&mut schedule, STALE, RunResult::Settled).retry_hooks);
    }

    #[test]
    fn rule_29_drift_is_seen_to_at_once_however_long_the_release_has_failed() {
        let mut schedule = after(RunResult::Failed);
        for _ in 0..10 {
            run_once(&mut schedule, Triggers::default(), RunResult::Failed);
        }
        assert!(!run_once(&mut schedule, STALE, RunResult::Failed).only_repairs);
        let now = Instant::now();
        assert!(schedule.lane(&Request::default(), STALE, now).is_some());
        assert!(
            schedule
                .begin(Request::default(), STALE, now, now)
                .only_repairs
        );
        assert!(schedule.retry_at.unwrap() <= now + HIGHEST_EVENT_COST);
    }

    #[test]
    fn flood_of_events_is_slowed_but_a_request_is_not() {
        let (mut schedule, now) = (after(RunResult::Settled), Instant::now());
        for _ in 0..12 {
            run_once(&mut schedule, STALE, RunResult::Settled);
        }
        assert_eq!(schedule.lane(&Request::default(), STALE, now), None);
        let asked = Request {
            reconcile: Some("now".into()),
            ..Request::default()
        };
        assert_eq!(schedule.lane(&asked, STALE, now), Some(Lane::Release));
    }
}
