//! One run of an Engine: load its release and apply it, or remove it if the Engine is being
//! deleted (`removal`). Where the release cannot be applied, drift is still undone (`repair`).
//!
//! The loader and the applier are those of the CLI. `conclusion` then turns the result into a
//! status, Events and the time of the next run.

mod announcing;
mod applying;
mod conclusion;
mod dependencies;
mod removal;
mod repair;
mod rollback;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use kube::ResourceExt;
use secateur_applier::{Outcome, Release};
use secateur_crds::{Engine, EngineSpec, EngineStatus, Source};
use secateur_engine::{Error as LoadError, Loader, Request};
use secateur_inventory::{Owner, sha256};
use serde_json::json;
use tokio::time::Instant;

use super::access::{Access, CachedInputs};
use super::attempts::Attempts;
use super::events::EngineEvent;
use super::schedule::{ANY_AGE, DueRun};
use super::subscriptions::Subscriptions;
use super::{Context, EngineCache};
use crate::error::{Error, Result};
use crate::promotion::{Turn, followed};
use crate::watch::{Notice, Topic, WatchTarget, repository_key};

/// What the Engine's earlier runs found, by which a poll can tell that nothing has changed.
#[derive(Default)]
pub(super) struct LastSeen {
    applied: Option<Applied>,
    /// The digest of the last release that was new, whether it got applied or not.
    tried: Option<[u8; 32]>,
    copies: CachedInputs,
    held: usize,
    /// The last run's notes, so that each is told once.
    notes: String,
    /// As the removal began. The records that it deletes itself are not lost.
    lacked_records: Option<bool>,
    /// Whether any run has got far enough to watch the engine's objects.
    is_watching: bool,
    is_suspended_in_source: bool,
    /// The components that the last release had suspended, perhaps in an included Engine.
    suspended: Vec<String>,
    /// What in `dependsOn` keeps the Engine from anything newer.
    waits_for: Option<String>,
}

impl LastSeen {
    /// What the status tells of the runs of an earlier leader.
    pub(super) fn after(status: Option<&EngineStatus>) -> Self {
        let mut conditions = status.into_iter().flat_map(|it| &it.conditions);
        Self {
            is_suspended_in_source: conditions.any(|it| it.reason == "Suspended"),
            ..Self::default()
        }
    }
}

#[derive(PartialEq)]
struct Applied {
    generation: Option<i64>,
    /// As [`reference`] names it.
    source: Option<String>,
    revision: String,
    /// Covers what can move without a commit: remote charts, and values from the cluster.
    digest: [u8; 32],
}

pub(super) struct Run<'a> {
    context: &'a Context,
    cache: &'a mut EngineCache,
    due: DueRun,
    /// Tells the lanes that the run has got past its source, to the controller's own cluster.
    is_on_own_cluster: &'a AtomicBool,
    subscriptions: Arc<Subscriptions>,
    /// The revision, once the source has given one.
    loaded: Option<String>,
    /// The revision that the run set out to apply, even if it then fell back on another.
    attempted: Option<String>,
    /// When the `readyFor` of a dependency will be over.
    promotes_at: Option<Instant>,
    /// Set if the outcome is that of a rollback.
    rolled_back: Option<rollback::RolledBack>,
    /// Whether the release had used up its `timeout` when it was last applied.
    is_overdue: bool,
    outcome: Option<Outcome>,
    events: Vec<EngineEvent>,
    /// Those that did not end the run.
    errors: Vec<Error>,
    /// Whether the changes that the watches have seen so far were repaired from a snapshot.
    has_repaired: bool,
    /// Some component waits for its values, and so was left out of the run.
    is_partial: bool,
    /// The postponed repairs are those that were not due at this time.
    began: Instant,
}

pub(super) enum Ended {
    /// A poll found the release as it was.
    Unchanged,
    /// The Engine is failing and its retry is not due, so only drift was seen to.
    Repaired,
    /// A sweep waits while the operator upgrades, for this reason.
    AwaitsOperator(String),
    /// `dependsOn` lets nothing be applied yet.
    AwaitsEngine,
    /// The outcome tells how far it came.
    Ran,
    Suspended,
    /// By the included Engine, so a commit can end it.
    SuspendedInSource,
    /// The Engine is deleted, and no longer ours.
    Released,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        context: &'a Context,
        cache: &'a mut EngineCache,
        due: DueRun,
        is_on_own_cluster: &'a AtomicBool,
    ) -> Self {
        Self {
            subscriptions: Subscriptions::new(&cache.inbox),
            context,
            cache,
            due,
            is_on_own_cluster,
            loaded: None,
            attempted: None,
            promotes_at: None,
            rolled_back: None,
            is_overdue: false,
            outcome: None,
            events: Vec::new(),
            errors: Vec::new(),
            has_repaired: false,
            is_partial: false,
            began: Instant::now(),
        }
    }

    pub(super) async fn perform(&mut self) -> Result<Ended> {
        let is_deletion = self.due.request.is_deletion;
        if is_deletion && !self.cache.resource.has_finalizer() {
            return Ok(Ended::Released);
        }
        let stored = self.cache.resource.stored().clone();
        let engine = (stored.0.as_ref()).map_err(|it| Error::Malformed(it.error.clone()))?;
        match (engine.spec.suspend(), is_deletion) {
            (true, true) => self.abandon("while suspended").await,
            (false, true) if engine.spec.only_sweeps() => self.abandon("in mode Sweep").await,
            (true, false) => {
                // The time of a pause does not count against a release's `timeout`.
                self.cache.attempts = Attempts::default();
                Ok(Ended::Suspended)
            }
            (false, true) => self.remove(engine).await,
            (false, false) => self.release(engine).await,
        }
    }

    /// Listens before anything is read, so that no change falls in between.
    async fn open(&mut self, engine: &Engine) -> Result<Arc<Access>> {
        let (local, subscriptions) = (&self.context.local, self.subscriptions.clone());
        if let Some(source) = &engine.spec.source {
            subscriptions.listen(local, Topic::Repository(repository_key(source.url())));
            subscriptions.listen(local, Topic::Reference(reference(source)));
        }
        if self.cache.seen.applied.is_none() || engine.spec.interval.is_some() {
            self.keep_interval(&engine.spec);
        }
        let copies = Some(std::mem::take(&mut self.cache.seen.copies));
        let copies = copies.filter(|_| !self.due.must_apply).unwrap_or_default();
        let access = Access::open(self.context, &engine.spec, &subscriptions, copies).await?;
        for owner in engine.uid().into_iter().chain([Owner::of(engine).id]) {
            subscriptions.listen(&access.target, Topic::Owner(owner));
        }
        for target in [
            WatchTarget::Records,
            WatchTarget::Crds,
            WatchTarget::ApiServices,
        ] {
            subscriptions.watch(&access.target, target);
        }
        Ok(access)
    }

    fn keep_interval(&mut self, spec: &EngineSpec) {
        if let Some(interval) = spec.interval() {
            self.cache.schedule.interval = interval;
        }
    }

    fn loader(&self, access: &Arc<Access>, max_age: Duration) -> Loader {
        let (local, subscriptions) = (self.context.local.clone(), self.subscriptions.clone());
        let listen = move |url: &str| {
            subscriptions.listen(&local, Topic::Fetched(url.to_owned()));
            subscriptions.listen(&local, Topic::Repository(repository_key(url)));
        };
        let replica = &self.context.replica;
        let loader = Loader::new(replica.fetcher.clone()).with_builds(replica.builds.clone());
        let loader = loader.with_source_listener(Arc::new(listen));
        loader.with_cluster(access.clone()).with_max_age(max_age)
    }

    async fn release(&mut self, engine: &Engine) -> Result<Ended> {
        let access = self.open(engine).await?;
        if self.due.only_repairs {
            self.repair_if_due(engine, &access).await;
            return Ok(Ended::Repaired);
        }
        if engine.spec.only_sweeps() {
            let request = Request::resource(engine.clone());
            return match self
                .deliver(engine, &request, self.due.max_age, &access)
                .await
            {
                Err(Error::Load(LoadError::Unsettled(why))) => Ok(Ended::AwaitsOperator(why)),
                ended => ended,
            };
        }
        let ended = self.deliver_latest(engine, &access).await;
        let error = self.outcome.as_ref().and_then(|it| it.error.as_ref());
        let is_stuck = match &ended {
            // The Engine may not be applied at all for now, as while an operator runs in its place.
            Err(Error::Load(LoadError::Refused(_)) | Error::Stopped) => false,
            Err(_) | Ok(Ended::AwaitsEngine) => true,
            Ok(_) => error.is_some_and(|it| it.waiting().is_none() && !it.is_busy()),
        };
        if is_stuck || self.is_partial {
            self.repair_if_due(engine, &access).await;
        }
        ended
    }

    /// While the source is down or its latest commit is refused, the commit that was last applied
    /// takes its place, so that its rollout goes on.
    async fn deliver_latest(&mut self, engine: &Engine, access: &Arc<Access>) -> Result<Ended> {
        let mut request = Request::resource(engine.clone());
        request.revision = match self.turn(engine, access).await? {
            Turn::Latest => None,
            Turn::Take(revision) => Some(revision),
            Turn::Wait | Turn::AskSource => return Ok(Ended::AwaitsEngine),
        };
        let latest = self
            .deliver(engine, &request, self.due.max_age, access)
            .await;
        self.attempted = self.loaded.clone().or(request.revision.clone());
        let Some(revision) = self.fallback(&latest) else {
            return latest;
        };
        let of_outcome = self.outcome.take().and_then(|outcome| outcome.error);
        self.errors
            .extend(latest.err().or(of_outcome.map(Error::from)));
        request.revision = Some(revision);
        self.deliver(engine, &request, ANY_AGE, access).await
    }

    /// The commit to repair from, if the latest was refused before any write.
    fn fallback(&self, latest: &Result<Ended>) -> Option<String> {
        let is_refused = latest.is_err() || self.outcome.as_ref().is_some_and(was_refused);
        let applied = self.cache.seen.applied.as_ref()?;
        let would_help = self.due.triggers.is_stale
            && applied.source.is_some()
            && applied.generation == self.due.request.generation
            && self.loaded.as_ref() != Some(&applied.revision);
        (is_refused && would_help).then(|| applied.revision.clone())
    }

    async fn deliver(
        &mut self,
        engine: &Engine,
        request: &Request,
        max_age: Duration,
        access: &Arc<Access>,
    ) -> Result<Ended> {
        let loader = self.loader(access, max_age);
        let load = async {
            if engine.spec.only_sweeps() {
                secateur_release::load_sweep(&loader, request).await
            } else {
                secateur_release::load_to_apply(&loader, request).await
            }
        };
        let loaded = self.load_while_repairing(load, engine, access).await?;
        let release = &loaded.release;
        self.loaded = Some(release.revision.clone());
        self.cache.seen.copies = access.copies();
        self.keep_interval(&release.engine.spec);
        self.cache.seen.is_suspended_in_source = release.engine.spec.suspend();
        if release.engine.spec.suspend() {
            (self.cache.seen.applied, self.cache.attempts) = Default::default();
            return Ok(Ended::SuspendedInSource);
        }
        // A digest reads every file of a chart, so each is taken once for all that need it.
        let packages = release.packages.iter();
        let digests = Vec::from_iter(packages.map(|(name, package)| package.digest(name, "")));
        let applied = Applied::of(release, &digests, self.due.request.generation);
        let is_new = self.cache.seen.applied.as_ref() != Some(&applied);
        if !is_new && !self.due.must_apply {
            return Ok(Ended::Unchanged);
        }
        if is_new {
            self.cache.schedule.forget_failed_hooks();
            self.due.retry_hooks = true;
            // Not while a refused release is tried again and again.
            if self.cache.seen.tried.replace(applied.digest) != Some(applied.digest) {
                self.cache.contests.forget();
                self.cache.attempts = Attempts::default();
            }
        }
        let handled = self
            .cache
            .resource
            .status()
            .and_then(|it| it.last_handled_reconcile.as_ref());
        // To ask for a run is to ask for more tries, but it buys no time for one that is under way.
        if self.cache.attempts.is_spent()
            && self.cache.attempts.doomed.is_none()
            && handled != self.due.request.reconcile.as_ref()
        {
            self.cache.attempts = Attempts::default();
        }
        let suspended = release
            .engine
            .spec
            .components
            .iter()
            .filter(|it| it.suspend());
        self.cache.seen.suspended = suspended.map(|it| it.name.clone()).collect();
        self.note_target(access);
        loaded.check(&**access).await?;
        // No sooner, so that an Engine whose source never worked can simply be deleted.
        if release.sweep.is_none() {
            let engines = &self.context.engines;
            self.cache.resource.add_finalizer(engines).await?;
        }
        self.is_partial = !release.deferred.is_empty();
        let outcome = self
            .apply_or_roll_back(engine, access, release, &digests)
            .await?;
        if is_new && (was_executed(outcome) || outcome.wrote) {
            self.spread(&applied);
            self.cache.seen.applied = Some(applied);
            let notes = loaded.notes.join("; ");
            self.events
                .extend((!notes.is_empty()).then(|| EngineEvent::normal("Note", notes)));
        }
        Ok(Ended::Ran)
    }

    fn note_target(&self, access: &Access) {
        let is_on_own_cluster = Arc::ptr_eq(&access.target, &self.context.local);
        self.is_on_own_cluster
            .store(is_on_own_cluster, Ordering::Relaxed);
    }

    /// The first Engine to apply a new commit tells the others that follow the same reference.
    fn spread(&self, now: &Applied) {
        let before = self.cache.seen.applied.as_ref();
        if let Some(source) = now
            .source
            .as_ref()
            .filter(|_| !self.due.triggers.was_pushed)
            && before.is_some_and(|it| it.source == now.source && it.revision != now.revision)
        {
            self.context
                .local
                .routes
                .send(Topic::Reference(source.clone()), Notice::Pushed);
        }
    }
}

impl Applied {
    fn of(release: &Release, digests: &[[u8; 32]], generation: Option<i64>) -> Self {
        let digests = digests.iter().map(|digest| digest.to_vec());
        let spec = json!(release.engine.spec).to_string().into_bytes();
        Self {
            generation,
            source: release.engine.spec.source.as_ref().map(reference),
            revision: release.revision.clone(),
            digest: sha256(digests.chain([spec])),
        }
    }
}

/// Whether the run got past planning, so that its outcome describes the whole engine.
fn was_executed(outcome: &Outcome) -> bool {
    outcome.error.is_none() || !outcome.components.is_empty() || !outcome.pending_prune.is_empty()
}

fn was_refused(outcome: &Outcome) -> bool {
    let has_failed = outcome.error.as_ref().is_some_and(|error| !error.is_busy());
    has_failed && !outcome.wrote && !was_executed(outcome)
}

/// A source's URL, and what is followed there.
fn reference(source: &Source) -> String {
    json!([source.url(), followed(source)]).to_string()
}
