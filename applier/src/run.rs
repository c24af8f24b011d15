//! The pipeline: observe, render, observe, plan, and for an apply, execute.

mod recovery;
mod refusal;
mod renderer;
mod secrets;
mod stand_in;

use std::cell::LazyCell;
use std::pin::pin;
use std::time::Duration;

use tokio::time::Instant;

pub use stand_in::lacks_records;

use secateur_cluster::{Class, Client, Resource};
use secateur_inventory::kinds::RECORD_CRD;
use secateur_release::{Desired, Release, Seed};

use crate::error::{Fault, Result};
use crate::execute::{Lock, Task, execute};
use crate::observe::{Found, Ground, Observed, Origin, RecordCrd, Stored};
use crate::plan::{self, Inputs, Schedule};
use crate::{Approval, Basis, Cluster, Observer, Options, Outcome, Plan, Review};
use renderer::Renderer;

/// How often a run plans again because another came in between.
const ATTEMPTS: usize = 3;
/// How long a run that is stopped waits for the requests that it has already sent.
const GRACE: Duration = Duration::from_secs(3);

/// What `apply` would do. It takes no Lease, and sends nothing but reads and dry runs.
pub async fn plan(cluster: &Cluster, release: &Release, options: &Options) -> Result<Plan> {
    let client = cluster.0.session();
    let run = Run {
        cluster,
        client: &client,
        release,
        options,
        diffs: true,
    };
    let planned = run.plan(run.read_ground().await?).await?;
    secrets::learn_earlier_values(&run, &planned).await?;
    Ok(planned.report(&run))
}

pub async fn apply(
    cluster: &Cluster,
    release: &Release,
    options: &Options,
    observer: &dyn Observer,
) -> Outcome {
    let client = cluster.0.session();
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
    /// The basis with no approval given, which is how a saved plan was made.
    unapproved: Option<Basis>,
    /// What was found out before the planner ran, for the user.
    notes: Vec<String>,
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
        let (inputs, redactor) = (self.inputs(run), run.client.redactor());
        let mut plan = plan::report::plan(inputs, &self.schedule, redactor, self.now);
        plan.notes
            .extend(self.notes.iter().cloned().chain(self.setup_notes(run)));
        plan
    }

    /// The writes to objects that belong to no component.
    fn setup_notes(&self, run: &Run) -> Vec<String> {
        let namespace = Resource::namespaces().id("", &run.release.owner.namespace);
        let creates = self.ground.lacks_namespace && !self.desired.objects.contains_key(&namespace);
        let verb = match self.ground.record_crd {
            RecordCrd::Absent => Some("installs"),
            RecordCrd::Narrow => Some("widens"),
            RecordCrd::Wide | RecordCrd::Hidden => None,
        };
        let notes = [
            creates.then(|| format!("This also creates the target {namespace}.")),
            verb.map(|verb| format!("This also {verb} the CRD of the records, {RECORD_CRD}.")),
        ];
        let needs_records = !self.schedule.ahead.is_empty();
        notes
            .into_iter()
            .flatten()
            .filter(|_| needs_records)
            .collect()
    }

    /// Plans until the planner has no more questions.
    async fn settle(&mut self, run: &Run<'_>) -> Result<()> {
        loop {
            self.schedule = plan::schedule(self.inputs(run))?;
            let questions = std::mem::take(&mut self.schedule.questions);
            if questions.is_empty() {
                let mut schedule = std::mem::take(&mut self.schedule);
                let finder = LazyCell::new(|| run.client.redactor().finder());
                plan::note_hidden_fields(self.inputs(run), &mut schedule, &finder);
                self.schedule = schedule;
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
            Some(remembered) if remembered != self.cluster.0.rediscover(self.client).await? => {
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
        let (adopt, discovery) = (self.adopts(), &ground.discovery);
        let mut stored =
            Stored::read(client, release, &ground, adopt, options.separate_install).await?;
        let seed = ground.seed(&release.owner)?;
        let expected = options.expected.as_ref();
        let now = expected.map_or(client.now().as_second(), |basis| basis.time);
        let renderer = Renderer {
            run: self,
            discovery,
            seed,
            now,
        };
        let mut notes = stand_in::fill(&renderer, &mut stored).await?;
        let mut history = stored.history(release);
        let mut desired = renderer.desired(history.clone()).await?;
        let mut observed = Observed::read(client, release, discovery, stored, &desired).await?;
        let gaps = recovery::Gaps::find(release, &history, &desired, &observed);
        secrets::require_seed(&release.owner, &ground, &desired, &history, &gaps)?;
        while gaps.guess(&mut history, &desired, &observed, ground.seal()) {
            desired = renderer.desired(history.clone()).await?;
            observed =
                Observed::read(client, release, discovery, observed.stored, &desired).await?;
        }
        notes.extend(gaps.conclude(&mut desired, &observed));
        notes.extend(secrets::choose_seals(self, &ground, &seed, &mut desired).await?);
        let mut planned = Planned {
            ground,
            seed,
            now,
            desired,
            observed,
            approval: Approval::None,
            schedule: Schedule::default(),
            unapproved: None,
            notes,
        };
        if expected.is_some() && options.approval != Approval::None {
            planned.settle(self).await?;
            planned.unapproved = Some(planned.report(self).basis);
        }
        planned.approval = options.approval.clone();
        planned.settle(self).await?;
        match &options.approval {
            Approval::Digest(digest) if *digest != planned.schedule.digest => {
                Err(Fault::StaleDigest(digest.clone()).into())
            }
            _ => Ok(planned),
        }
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
}

/// The controller spawns these, and a closure in the wrong place makes them not `Send`.
const _: fn(&Cluster, &Release, &Options) = |cluster, release, options| {
    fn is_send(_: impl Send) {}
    is_send(apply(cluster, release, options, &()));
    is_send(plan(cluster, release, options));
};
