//! From how a run ended to its report, its Events and its next turn.

use secateur_applier::Outcome;
use secateur_crds::EngineStatus;

use super::{Ended, Run, was_executed};
use crate::error::{Error, Result};
use crate::events::News;
use crate::reconcile::interests::Interests;
use crate::reconcile::news::{self, listed};
use crate::reconcile::report::{self, Report, State, Verdict};
use crate::reconcile::schedule::Pace;

impl Run<'_> {
    /// Leaves the report in the Engine's memory, and returns what is still to be told and counted.
    pub(in crate::reconcile) fn conclude(
        mut self,
        ended: Result<Ended>,
    ) -> (Vec<News>, Vec<Error>) {
        let mut outcome = self.outcome.take();
        let is_whole = outcome.as_ref().is_some_and(was_executed);
        let facts = outcome.as_ref().and_then(|outcome| self.note(outcome));
        let suspended = || Some(Verdict::new(State::Suspended, "Suspended", "suspended"));
        let (mut pace, mut verdict) = match ended {
            Ok(Ended::Unchanged) => (Pace::Settled, None),
            Ok(Ended::Released) => (Pace::Dormant, None),
            Ok(Ended::Suspended) => (Pace::Dormant, suspended()),
            Ok(Ended::SuspendedInSource) => (Pace::Settled, suspended()),
            Ok(Ended::Ran) => self.judge(outcome.take().unwrap_or_default()),
            Err(error) => self.fail(error),
        };
        if !self.errors.is_empty() {
            pace = Pace::Failed;
        }
        // Losing a race to write the Engine says nothing about its release, and the retry mends it.
        if let Some(error) = self.errors.iter().find(|error| !error.is_lost_race()) {
            let failure = Verdict::of_error(error);
            self.news
                .push(News::warning(failure.reason, failure.message.clone()));
            if matches!(error, Error::Malformed(_) | Error::NoServiceAccount) {
                pace = Pace::Dormant;
            }
            verdict = Some(failure);
        }
        self.keep_interests(pace, is_whole);
        self.memory.schedule.end(pace);
        match verdict {
            Some(verdict) => self.report(verdict, facts),
            None if pace == Pace::Dormant => {
                (self.memory.report, self.memory.tallies) = (None, Vec::new())
            }
            None => {}
        }
        (self.news, self.errors)
    }

    /// Counts what was done, and gives the facts for the status if the outcome has them.
    fn note(&mut self, outcome: &Outcome) -> Option<EngineStatus> {
        let (metrics, seen) = (&self.term.service.metrics, &mut self.memory.seen);
        metrics.count_changes(&outcome.done);
        metrics
            .record_status_conflicts
            .inc_by(outcome.status_conflicts as u64);
        self.news.extend(news::of_changes(&outcome.done));
        was_executed(outcome).then(|| {
            seen.held = report::held(outcome).count();
            report::facts(outcome, self.loaded.clone())
        })
    }

    fn fail(&mut self, error: Error) -> (Pace, Option<Verdict>) {
        self.errors.push(error);
        (Pace::Failed, None)
    }

    fn judge(&mut self, mut outcome: Outcome) -> (Pace, Option<Verdict>) {
        let is_deletion = self.turn.request.is_deletion;
        let progress = |message: String| {
            let reason = if is_deletion {
                "Deleting"
            } else {
                "Progressing"
            };
            Some(Verdict::new(State::Progressing, reason, message))
        };
        match outcome.error.take() {
            None => (Pace::Settled, Some(self.settled(&outcome))),
            Some(error) if error.is_busy() => (
                Pace::Busy,
                progress("waiting for another run of this engine".to_owned()),
            ),
            Some(error) => match error.waiting() {
                Some(on) => (
                    Pace::Waiting,
                    progress(format!("waiting for {}", listed(on))),
                ),
                None => self.fail(error.into()),
            },
        }
    }

    fn settled(&mut self, outcome: &Outcome) -> Verdict {
        let holds = news::of_holds(outcome);
        let stored = self.memory.resource.status();
        if stored.is_none_or(|stored| stored.prune_digest != outcome.prune_digest) {
            self.news
                .extend(holds.clone().map(|note| News::warning("Held", note)));
        }
        let ready = match outcome.components.len() {
            1 => "1 component".to_owned(),
            count => format!("{count} components"),
        };
        match (holds, self.turn.request.is_deletion) {
            (Some(holds), true) => {
                Verdict::new(State::Stalled, "Held", format!("deleting: {holds}"))
            }
            (None, true) => Verdict::new(State::Progressing, "Deleting", "deleting"),
            (Some(holds), false) => {
                Verdict::new(State::Ready, "Held", format!("{ready} applied; {holds}"))
            }
            (None, false) => Verdict::new(State::Ready, "Applied", format!("{ready} applied")),
        }
    }

    fn keep_interests(&mut self, pace: Pace, is_whole: bool) {
        if !is_whole {
            self.interests.inherit(&self.memory.interests);
        }
        self.memory.interests = match pace {
            Pace::Dormant => Interests::new(&self.memory.inbox),
            _ => self.interests.clone(),
        };
    }

    /// With no new facts, the last known ones stay.
    fn report(&mut self, verdict: Verdict, facts: Option<EngineStatus>) {
        let memory = &mut *self.memory;
        let facts = facts
            .or_else(|| memory.report.take().map(Report::into_facts))
            .or_else(|| memory.resource.status().cloned());
        let report = Report::new(verdict, &self.turn.request, facts.unwrap_or_default());
        memory.tallies = report.tallies(memory.seen.held, &self.term.service.metrics);
        memory.report = Some(report);
    }
}
