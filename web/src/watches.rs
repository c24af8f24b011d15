//! What one page is waiting to hear of. Each watch rings the same bell, and the page is drawn again.
//!
//! A page names its watches each time that it is drawn. Those that it named before go on, and those
//! that it no longer names end.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use secateur_applier::{Class, Cluster};
use secateur_cluster::{Feed, Selector, Served};
use secateur_inventory::{GroupKind, split_api_version};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::files;

const AFTER_A_FAILURE: Duration = Duration::from_secs(5);
/// The page is drawn again this often anyway, so a user who may not watch still sees changes.
pub(crate) const REFRESH: Duration = Duration::from_secs(30);

/// Some objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Objects {
    api_version: String,
    kind: String,
    namespace: Option<String>,
    selector: Selector,
}

impl Objects {
    /// An empty `namespace` stands for the whole cluster.
    pub(crate) fn new(api_version: &str, kind: &str, namespace: &str, selector: Selector) -> Self {
        Self {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: (!namespace.is_empty()).then(|| namespace.to_owned()),
            selector,
        }
    }

    pub(crate) fn named(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self::new(
            api_version,
            kind,
            namespace,
            Selector::Field("metadata.name", name.to_owned()),
        )
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// With the name of their context.
    Objects(String, Objects),
    Files(BTreeSet<PathBuf>),
    Channel(String),
}

/// Ends when it is dropped.
struct Task(JoinHandle<()>);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[derive(Default)]
pub(crate) struct Watches {
    pub(crate) bell: Arc<Notify>,
    running: BTreeMap<Key, Task>,
    named: BTreeSet<Key>,
}

impl Watches {
    /// It also rings once it has begun, for what changed since the page read the objects.
    pub(crate) fn objects(&mut self, context: &str, cluster: &Cluster, objects: Objects) {
        let key = Key::Objects(context.to_owned(), objects.clone());
        if self.is_new(&key) {
            let (cluster, bell) = (cluster.clone(), self.bell.clone());
            self.start(key, async move {
                loop {
                    sleep(follow(&cluster, &objects, &bell).await).await;
                }
            });
        }
    }

    /// Call it before the files are read, so that no save is missed.
    pub(crate) async fn files(&mut self, roots: BTreeSet<PathBuf>) {
        let key = Key::Files(roots.clone());
        if self.is_new(&key) {
            let (stamp, bell) = (files::look(&roots).await, self.bell.clone());
            self.start(key, async move { files::follow(roots, stamp, &bell).await });
        }
    }

    /// Call it before the value is read.
    pub(crate) fn channel<T: Send + Sync + 'static>(&mut self, name: &str, of: &watch::Sender<T>) {
        let key = Key::Channel(name.to_owned());
        if self.is_new(&key) {
            let (mut receiver, bell) = (of.subscribe(), self.bell.clone());
            self.start(key, async move {
                while receiver.changed().await.is_ok() {
                    bell.notify_one();
                }
            });
        }
    }

    /// Ends those that were not named since the last call.
    pub(crate) fn settle(&mut self) {
        let named = std::mem::take(&mut self.named);
        self.running.retain(|key, _| named.contains(key));
    }

    fn is_new(&mut self, key: &Key) -> bool {
        self.named.insert(key.clone());
        !self.running.contains_key(key)
    }

    fn start(&mut self, key: Key, task: impl Future<Output = ()> + Send + 'static) {
        self.running.insert(key, Task(tokio::spawn(task)));
    }
}

/// Rings at each change until the watch fails. Returns how long to wait before the next try.
async fn follow(cluster: &Cluster, objects: &Objects, bell: &Notify) -> Duration {
    let client = cluster.connection().session();
    let Ok((discovery, _)) = cluster.connection().discovery(&client).await else {
        return AFTER_A_FAILURE;
    };
    let kind = GroupKind::of(&objects.api_version, &objects.kind);
    let version = split_api_version(&objects.api_version).1;
    let Served::As(resource) = discovery.preferably(&kind, version) else {
        return AFTER_A_FAILURE;
    };
    let namespace = objects.namespace.as_deref().filter(|_| resource.namespaced);
    let mut feed = Feed::of_changes(&client, resource, namespace, objects.selector.clone());
    while feed.view.changed().await.is_ok() {
        match &feed.view.borrow_and_update().failure {
            Some(failure) if failure.class() != Class::Internal => return REFRESH,
            _ => bell.notify_one(),
        }
    }
    AFTER_A_FAILURE
}
