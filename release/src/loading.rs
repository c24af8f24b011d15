//! The one way from a request to a [`Release`], for the command line and the controller alike.
//!
//! Loading can also turn up notes for the user, and conditions that must hold before anything is
//! applied, such as a paused operator. They travel with the release, so that no caller drops them.

use std::sync::Arc;

use secateur_crds::Engine;
use secateur_engine::{Cluster, Error, Loader, Precondition, Request, Resolved};

use crate::error::Fault;
use crate::{Awaited, Release};

/// A release that is ready to plan.
#[non_exhaustive]
pub struct Loaded {
    pub release: Release,
    /// Notes for the user about what was assumed, left out or ambiguous.
    pub notes: Vec<String>,
    preconditions: Vec<Precondition>,
}

/// Reads and checks the Engine that `request` names, with its charts and values.
pub async fn load(loader: &Loader, request: &Request) -> Result<Loaded, Error> {
    Ok(loader.load(request).await?.into())
}

/// Like [`load`], for a release that is to be planned or applied. A component whose `valuesFrom`
/// one of its dependencies may yet bring is [deferred](Release::defer).
pub async fn load_to_apply(loader: &Loader, request: &Request) -> Result<Loaded, Error> {
    let mut loaded = Loaded::from(loader.load_what_can_be(request).await?);
    let release = &mut loaded.release;
    refuse_a_sweep(&release.engine)?;
    if !release.deferred.is_empty() {
        let mut request = request.clone();
        // The branch may move on meanwhile, and both passes are to apply one commit.
        let id = release.revision.trim_start_matches("sha256:");
        let is_commit = id.bytes().all(|it| it.is_ascii_hexdigit());
        request.revision = is_commit
            .then(|| release.revision.clone())
            .or(request.revision);
        release.origin = Some(Arc::new((loader.clone(), request)));
    }
    Ok(loaded)
}

/// Something else installs such an Engine's objects, so they are not ours to write or to remove.
fn refuse_a_sweep(engine: &Engine) -> Result<(), Error> {
    if engine.spec.only_sweeps() {
        let advice = "this Engine has `mode: Sweep`, so it installs nothing; use `secateur sweep`";
        return Err(Error::Refused(advice.to_owned()));
    }
    Ok(())
}

impl Release {
    /// Loads the release once more, if some component waits for its values. `None` if they all
    /// still do.
    pub async fn reloaded(&self) -> Result<Option<Self>, crate::Error> {
        let Some((loader, request)) = self.origin.as_deref() else {
            return Ok(None);
        };
        let again = load_to_apply(loader, request)
            .await
            .map_err(Fault::Reload)?
            .release;
        Ok((again.deferred != self.deferred).then_some(again))
    }
}

impl From<Resolved> for Loaded {
    fn from(resolved: Resolved) -> Self {
        let mut release = Release::new(resolved.engine, resolved.revision, resolved.packages);
        for (component, error) in resolved.failed {
            release.mark_unknown(&component, error);
        }
        for (component, source) in resolved.awaited {
            let (kind, name) = (source.kind.as_str().to_owned(), source.name);
            release.defer(&component, Awaited::Values { kind, name });
        }
        Self {
            release,
            notes: resolved.notes,
            preconditions: resolved.preconditions,
        }
    }
}

impl Loaded {
    /// A release with nothing to check before it is applied.
    pub fn unconditional(release: Release, notes: Vec<String>) -> Self {
        Self {
            release,
            notes,
            preconditions: Vec::new(),
        }
    }

    /// Loads the release that deletes the engine. It needs no chart, so it works even when the
    /// charts are gone.
    pub async fn removal(loader: &Loader, request: &Request) -> Result<Self, Error> {
        let (engine, preconditions) = loader.engine_to_delete(request).await?;
        refuse_a_sweep(&engine)?;
        Ok(Self {
            release: Release::removal(engine),
            notes: Vec::new(),
            preconditions,
        })
    }

    /// Loads the charts for a removal whose records are lost, so that what they render can stand in
    /// for the records' lists.
    ///
    /// A removal has to be able to finish. So only a temporary failure is an error, and a release
    /// that can never be loaded just adds a note.
    pub async fn add_stand_in(&mut self, loader: &Loader, request: &Request) -> Result<(), Error> {
        match loader.load_stand_in(request).await {
            Ok(resolved) => self.release.stand_in = Some(Box::new(Self::from(resolved).release)),
            Err(error) if error.may_pass() => return Err(error),
            Err(error) => self.notes.push(format!(
                "Records are missing and the release cannot be loaded, so whatever they listed stays; \
                 `secateur orphans` finds it. The error was: {error}"
            )),
        }
        Ok(())
    }

    /// The reasons why the release must not be applied to this cluster at present. A plan shows
    /// these as notes.
    pub async fn refusals(&self, cluster: &dyn Cluster) -> Result<Vec<String>, Error> {
        let mut refusals = Vec::new();
        for precondition in &self.preconditions {
            match precondition.check(cluster).await {
                Err(Error::Refused(reason)) => refusals.push(reason),
                other => other?,
            }
        }
        Ok(refusals)
    }

    /// Fails with all the [`refusals`](Self::refusals), if there are any.
    pub async fn check(&self, cluster: &dyn Cluster) -> Result<(), Error> {
        let refusals = self.refusals(cluster).await?;
        if refusals.is_empty() {
            Ok(())
        } else {
            Err(Error::Refused(refusals.join("\n")))
        }
    }
}
