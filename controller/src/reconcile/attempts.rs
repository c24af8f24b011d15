//! Counts the tries at a release and the time that they take, for `timeout` and `onFailure`. It does
//! no I/O.
//!
//! A run never blocks on a rollout, so one try spans many runs. Only a release that has never been in
//! place is counted: an outage of one that was ready is no reason to go back. A restart of the
//! controller starts the count anew.

use std::time::Duration;

use secateur_crds::{EngineSpec, FailureAction};
use tokio::time::Instant;

/// A longer `timeout` counts as this, which keeps the timer in range.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Debug, Default)]
pub(super) struct Attempts {
    /// When the try that is under way runs out of time.
    deadline: Option<Instant>,
    failures: u32,
    /// `onFailure.retries` is used up.
    is_spent: bool,
    /// The release that the next run is to roll back.
    pub(super) doomed: Option<u32>,
}

/// What a run found of a release that is not in place yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Try {
    GoesOn,
    /// With the release's number, if it has a snapshot.
    Failed(Option<u32>),
}

impl Attempts {
    pub(super) fn is_overdue(&self, now: Instant) -> bool {
        self.deadline.is_some_and(|at| at <= now)
    }

    pub(super) fn is_spent(&self) -> bool {
        self.is_spent
    }

    /// When a run is needed although nothing else has happened.
    pub(super) fn next_turn(&self, since: Instant) -> Option<Instant> {
        self.doomed
            .map(|_| since)
            .or(self.deadline.filter(|at| *at > since))
    }

    pub(super) fn note(&mut self, found: Try, spec: &EngineSpec, now: Instant) {
        let from_now = spec.timeout().map(|timeout| now + timeout.min(LONGEST));
        self.deadline = self.deadline.or(from_now);
        let Try::Failed(number) = found else { return };
        let rolls_back = spec.failure_action() == FailureAction::Rollback;
        let Some(retries) = spec.failure_retries().or(rolls_back.then_some(0)) else {
            return;
        };
        self.failures = self.failures.saturating_add(1);
        if self.failures <= retries {
            self.deadline = from_now;
        } else if !self.is_spent {
            (self.is_spent, self.doomed) = (true, number.filter(|_| rolls_back));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_action_is_taken_once_the_retries_are_used_up() {
        for (on_failure, failures, expected) in [
            (json!({}), 9, (false, None)),
            (json!({"retries": 1}), 1, (false, None)),
            (json!({"retries": 1}), 2, (true, None)),
            (json!({"action": "Rollback"}), 1, (true, Some(7))),
            (
                json!({"action": "Rollback", "retries": 2}),
                2,
                (false, None),
            ),
            (
                json!({"action": "Rollback", "retries": 2}),
                3,
                (true, Some(7)),
            ),
        ] {
            let spec = serde_json::from_value(json!({"onFailure": on_failure})).unwrap();
            let mut attempts = Attempts::default();
            for _ in 0..failures {
                attempts.note(Try::Failed(Some(7)), &spec, Instant::now());
            }
            assert_eq!(
                (attempts.is_spent(), attempts.doomed),
                expected,
                "{on_failure} {failures}"
            );
        }
    }

    #[test]
    fn each_retry_has_the_whole_timeout_and_the_last_failure_stands() {
        let spec = json!({"timeout": "10s", "onFailure": {"retries": 1}});
        let (spec, start) = (serde_json::from_value(spec).unwrap(), Instant::now());
        let (mut attempts, at) = (Attempts::default(), |it| start + Duration::from_secs(it));
        attempts.note(Try::GoesOn, &spec, at(0));
        attempts.note(Try::GoesOn, &spec, at(5));
        assert_eq!(attempts.next_turn(at(5)), Some(at(10)));
        attempts.note(Try::Failed(None), &spec, at(10));
        assert!(!attempts.is_overdue(at(19)) && attempts.is_overdue(at(20)));
        attempts.note(Try::Failed(None), &spec, at(20));
        assert!(attempts.is_overdue(at(21)) && attempts.next_turn(at(21)).is_none());
    }
}
