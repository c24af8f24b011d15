//! The entry point: starts the servers, then leads, or competes for the lead, until shutdown.

use std::sync::Arc;

use kube::Api;
use secateur_applier::Cluster;
use secateur_engine::BuildCache;
use secateur_release::RenderCache;
use secateur_source::{Fetcher, Mode};

use crate::leader::{self, Election};
use crate::metrics::Metrics;
use crate::replica::{Readiness, Replica};
use crate::watch::Relay;
use crate::{Options, StartError, http};

/// Runs one replica until `shutdown` completes. Then it stops writing, and releases its Leases so
/// that another replica need not wait for them to expire.
pub async fn run(
    cluster: Cluster,
    options: Options,
    shutdown: impl Future<Output = ()>,
) -> Result<(), StartError> {
    if let Some(shard) = options.shard.as_ref().filter(|name| !is_dns_label(name)) {
        return Err(StartError::Shard(shard.clone()));
    }
    let leases = match &options.namespace {
        Some(namespace) => Api::namespaced(cluster.client(), namespace),
        None => Api::default_namespaced(cluster.client()),
    };
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "secateur".to_owned());
    let metrics = Arc::new(Metrics::new()?);
    let (builds, renders) = (metrics.builds.clone(), metrics.renders.clone());
    let replica = Arc::new(Replica {
        identity: format!("{host}_{:08x}", rand::random::<u32>()),
        fetcher: Fetcher::new(secateur_source::Options::new(Mode::Service)),
        builds: BuildCache::new(move || builds.inc()),
        renders: RenderCache::new(move || renders.inc()),
        metrics,
        readiness: Readiness::default(),
        relay: Relay::new(leases.clone()),
        cluster,
        options,
    });
    let _servers = http::listen(&replica).await?;
    if replica.options.leader_elect {
        let (shard, identity) = (replica.options.shard.as_deref(), replica.identity.clone());
        leader::lead_when_elected(&replica, Election::new(leases, shard, identity), shutdown).await;
    } else {
        leader::lead(&replica, shutdown).await;
    }
    tracing::info!("stopped");
    Ok(())
}

fn is_dns_label(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&name.len()) && name.chars().all(is_allowed) && name.trim_matches('-') == name
}
