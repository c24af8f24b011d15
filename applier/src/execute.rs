//! Carries out the planner's `Schedule`. This is the only part of the crate that changes the
//! cluster.
//!
//! `run` calls [`execute`] once the plan has been reviewed. The order is chosen so that the process
//! can be killed at any point without losing track of an object (rule 6 in docs/safety-rules.md):
//!
//! 1. Each record is written ahead, to list both its old objects and its new ones (`records`), and
//!    the release is stored (`snapshots`).
//! 2. The components are applied with their hooks, and awaited (`component`, `hooks`, `sync`,
//!    `write`).
//! 3. If all of them succeeded, the orphans are pruned (`prune`, `lanes`, `removal`).
//! 4. The records drop the entries whose objects are gone or kept (`records`).
//!
//! The cluster may have changed since the plan. So a write names the `resourceVersion` that was
//! checked, and a delete must pass the schedule's gate again. The Lease that keeps other runs out
//! is normally taken at the first write (`setup`, `lease`).

mod blame;
mod component;
mod goal;
mod hooks;
mod jobs;
mod known_records;
mod lanes;
mod lease;
mod preflight;
mod prune;
mod records;
mod removal;
mod scale;
mod setup;
mod snapshots;
mod summary;
mod sync;
mod takeover;
mod testing;
mod trackers;
mod wait;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use futures::FutureExt;
use futures::future::{JoinAll, Map, join_all};
use secateur_crds::ComponentStatus;
use secateur_inventory::{Metadata, ObjectId, Owner, Seal};
use tokio::time::Instant;

pub(crate) use lease::Lock;

use secateur_cluster::Client;
use secateur_release::Seed;

use crate::error::Result;
use crate::observe::{Prerequisites, Records};
use crate::plan::{Inputs, Schedule};
use crate::snapshot::Summary;
use crate::{Change, Cluster, Error, Event, Observer, Options, Outcome, Stop, TestResult};

/// What [`execute`] needs: the schedule, all that it was planned from, and the caller's settings.
pub(crate) struct Execution<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) inputs: Inputs<'a>,
    pub(crate) schedule: &'a Schedule,
    pub(crate) prerequisites: &'a Prerequisites,
    pub(crate) seed: Seed,
    pub(crate) lock: &'a Lock,
    pub(crate) options: &'a Options,
    pub(crate) observer: &'a dyn Observer,
    /// When all the waits of the run give up.
    pub(crate) deadline: Instant,
}

/// The state that the concurrent parts of one run share. The submodules each add methods to it.
struct Executor<'a> {
    execution: Execution<'a>,
    owner: &'a Owner,
    /// Seals the digests in records. `None` if the engine has no seed, and gets none in this run.
    seal: Option<Seal>,
    /// Refuses to write unless the Lease is held. [`Executor::writer`] takes the Lease first.
    client: Client,
    setup: setup::Once,
    known_records: known_records::KnownRecords,
    feeds: wait::Feeds,
    due_snapshot: OnceLock<Option<Summary>>,
    /// Ends the other waits at the first failure.
    failure: Stop,
    progress: Mutex<Progress>,
}

/// What the run has done and seen so far. The final records and the `Outcome` are made from it.
#[derive(Default)]
struct Progress {
    done: Vec<Change>,
    /// The components of `done`.
    changed: BTreeSet<String>,
    /// The UID and generation of each object that was applied.
    written: BTreeMap<ObjectId, (String, i64)>,
    /// Orphans that were seen gone, or are released.
    settled: BTreeSet<ObjectId>,
    /// The leftovers of Flux and Argo CD, as they are after being relabelled.
    relabelled: BTreeMap<ObjectId, Metadata>,
    /// Components whose objects were all written.
    applied: BTreeSet<String>,
    /// Why each component that could not be applied failed.
    failures: BTreeMap<String, String>,
    /// Whether each Job that was seen to end succeeded.
    ended_jobs: BTreeMap<ObjectId, bool>,
    /// Jobs that went during a wait, before their end was seen.
    vanished_jobs: BTreeSet<ObjectId>,
    notes: Vec<String>,
    /// Components that were applied, are ready and have run their hooks.
    completed: BTreeSet<String>,
    statuses: BTreeMap<String, ComponentStatus>,
    status_conflicts: usize,
    tests: Vec<TestResult>,
    /// See [`Outcome::number`].
    number: Option<u32>,
}

/// Carries out the schedule, and reports how far it came even if it failed.
pub(crate) async fn execute(execution: Execution<'_>) -> Outcome {
    let executor = Executor::new(execution);
    let result = executor.run().await;
    executor.summary(result)
}

/// Carries out a schedule that only undoes drift. It touches no record, and waits for nothing.
pub(crate) async fn repair(execution: Execution<'_>) -> Outcome {
    let executor = Executor::new(execution);
    let result = executor.repair_objects().await;
    executor.summary(result)
}

impl<'a> Executor<'a> {
    fn new(execution: Execution<'a>) -> Self {
        let has_seed = !execution.seed.is_provisional || execution.inputs.desired.needs_seed();
        let seal = has_seed.then(|| Seal::of_seed(&execution.seed.bytes));
        Self {
            seal,
            owner: &execution.inputs.release.owner,
            client: execution.lock.client(),
            setup: setup::Once::default(),
            known_records: known_records::KnownRecords::new(
                &execution.inputs.observed.stored.records,
                execution.schedule,
                seal,
            ),
            feeds: wait::Feeds::default(),
            due_snapshot: OnceLock::new(),
            failure: Stop::default(),
            progress: Mutex::default(),
            execution,
        }
    }

    async fn run(&self) -> Result<()> {
        if self.execution.inputs.release.sweep.is_some() {
            return self.sweep().await;
        }
        if self.execution.inputs.release.is_test {
            return self.test().await;
        }
        let (ahead, snapshot) = futures::join!(self.write_ahead(), self.store_snapshot());
        let snapshot = match (ahead, snapshot) {
            (Ok(()), Ok(snapshot)) => snapshot,
            (ahead, snapshot) => return Error::of_all([ahead, snapshot.map(drop)]),
        };
        let result = self.apply_and_prune().await;
        let concluded = self.conclude_snapshot(snapshot, &result).await;
        result.and(concluded)
    }

    /// Deletes what is approved. A Lease that this takes is not left behind either.
    async fn sweep(&self) -> Result<()> {
        let Execution { lock, schedule, .. } = self.execution;
        let had_lease = lock.exists().await;
        Error::of_all([self.prune_in_lanes().await, self.unreachable_orphans()])?;
        if had_lease {
            Ok(())
        } else {
            lock.delete(&schedule.gate, self.owner).await
        }
    }

    async fn apply_and_prune(&self) -> Result<()> {
        self.relabel_leftovers().await?;
        let applied = self.apply_components().await;
        // Nothing is pruned until every component has succeeded: the old objects may still be in
        // use.
        if let Err(error) = Error::of_all([applied, self.unmark_rendered().await]) {
            return Error::of_all([Err(error), self.note_outcomes().await]);
        }
        let pruned = self.prune().await;
        // The records shrink even if the prune failed, to drop the entries of what did go.
        let shrunk = self.shrink_records().await;
        Error::of_all([pruned, shrunk, self.unreachable_orphans()])?;
        self.remove_engine().await
    }

    fn records(&self) -> &'a Records {
        &self.execution.inputs.observed.stored.records
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn done(&self, change: Change) {
        self.execution.observer.event(Event::Done(&change));
        let mut progress = self.progress();
        progress.changed.insert(change.component.clone());
        progress.done.push(change);
    }
}

/// Runs all to their end, so that nothing is left half sent, and gives one error for all.
fn all<F: Future<Output = Result<()>>>(work: impl IntoIterator<Item = F>) -> All<F> {
    join_all(work).map(Error::of_all)
}

/// Named so that it holds no closure of the caller's, which would keep a run from being `Send`.
type All<F> = Map<JoinAll<F>, fn(Vec<Result<()>>) -> Result<()>>;
