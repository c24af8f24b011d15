//! The life of a replica: serve, stand by, lead, resign.

use std::sync::Arc;

use futures::FutureExt;
use kube::Api;
use secateur_applier::Cluster;
use secateur_source::{Fetcher, Mode};
use tokio::task::JoinSet;

use crate::leader::Election;
use crate::metrics::Metrics;
use crate::server::{self, Readiness};
use crate::webhook::{self, Relay};
use crate::{Options, StartError, term};

/// What outlives a term as leader.
pub(crate) struct Service {
    pub(crate) options: Options,
    pub(crate) cluster: Cluster,
    pub(crate) identity: String,
    pub(crate) fetcher: Fetcher,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) readiness: Readiness,
    pub(crate) relay: Relay,
}

/// Runs until `shutdown`. Then it stops writing, and releases its Leases.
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
    let service = Arc::new(Service {
        identity: format!("{host}_{:08x}", rand::random::<u32>()),
        fetcher: Fetcher::new(secateur_source::Options::new(Mode::Service)),
        metrics: Arc::new(Metrics::new()?),
        readiness: Readiness::default(),
        relay: Relay::new(leases.clone()),
        cluster,
        options,
    });
    let _servers = listen(&service).await?;
    if service.options.leader_elect {
        let (shard, identity) = (service.options.shard.as_deref(), service.identity.clone());
        take_turns(&service, Election::new(leases, shard, identity), shutdown).await;
    } else {
        term::lead(&service, shutdown).await;
    }
    tracing::info!("stopped");
    Ok(())
}

async fn listen(service: &Service) -> Result<JoinSet<std::io::Result<()>>, StartError> {
    let (mut servers, options) = (JoinSet::new(), &service.options);
    if let Some(hook) = &options.webhook {
        let routes = webhook::routes(hook, service.relay.clone(), &service.metrics)?;
        server::serve(&mut servers, "webhooks", hook.address, routes).await?;
    }
    let routes = server::routes(service.metrics.clone(), service.readiness.clone());
    server::serve(&mut servers, "metrics", options.metrics_address, routes).await?;
    Ok(servers)
}

/// A replica that loses the lead stands by again, so an outage of the API server restarts no pod.
async fn take_turns(
    service: &Arc<Service>,
    mut election: Election,
    shutdown: impl Future<Output = ()>,
) {
    let shutdown = shutdown.shared();
    loop {
        tokio::select! {
            biased;
            () = shutdown.clone() => return election.resign().await,
            () = election.win(&service.readiness) => {}
        }
        let end = async {
            tokio::select! { () = shutdown.clone() => {}, () = election.keep() => {} }
        };
        term::lead(service, end).await;
    }
}

fn is_dns_label(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&name.len()) && name.chars().all(is_allowed) && name.trim_matches('-') == name
}
