//! What one controller process holds from start to end, whether it leads or stands by.
//!
//! `run` builds it, and the servers, the election and every reconcile share it. What lasts only
//! while the replica leads is in `reconcile::Context`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use secateur_applier::Cluster;
use secateur_engine::BuildCache;
use secateur_release::RenderCache;
use secateur_source::Fetcher;

use crate::Options;
use crate::metrics::Metrics;
use crate::watch::Relay;

/// The settings, clients and caches that all parts of the controller share.
pub(crate) struct Replica {
    pub(crate) options: Options,
    pub(crate) cluster: Cluster,
    /// Names this process in the leader's Lease and in Events.
    pub(crate) identity: String,
    pub(crate) fetcher: Fetcher,
    pub(crate) builds: BuildCache,
    pub(crate) renders: RenderCache,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) readiness: Readiness,
    pub(crate) relay: Relay,
}

/// The answer of `/readyz`. A leader is ready once it has listed its Engines, and a standby while
/// it can read the Lease.
#[derive(Clone, Default)]
pub(crate) struct Readiness(Arc<AtomicBool>);

impl Readiness {
    pub(crate) fn set(&self, is_ready: bool) {
        self.0.store(is_ready, Ordering::Relaxed);
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
