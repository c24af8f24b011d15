//! Reads how each component of an engine is doing, and sums each up as one state.
//!
//! The applier reads the records and the live objects, so no chart is needed.

use std::fmt;

use futures::future::BoxFuture;
use secateur_applier::{Installed, State};
use secateur_crds::{Component, Engine};
use secateur_engine::Request;

use crate::engines::Verdict;
use crate::{Connection, Result};

/// An engine as it is installed.
#[non_exhaustive]
pub struct Status {
    /// With its `include` worked in, as far as that is known.
    pub engine: Engine,
    pub components: Vec<Installed>,
    /// The Engine on the cluster, if a controller has reported on it.
    pub controlled: Option<Engine>,
    pub notes: Vec<String>,
}

/// The status of the engine that `request` names, with the components that its source has now.
pub fn read<'a>(connection: &'a Connection, request: &'a Request) -> BoxFuture<'a, Result<Status>> {
    Box::pin(async move {
        let (mut engine, note) = connection.engine_as_known(request).await?;
        let controlled = connection.controlled(&engine).await?;
        // The source then does not say which components there are to be.
        if note.is_some() || controlled.as_ref().is_some_and(is_rolled_back) {
            engine = installed(connection, &engine).await?.unwrap_or(engine);
        }
        let mut status = of(connection, engine).await?;
        status.controlled = controlled.filter(|it| it.status.is_some());
        status.notes.extend(note);
        Ok(status)
    })
}

/// An Engine of the cluster with the components that were last applied, found without asking its
/// source. So it does not wait for a server, and needs no login for one.
pub async fn as_applied(connection: &Connection, stored: &Engine) -> Result<Engine> {
    if stored.spec.include.is_none() && !is_rolled_back(stored) {
        return Ok(stored.clone());
    }
    let engine = installed(connection, stored).await?;
    let mut engine = engine.unwrap_or_else(|| stored.clone());
    // With no snapshot to read, the controller's report at least has their names.
    for reported in stored.status.iter().flat_map(|it| &it.components) {
        let is_leaving = reported.state == secateur_crds::ComponentState::Removing;
        if !is_leaving && engine.spec.component(&reported.name).is_none() {
            engine.spec.components.push(Component {
                name: reported.name.clone(),
                ..Component::default()
            });
        }
    }
    Ok(engine)
}

/// The status of an engine whose components are known.
pub fn of(connection: &Connection, engine: Engine) -> BoxFuture<'_, Result<Status>> {
    Box::pin(async move {
        let components = if engine.spec.only_sweeps() {
            Vec::new()
        } else {
            secateur_applier::status(&connection.cluster_for(&engine), &engine).await?
        };
        Ok(Status {
            engine,
            components,
            controlled: None,
            notes: Vec::new(),
        })
    })
}

fn is_rolled_back(stored: &Engine) -> bool {
    Verdict::of(stored).state == "RolledBack"
}

async fn installed(connection: &Connection, engine: &Engine) -> Result<Option<Engine>> {
    let release = secateur_applier::installed(&connection.cluster_for(engine), engine).await?;
    Ok(release.map(|it| it.engine().clone()))
}

impl Status {
    /// Whether every component is ready, and a controller, if there is one, agrees.
    pub fn is_ready(&self) -> bool {
        let mut enabled = self
            .components
            .iter()
            .filter(|it| it.enabled && !self.is_external(it));
        enabled.all(|it| ComponentState::of(it) == ComponentState::Ready)
            && self
                .controlled
                .as_ref()
                .is_none_or(|it| Verdict::of(it).ready)
    }

    /// Whether something else installs the component.
    pub fn is_external(&self, component: &Installed) -> bool {
        self.engine
            .spec
            .component(&component.name)
            .is_some_and(Component::externally_managed)
    }

    /// The components that this one has to wait for before it is applied.
    pub fn dependencies_awaited(&self, component: &Installed) -> Vec<String> {
        let is_due =
            component.pending || ComponentState::of(component) == ComponentState::NotInstalled;
        let settings = self
            .engine
            .spec
            .component(&component.name)
            .filter(|_| is_due);
        let awaited = self.components.iter().filter(|other| {
            settings.is_some_and(|it| it.depends_on.contains(&other.name))
                && ComponentState::of(other) != ComponentState::Ready
        });
        Vec::from_iter(
            awaited.map(|it| format!("component {}, which is {}", it.name, ComponentState::of(it))),
        )
    }
}

/// A component's state, by the worst that can be said of it or of any of its objects.
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ComponentState {
    /// The Engine no longer enables it, but it still has a record.
    Removed,
    NotInstalled,
    Failed,
    Progressing,
    /// Nothing is under way, yet an object in its record is missing from the cluster.
    Incomplete,
    Ready,
}

impl ComponentState {
    pub fn of(component: &Installed) -> Self {
        let has = |state| component.objects.iter().any(|object| object.state == state);
        if !component.enabled {
            Self::Removed
        } else if component.revision.is_none() && component.objects.is_empty() {
            Self::NotInstalled
        } else if has(State::Failed) || component.failure.is_some() {
            Self::Failed
        } else if has(State::Waiting) || has(State::Unknown) || component.pending {
            Self::Progressing
        } else if has(State::Absent) {
            Self::Incomplete
        } else {
            Self::Ready
        }
    }
}

/// These words are also the values of `state` in JSON, so programs depend on them.
impl fmt::Display for ComponentState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Removed => "removed",
            Self::NotInstalled => "not installed",
            Self::Failed => "failed",
            Self::Progressing => "progressing",
            Self::Incomplete => "incomplete",
            Self::Ready => "ready",
        })
    }
}
