//! Goes back from a release that has failed, and stays there.
//!
//! What a rollback rejected is stored with its snapshot, whether the controller or a person made it.
//! The applier refuses to apply that again, and the controller then keeps the rollback in place
//! instead, until the Engine asks for something else.

use secateur_applier::{Back, Outcome, Release};
use secateur_crds::Engine;
use secateur_inventory::{hex, sha256};
use secateur_release::Rejected;
use tokio::time::Instant;

use super::{Run, was_executed};
use crate::error::Result;
use crate::reconcile::access::Access;
use crate::reconcile::attempts::{Attempts, Try};
use crate::reconcile::events::EngineEvent;
use crate::reconcile::report::{ROLLED_BACK, State, Verdict};

/// A rollback that stands in place of what the Engine asks for.
pub(super) struct RolledBack {
    to: u32,
    restored: String,
    rejected: String,
}

/// What the Engine on the cluster asks for, given the release that was loaded for it and the digests
/// of its packages.
fn wanted(engine: &Engine, release: &Release, digests: &[[u8; 32]]) -> Rejected {
    let mut wanted = Rejected::new(&release.revision, Some(&engine.spec));
    wanted.inputs = Some(hex(&sha256(digests)[..16]));
    wanted
}

impl Run<'_> {
    /// Applies the release, or the rollback from it that is due or in force.
    pub(super) async fn apply_or_roll_back(
        &mut self,
        engine: &Engine,
        access: &Access,
        release: &Release,
        digests: &[[u8; 32]],
    ) -> Result<&Outcome> {
        let (cluster, wanted) = (&access.cluster, wanted(engine, release, digests));
        let mut rollback = None;
        if let Some(number) = self.cache.attempts.doomed.take() {
            match secateur_applier::rollback(
                cluster,
                release.engine(),
                Back::From(number),
                wanted.clone(),
            )
            .await
            {
                Ok(earlier) => {
                    (rollback, self.cache.attempts) = (Some(earlier), Attempts::default())
                }
                Err(error) if error.may_pass() => {
                    self.cache.attempts.doomed = Some(number);
                    return Err(error.into());
                }
                Err(error) => self
                    .events
                    .push(EngineEvent::warning("RollbackFailed", error.to_string())),
            }
        }
        if rollback.is_none() {
            let outcome = self.apply(access, release, Some(wanted)).await;
            if outcome.error.as_ref().is_some_and(|it| it.is_rejected()) {
                rollback = secateur_applier::installed(cluster, release.engine()).await?;
            } else {
                self.count_try(release);
            }
        }
        if let Some(earlier) = rollback {
            self.apply(access, &earlier, None).await;
            self.count_try(release);
            // There is nothing to go back to from here.
            self.cache.attempts.doomed = None;
            self.rolled_back = earlier.rollback.as_ref().map(|it| RolledBack {
                to: it.to,
                restored: earlier.revision.clone(),
                rejected: release.revision.clone(),
            });
        }
        Ok(self.outcome.get_or_insert_default())
    }

    fn count_try(&mut self, release: &Release) {
        let (attempts, Some(outcome)) = (&mut self.cache.attempts, &self.outcome) else {
            return;
        };
        if !outcome.is_unfinished {
            if was_executed(outcome) {
                *attempts = Attempts::default();
            }
            return;
        }
        let is_waiting = outcome
            .error
            .as_ref()
            .is_some_and(|it| it.waiting().is_some());
        // A hook that is not due to run again fails the run as before, and that is no new try.
        let has_failed = if is_waiting {
            self.is_overdue
        } else {
            self.due.retry_hooks
        };
        let found = if has_failed && outcome.is_failed_release() {
            Try::Failed(outcome.number)
        } else {
            Try::GoesOn
        };
        attempts.note(found, &release.engine.spec, Instant::now());
    }
}

impl RolledBack {
    /// The verdict on the Engine, given that on the rollback's own run.
    pub(super) fn judge(&self, verdict: Verdict) -> Verdict {
        let Self {
            to,
            restored,
            rejected,
        } = self;
        match (verdict.state, verdict.reason) {
            (State::Ready, reason) => {
                let message = format!(
                    "rolled back to release {to} (revision {restored:.12}); revision {rejected:.12} is \
                     not applied until the source has another or the spec changes"
                );
                Verdict::new(State::Stalled, ROLLED_BACK, message)
                    .adding((reason == "Held").then_some(verdict.message))
            }
            (state, reason) => Verdict::new(
                state,
                reason,
                format!("rolling back to release {to}: {}", verdict.message),
            ),
        }
    }
}
