use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use secateur_applier::Cluster;
use secateur_source::Fetcher;

use crate::Options;
use crate::metrics::Metrics;
use crate::watch::Relay;

/// What outlives a term as leader.
pub(crate) struct Replica {
    pub(crate) options: Options,
    pub(crate) cluster: Cluster,
    pub(crate) identity: String,
    pub(crate) fetcher: Fetcher,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) readiness: Readiness,
    pub(crate) relay: Relay,
}

/// Whether the replica has listed its Engines, or as a standby can read the Lease.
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
