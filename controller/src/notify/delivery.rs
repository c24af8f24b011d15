//! Makes one attempt at a receiver's pending notifications, in a task of its own.

use std::sync::Arc;

use secateur_applier::Cluster;
use secateur_crds::{Engine, Notification, Receiver};
use tokio::sync::{Semaphore, oneshot};

use super::endpoint::Endpoint;
use super::failure::Failure;
use super::{payload, post};
use crate::error::Error;
use crate::replica::Replica;
use crate::watch::Inbox;

/// How many requests may be under way at once. Each has a thread.
const AT_ONCE: usize = 64;

/// Starts deliveries for all the Engines of a replica.
pub(crate) struct Courier {
    cluster: Cluster,
    requires_account: bool,
    places: Arc<Semaphore>,
}

/// The id of each notification that was tried, in order, and how that ended.
pub(super) type Receipts = Vec<(String, Result<(), Failure>)>;

struct Delivery {
    /// As the Engine's ServiceAccount. `None` if it has to name one and does not.
    cluster: Option<Cluster>,
    namespace: String,
    engine: String,
    receiver: Receiver,
    places: Arc<Semaphore>,
}

impl Courier {
    pub(crate) fn new(replica: &Replica) -> Self {
        Self {
            cluster: replica.cluster.clone(),
            requires_account: replica.options.require_service_account,
            places: Arc::new(Semaphore::new(AT_ONCE)),
        }
    }

    /// Wakes the Engine when the receipts are in. The attempt is finished even if nobody waits for
    /// them, so that the last news of a deleted Engine gets out.
    pub(super) fn start(
        &self,
        engine: &Engine,
        receiver: &Receiver,
        pending: Vec<Notification>,
        inbox: Inbox,
    ) -> oneshot::Receiver<Receipts> {
        let is_allowed = !self.requires_account || engine.spec.service_account_name.is_some();
        let delivery = Delivery {
            cluster: is_allowed.then(|| self.cluster.as_account_of(&engine.spec)),
            namespace: engine.spec.target_namespace.clone(),
            engine: engine.metadata.name.clone().unwrap_or_default(),
            receiver: receiver.clone(),
            places: self.places.clone(),
        };
        let (sender, receipts) = oneshot::channel();
        tokio::spawn(async move {
            let _ = sender.send(delivery.attempt(pending).await);
            inbox.wake();
        });
        receipts
    }
}

impl Delivery {
    /// Stops at the first that has to be tried again, so that none overtakes another.
    async fn attempt(&self, pending: Vec<Notification>) -> Receipts {
        let (endpoint, mut receipts) = (self.endpoint().await.map(Arc::new), Receipts::new());
        for notification in pending {
            let result = match &endpoint {
                Ok(endpoint) => self.send(endpoint.clone(), &notification).await,
                Err(failure) => Err(failure.clone()),
            };
            let must_wait = result.as_ref().is_err_and(|it| !it.is_final());
            receipts.push((notification.id, result));
            if must_wait {
                break;
            }
        }
        receipts
    }

    /// Read at each attempt, so that a mended or rotated Secret is used.
    async fn endpoint(&self) -> Result<Endpoint, Failure> {
        let no_account = || Failure::Unreadable(Error::NoServiceAccount.to_string());
        let (cluster, name) = (
            self.cluster.as_ref().ok_or_else(no_account)?,
            &self.receiver.secret_ref.name,
        );
        let secret = cluster.get("v1", "Secret", &self.namespace, name).await;
        let secret = secret.map_err(|error| Failure::Unreadable(error.to_string()))?;
        Endpoint::of(&secret.ok_or(Failure::NoSecret)?)
    }

    /// Not on tokio's blocking threads: sources are fetched there, and the process waits for them
    /// when it ends.
    async fn send(
        &self,
        endpoint: Arc<Endpoint>,
        notification: &Notification,
    ) -> Result<(), Failure> {
        let request = payload::build(self.receiver.service, &endpoint, &self.engine, notification)?;
        let _place = self.places.acquire().await;
        let (sender, result) = oneshot::channel();
        // If there is no thread to be had, the channel closes.
        let _ =
            std::thread::Builder::new().spawn(move || sender.send(post::send(&request, &endpoint)));
        result
            .await
            .unwrap_or(Err(Failure::Unreachable("the request could not be made")))
    }
}
