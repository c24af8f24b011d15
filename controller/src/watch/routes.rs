//! Delivers a notice to the inbox of each Engine that has subscribed to its topic.
//!
//! Watches and pushes send by topic, so they need not know which Engines exist.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use secateur_crds::ValuesKind;

use super::{Inbox, Notice, WatchTarget};
use crate::lock;

/// What an Engine can subscribe to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    /// An engine's owner-id, or its UID.
    Owner(String),
    /// A ConfigMap or Secret, by namespace and name.
    Input(ValuesKind, String, String),
    /// All who rely on a watch.
    Watchers(WatchTarget),
    /// A git repository, as [`repository_key`] names it.
    Repository(String),
    /// The URL by which an Engine fetches from a repository. Nothing is sent here: it tells a push
    /// which cached answers are out of date.
    Fetched(String),
    /// A source's URL, and what is followed there.
    Reference(String),
    /// An Engine by its name, for those that depend on it.
    Engine(String),
}

/// All routes of one topic share it, since thousands of Engines hold much the same dozen topics.
type Key = (Arc<Topic>, u64);

#[derive(Clone, Default)]
pub(crate) struct Routes(Arc<Mutex<BTreeMap<Key, Inbox>>>);

/// One Engine's subscription to one topic. It ends when dropped.
pub(crate) struct Route {
    routes: Routes,
    key: Key,
}

impl Routes {
    pub(crate) fn open(&self, topic: Topic, inbox: &Inbox) -> Route {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let (topic, mut open) = (Arc::new(topic), lock(&self.0));
        let shared = open
            .range(keys_of(&topic))
            .next()
            .map(|(key, _)| key.0.clone());
        let key = (
            shared.unwrap_or(topic),
            NEXT.fetch_add(1, Ordering::Relaxed),
        );
        open.insert(key.clone(), inbox.clone());
        let routes = self.clone();
        Route { routes, key }
    }

    /// Each [`Topic::Fetched`] that some Engine holds.
    pub(crate) fn fetched_urls(&self) -> BTreeSet<String> {
        let routes = lock(&self.0);
        let later = routes.range((Arc::new(Topic::Fetched(String::new())), 0)..);
        let urls = later.map_while(|((topic, _), _)| match &**topic {
            Topic::Fetched(url) => Some(url.clone()),
            _ => None,
        });
        urls.collect()
    }

    pub(crate) fn send(&self, topic: Topic, notice: Notice) {
        let all = keys_of(&Arc::new(topic));
        (lock(&self.0).range(all)).for_each(|(_, inbox)| inbox.put(notice));
    }
}

fn keys_of(topic: &Arc<Topic>) -> Range<Key> {
    (topic.clone(), 0)..(topic.clone(), u64::MAX)
}

impl Route {
    pub(crate) fn topic(&self) -> &Topic {
        &self.key.0
    }
}

impl Drop for Route {
    fn drop(&mut self) {
        lock(&self.routes.0).remove(&self.key);
    }
}

/// The host and path, which are the same through every transport. It holds no credential.
pub(crate) fn repository_key(url: &str) -> String {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').unwrap_or(("", url)),
    };
    let host = authority.rsplit('@').next().unwrap_or_default();
    let is_port = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let host = match host.rsplit_once(':') {
        Some((host, port)) if is_port(port) => host,
        _ => host,
    };
    let path = path.split('?').next().unwrap_or_default().trim_matches('/');
    format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path)).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_transport_names_the_same_repository() {
        for url in [
            "https://git.example.com/team/Shop",
            "https://user:password@git.example.com:8443/team/shop.git/",
            "ssh://git@git.example.com:2222/team/shop.git",
            "git@git.example.com:team/shop.git",
        ] {
            assert_eq!(repository_key(url), "git.example.com/team/shop", "{url}");
        }
    }
}
