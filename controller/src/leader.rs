//! Leading: only one replica of a shard may act on its Engines at a time.
//!
//! `election` decides which. While this replica leads, `tasks` has its Engines reconciled. Each
//! time it takes the lead it starts with a new [`Context`], since another leader may have changed
//! anything in between.

mod election;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, future};
use kube::runtime::reflector;
use tokio::time::timeout;

use crate::metrics::GaugeShare;
use crate::reconcile::{Context, finish_notifying};
use crate::replica::Replica;
pub(crate) use election::Election;

/// How long stopped runs get to release their Leases.
const GRACE: Duration = Duration::from_secs(5);
/// How long notifications that are being sent get after that.
const NOTIFYING_GRACE: Duration = Duration::from_secs(2);

/// A replica that loses the lead stands by again, so an outage of the API server restarts no pod.
pub(crate) async fn lead_when_elected(
    replica: &Arc<Replica>,
    mut election: Election,
    shutdown: impl Future<Output = ()>,
) {
    let shutdown = shutdown.shared();
    loop {
        tokio::select! {
            biased;
            () = shutdown.clone() => return election.resign().await,
            () = election.win(&replica.readiness) => {}
        }
        let end = async {
            tokio::select! { () = shutdown.clone() => {}, () = election.keep() => {} }
        };
        lead(replica, end).await;
    }
}

/// Reconciles until `end`, then stops the runs that are under way.
pub(crate) async fn lead(replica: &Arc<Replica>, end: impl Future<Output = ()>) {
    tracing::info!(shard = replica.options.shard, "leading");
    let _leading = GaugeShare::of(&replica.metrics.leader, 1);
    let (store, writer) = reflector::store();
    let context = Arc::new(Context::new(replica, store));
    // A task of its own, so that no flood of events delays the renewal of the Lease.
    let mut work = tokio::spawn(tasks::reconcile_all(context.clone(), writer));
    tokio::select! {
        () = end => {}
        () = follow_pushes(&context) => {}
        // A replica must not go on leading with nothing behind it.
        _ = &mut work => tracing::error!("the reconcile loop ended abruptly"),
    }
    context.stop.stop();
    if !work.is_finished() && timeout(GRACE, &mut work).await.is_err() {
        work.abort();
    }
    let _ = timeout(NOTIFYING_GRACE, finish_notifying(&context)).await;
    context.forget_engines();
}

/// Never returns, since that would end the lead.
async fn follow_pushes(context: &Context) {
    let replica = &context.replica;
    if replica.options.webhook.is_some() {
        let pushed = |repository| context.note_push(repository);
        replica.relay.follow(&replica.metrics, pushed).await;
    }
    future::pending().await
}
