//! Carries out a schedule: records ahead, components, prune, records again (rule 6).

mod component;
mod goal;
mod hooks;
mod jobs;
mod lanes;
mod lease;
mod ledger;
mod prune;
mod records;
mod removal;
mod setup;
mod summary;
mod wait;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures::FutureExt;
use futures::future::{JoinAll, Map, join_all};
use secateur_crds::ComponentStatus;
use secateur_inventory::{ObjectId, Owner, Seal};
use tokio::time::Instant;

pub(crate) use lease::Lock;

use secateur_cluster::Client;
use secateur_release::Seed;

use crate::error::Result;
use crate::observe::{Ground, Records};
use crate::plan::{Inputs, Schedule};
use crate::{Change, Cluster, Error, Event, Observer, Options, Outcome, Stop};

/// All that a run was planned from.
pub(crate) struct Task<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) inputs: Inputs<'a>,
    pub(crate) schedule: &'a Schedule,
    pub(crate) ground: &'a Ground,
    pub(crate) seed: Seed,
    pub(crate) lock: &'a Lock,
    pub(crate) options: &'a Options,
    pub(crate) observer: &'a dyn Observer,
    pub(crate) deadline: Instant,
}

struct Executor<'a> {
    task: Task<'a>,
    owner: &'a Owner,
    /// `None` if the engine has no seed, and gets none in this run.
    seal: Option<Seal>,
    /// It writes only while the Lease is held. Get it through [`Executor::writer`] to write.
    client: Client,
    setup: setup::Once,
    ledger: ledger::Ledger,
    feeds: wait::Feeds,
    /// Ends the other waits at the first failure.
    failure: Stop,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    done: Vec<Change>,
    /// The UID and generation of each object that was applied.
    written: BTreeMap<ObjectId, (String, i64)>,
    /// Orphans that were seen gone, or are released.
    settled: BTreeSet<ObjectId>,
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
}

pub(crate) async fn execute(task: Task<'_>) -> Outcome {
    let has_seed = !task.seed.is_provisional || task.inputs.desired.needs_seed();
    let seal = has_seed.then(|| Seal::of_seed(&task.seed.bytes));
    let executor = Executor {
        seal,
        owner: &task.inputs.release.owner,
        client: task.lock.client(),
        setup: setup::Once::default(),
        ledger: ledger::Ledger::new(&task.inputs.observed.stored.records, task.schedule, seal),
        feeds: wait::Feeds::default(),
        failure: Stop::default(),
        progress: Mutex::default(),
        task,
    };
    let result = executor.run().await;
    executor.summary(result)
}

impl<'a> Executor<'a> {
    async fn run(&self) -> Result<()> {
        self.write_ahead().await?;
        if let Err(error) = self.apply_components().await {
            return Error::of_all([Err(error), self.note_outcomes().await]);
        }
        let pruned = self.prune().await;
        let shrunk = self.shrink_records().await;
        Error::of_all([pruned, shrunk, self.unreachable_orphans()])?;
        self.remove_engine().await
    }

    fn records(&self) -> &'a Records {
        &self.task.inputs.observed.stored.records
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn done(&self, change: Change) {
        self.task.observer.event(Event::Done(&change));
        self.progress().done.push(change);
    }
}

/// Runs all to their end, so that nothing is left half sent, and gives one error for all.
fn all<F: Future<Output = Result<()>>>(work: impl IntoIterator<Item = F>) -> All<F> {
    join_all(work).map(Error::of_all)
}

/// Named so that it holds no closure of the caller's, which would keep a run from being `Send`.
type All<F> = Map<JoinAll<F>, fn(Vec<Result<()>>) -> Result<()>>;
