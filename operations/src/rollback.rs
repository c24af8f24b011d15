//! Turns a snapshot into the release that goes back to it. That is then planned and applied like any
//! other.

use futures::future::BoxFuture;
use secateur_applier::Back;
use secateur_crds::Engine;
use secateur_engine::{Precondition, Request};
use secateur_release::{Loaded, Rejected};
use secateur_report::text::short;

use crate::{Connection, Result};

/// What a rollback is prepared for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    Preview,
    Apply,
}

/// The rollback of the engine that `request` names, with its notes, and the number of the release
/// that it goes back to.
pub fn prepare<'a>(
    connection: &'a Connection,
    request: &'a Request,
    back: Back,
    purpose: Purpose,
) -> BoxFuture<'a, Result<(Loaded, u32)>> {
    Box::pin(async move {
        let (engine, note) = connection.engine_as_known(request).await?;
        let (mut loaded, to) = load(connection, &engine, back).await?;
        // The operator would undo the rollback, as it would an apply.
        if purpose == Purpose::Apply
            && (connection.loader().is_operators(request).await).unwrap_or(false)
        {
            Precondition::operator_is_paused(&loaded.release.owner.name)
                .check(connection)
                .await?;
        }
        loaded.notes.extend(note);
        Ok((loaded, to))
    })
}

/// Like [`prepare`], for an Engine that is loaded and checked already.
pub fn load<'a>(
    connection: &'a Connection,
    engine: &'a Engine,
    back: Back,
) -> BoxFuture<'a, Result<(Loaded, u32)>> {
    Box::pin(async move {
        let controlled = connection.controlled(engine).await?;
        let status = controlled.as_ref().and_then(|it| it.status.as_ref());
        let revision = status
            .and_then(|it| it.revision.as_deref())
            .unwrap_or_default();
        let rejected = Rejected::new(revision, controlled.as_ref().map(|it| &it.spec));
        let cluster = connection.cluster_for(engine);
        let release = secateur_applier::rollback(&cluster, engine, back, rejected).await?;
        let to = release.rollback.as_ref().map_or(0, |it| it.to);
        let mut note = format!(
            "This goes back to release {to}, of revision {}.",
            short(&release.revision)
        );
        if controlled.is_some() {
            note += " The controller stays there until the source has another revision or the spec changes.";
        }
        Ok((Loaded::unconditional(release, vec![note]), to))
    })
}
