//! A cluster, with the watches that its Engines share.
//!
//! There is one for the controller's own cluster, and one for each distinct kubeconfig that Engines
//! name. The number of watches thus grows with the kinds in use and not with the Engines.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use secateur_applier::Cluster;
use secateur_inventory::{hex, sha256};

use super::{Routes, Watch, WatchTarget, kubeconfig};
use crate::lock;
use crate::metrics::Metrics;

pub(crate) struct Connection {
    pub(crate) cluster: Cluster,
    pub(crate) routes: Routes,
    watches: Mutex<BTreeMap<WatchTarget, Weak<Watch>>>,
    metrics: Arc<Metrics>,
}

impl Connection {
    pub(crate) fn new(cluster: Cluster, metrics: Arc<Metrics>) -> Arc<Self> {
        Arc::new(Self {
            cluster,
            routes: Routes::default(),
            watches: Mutex::default(),
            metrics,
        })
    }

    /// The watch on `target`, started if need be. It runs for as long as any Engine holds it.
    pub(crate) fn watch(&self, target: &WatchTarget) -> Arc<Watch> {
        let mut watches = lock(&self.watches);
        if let Some(watch) = watches.get(target).and_then(Weak::upgrade) {
            return watch;
        }
        let (cluster, routes) = (self.cluster.clone(), self.routes.clone());
        let watch = Arc::new(Watch::start(target.clone(), cluster, routes, &self.metrics));
        watches.retain(|_, watch| watch.strong_count() > 0);
        watches.insert(target.clone(), Arc::downgrade(&watch));
        watch
    }
}

/// Remote clusters, by the digest of their kubeconfig: only Engines with the same credentials
/// share a connection.
#[derive(Default)]
pub(crate) struct Remotes(tokio::sync::Mutex<BTreeMap<String, Weak<Connection>>>);

impl Remotes {
    /// The error says what is wrong with the kubeconfig.
    pub(crate) async fn connect(
        &self,
        kubeconfig: &str,
        metrics: &Arc<Metrics>,
    ) -> Result<Arc<Connection>, String> {
        let digest = hex(&sha256([kubeconfig]));
        let mut remotes = self.0.lock().await;
        if let Some(connection) = remotes.get(&digest).and_then(Weak::upgrade) {
            return Ok(connection);
        }
        let connection = Connection::new(kubeconfig::open(kubeconfig)?, metrics.clone());
        remotes.retain(|_, connection| connection.strong_count() > 0);
        remotes.insert(digest, Arc::downgrade(&connection));
        Ok(connection)
    }
}
