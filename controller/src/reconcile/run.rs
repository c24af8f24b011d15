//! One turn of an Engine: load its release, and apply it or remove it.

mod conclusion;

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use secateur_applier::{Approval, Options, Outcome, Release};
use secateur_crds::{Engine, EngineSpec, GitSource};
use secateur_engine::{Loader, Precondition, Request, Resolved};
use secateur_inventory::{Owner, sha256};
use serde_json::json;

use super::Memory;
use super::inputs::{Access, Copies};
use super::interests::Interests;
use super::schedule::{ANY_AGE, Turn};
use crate::error::{Error, Result};
use crate::events::News;
use crate::term::Term;
use crate::watch::{Address, Notice, Subject, Version};
use crate::webhook::repository_key;

/// What the last turns of an Engine found.
#[derive(Default)]
pub(super) struct Seen {
    applied: Option<Applied>,
    copies: Copies,
    held: usize,
}

#[derive(PartialEq)]
struct Applied {
    generation: Option<i64>,
    revision: String,
    /// Covers what can move without a commit: remote charts, and values from the cluster.
    digest: [u8; 32],
}

pub(super) struct Run<'a> {
    term: &'a Term,
    memory: &'a mut Memory,
    turn: Turn,
    interests: Arc<Interests>,
    outcome: Option<Outcome>,
    news: Vec<News>,
    /// Those that did not end the run.
    errors: Vec<Error>,
}

pub(super) enum Ended {
    /// A poll found the release as it was.
    Unchanged,
    /// The outcome tells how far it came.
    Ran,
    Suspended,
    /// By the included Engine, so a commit can end it.
    SuspendedInSource,
    /// The Engine is deleted, and no longer ours.
    Released,
}

impl<'a> Run<'a> {
    pub(super) fn new(term: &'a Term, memory: &'a mut Memory, turn: Turn) -> Self {
        Self {
            interests: Interests::new(&memory.inbox),
            term,
            memory,
            turn,
            outcome: None,
            news: Vec::new(),
            errors: Vec::new(),
        }
    }

    pub(super) async fn perform(&mut self) -> Result<Ended> {
        let is_deletion = self.turn.request.is_deletion;
        if is_deletion && !self.memory.resource.has_finalizer() {
            return Ok(Ended::Released);
        }
        let stored = self.memory.resource.stored().clone();
        let engine = (stored.0.as_ref()).map_err(|it| Error::Malformed(it.error.clone()))?;
        match (engine.spec.suspend(), is_deletion) {
            (true, true) => self.abandon().await,
            (true, false) => Ok(Ended::Suspended),
            (false, true) => self.remove(engine).await,
            (false, false) => self.release(engine).await,
        }
    }

    /// Listens before anything is read, so that no change falls in between.
    async fn open(&mut self, engine: &Engine) -> Result<Arc<Access>> {
        let (local, interests) = (&self.term.local, self.interests.clone());
        if let Some(source) = &engine.spec.source {
            interests.listen(local, Address::Repository(repository_key(&source.git.url)));
            interests.listen(local, reference(&source.git));
        }
        if self.memory.seen.applied.is_none() || engine.spec.interval.is_some() {
            self.keep_interval(&engine.spec);
        }
        let copies = Some(std::mem::take(&mut self.memory.seen.copies));
        let copies = copies.filter(|_| !self.turn.must_apply).unwrap_or_default();
        let access = Access::open(self.term, &engine.spec, &interests, copies).await?;
        for owner in engine.uid().into_iter().chain([Owner::of(engine).id]) {
            interests.listen(&access.target, Address::Owner(owner));
        }
        for subject in [Subject::Records, Subject::Crds, Subject::ApiServices] {
            interests.watch(&access.target, subject);
        }
        Ok(access)
    }

    fn keep_interval(&mut self, spec: &EngineSpec) {
        if let Some(interval) = spec.interval() {
            self.memory.schedule.interval = interval;
        }
    }

    fn loader(&self, access: &Arc<Access>, max_age: Duration) -> Loader {
        let loader = Loader::new(self.term.service.fetcher.clone());
        loader.with_cluster(access.clone()).with_max_age(max_age)
    }

    async fn release(&mut self, engine: &Engine) -> Result<Ended> {
        let access = self.open(engine).await?;
        let resolved = self.load(engine, &access).await?;
        self.memory.seen.copies = access.take_copies();
        self.keep_interval(&resolved.engine.spec);
        if resolved.engine.spec.suspend() {
            self.memory.seen.applied = None;
            return Ok(Ended::SuspendedInSource);
        }
        let applied = Applied::of(&resolved, self.turn.request.generation);
        if !self.turn.must_apply && self.memory.seen.applied.as_ref() == Some(&applied) {
            return Ok(Ended::Unchanged);
        }
        self.spread(engine, &applied);
        check(&resolved.preconditions, &access).await?;
        // No sooner, so that an Engine whose source never worked can simply be deleted.
        self.memory.resource.add_finalizer(&self.term.engines).await?;
        if self.memory.seen.applied.replace(applied) != self.memory.seen.applied {
            let notes = resolved.notes.into_iter();
            self.news.extend(notes.map(|note| News::normal("Note", note)));
        }
        let release = Release::new(resolved.engine, resolved.revision, resolved.packages);
        self.apply(&access, &release).await;
        Ok(Ended::Ran)
    }

    /// While the source is down or its latest commit is broken, drift is still repaired, from the
    /// commit that was last applied.
    async fn load(&mut self, engine: &Engine, access: &Arc<Access>) -> Result<Resolved> {
        let mut request = Request::resource(engine.clone());
        let loader = self.loader(access, self.turn.max_age);
        let latest = tokio::select! {
            () = self.term.stop.stopped() => return Err(Error::Stopped),
            latest = loader.load(&request) => latest,
        };
        let applied = self.memory.seen.applied.as_ref().filter(|applied| {
            applied.generation == self.turn.request.generation && self.turn.mail.is_stale
        });
        let (Err(_), Some(applied)) = (&latest, applied) else {
            return Ok(latest?);
        };
        request.revision = Some(applied.revision.clone()).filter(|_| engine.spec.source.is_some());
        match self.loader(access, ANY_AGE).load(&request).await {
            Ok(earlier) => {
                self.errors.extend(latest.err().map(Error::from));
                Ok(earlier)
            }
            Err(_) => Ok(latest?),
        }
    }

    /// The first Engine to find a new commit tells the others that follow the same reference.
    fn spread(&self, engine: &Engine, now: &Applied) {
        let before = self.memory.seen.applied.as_ref();
        if let Some(source) = engine.spec.source.as_ref().filter(|_| !self.turn.mail.was_pushed)
            && before.is_some_and(|it| it.generation == now.generation && it.revision != now.revision)
        {
            (self.term.local.routes).send(reference(&source.git), Notice::Pushed);
        }
    }

    async fn remove(&mut self, engine: &Engine) -> Result<Ended> {
        let access = self.open(engine).await?;
        // The included Engine has a say in what may be pruned. A cached copy of it will do.
        let request = Request::resource(engine.clone());
        let (engine, preconditions) =
            match self.loader(&access, self.turn.max_age).engine_to_delete(&request).await {
                Ok(latest) => latest,
                Err(_) => self.load_last_to_delete(request, &access).await?,
            };
        if engine.spec.suspend() {
            return self.abandon().await;
        }
        check(&preconditions, &access).await?;
        let outcome = self.apply(&access, &Release::removal(engine)).await;
        if outcome.error.is_some() || !outcome.pending_prune.is_empty() {
            return Ok(Ended::Ran);
        }
        self.memory.resource.remove_finalizer(&self.term.engines).await?;
        Ok(Ended::Released)
    }

    async fn load_last_to_delete(
        &self,
        mut request: Request,
        access: &Arc<Access>,
    ) -> Result<(Engine, Vec<Precondition>)> {
        request.revision = self.memory.seen.applied.as_ref().map(|it| it.revision.clone());
        Ok(self.loader(access, ANY_AGE).engine_to_delete(&request).await?)
    }

    async fn abandon(&mut self) -> Result<Ended> {
        self.memory.resource.remove_finalizer(&self.term.engines).await?;
        let note = "deleted while suspended, so its objects and records stay";
        self.news.push(News::normal("Kept", note.to_owned()));
        Ok(Ended::Released)
    }

    async fn apply(&mut self, access: &Access, release: &Release) -> &Outcome {
        let digest = self.turn.request.approve.clone();
        let mut options = Options::default();
        options.timeout = Duration::ZERO;
        options.stop = self.term.stop.clone();
        options.approval = self.memory.approvals.of(digest.as_deref());
        let mut outcome = secateur_applier::apply(&access.cluster, release, &options, &()).await;
        if let Some(digest) = digest {
            if outcome.error.as_ref().is_some_and(|error| error.is_stale_digest()) {
                let note = format!("{digest} is not the digest of what is pending, so it was ignored");
                self.news.push(News::warning("StaleApproval", note));
                self.memory.approvals.leave(&digest, [].into());
                options.approval = Approval::None;
                outcome = secateur_applier::apply(&access.cluster, release, &options, &()).await;
            } else if was_executed(&outcome) {
                self.memory.approvals.leave(&digest, outcome.approved.clone());
            }
        }
        let written = outcome.versions.iter().map(|(uid, at)| Version::new(uid, at));
        self.memory.inbox.discount(written.collect());
        for kind in &outcome.kinds {
            self.interests.watch(&access.target, Subject::Objects(kind.clone()));
        }
        if self.memory.approvals.is_spent() && !self.term.stop.is_stopped() {
            self.remove_approval().await;
        }
        self.outcome.insert(outcome)
    }

    async fn remove_approval(&mut self) {
        match self.memory.resource.remove_approval(&self.term.engines).await {
            Ok(()) => {
                self.memory.approvals.clear();
                self.memory.schedule.forget_approval();
            }
            Err(error) => self.errors.push(error),
        }
    }
}

impl Applied {
    fn of(resolved: &Resolved, generation: Option<i64>) -> Self {
        let packages = resolved.packages.iter();
        let digests = packages.map(|(name, package)| package.digest(name, "").to_vec());
        let spec = json!(resolved.engine.spec).to_string().into_bytes();
        Self {
            generation,
            revision: resolved.revision.clone(),
            digest: sha256(digests.chain([spec])),
        }
    }
}

/// Whether the run got past planning, so that its outcome describes the whole engine.
fn was_executed(outcome: &Outcome) -> bool {
    outcome.error.is_none() || !outcome.components.is_empty() || !outcome.pending_prune.is_empty()
}

async fn check(preconditions: &[Precondition], access: &Access) -> Result<()> {
    for precondition in preconditions {
        precondition.check(access).await?;
    }
    Ok(())
}

fn reference(git: &GitSource) -> Address {
    Address::Reference(json!([git.url, git.branch, git.tag, git.commit, git.semver]).to_string())
}
