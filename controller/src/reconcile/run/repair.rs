//! Keeps undoing drift while an Engine's newest release is refused, or its source is down or hangs.
//!
//! The applier does that from the snapshots on the cluster, so it works after a restart too. See
//! rule 29 in docs/safety-rules.md.

use std::pin::pin;
use std::time::Duration;

use secateur_crds::{Component, Engine};
use secateur_engine::Error as LoadError;
use tokio::time::sleep;

use super::Run;
use crate::error::{Error, Result};
use crate::reconcile::access::Access;
use crate::reconcile::events::EngineEvent;
use crate::reconcile::messages;

/// A source that has not answered by then may never, so drift no longer waits for it.
const PATIENCE: Duration = Duration::from_secs(1);
/// The same where no drift is known of, as after a restart, when all sources are fetched at once.
const FIRST_PATIENCE: Duration = Duration::from_secs(10);

impl Run<'_> {
    /// Awaits `load`, and repairs whatever drifts in the meantime.
    pub(super) async fn load_while_repairing<T>(
        &mut self,
        load: impl Future<Output = Result<T, LoadError>>,
        engine: &Engine,
        access: &Access,
    ) -> Result<T> {
        let mut load = pin!(load);
        loop {
            tokio::select! {
                biased;
                () = self.context.stop.stopped() => return Err(Error::Stopped),
                loaded = &mut load => return Ok(loaded?),
                () = sleep(PATIENCE) => {}
            }
            if self.cache.inbox.take_staleness() {
                // What changed may also be what the release waits for.
                (
                    self.due.must_apply,
                    self.due.triggers.is_stale,
                    self.has_repaired,
                ) = (true, true, false);
            }
            if self.due.triggers.is_stale || self.began.elapsed() > FIRST_PATIENCE {
                self.repair_if_due(engine, access).await;
            }
        }
    }

    /// Repairs if a watch has seen a change, or if nothing is watched yet.
    pub(super) async fn repair_if_due(&mut self, engine: &Engine, access: &Access) {
        let seen = &self.cache.seen;
        let is_due = self.due.triggers.is_stale || !seen.is_watching;
        if !is_due
            || engine.spec.only_sweeps()
            || seen.is_suspended_in_source
            || std::mem::replace(&mut self.has_repaired, true)
        {
            return;
        }
        let mut engine = engine.clone();
        // The first component of a name is the one that counts.
        let suspended = seen.suspended.iter().map(|name| Component {
            name: name.clone(),
            suspend: Some(true),
            ..Component::default()
        });
        if engine.spec.include.is_some() {
            engine.spec.components.splice(..0, suspended);
        }
        let outcome = secateur_applier::repair(&access.cluster, &engine, &self.options()).await;
        self.follow_up(&outcome, access);
        self.context.replica.metrics.count_changes(&outcome.done);
        self.events.extend(messages::of_changes(&outcome.done));
        if let Some(error) = outcome.error.filter(|error| !error.is_busy()) {
            // Its text could quote a value from a Secret, which only the release's source can tell.
            let note = format!(
                "drift could not be repaired from the snapshot ({:?})",
                error.class()
            );
            self.events.push(EngineEvent::warning("RepairFailed", note));
        }
    }
}
