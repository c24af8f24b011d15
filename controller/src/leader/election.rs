//! Leader election through a Lease, which the leader renews and the standbys read.
//!
//! A replica judges the Lease by how long it has seen it unchanged, never by the times in it, so
//! clocks need not agree.
//!
//! kube-lease-manager would not do: it tells a leader nothing when the API server is out of reach,
//! so a leader that is cut off would go on beside the next one.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use secateur_applier::Class;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::deadline::request;
use crate::error::Result;
use crate::replica::Readiness;

const EXPIRY_SECONDS: u16 = 15;
/// A leader that could not renew for this long stops, well before another may start.
const RENEWAL_DEADLINE: Duration = Duration::from_secs(10);
const RENEWAL: Duration = Duration::from_secs(2);
/// How often a standby reads the Lease.
const LOOK: Duration = Duration::from_secs(1);
/// For one try, so that a connection that hangs leaves time for another.
const PATIENCE: Duration = Duration::from_secs(4);

pub(crate) struct Election {
    leases: Api<Lease>,
    name: String,
    identity: String,
    /// The Lease's `resourceVersion`, and when that was first seen.
    seen: (Option<String>, Instant),
    renewed: Instant,
    /// As we last wrote it. A renewal starts from this, and so takes one request.
    written: Option<Lease>,
}

impl Election {
    pub(crate) fn new(leases: Api<Lease>, shard: Option<&str>, identity: String) -> Self {
        // The dot keeps these apart from the engines' own Leases, which start with `secateur-`.
        let suffix = shard.map(|shard| format!(".{shard}")).unwrap_or_default();
        Self {
            leases,
            name: format!("secateur.leader{suffix}"),
            identity,
            seen: (None, Instant::now()),
            renewed: Instant::now(),
            written: None,
        }
    }

    /// Returns once this replica leads.
    pub(crate) async fn win(&mut self, readiness: &Readiness) {
        tracing::info!(lease = self.name, identity = self.identity, "standing by");
        loop {
            let is_ours = self.try_claim().await;
            readiness.set(is_ours.is_some());
            if is_ours == Some(true) {
                return;
            }
            sleep(LOOK).await;
        }
    }

    /// Returns once this replica may no longer lead.
    pub(crate) async fn keep(&mut self) {
        loop {
            let deadline = self.renewed + RENEWAL_DEADLINE;
            let renew = async {
                sleep(RENEWAL).await;
                self.try_claim().await
            };
            if let Err(_) | Ok(Some(false)) = timeout_at(deadline, renew).await {
                return tracing::warn!(lease = self.name, "lost the lead");
            }
        }
    }

    /// Lets a standby start at once. A Lease that cannot be released expires.
    pub(crate) async fn resign(&self) {
        let release = async {
            // A renewal that was cut short may land in between, and cause a conflict.
            while let Err(error) = self.release().await {
                if error.class() != Class::Conflict {
                    return tracing::warn!(lease = self.name, "{error}");
                }
            }
        };
        let _ = timeout(PATIENCE, release).await;
    }

    async fn release(&self) -> Result<()> {
        let Some(mut lease) = self.read().await?.filter(|lease| self.holds(lease)) else {
            return Ok(());
        };
        lease.spec.get_or_insert_default().holder_identity = None;
        self.write(&lease).await.map(drop)
    }

    /// Whether the Lease is ours, or `None` if the server did not say.
    async fn try_claim(&mut self) -> Option<bool> {
        match timeout(PATIENCE, self.claim()).await {
            Ok(Ok(is_ours)) => return Some(is_ours),
            Ok(Err(error)) => tracing::warn!(lease = self.name, "{error}"),
            Err(_) => tracing::warn!(lease = self.name, "the API server did not answer in time"),
        }
        None
    }

    async fn claim(&mut self) -> Result<bool> {
        let started = Instant::now();
        let mut lease = match self.written.take() {
            Some(lease) => lease,
            None => self.read().await?.unwrap_or_default(),
        };
        if self.seen.0 != lease.resource_version() {
            self.seen = (lease.resource_version(), Instant::now());
        }
        let has_expired = self.seen.1.elapsed().as_secs() >= EXPIRY_SECONDS.into();
        let is_ours = self.holds(&lease);
        if !is_ours && holder(&lease).is_some() && !has_expired {
            return Ok(false);
        }
        lease.metadata.name = Some(self.name.clone());
        let spec = lease.spec.get_or_insert_default();
        spec.renew_time = Some(MicroTime(Timestamp::now()));
        spec.lease_duration_seconds = Some(EXPIRY_SECONDS.into());
        if !is_ours {
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time.clone_from(&spec.renew_time);
            spec.lease_transitions =
                Some(spec.lease_transitions.map_or(0, |n| n.saturating_add(1)));
        }
        self.written = Some(self.write(&lease).await?);
        self.renewed = started;
        Ok(true)
    }

    fn holds(&self, lease: &Lease) -> bool {
        holder(lease) == Some(&self.identity)
    }

    async fn read(&self) -> Result<Option<Lease>> {
        request("read the leader's Lease", self.leases.get_opt(&self.name)).await
    }

    async fn write(&self, lease: &Lease) -> Result<Lease> {
        let (attempt, options) = ("write the leader's Lease", PostParams::default());
        match lease.metadata.resource_version {
            Some(_) => request(attempt, self.leases.replace(&self.name, &options, lease)).await,
            None => request(attempt, self.leases.create(&options, lease)).await,
        }
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    let holder = lease.spec.as_ref()?.holder_identity.as_deref();
    holder.filter(|holder| !holder.is_empty())
}
