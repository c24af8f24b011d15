//! Wakes an Engine when something that it depends on changes.
//!
//! An event travels from a [`Watch`] on one [`WatchTarget`], through the [`Routes`] of its
//! [`Topic`], into the [`Inbox`] of each Engine that subscribed. `reconcile` then reads the inbox.
//! All Engines on a cluster share its watches, through a [`Connection`].
//!
//! The watches ask for metadata only and keep no object. A woken Engine reads with its own rights,
//! so no watch can show one tenant another's objects.

mod connection;
mod inbox;
pub(crate) mod kubeconfig;
mod relay;
mod routes;
mod stream;
mod target;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use kube::core::{DynamicObject, PartialObjectMeta};
use kube::runtime::watcher::Event;
use kube::{Api, ResourceExt};
use secateur_applier::Cluster;
use secateur_inventory::ENGINE_LABEL;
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
    seen: Arc<Mutex<Seen>>,
    _open: GaugeShare,
}

/// What a watch has learnt since it last began to list.
#[derive(Default)]
struct Seen {
    /// When that list was whole.
    listed: Option<Instant>,
    /// The engines that have or had a record. Only the watch on records fills it.
    engines: BTreeSet<String>,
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
        let seen = Arc::<Mutex<Seen>>::default();
        let (state, mut is_first) = (seen.clone(), true);
        let task = tokio::spawn(async move {
            while let Some(event) = events.next().await {
                if let Ok(Event::Apply(object) | Event::InitApply(object)) = &event
                    && target == WatchTarget::Records
                {
                    let engine = object.labels().get(ENGINE_LABEL);
                    lock(&state).engines.extend(engine.cloned());
                }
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
                        lock(&state).listed = Some(Instant::now());
                        target.note_list(std::mem::take(&mut is_first), &cluster, &routes);
                    }
                    Err(stream::Broken) => *lock(&state) = Seen::default(),
                }
            }
        });
        Self {
            task: task.abort_handle(),
            seen,
            _open: GaugeShare::of(&metrics.watches, 1),
        }
    }

    /// Since when it has missed nothing. `None` before it has begun, and while it is broken.
    pub(crate) fn since(&self) -> Option<Instant> {
        lock(&self.seen).listed
    }

    /// For the watch on records: whether it is working, and has seen none of this engine's.
    pub(crate) fn rules_out_records_of(&self, engine: &str) -> bool {
        let seen = lock(&self.seen);
        seen.listed.is_some() && !seen.engines.contains(engine)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}
