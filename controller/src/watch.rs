//! Wakes an Engine when something that it depends on changes.
//!
//! An event travels from a [`Watch`] on one [`WatchTarget`], through the [`Routes`] of its
//! [`Topic`], into the [`Inbox`] of each Engine that subscribed. `reconcile` then reads the inbox.
//! All Engines on a cluster share its watches, through a [`Connection`].
//!
//! The watches ask for metadata only and keep nothing. A woken Engine reads with its own rights, so
//! no watch can show one tenant another's objects.

mod connection;
mod inbox;
pub(crate) mod kubeconfig;
mod relay;
mod routes;
mod stream;
mod target;

use std::sync::{Arc, Mutex};

use futures::StreamExt;
use kube::Api;
use kube::core::{DynamicObject, PartialObjectMeta};
use kube::runtime::watcher::Event;
use secateur_applier::Cluster;
use tokio::task::AbortHandle;
use tokio::time::Instant;

pub use kubeconfig::open_remote;

pub(crate) use connection::{Connection, Remotes};
pub(crate) use inbox::{Inbox, Notice, Triggers, Version};
pub(crate) use relay::Relay;
pub(crate) use routes::{Route, Routes, Topic, repository_key};
pub(crate) use stream::follow;
pub(crate) use target::WatchTarget;

use crate::lock;
use crate::metrics::{GaugeShare, Metrics};

/// One running watch. It ends when dropped.
pub(crate) struct Watch {
    task: AbortHandle,
    listed: Arc<Mutex<Option<Instant>>>,
    _open: GaugeShare,
}

impl Watch {
    pub(crate) fn start(
        target: WatchTarget,
        cluster: Cluster,
        routes: Routes,
        metrics: &Metrics,
    ) -> Self {
        let api =
            Api::<PartialObjectMeta<DynamicObject>>::all_with(cluster.client(), &target.resource());
        let mut events = Box::pin(follow(api, target.config(), metrics));
        let listed = Arc::<Mutex<Option<Instant>>>::default();
        let (state, mut is_first) = (listed.clone(), true);
        let task = tokio::spawn(async move {
            while let Some(event) = events.next().await {
                match event {
                    Ok(Event::Apply(object)) => {
                        let notice = Notice::Changed(Version::of(&object.metadata));
                        target.deliver(&object.metadata, notice, &cluster, &routes);
                    }
                    Ok(Event::Delete(object)) => {
                        target.deliver(&object.metadata, Notice::Stale, &cluster, &routes);
                    }
                    Ok(Event::Init | Event::InitApply(_)) => {}
                    Ok(Event::InitDone) => {
                        *lock(&state) = Some(Instant::now());
                        target.note_list(std::mem::take(&mut is_first), &cluster, &routes);
                    }
                    Err(stream::Broken) => *lock(&state) = None,
                }
            }
        });
        Self {
            task: task.abort_handle(),
            listed,
            _open: GaugeShare::of(&metrics.watches, 1),
        }
    }

    /// Since when it has missed nothing. `None` before it has begun, and while it is broken.
    pub(crate) fn since(&self) -> Option<Instant> {
        *lock(&self.listed)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}
