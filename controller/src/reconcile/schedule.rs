//! When an Engine runs, and how fresh its source has to be. No I/O.

use std::time::Duration;

use kube::{Resource, ResourceExt};
use tokio::time::Instant;

use super::approval::APPROVE;
use crate::backoff::{Backoff, jittered};
use crate::lanes::Lane;
use crate::term::Stored;
use crate::watch::Mail;

const RECONCILE: &str = "secateur.dev/reconcile";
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
/// over a field stays cheap. A failing Engine pays more for each.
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
    pub(super) fn of(engine: &Stored) -> Self {
        Self {
            generation: engine.meta().generation,
            reconcile: engine.annotations().get(RECONCILE).cloned(),
            approve: engine.annotations().get(APPROVE).cloned(),
            is_deletion: engine.meta().deletion_timestamp.is_some(),
        }
    }
}

#[derive(Debug)]
pub(super) struct Turn {
    pub(super) request: Request,
    pub(super) mail: Mail,
    /// Otherwise it is a poll, which leaves the cluster alone unless the release has changed.
    pub(super) must_apply: bool,
    /// How old a cached answer from the source may be.
    pub(super) max_age: Duration,
    /// Whether a hook that failed has waited long enough to be run again.
    pub(super) retry_hooks: bool,
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pace {
    Settled,
    Waiting,
    Busy,
    Failed,
    /// Only a change to the Engine can make a difference.
    Dormant,
}

pub(super) struct Schedule {
    handled: Option<Request>,
    pace: Pace,
    /// How many turns in a row ended at this pace.
    streak: u32,
    pub(super) interval: Duration,
    /// When the source was last asked for a poll's worth of freshness.
    polled: Instant,
    poll_after: Duration,
    retry_at: Option<Instant>,
    /// When the runs that events caused will be paid off.
    paid_at: Instant,
    /// How often in a row a hook has failed, and when it may run again. `streak` cannot count that:
    /// each try waits for its Job in between, and the Job's own events start runs.
    failed_hooks: Option<(u32, Instant)>,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            handled: None,
            pace: Pace::Dormant,
            streak: 0,
            interval: DEFAULT_INTERVAL,
            polled: Instant::now(),
            poll_after: Duration::ZERO,
            retry_at: None,
            paid_at: Instant::now(),
            failed_hooks: None,
        }
    }
}

impl Schedule {
    /// Where the Engine has to queue, if anything is due.
    pub(super) fn lane(&self, request: &Request, mail: Mail, now: Instant) -> Option<Lane> {
        if self.handled.as_ref() != Some(request) {
            return Some(Lane::Release);
        }
        let lane = match self.pace {
            Pace::Failed => Lane::Retry,
            _ if mail.is_stale && !mail.was_pushed => Lane::Repair,
            _ => Lane::Release,
        };
        (self.next(mail)? <= now).then_some(lane)
    }

    /// When something will be due, unless more happens.
    pub(super) fn next(&self, mail: Mail) -> Option<Instant> {
        let poll_after = if mail.was_pushed {
            Duration::ZERO
        } else {
            self.poll_after
        };
        let affordable = self.paid_at.checked_sub(BURST).unwrap_or(self.polled);
        let times = [
            Some(self.polled + poll_after),
            self.retry_at,
            self.is_event(mail).then_some(affordable),
        ];
        let first = times.into_iter().flatten().min();
        first.filter(|_| self.pace != Pace::Dormant)
    }

    /// New kinds can change a chart's `Capabilities`, but a settled Engine leaves that to its poll.
    fn is_event(&self, mail: Mail) -> bool {
        mail.is_stale || (mail.kinds_changed && self.pace != Pace::Settled)
    }

    /// `noticed` is when the Engine began to queue, and `began` when this replica began to lead.
    pub(super) fn begin(
        &mut self,
        request: Request,
        mail: Mail,
        noticed: Instant,
        began: Instant,
    ) -> Turn {
        let now = Instant::now();
        let is_poll = mail.was_pushed || self.polled + self.poll_after <= now;
        let max_age = match &self.handled {
            None => AGE_FOR_NEW.min(now - began),
            Some(old)
                if (old.generation, &old.reconcile) != (request.generation, &request.reconcile) =>
            {
                (self.streak, self.failed_hooks) = (0, None);
                now - noticed
            }
            Some(_) if self.pace == Pace::Failed => AGE_FOR_RETRY.min(self.interval / 2),
            Some(_) if is_poll => self.interval / 2,
            Some(_) => ANY_AGE,
        };
        if max_age != ANY_AGE {
            self.polled = now;
        }
        if self.is_event(mail) {
            self.paid_at = self.paid_at.max(now) + self.event_cost();
        }
        let is_new = self.handled.replace(request.clone()).as_ref() != Some(&request);
        Turn {
            must_apply: is_new || mail.is_stale || mail.kinds_changed || self.pace != Pace::Settled,
            request,
            mail,
            max_age,
            retry_hooks: self.failed_hooks.is_none_or(|(_, at)| at <= now),
        }
    }

    fn event_cost(&self) -> Duration {
        match self.pace {
            Pace::Failed => FAILED
                .after(self.streak)
                .clamp(EVENT_COST, HIGHEST_EVENT_COST),
            _ => EVENT_COST,
        }
    }

    pub(super) fn end(&mut self, pace: Pace) {
        let before = if pace == self.pace { self.streak } else { 0 };
        (self.pace, self.streak) = (pace, before.saturating_add(1));
        let pause = match pace {
            Pace::Settled | Pace::Dormant => None,
            Pace::Waiting => Some(WAITING.after(self.streak)),
            Pace::Busy => Some(BUSY),
            Pace::Failed => Some(FAILED.after(self.streak)),
        };
        let now = Instant::now();
        self.failed_hooks.take_if(|_| pace == Pace::Settled);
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

    const STALE: Mail = Mail {
        is_stale: true,
        kinds_changed: false,
        was_pushed: false,
    };

    fn turn(schedule: &mut Schedule, mail: Mail, pace: Pace) -> Turn {
        let turn = schedule.begin(Request::default(), mail, Instant::now(), Instant::now());
        schedule.end(pace);
        turn
    }

    fn after(pace: Pace) -> Schedule {
        let mut schedule = Schedule::default();
        turn(&mut schedule, Mail::default(), pace);
        schedule
    }

    #[test]
    fn what_is_due_depends_on_how_the_last_turn_ended() {
        let quiet = Mail::default();
        let kinds = Mail {
            kinds_changed: true,
            ..quiet
        };
        let pushed = Mail {
            was_pushed: true,
            ..quiet
        };
        for (pace, mail, seconds, expected) in [
            (Pace::Settled, quiet, 0, None),
            (Pace::Settled, quiet, 300, Some(Lane::Release)),
            (Pace::Settled, STALE, 0, Some(Lane::Repair)),
            (Pace::Settled, pushed, 0, Some(Lane::Release)),
            (Pace::Settled, kinds, 0, None),
            (Pace::Failed, kinds, 0, Some(Lane::Retry)),
            (Pace::Failed, quiet, 1, Some(Lane::Retry)),
            (Pace::Waiting, quiet, 10, Some(Lane::Release)),
            (Pace::Dormant, STALE, 300, None),
        ] {
            let schedule = after(pace);
            let now = Instant::now() + Duration::from_secs(seconds);
            let lane = schedule.lane(&Request::default(), mail, now);
            assert_eq!(lane, expected, "{pace:?} {mail:?} {seconds}");
        }
    }

    #[test]
    fn repair_does_not_ask_the_source_and_poll_does_not_apply() {
        let repair = turn(&mut after(Pace::Settled), STALE, Pace::Settled);
        assert_eq!((repair.must_apply, repair.max_age), (true, ANY_AGE));
        let pushed = Mail {
            was_pushed: true,
            ..Mail::default()
        };
        let poll = turn(&mut after(Pace::Settled), pushed, Pace::Settled);
        assert_eq!(
            (poll.must_apply, poll.max_age),
            (false, DEFAULT_INTERVAL / 2)
        );
    }

    #[test]
    fn rule_24_a_failed_hook_waits_longer_each_time_whatever_events_come() {
        let mut schedule = after(Pace::Settled);
        for _ in 0..8 {
            turn(&mut schedule, STALE, Pace::Waiting);
            schedule.note_failed_hook();
            schedule.end(Pace::Failed);
        }
        assert!(!turn(&mut schedule, STALE, Pace::Failed).retry_hooks);
        let pause = schedule.retry_at.unwrap() - Instant::now();
        assert!((40..=64).contains(&pause.as_secs()), "{pause:?}");
        turn(&mut schedule, STALE, Pace::Settled);
        assert!(turn(&mut schedule, STALE, Pace::Settled).retry_hooks);
    }

    #[test]
    fn flood_of_events_is_slowed_but_a_request_is_not() {
        let (mut schedule, now) = (after(Pace::Settled), Instant::now());
        for _ in 0..12 {
            turn(&mut schedule, STALE, Pace::Settled);
        }
        assert_eq!(schedule.lane(&Request::default(), STALE, now), None);
        let asked = Request {
            reconcile: Some("now".into()),
            ..Request::default()
        };
        assert_eq!(schedule.lane(&asked, STALE, now), Some(Lane::Release));
    }
}
