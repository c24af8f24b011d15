//! The pipeline: observe, render, observe, plan, and for an apply, execute.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::cluster::{Client, Lookups};
use crate::desired::{self, Desired, Seed, Setting};
use crate::error::{Fault, Result};
use crate::execute::{Lock, Task, execute};
use crate::observe::{Found, Ground, Observed, Origin, Stored};
use crate::plan::{self, Inputs, Schedule};
use crate::{Action, Approval, Class, Cluster, Observer, Options, Outcome, Plan, Release, Review};

/// How often a run plans again because another came in between.
const ATTEMPTS: usize = 3;
/// How long a run that is stopped waits for the requests that it has already sent.
const GRACE: Duration = Duration::from_secs(3);

/// What `apply` would do. It takes no Lease, and sends nothing but reads and dry runs.
pub async fn plan(cluster: &Cluster, release: &Release, options: &Options) -> Result<Plan> {
    let client = cluster.session();
    let run = Run {
        cluster,
        client: &client,
        release,
        options,
        diffs: true,
    };
    let planned = run.plan(run.read_ground().await?).await?;
    Ok(planned.report(&run))
}

pub async fn apply(
    cluster: &Cluster,
    release: &Release,
    options: &Options,
    observer: &dyn Observer,
) -> Outcome {
    let client = cluster.session();
    let run = Run {
        cluster,
        client: &client,
        release,
        options,
        diffs: false,
    };
    let lock = Lock::new(&client, &release.owner);
    let mut work = pin!(run.apply(&lock, observer));
    let mut outcome = tokio::select! {
        outcome = &mut work => outcome,
        () = options.stop.stopped() => {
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
    outcome.wrote = client.has_written();
    outcome.versions = std::mem::take(&mut client.versions());
    outcome
}

struct Run<'a> {
    cluster: &'a Cluster,
    client: &'a Client,
    release: &'a Release,
    options: &'a Options,
    diffs: bool,
}

struct Planned {
    ground: Ground,
    seed: Seed,
    now: i64,
    desired: Desired,
    observed: Observed,
    approval: Approval,
    schedule: Schedule,
}

impl Planned {
    fn inputs<'a>(&'a self, run: &'a Run) -> Inputs<'a> {
        Inputs {
            release: run.release,
            discovery: &self.ground.discovery,
            desired: &self.desired,
            observed: &self.observed,
            approval: &self.approval,
            adopt: run.adopts(),
            diffs: run.diffs,
        }
    }

    fn report(&self, run: &Run) -> Plan {
        plan::report::plan(
            self.inputs(run),
            &self.schedule,
            run.client.redactor(),
            self.now,
        )
    }

    /// Plans until the planner has no more questions.
    async fn settle(&mut self, run: &Run<'_>) -> Result<()> {
        loop {
            self.schedule = plan::schedule(self.inputs(run))?;
            let questions = std::mem::take(&mut self.schedule.questions);
            if questions.is_empty() {
                return Ok(());
            }
            let (owner, discovery) = (&run.release.owner, &self.ground.discovery);
            self.observed
                .answers
                .ask(run.client, owner, discovery, &self.desired, questions)
                .await?;
        }
    }

    /// Whether it would let go of an object, or of what is in one, on discovery's word.
    fn trusts_discovery(&self) -> bool {
        let is_missing = |id| {
            matches!(
                self.observed.objects.get(id),
                Some(Found::Unserved | Found::Unreachable)
            )
        };
        let mut tracked = self.observed.tracked.iter();
        tracked.any(|(id, tracked)| tracked.origin == Origin::Record && is_missing(id))
            || !self.observed.answers.contents.is_empty()
    }
}

impl Run<'_> {
    fn adopts(&self) -> bool {
        self.options.adopt || self.release.engine.spec.adopt()
    }

    async fn plan(&self, ground: Ground) -> Result<Planned> {
        let remembered = ground.is_remembered.then(|| ground.discovery.clone());
        let planned = self.plan_on(ground).await;
        let is_in_doubt = match &planned {
            Ok(planned) => planned.trusts_discovery(),
            Err(error) => error.class() == Class::NotFound,
        };
        match remembered.filter(|_| is_in_doubt) {
            Some(remembered) if remembered != self.cluster.rediscover(self.client).await? => {
                drop(planned);
                self.plan_on(self.read_ground().await?).await
            }
            _ => planned,
        }
    }

    async fn read_ground(&self) -> Result<Ground> {
        Ground::read(self.cluster, self.client, &self.release.owner).await
    }

    async fn plan_on(&self, ground: Ground) -> Result<Planned> {
        let (client, release, options) = (self.client, self.release, self.options);
        let stored = Stored::read(
            client,
            release,
            &ground,
            self.adopts(),
            options.separate_install,
        )
        .await?;
        let seed = ground.seed(&release.owner)?;
        let now = options
            .expected
            .as_ref()
            .map_or(client.now().as_second(), |basis| basis.time);
        let desired = self.render(&ground, &stored, seed, now).await?;
        if let Err(failure) = &ground.stored_seed
            && desired.parts.iter().any(|part| part.used_seed)
        {
            return Err(failure.clone().into());
        }
        let observed = Observed::read(client, release, &ground.discovery, stored, &desired).await?;
        let (approval, schedule) = (options.approval.clone(), Schedule::default());
        let mut planned = Planned {
            ground,
            seed,
            now,
            desired,
            observed,
            approval,
            schedule,
        };
        planned.settle(self).await?;
        match &options.approval {
            Approval::Digest(digest) if *digest != planned.schedule.digest => {
                Err(Fault::StaleDigest(digest.clone()).into())
            }
            _ => Ok(planned),
        }
    }

    async fn render(
        &self,
        ground: &Ground,
        stored: &Stored,
        seed: Seed,
        now: i64,
    ) -> Result<Desired> {
        let (client, release) = (self.client.clone(), self.release.clone());
        let (discovery, history) = (Arc::clone(&ground.discovery), stored.history(self.release));
        let lookups = Lookups::new(client.clone(), discovery.clone());
        let find_unknown = self.diffs || self.options.expected.is_some();
        let work = tokio::task::spawn_blocking(move || {
            let outputs = desired::render(&Setting {
                release: &release,
                history: &history,
                discovery: Some(&discovery),
                lookup: Some(&lookups),
                redactor: client.redactor(),
                seed,
                now,
                find_unknown,
            })?;
            let desired = Desired::assemble(&release, outputs, &discovery)?;
            Ok(Desired {
                looked_up: lookups.found(),
                ..desired
            })
        });
        work.await
            .map_err(|_| Fault::Internal("rendering ended abruptly".to_owned()))?
    }

    async fn apply(&self, lock: &Lock, observer: &dyn Observer) -> Outcome {
        let mut outcome = Outcome::default();
        for attempt in 0..ATTEMPTS {
            let mut plan = None;
            let ended = self.attempt(lock, observer, attempt > 0, &mut plan).await;
            let failed = |error| Outcome {
                error: Some(error),
                ..Outcome::default()
            };
            outcome = Outcome {
                plan,
                ..ended.unwrap_or_else(failed)
            };
            if !outcome
                .error
                .as_ref()
                .is_some_and(|error| error.is_overtaken())
            {
                break;
            }
        }
        outcome
    }

    async fn attempt(
        &self,
        lock: &Lock,
        observer: &dyn Observer,
        was_overtaken: bool,
        shown: &mut Option<Plan>,
    ) -> Result<Outcome> {
        let (cluster, options) = (self.cluster, self.options);
        let (ground, is_held) = futures::join!(self.read_ground(), lock.look());
        let mut ground = ground?;
        if is_held? || was_overtaken {
            let deadline = (!options.timeout.is_zero()).then(|| self.deadline());
            lock.take_when_free(deadline, observer).await?;
            cluster.forget_discovery();
            ground = self.read_ground().await?;
        }
        let mut planned = self.plan(ground).await?;
        let plan = shown.insert(planned.report(self));
        self.refuse_conflicts(plan)?;
        let changes = options
            .expected
            .as_ref()
            .map(|basis| basis.changes_until(&plan.basis));
        if let Some(changes) = changes.filter(|changes| !changes.is_empty()) {
            return Err(Fault::StalePlan(changes).into());
        }
        match observer.review(plan) {
            Review::Proceed => {}
            Review::Abort => return Err(Fault::Aborted.into()),
            Review::Approve => {
                planned.approval = Approval::Digest(plan.prune_digest.clone());
                planned.settle(self).await?;
                self.refuse_conflicts(shown.insert(planned.report(self)))?;
            }
        }
        let task = Task {
            cluster,
            inputs: planned.inputs(self),
            schedule: &planned.schedule,
            ground: &planned.ground,
            seed: planned.seed,
            lock,
            options,
            observer,
            deadline: self.deadline(),
        };
        Ok(execute(task).await)
    }

    fn deadline(&self) -> Instant {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        Instant::now() + self.options.timeout.min(YEAR)
    }

    /// Rule 4.
    fn refuse_conflicts(&self, plan: &Plan) -> Result<()> {
        let conflicts = plan
            .changes
            .iter()
            .filter(|change| change.action == Action::Conflict);
        let objects: Vec<_> = conflicts
            .map(|change| format!("{} {}", change.object, change.reason))
            .collect();
        let advice = match self.adopts() {
            _ if objects.is_empty() => return Ok(()),
            true => "nothing was written; an engine that still exists has to drop them first",
            false => "nothing was written; pass --adopt, or set spec.adopt, to take them over",
        };
        Err(Fault::Conflicts { objects, advice }.into())
    }
}

/// The controller spawns these, and a closure in the wrong place makes them not `Send`.
const _: fn(&Cluster, &Release, &Options) = |cluster, release, options| {
    fn is_send(_: impl Send) {}
    is_send(apply(cluster, release, options, &()));
    is_send(plan(cluster, release, options));
};
