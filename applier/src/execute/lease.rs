//! Lets only one run of an engine write at a time, by a Kubernetes Lease.
//!
//! The Lease is read at the start of a run and taken only at the first write, on condition that it
//! has not changed. That proves that no other run came in between, and lets a run that changes
//! nothing write nothing.
//!
//! If another run holds the Lease at the start, this one takes it when it is free, and then plans.
//!
//! The executor writes through a client with a fence, which refuses writes unless the Lease was
//! renewed recently. So a run that has lost the Lease stops even before it finds out.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use secateur_cluster::{Client, Failure, Fence, Form, Live, Mode, Resource};
use secateur_inventory::gate::Gate;
use secateur_inventory::{ENGINE_LABEL, ObjectId, Owner, hex};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::error::{Fault, Result, TESTER};
use crate::observe::lease_id;
use crate::{Event, Observer};

/// How often the holder renews the Lease.
const RENEWAL: Duration = Duration::from_secs(2);
/// How long a renewal permits writes. It is well below `EXPIRY`, so a holder that cannot renew
/// stops writing before another may take over.
const FENCE: Duration = Duration::from_secs(10);
/// How long after its last renewal the Lease is free to take.
const EXPIRY: Duration = Duration::from_secs(15);
/// The server's time is known from its `Date` header, which has only whole seconds.
const CLOCK_DOUBT: Duration = Duration::from_secs(1);
const LOOK_AGAIN: Duration = Duration::from_millis(250);

/// One run's handle on the engine's Lease.
pub(crate) struct Lock {
    lease: Arc<Lease>,
    writer: Client,
    renewer: Mutex<Option<Renewer>>,
}

/// The part of a [`Lock`] that is shared with the task that renews it.
struct Lease {
    client: Client,
    id: ObjectId,
    engine: String,
    holder: String,
    fence: Arc<Fence>,
    /// As last read or written.
    seen: Mutex<Option<Live>>,
}

/// The task that renews the Lease. Dropping this stops it.
struct Renewer(JoinHandle<()>);

impl Drop for Renewer {
    fn drop(&mut self) {
        self.0.abort();
    }
}

fn holder_of(lease: &Live) -> Option<&str> {
    lease.body["spec"]["holderIdentity"]
        .as_str()
        .filter(|holder| !holder.is_empty())
}

fn renewed(lease: &Live) -> Option<Timestamp> {
    lease.body["spec"]["renewTime"].as_str()?.parse().ok()
}

impl Lock {
    pub(crate) fn new(client: &Client, owner: &Owner) -> Self {
        Self::signed(client, owner, "")
    }

    /// Its holder's name tells whoever waits for it that no release is under way.
    pub(crate) fn for_tests(client: &Client, owner: &Owner) -> Self {
        Self::signed(client, owner, TESTER)
    }

    fn signed(client: &Client, owner: &Owner, suffix: &str) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "secateur".to_owned());
        let nonce = hex(&getrandom::u64().unwrap_or_default().to_be_bytes());
        let fence = Arc::<Fence>::default();
        Self {
            writer: client.fenced(fence.clone()),
            renewer: Mutex::default(),
            lease: Arc::new(Lease {
                client: client.express(),
                id: lease_id(owner),
                engine: owner.name.clone(),
                holder: format!("{host}-{}-{nonce}{suffix}", std::process::id()),
                fence,
                seen: Mutex::default(),
            }),
        }
    }

    /// The client that can write only while the Lease is held.
    pub(crate) fn client(&self) -> Client {
        self.writer.clone()
    }

    /// Reads the Lease, and says whether another run has it.
    pub(crate) async fn look(&self) -> Result<bool> {
        let mut seen = self.lease.seen.lock().await;
        *seen = self.lease.read().await?;
        Ok(seen
            .as_ref()
            .is_some_and(|seen| self.lease.rival(seen).is_some()))
    }

    /// Takes the Lease if it is still as it was seen.
    pub(super) async fn take(&self) -> Result<()> {
        let mut renewer = self.renewer.lock().await;
        if renewer.is_none() {
            if !self.lease.claim().await? {
                return Err(Fault::Overtaken.into());
            }
            let lease = self.lease.clone();
            *renewer = Some(Renewer(tokio::spawn(async move { lease.keep().await })));
        }
        Ok(())
    }

    /// Waits until the Lease is free, and takes it. With no `deadline` it waits only for a Lease
    /// whose date cannot be believed.
    ///
    /// The deadline applies only once the holder has been seen to renew. One that has died is
    /// waited out, so that a short timeout does not fail the run after a crash.
    pub(crate) async fn take_when_free(
        &self,
        deadline: Option<Instant>,
        observer: &dyn Observer,
    ) -> Result<()> {
        let (mut version, mut changed_at, mut renewals) = (String::new(), Instant::now(), 0);
        loop {
            self.look().await?;
            let seen = self.lease.seen.lock().await.clone().unwrap_or_default();
            if seen.metadata.resource_version != version {
                (version, changed_at) = (seen.metadata.resource_version.clone(), Instant::now());
                // The first sight counts as one, so more than one means that the holder is alive.
                renewals += 1;
            }
            let is_alive = renewals > 1;
            let gives_up = match deadline {
                Some(deadline) => is_alive && Instant::now() >= deadline,
                // Its date will not end a Lease that is dated ahead, so only watching it can.
                None => is_alive || self.lease.has_credible_date(&seen),
            };
            match self
                .lease
                .rival(&seen)
                .filter(|_| changed_at.elapsed() < EXPIRY)
            {
                None => match self.take().await {
                    Err(error)
                        if error.is_overtaken() && deadline.is_some_and(|d| Instant::now() < d) => {
                    }
                    taken => {
                        observer.event(Event::Waiting {
                            subject: "lease",
                            on: &[],
                        });
                        return taken;
                    }
                },
                Some(holder) if gives_up => {
                    let id = &self.lease.id;
                    let lease = format!(
                        "{}/{}",
                        id.namespace.as_deref().unwrap_or_default(),
                        id.name
                    );
                    return Err(Fault::Busy {
                        lease,
                        holder: holder.to_owned(),
                    }
                    .into());
                }
                Some(holder) if renewals == 1 && changed_at.elapsed() < LOOK_AGAIN => {
                    let on = [format!("another run ({holder}) holds it")];
                    observer.event(Event::Waiting {
                        subject: "lease",
                        on: &on,
                    });
                }
                Some(_) => {}
            }
            sleep(LOOK_AGAIN).await;
        }
    }

    /// Closes the fence at once if the Lease was taken from us, without waiting for a renewal.
    pub(super) async fn confirm(&self) -> Result<()> {
        if self.renewer.lock().await.is_some() && !self.lease.is_ours(&self.lease.read().await?) {
            self.lease.fence.close();
        }
        Ok(())
    }

    /// Lets the run write with no Lease, for a removal whose namespace cannot hold one. Each delete
    /// still names the state of the object that it judged.
    pub(crate) fn go_without(&self) {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        self.lease
            .fence
            .open_until(std::time::Instant::now() + YEAR);
    }

    /// Makes the fenced client refuse writes.
    pub(crate) fn stop_writing(&self) {
        self.lease.fence.close();
    }

    /// Gives the Lease up. An error is ignored, since the Lease then expires by itself.
    pub(crate) async fn release(&self) {
        if let Some(seen) = self.let_go().await {
            let patch = json!({"spec": {"holderIdentity": null}});
            let _ = self.lease.patch(&seen, patch).await;
        }
    }

    /// Deletes the Lease instead of releasing it, for an engine that is deleted.
    pub(crate) async fn delete(&self, gate: &Gate, owner: &Owner) -> Result<()> {
        let Lease { client, id, .. } = &*self.lease;
        if let Some(seen) = self.let_go().await
            && let Ok(permit) = gate.pass_bookkeeping(id, &seen.metadata, owner)
        {
            client.delete(&Resource::leases(), permit).await?;
        }
        Ok(())
    }

    pub(super) async fn exists(&self) -> bool {
        self.lease.seen.lock().await.is_some()
    }

    /// Stops renewing and writing, and returns the Lease if it is still ours.
    async fn let_go(&self) -> Option<Live> {
        let renewer = self.renewer.lock().await.take()?;
        // Taking this lock first lets a renewal that is under way end, so that `seen` is current.
        let seen = self.lease.seen.lock().await;
        drop(renewer);
        self.stop_writing();
        seen.clone().filter(|_| self.lease.is_ours(&seen))
    }
}

impl Lease {
    async fn read(&self) -> Result<Option<Live>, Failure> {
        self.client
            .get(&Resource::leases(), &self.id, Form::Whole)
            .await
    }

    async fn patch(&self, seen: &Live, patch: Value) -> Result<Live, Failure> {
        let version = &seen.metadata.resource_version;
        self.client
            .patch(&Resource::leases(), &self.id, version, patch)
            .await
    }

    fn is_ours(&self, lease: &Option<Live>) -> bool {
        lease.as_ref().and_then(holder_of) == Some(&self.holder)
    }

    /// Another holder, unless its time is up by the server's clock.
    fn rival<'a>(&self, lease: &'a Live) -> Option<&'a str> {
        let expires =
            renewed(lease).and_then(|renewed| renewed.checked_add(EXPIRY + CLOCK_DOUBT).ok());
        let is_current = expires.is_none_or(|expires| self.client.now() < expires);
        holder_of(lease).filter(|holder| is_current && *holder != self.holder)
    }

    /// Whether it has a date of renewal that is not far in the future, as one from a backup or from
    /// a machine with a wrong clock may be.
    fn has_credible_date(&self, lease: &Live) -> bool {
        let latest = self.client.now().checked_add(EXPIRY).ok();
        renewed(lease)
            .zip(latest)
            .is_some_and(|(renewed, latest)| renewed <= latest)
    }

    /// Takes or renews it. `false` if someone else has written it since it was seen.
    async fn claim(&self) -> Result<bool, Failure> {
        let mut seen = self.seen.lock().await;
        let (started, now) = (
            std::time::Instant::now(),
            format!("{:.6}", self.client.now()),
        );
        let mut lease = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": self.id.name, "labels": {ENGINE_LABEL: self.engine}},
            "spec": {
                "holderIdentity": self.holder,
                "leaseDurationSeconds": EXPIRY.as_secs(),
                "renewTime": now,
            },
        });
        if !self.is_ours(&seen) {
            lease["spec"]["acquireTime"] = now.as_str().into();
        }
        let written = match &*seen {
            Some(seen) => self.patch(seen, lease).await,
            None => {
                self.client
                    .create(&Resource::leases(), &self.id, &lease, Mode::Write)
                    .await
            }
        };
        *seen = match written {
            // Our own write may have landed with its reply lost.
            Err(failure) if failure.is_conflict() || failure.is_gone() => self.read().await?,
            written => Some(written?),
        };
        let is_ours = self.is_ours(&seen);
        // After a conflict it can be ours and yet not renewed, and others go by its date.
        if is_ours && seen.as_ref().and_then(renewed) == now.parse().ok() {
            // Counted from before the request, since the reply may have been slow.
            self.fence.open_until(started + FENCE);
        }
        Ok(is_ours)
    }

    /// Renews the Lease until someone else has taken it.
    async fn keep(&self) {
        loop {
            sleep(RENEWAL).await;
            // After an error the fence closes by itself, unless a later renewal succeeds.
            if let Ok(Ok(false)) = tokio::time::timeout(FENCE / 2, self.claim()).await {
                return self.fence.close();
            }
        }
    }
}
