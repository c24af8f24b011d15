//! Removes what an Engine installed once the Engine is deleted, and then lets it go.

use std::sync::Arc;

use secateur_crds::Engine;
use secateur_engine::{Error as LoadError, Request};
use secateur_release::Loaded;

use super::{Ended, Run};
use crate::error::{Error, Result};
use crate::reconcile::access::Access;
use crate::reconcile::events::EngineEvent;
use crate::reconcile::schedule::ANY_AGE;

impl Run<'_> {
    pub(super) async fn remove(&mut self, engine: &Engine) -> Result<Ended> {
        let access = self.open(engine).await?;
        let mut loaded = self.load_to_delete(engine, &access).await?;
        if loaded.release.engine.spec.suspend() {
            return self.abandon("while suspended").await;
        }
        self.note_target(&access);
        loaded.check(&*access).await?;
        let lacks_records = match self.cache.seen.lacked_records {
            Some(known) => known,
            None => secateur_applier::lacks_records(&access.cluster, &loaded.release).await?,
        };
        self.cache.seen.lacked_records = Some(lacks_records);
        if lacks_records {
            self.add_stand_in(&mut loaded, engine, &access).await?;
        }
        let outcome = self.apply(&access, &loaded.release, None).await;
        if outcome.error.is_some() || !outcome.pending_prune.is_empty() {
            return Ok(Ended::Ran);
        }
        self.cache
            .resource
            .remove_finalizer(&self.context.engines)
            .await?;
        Ok(Ended::Released)
    }

    /// The included Engine has a say in what may be pruned. The one that was last applied will do.
    async fn load_to_delete(&self, engine: &Engine, access: &Arc<Access>) -> Result<Loaded> {
        let mut request = Request::resource(engine.clone());
        let loader = self.loader(access, self.due.max_age);
        let latest = self
            .unless_stopped(Loaded::removal(&loader, &request))
            .await;
        let (Err(_), Some(applied)) = (&latest, &self.cache.seen.applied) else {
            return latest;
        };
        request.revision = Some(applied.revision.clone());
        let loader = self.loader(access, ANY_AGE);
        self.unless_stopped(Loaded::removal(&loader, &request))
            .await
            .or(latest)
    }

    /// Loads the release that was last applied, whose objects take the place of lost records.
    async fn add_stand_in(
        &mut self,
        removal: &mut Loaded,
        engine: &Engine,
        access: &Arc<Access>,
    ) -> Result<()> {
        let mut request = Request::resource(engine.clone());
        let applied = self.cache.seen.applied.as_ref();
        request.revision = applied
            .filter(|it| it.source.is_some())
            .map(|it| it.revision.clone());
        let loader = self.loader(access, self.due.max_age);
        self.unless_stopped(removal.add_stand_in(&loader, &request))
            .await?;
        let notes = removal.notes.drain(..);
        self.events
            .extend(notes.map(|note| EngineEvent::warning("Kept", note)));
        Ok(())
    }

    pub(super) async fn abandon(&mut self, when: &str) -> Result<Ended> {
        self.cache
            .resource
            .remove_finalizer(&self.context.engines)
            .await?;
        let note = format!("deleted {when}, so its objects and records stay");
        self.events.push(EngineEvent::normal("Kept", note));
        Ok(Ended::Released)
    }

    /// A fetch can take minutes, and writes nothing to the cluster.
    async fn unless_stopped<T>(
        &self,
        load: impl Future<Output = Result<T, LoadError>>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            () = self.context.stop.stopped() => Err(Error::Stopped),
            loaded = load => Ok(loaded?),
        }
    }
}
