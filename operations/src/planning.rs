//! Makes the plan of a release, against a cluster or an earlier release, and carries one out.

use futures::future::BoxFuture;
use secateur_applier::{Cluster, Observer, Options, Outcome, Plan, Release};
use secateur_engine::{Loader, Request};
use secateur_release::Loaded;
use tokio::task::block_in_place;

use crate::{Connection, Result, Sides};

/// The plan from the release that `from` names to that of `request`, with no cluster.
pub async fn compare(loader: &Loader, request: &Request, from: &str) -> Result<(Plan, Sides)> {
    let comparison = loader.compare(request, from).await?;
    let sides = Sides::of(&comparison);
    let [old, new] = [comparison.old, comparison.new].map(|side| Loaded::from(side.release));
    let compare = if request.keep_going {
        secateur_applier::compare_what_can_be
    } else {
        secateur_applier::compare
    };
    let mut plan = block_in_place(|| compare(&old.release, &new.release))?;
    plan.notes.extend(new.notes);
    Ok((plan, sides))
}

/// Loads a release, and gives it with its plan against the cluster.
pub fn against<'a>(
    connection: &'a Connection,
    request: &'a Request,
    options: &'a Options,
) -> BoxFuture<'a, Result<(Plan, Release)>> {
    Box::pin(async move {
        let mut loaded = secateur_release::load_to_apply(&connection.loader(), request).await?;
        let refusals = loaded.refusals(connection).await?.into_iter();
        let cluster = connection.cluster_for(loaded.release.engine());
        let mut plan = loop {
            let error = match secateur_applier::plan(&cluster, &loaded.release, options).await {
                Ok(plan) => break plan,
                Err(error) => error,
            };
            match error.unrendered_component() {
                Some(name) if request.keep_going && loaded.release.packages.contains_key(name) => {
                    loaded.release.mark_unknown(name, error.to_string());
                }
                _ => return Err(error.into()),
            }
        };
        plan.notes.extend(loaded.notes);
        plan.notes
            .extend(refusals.map(|reason| format!("`apply` would refuse: {reason}")));
        Ok((plan, loaded.release))
    })
}

/// What applying a release that is loaded already would do.
pub fn preview<'a>(
    connection: &'a Connection,
    loaded: &'a Loaded,
    options: &'a Options,
) -> BoxFuture<'a, Result<Plan>> {
    Box::pin(async move {
        let cluster = connection.cluster_for(loaded.release.engine());
        let mut plan = secateur_applier::plan(&cluster, &loaded.release, options).await?;
        plan.notes.extend_from_slice(&loaded.notes);
        Ok(plan)
    })
}

/// [`secateur_applier::apply`], boxed.
pub fn apply<'a>(
    cluster: &'a Cluster,
    release: &'a Release,
    options: &'a Options,
    observer: &'a dyn Observer,
) -> BoxFuture<'a, Outcome> {
    Box::pin(secateur_applier::apply(cluster, release, options, observer))
}
