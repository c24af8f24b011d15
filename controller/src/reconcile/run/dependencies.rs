//! Reads the Engines that this one depends on, and has `promotion` say what it may apply. It also
//! notes each run in the trail that this Engine's own dependants read.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ListParams;
use secateur_crds::{Engine, RevisionStatus};
use secateur_engine::Request;
use tokio::time::Instant;

use super::Run;
use crate::deadline::request;
use crate::error::{Error, Result};
use crate::promotion::{Decision, Gate, Turn, cycle_through, reference_digest};
use crate::reconcile::access::Access;
use crate::reconcile::report::{ROLLED_BACK, State, Verdict};
use crate::stored::StoredEngine;
use crate::watch::{Topic, WatchTarget};

/// A longer `readyFor` is looked at again after this time, which keeps the timer in range.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

type Engines = BTreeMap<String, Option<Arc<StoredEngine>>>;

impl Run<'_> {
    /// Never [`Turn::AskSource`].
    pub(super) async fn turn(&mut self, engine: &Engine, access: &Arc<Access>) -> Result<Turn> {
        let wanted = &engine.spec.depends_on;
        if wanted.is_empty() {
            self.cache.seen.waits_for = None;
            return Ok(Turn::Latest);
        }
        if engine.spec.source.is_none() && wanted.iter().any(|it| it.same_revision()) {
            return Err(Error::NoRevision);
        }
        let others = self.read_dependencies(engine).await?;
        let named = |name: &String| others.get(name)?.as_ref()?.0.as_ref().ok();
        let gate = Gate {
            dependencies: wanted.iter().map(|it| (it, named(&it.name))).collect(),
            reference: reference_digest(&engine.spec),
            generation: self.due.request.generation,
            current: self.current(engine),
            now: Timestamp::now(),
        };
        let mut decision = gate.decide(None);
        if decision.turn == Turn::AskSource {
            let (loader, request) = (
                self.loader(access, self.due.max_age),
                Request::resource(engine.clone()),
            );
            let load = secateur_release::load_to_apply(&loader, &request);
            let head = self.load_while_repairing(load, engine, access).await?;
            decision = gate.decide(Some(&head.release.revision));
        }
        let Decision {
            turn,
            waits_for,
            changes_at,
        } = decision;
        self.promotes_at = changes_at.map(|at| {
            let left = Duration::try_from(at.duration_since(Timestamp::now())).unwrap_or_default();
            Instant::now() + left.min(LONGEST_WAIT)
        });
        // A poll that finds the release unchanged would leave the status as it is.
        self.due.must_apply |= self.cache.seen.waits_for != waits_for;
        self.cache.seen.waits_for = waits_for;
        Ok(match turn {
            Turn::Take(_) if engine.spec.source.is_none() => Turn::Latest,
            turn => turn,
        })
    }

    /// A status that was written before there were trails still names a revision.
    fn current(&self, engine: &Engine) -> Option<RevisionStatus> {
        self.cache.trail.0.first().cloned().or_else(|| {
            let revision = self.cache.resource.status()?.revision.clone()?;
            Some(RevisionStatus::new(
                revision,
                reference_digest(&engine.spec),
                MicroTime(Timestamp::now()),
            ))
        })
    }

    /// All that the Engine depends on, however indirectly, since any of them can close a cycle.
    async fn read_dependencies(&self, engine: &Engine) -> Result<Engines> {
        let names =
            |it: &Engine| Vec::from_iter(it.spec.depends_on.iter().map(|it| it.name.clone()));
        let (mut found, mut unread) = (Engines::new(), names(engine));
        let mut needs = BTreeMap::from([(engine.name_any(), names(engine))]);
        while let Some(name) = unread.pop() {
            if needs.contains_key(&name) {
                continue;
            }
            let other = self.read_engine(&name).await?;
            let next = other
                .as_ref()
                .and_then(|it| it.0.as_ref().ok())
                .map(names)
                .unwrap_or_default();
            unread.extend(next.clone());
            needs.insert(name.clone(), next);
            found.insert(name, other);
        }
        cycle_through(&engine.name_any(), &needs).map_or(Ok(found), |it| Err(Error::Cycle(it)))
    }

    /// Only an Engine of another shard costs a request and a watch.
    async fn read_engine(&self, name: &str) -> Result<Option<Arc<StoredEngine>>> {
        let local = &self.context.local;
        self.subscriptions
            .listen(local, Topic::Engine(name.to_owned()));
        if let Some(engine) = self.context.named(name) {
            return Ok(Some(engine));
        }
        self.subscriptions.watch(local, WatchTarget::Engines);
        // The controller's role has `list` but not `get`. The schema allows no name that would
        // change the selector's meaning.
        let only = ListParams::default().fields(&format!("metadata.name={name}"));
        let listed = request(
            "read the Engines in dependsOn",
            self.context.engines.list(&only),
        )
        .await?;
        Ok(listed.items.into_iter().next().map(Arc::new))
    }

    /// `health` says whether the loaded revision's objects are ready, if the run looked at them.
    pub(super) fn extend_trail(&mut self, health: Option<bool>, verdict: &Verdict) {
        let stored = self.cache.resource.stored().clone();
        let (trail, now) = (&mut self.cache.trail, Timestamp::now());
        let Some(engine) = stored
            .0
            .as_ref()
            .ok()
            .filter(|_| !self.due.request.is_deletion)
        else {
            return trail.look_away(now);
        };
        let seen = if verdict.reason == ROLLED_BACK {
            let newest = trail.0.first().map(|it| it.revision.clone());
            self.loaded.clone().or(newest).zip(Some(false))
        } else {
            self.loaded.clone().zip(health)
        };
        let is_watched = self.cache.seen.applied.is_some() && !self.due.triggers.is_stale;
        match seen {
            Some((revision, is_ready)) => {
                let reference = reference_digest(&engine.spec);
                trail.note(
                    &revision,
                    reference,
                    self.due.request.generation,
                    is_ready,
                    now,
                );
            }
            // The source is down, say, but no watch has seen an object change.
            None if is_watched && verdict.state != State::Suspended => {}
            None => trail.look_away(now),
        }
    }
}
