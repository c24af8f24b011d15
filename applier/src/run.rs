//! The entry points [`plan()`] and [`apply`], which tie the steps of a run together.
//!
//! Both start the same way:
//!
//! 1. Read the prerequisites and the records (`observe`).
//! 2. Render the release, given each component's past (`renderer`).
//! 3. Read the live objects (`observe`). If they show that a record was lost, guess at the past and
//!    render again (`recovery`). If Flux or Argo CD has marked any that are adopted, read what else
//!    it has deployed.
//! 4. Run the planner and answer its questions, until it has none left.
//!
//! `plan` stops there. `apply` refuses a plan that cannot be carried out (`refusal`), shows it to
//! the caller's `Observer`, and hands it to `execute`. If another run of the engine wrote in the
//! meantime, the plan is out of date, and `apply` starts over. A release of which some part has to
//! wait for the rest goes through all this more than once (`passes`).

mod passes;
mod planned;
mod recovery;
mod refusal;
mod renderer;
mod repair;
mod review;
mod scope;
mod secrets;
mod stand_in;

use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::time::Instant;

pub use repair::repair;
pub use stand_in::lacks_records;

use secateur_cluster::{Class, Client};
use secateur_release::{Memo, Release};

use crate::error::{Fault, Result};
use crate::execute::{Execution, Lock, execute};
use crate::observe::{Observed, Prerequisites, Search, Stored, Trackers};
use crate::plan::Schedule;
use crate::{Approval, Cluster, Observer, Options, Outcome, Plan, Review};
use passes::Remainder;
use planned::Planned;
use renderer::{Memory, Renderer};

/// How many times an apply tries in all, when other runs keep coming in between.
const ATTEMPTS: usize = 3;
/// How long a run that is stopped waits for the requests that it has already sent.
const GRACE: Duration = Duration::from_secs(3);

/// What `apply` would do. It takes no Lease, and sends nothing but reads and dry runs.
pub async fn plan(cluster: &Cluster, release: &Release, options: &Options) -> Result<Plan> {
    let (client, deadline) = (cluster.0.session(), OnceLock::new());
    let run = Run {
        cluster,
        client: &client,
        release,
        options,
        diffs: true,
        pass: Pass::First,
        deadline: &deadline,
    };
    let planned = run
        .plan_what_can_be(run.read_prerequisites().await?)
        .await?;
    secrets::learn_earlier_values(&run, &planned).await?;
    let mut plan = review::report(&run, &planned).await?;
    plan.notes.extend(client.warnings());
    Ok(plan)
}

/// Plans the release, has `observer` review the plan, and carries it out.
///
/// A run that fails may already have written much, so the error is part of the [`Outcome`]. After a
/// failure, a timeout or an interruption, calling this again goes on from where the run stopped.
pub async fn apply(
    cluster: &Cluster,
    release: &Release,
    options: &Options,
    observer: &dyn Observer,
) -> Outcome {
    let (client, deadline) = (cluster.0.session(), OnceLock::new());
    let run = Run {
        cluster,
        client: &client,
        release,
        options,
        diffs: false,
        pass: Pass::First,
        deadline: &deadline,
    };
    let lock = if release.is_test {
        Lock::for_tests(&client, &release.owner)
    } else {
        Lock::new(&client, &release.owner)
    };
    let mut work = pin!(run.apply_in_passes(&lock, observer));
    let mut outcome = tokio::select! {
        outcome = &mut work => outcome,
        () = options.stop.stopped() => {
            // The work is not dropped at once, so that requests in flight can end and be reported.
            lock.stop_writing();
            let error = Some(Fault::Interrupted.into());
            match tokio::time::timeout(GRACE, work).await {
                Ok(outcome) if outcome.error.is_none() => outcome,
                Ok(outcome) => Outcome { error, ..outcome },
                // A write may still land, so the Lease is left to expire.
                Err(_) => return Outcome { error, wrote: client.has_written(), ..Outcome::default() },
            }
        }
    };
    lock.release().await;
    outcome.notes.extend(client.warnings());
    outcome.wrote = client.has_written();
    outcome.versions = std::mem::take(&mut client.versions());
    outcome
}

/// What stays the same throughout one pass of `plan` or `apply`.
#[derive(Clone, Copy)]
struct Run<'a> {
    cluster: &'a Cluster,
    client: &'a Client,
    release: &'a Release,
    options: &'a Options,
    diffs: bool,
    pass: Pass,
    /// When all waits give up. It is set as the first plan is carried out.
    deadline: &'a OnceLock<Instant>,
}

/// Which pass over a release a run is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    First,
    Later,
    /// A later pass of a saved plan. That showed nothing as pruned, so nothing is.
    AfterSavedPlan,
}

impl Run<'_> {
    fn adopts(&self) -> bool {
        self.options.adopt || self.release.engine.spec.adopt()
    }

    /// How far to look for what Flux and Argo CD have deployed. `None` if nothing can be adopted.
    fn search_for_trackers(&self) -> Option<Search> {
        let search = if self.options.adopt {
            Search::AllMarked
        } else {
            Search::NewObjects
        };
        (self.adopts() && self.release.sweep.is_none() && !self.release.is_test).then_some(search)
    }

    /// Plans, and plans once more if discovery cached by an earlier run turns out to have misled
    /// it.
    ///
    /// Discovery is costly, so it is repeated only when a stale answer could matter.
    async fn plan(&self, prerequisites: Prerequisites) -> Result<Planned> {
        let remembered = prerequisites
            .is_remembered
            .then(|| prerequisites.discovery.clone());
        let planned = self.plan_on(prerequisites).await;
        let is_in_doubt = match &planned {
            Ok(planned) => planned.trusts_discovery(),
            Err(error) => error.class() == Class::NotFound,
        };
        match remembered.filter(|_| is_in_doubt) {
            Some(remembered) if remembered != self.cluster.0.rediscover(self.client).await? => {
                drop(planned);
                self.plan_on(self.read_prerequisites().await?).await
            }
            _ => planned,
        }
    }

    async fn read_prerequisites(&self) -> Result<Prerequisites> {
        Prerequisites::read(self.cluster, self.client, &self.release.owner).await
    }

    async fn plan_on(&self, prerequisites: Prerequisites) -> Result<Planned> {
        let (client, release, options) = (self.client, self.release, self.options);
        let (adopt, discovery) = (self.adopts(), &prerequisites.discovery);
        let mut stored = Stored::read(
            client,
            release,
            &prerequisites,
            adopt,
            options.separate_install,
        )
        .await?;
        refusal::of_rejected(release, &stored.snapshots, options)?;
        let seed = prerequisites.seed(&release.owner)?;
        let expected = options.expected.as_ref();
        let now = expected.map_or(client.now().as_second(), |basis| basis.time);
        let mut history = stored.history(release);
        let memo = recovery::Gaps::are_possible(release, &history).then(Memo::default);
        let renderer = Renderer {
            run: self,
            discovery,
            seed,
            now,
            own: Memory::new(self, discovery, memo),
        };
        let mut notes = stand_in::fill(&renderer, &mut stored).await?;
        let mut desired = renderer.desired(history.clone()).await?;
        let mut observed = Observed::read(client, release, discovery, stored, &desired).await?;
        let mut trackers = Trackers::default();
        if let Some(search) = self.search_for_trackers() {
            let view = (&desired, &observed);
            trackers = Trackers::find(client, release, discovery, view, search).await?;
        }
        // With a Helm release in its past, a chart renders as an upgrade.
        if trackers.reveal_helm_releases(release, &mut observed.stored) {
            history = observed.stored.history(release);
            desired = renderer.desired(history.clone()).await?;
            observed =
                Observed::read(client, release, discovery, observed.stored, &desired).await?;
        }
        let gaps = recovery::Gaps::find(release, &history, &desired, &observed);
        if release.sweep.is_none() {
            secrets::require_seed(&release.owner, &prerequisites, &desired, &history, &gaps)?;
        }
        // A guess at a lost record changes what the chart renders, and so which objects to read.
        while gaps.guess(&mut history, &desired, &observed, prerequisites.seal()) {
            desired = renderer.desired(history.clone()).await?;
            observed =
                Observed::read(client, release, discovery, observed.stored, &desired).await?;
        }
        (observed.inherit(client, release, discovery, &desired, trackers)).await?;
        notes.extend(scope::fill(&renderer, &desired, &mut observed).await?);
        notes.extend(gaps.conclude(&mut desired, &observed));
        notes.extend(secrets::choose_seals(self, &prerequisites, &seed, &mut desired).await?);
        notes.extend(observed.block_unconvertible(client, &mut desired).await);
        let mut planned = Planned {
            release: release.clone(),
            prerequisites,
            seed,
            now,
            desired,
            observed,
            approval: Approval::None,
            schedule: Schedule::default(),
            unapproved: None,
            notes,
        };
        // A saved plan was made before it was approved, so it is compared with an unapproved one.
        if expected.is_some() && options.approval != Approval::None {
            planned.settle(self).await?;
            planned.unapproved = Some(planned.report(self).basis);
        }
        planned.approval = options.approval.clone();
        planned.settle(self).await?;
        match &options.approval {
            // In a later pass the digest has been checked. If the set has changed, it stays held.
            Approval::Digest(digest)
                if *digest != planned.schedule.digest && self.pass == Pass::First =>
            {
                Err(Fault::StaleDigest(digest.clone()).into())
            }
            _ => Ok(planned),
        }
    }

    /// Makes attempts until one is not overtaken by another run.
    async fn apply(&self, lock: &Lock, observer: &dyn Observer) -> (Outcome, Remainder) {
        let (mut outcome, mut left) = Default::default();
        for attempt in 0..ATTEMPTS {
            let mut plan = None;
            let ended = self.attempt(lock, observer, attempt > 0, &mut plan).await;
            (outcome, left) =
                ended.unwrap_or_else(|error| (Outcome::failed(error), Remainder::default()));
            outcome.plan = plan;
            if !outcome
                .error
                .as_ref()
                .is_some_and(|error| error.is_overtaken())
            {
                break;
            }
        }
        (outcome, left)
    }

    /// Plans and executes once. The plan is left in `shown`, so that the caller has it after an
    /// error too.
    async fn attempt(
        &self,
        lock: &Lock,
        observer: &dyn Observer,
        was_overtaken: bool,
        shown: &mut Option<Plan>,
    ) -> Result<(Outcome, Remainder)> {
        let (cluster, options) = (self.cluster, self.options);
        let (prerequisites, is_held) = futures::join!(self.read_prerequisites(), lock.look());
        let mut prerequisites = prerequisites?;
        // Another run is or was at work. Take the Lease before planning, so that it cannot happen
        // again, and read afresh what that run may have changed.
        if is_held? || was_overtaken {
            let deadline = (!options.timeout.is_zero()).then(|| self.deadline_from_now());
            lock.take_when_free(deadline, observer).await?;
            cluster.forget_discovery();
            prerequisites = self.read_prerequisites().await?;
        }
        let mut planned = self.plan_what_can_be(prerequisites).await?;
        let plan = shown.insert(planned.report(self));
        refusal::of_active_trackers(&planned.observed.trackers)?;
        refusal::of_conflicts(plan, self.adopts())?;
        let now = planned.unapproved.as_ref().unwrap_or(&plan.basis);
        let changes = options.expected.as_ref().map(|it| it.changes_until(now));
        if let Some(changes) = changes.filter(|changes| !changes.is_empty()) {
            return Err(Fault::StalePlan(changes).into());
        }
        match observer.review(plan) {
            Review::Proceed => {}
            Review::Abort => return Err(Fault::Aborted.into()),
            Review::Approve => {
                planned.approval = Approval::Digest(plan.prune_digest.clone());
                planned.settle(self).await?;
                *plan = planned.report(self);
                refusal::of_conflicts(plan, self.adopts())?;
            }
        }
        refusal::of_held_replaces(&planned.schedule)?;
        let execution = Execution {
            cluster,
            inputs: planned.inputs(self),
            schedule: &planned.schedule,
            prerequisites: &planned.prerequisites,
            seed: planned.seed,
            lock,
            options,
            observer,
            deadline: self.deadline(),
        };
        let outcome = execute(execution).await;
        let left = Remainder {
            unconvertible: planned
                .observed
                .unconvertible(&planned.desired)
                .cloned()
                .collect(),
            deferring: Some(planned.release).filter(|it| !it.deferred.is_empty()),
        };
        Ok((outcome, left))
    }

    fn deadline(&self) -> Instant {
        *self.deadline.get_or_init(|| self.deadline_from_now())
    }

    fn deadline_from_now(&self) -> Instant {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        // Adding a huge timeout to an `Instant` would panic.
        Instant::now() + self.options.timeout.min(YEAR)
    }
}

/// Checks at compile time that the futures are `Send`. The controller spawns them, and a closure in
/// the wrong place would otherwise break that only in the controller's build.
const _: fn(&Cluster, &Release, &Options) = |cluster, release, options| {
    fn is_send(_: impl Send) {}
    is_send(apply(cluster, release, options, &()));
    is_send(plan(cluster, release, options));
    is_send(repair(cluster, &release.engine, options));
};
