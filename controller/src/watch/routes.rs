//! Which Engines want to hear of what.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use secateur_crds::ValuesKind;

use super::{Inbox, Notice, Subject};
use crate::lock;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Address {
    /// An engine's owner-id, or its UID.
    Owner(String),
    /// A ConfigMap or Secret, by namespace and name.
    Input(ValuesKind, String, String),
    /// All who rely on a watch.
    Watchers(Subject),
    /// A git repository, as [`repository_key`](crate::webhook::repository_key) names it.
    Repository(String),
    /// A git URL, and what is followed there.
    Reference(String),
}

type Key = (Address, u64);

#[derive(Clone, Default)]
pub(crate) struct Routes(Arc<Mutex<BTreeMap<Key, Inbox>>>);

/// It closes when dropped.
pub(crate) struct Route {
    routes: Routes,
    key: Key,
}

impl Routes {
    pub(crate) fn open(&self, address: Address, inbox: &Inbox) -> Route {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let key = (address, NEXT.fetch_add(1, Ordering::Relaxed));
        lock(&self.0).insert(key.clone(), inbox.clone());
        let routes = self.clone();
        Route { routes, key }
    }

    pub(crate) fn send(&self, address: Address, notice: Notice) {
        let all = (address.clone(), 0)..(address, u64::MAX);
        (lock(&self.0).range(all)).for_each(|(_, inbox)| inbox.put(notice));
    }
}

impl Drop for Route {
    fn drop(&mut self) {
        lock(&self.routes.0).remove(&self.key);
    }
}
