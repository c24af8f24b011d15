//! Turns the way a run ended into the Engine's status, its Events and the time of its next run.

use secateur_applier::Outcome;
use secateur_crds::EngineStatus;

use super::announcing::hold_of;
use super::{Ended, Run, was_executed};
use crate::error::{Error, Result};
use crate::reconcile::events::EngineEvent;
use crate::reconcile::messages::{self, listed};
use crate::reconcile::report::{self, ROLLED_BACK, Report, State, Verdict};
use crate::reconcile::schedule::RunResult;
use crate::reconcile::subscriptions::Subscriptions;

impl Run<'_> {
    /// Leaves the report in the Engine's cache, and returns the Events to record and the errors to
    /// count.
    pub(in crate::reconcile) fn conclude(
        mut self,
        ended: Result<Ended>,
    ) -> (Vec<EngineEvent>, Vec<Error>) {
        let turns = [
            self.cache.contests.next_turn(self.began),
            self.cache.attempts.next_turn(self.began),
            self.promotes_at,
        ];
        self.cache.schedule.revisit_at = turns.into_iter().flatten().min();
        if matches!(ended, Ok(Ended::Repaired)) {
            self.announce(None, None);
            self.keep_subscriptions(RunResult::Failed, false);
            return (self.events, self.errors);
        }
        let mut outcome = self.outcome.take();
        // A repair is about the objects of an earlier release, whose watches have to stay.
        let is_whole = outcome.as_ref().is_some_and(was_executed) && !self.has_repaired;
        let facts = outcome.as_ref().and_then(|outcome| self.note(outcome));
        let hold = outcome.as_ref().and_then(hold_of);
        let suspended = || Some(Verdict::new(State::Suspended, "Suspended", "suspended"));
        let (mut result, mut verdict) = match ended {
            Ok(Ended::Unchanged | Ended::Repaired) => (RunResult::Settled, None),
            Ok(Ended::Released) => (RunResult::Dormant, None),
            Ok(Ended::Suspended) => (RunResult::Dormant, suspended()),
            Ok(Ended::SuspendedInSource) => (RunResult::Settled, suspended()),
            Ok(Ended::AwaitsOperator(why)) => (
                RunResult::Waiting,
                Some(Verdict::new(State::Progressing, "Progressing", why)),
            ),
            Ok(Ended::AwaitsEngine) => {
                let on = self.cache.seen.waits_for.as_deref().unwrap_or("dependsOn");
                let verdict = Verdict::new(
                    State::Progressing,
                    "DependencyNotReady",
                    format!("waiting for {on}"),
                );
                (RunResult::Waiting, Some(verdict))
            }
            Ok(Ended::Ran) => self.judge(outcome.take().unwrap_or_default()),
            Err(error) => self.fail(error),
        };
        if let Some(rolled_back) = &self.rolled_back {
            verdict = verdict.map(|it| rolled_back.judge(it));
            let told = self
                .cache
                .resource
                .status()
                .and_then(|it| it.conditions.first());
            let is_new = |it: &&Verdict| told.is_none_or(|told| told.message != it.message);
            let done = verdict
                .iter()
                .filter(|it| it.reason == ROLLED_BACK)
                .filter(is_new);
            (self.events)
                .extend(done.map(|it| EngineEvent::warning(ROLLED_BACK, it.message.clone())));
        }
        // Before the errors count: a newer commit that is refused says nothing about this one.
        let health = facts
            .is_some()
            .then(|| verdict.as_ref().is_some_and(|it| it.state == State::Ready));
        if !self.errors.is_empty() {
            result = RunResult::Failed;
        }
        // Losing a race to write the Engine says nothing about its release, and the retry mends it.
        if let Some(error) = self.errors.iter().find(|error| !error.is_lost_race()) {
            let mut failure = Verdict::of_error(error);
            if self.cache.attempts.is_spent() && self.cache.attempts.doomed.is_none() {
                failure.state = State::Stalled;
                let remark = "onFailure.retries is used up, so no hook runs again until `secateur reconcile` or a new release";
                failure = failure.adding(Some(remark.to_owned()));
            }
            self.events.push(EngineEvent::warning(
                failure.reason,
                failure.message.clone(),
            ));
            if matches!(error, Error::Malformed(_) | Error::NoServiceAccount) {
                result = RunResult::Dormant;
            }
            verdict = Some(failure);
        }
        self.keep_subscriptions(result, is_whole);
        self.cache.schedule.end(result);
        if let Some(verdict) = &verdict {
            self.extend_trail(health, verdict);
        }
        self.announce(verdict.as_ref(), hold);
        match verdict {
            Some(verdict) => {
                let waits_for = self
                    .cache
                    .seen
                    .waits_for
                    .as_ref()
                    .filter(|_| verdict.state == State::Ready);
                let next = waits_for.map(|it| format!("the next release waits for {it}"));
                self.report(
                    verdict.adding(next).adding(self.cache.contests.advice()),
                    facts,
                );
            }
            None if result == RunResult::Dormant => {
                (self.cache.report, self.cache.gauge_shares) = (None, Vec::new())
            }
            None => {}
        }
        (self.events, self.errors)
    }

    /// Counts what was done, and gives the facts for the status if the outcome has them.
    fn note(&mut self, outcome: &Outcome) -> Option<EngineStatus> {
        let (metrics, seen) = (&self.context.replica.metrics, &mut self.cache.seen);
        metrics.count_changes(&outcome.done);
        metrics
            .record_status_conflicts
            .inc_by(outcome.status_conflicts as u64);
        self.events.extend(messages::of_changes(&outcome.done));
        was_executed(outcome).then(|| {
            seen.held = report::held(outcome).count();
            report::facts(outcome, self.loaded.clone())
        })
    }

    fn fail(&mut self, error: Error) -> (RunResult, Option<Verdict>) {
        self.errors.push(error);
        (RunResult::Failed, None)
    }

    fn judge(&mut self, mut outcome: Outcome) -> (RunResult, Option<Verdict>) {
        let is_deletion = self.due.request.is_deletion;
        let progress = |message: String| {
            let reason = if is_deletion {
                "Deleting"
            } else {
                "Progressing"
            };
            Some(Verdict::new(State::Progressing, reason, message))
        };
        match outcome.error.take() {
            None => (RunResult::Settled, Some(self.settled(&outcome))),
            // The events of a test's own pods are no reason to stop calling the Engine ready.
            Some(error) if error.awaits_tests() && self.is_reported() => (RunResult::Busy, None),
            Some(error) if error.is_busy() => (
                RunResult::Busy,
                progress("waiting for another run of this engine".to_owned()),
            ),
            Some(error) => match error.waiting() {
                Some(on) if self.is_overdue && outcome.is_unfinished => {
                    self.fail(Error::Overdue(listed(on)))
                }
                Some(on) => (
                    RunResult::Waiting,
                    progress(format!("waiting for {}", listed(on))),
                ),
                None => self.fail(error.into()),
            },
        }
    }

    /// Whether the status already describes the spec and the revision of this run.
    fn is_reported(&self) -> bool {
        let status = self.cache.resource.status();
        status.is_some_and(|it| {
            it.observed_generation == self.due.request.generation && it.revision == self.loaded
        })
    }

    fn settled(&mut self, outcome: &Outcome) -> Verdict {
        let holds = messages::of_holds(outcome);
        let stored = self.cache.resource.status();
        if stored.is_none_or(|stored| stored.prune_digest != outcome.prune_digest) {
            self.events
                .extend(holds.clone().map(|note| EngineEvent::warning("Held", note)));
        }
        let engine = self.cache.resource.stored().0.as_ref();
        let suspended = &self.cache.seen.suspended;
        let mut done = match outcome.components.len().saturating_sub(suspended.len()) {
            _ if engine.is_ok_and(|it| it.spec.only_sweeps()) => "checked for leftovers".to_owned(),
            1 => "1 component applied".to_owned(),
            count => format!("{count} components applied"),
        };
        if !suspended.is_empty() {
            done += &format!("; suspended: {}", listed(suspended));
        }
        match (holds, self.due.request.is_deletion) {
            (Some(holds), true) => {
                Verdict::new(State::Stalled, "Held", format!("deleting: {holds}"))
            }
            (None, true) => Verdict::new(State::Progressing, "Deleting", "deleting"),
            (Some(holds), false) => Verdict::new(State::Ready, "Held", format!("{done}; {holds}")),
            (None, false) => Verdict::new(State::Ready, "Applied", done),
        }
    }

    fn keep_subscriptions(&mut self, result: RunResult, is_whole: bool) {
        if !is_whole {
            self.subscriptions.inherit(&self.cache.subscriptions);
        }
        self.cache.subscriptions = match result {
            RunResult::Dormant => Subscriptions::new(&self.cache.inbox),
            _ => self.subscriptions.clone(),
        };
    }

    /// With no new facts, the last known ones stay.
    fn report(&mut self, verdict: Verdict, facts: Option<EngineStatus>) {
        let cache = &mut *self.cache;
        let facts = facts
            .or_else(|| cache.report.take().map(Report::into_facts))
            .or_else(|| cache.resource.status().cloned());
        let report = Report::new(verdict, &self.due.request, facts.unwrap_or_default());
        cache.gauge_shares = report.gauge_shares(cache.seen.held, &self.context.replica.metrics);
        cache.report = Some(report);
    }
}
