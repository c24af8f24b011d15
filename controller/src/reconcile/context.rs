//! What all reconciles share while this replica leads: the Engines of its shard, what is cached of
//! each, and the connections to clusters. `leader` makes a new one each time it takes the lead.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::{Stream, StreamExt, stream};
use kube::runtime::reflector::{ObjectRef, Store, store::Writer};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource, ResourceExt};
use secateur_applier::Stop;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::EngineCache;
use super::lanes::Lanes;
use super::report::State;
use crate::lock;
use crate::notify::Courier;
use crate::replica::Replica;
use crate::stored::{StoredEngine, slim};
use crate::watch::{self, Connection, Inbox, Notice, Remotes, Topic, repository_key};

const SHARD_LABEL: &str = "secateur.dev/shard";

type SharedCache = Arc<tokio::sync::Mutex<EngineCache>>;

pub(crate) struct Context {
    pub(crate) replica: Arc<Replica>,
    /// When this replica took the lead.
    pub(super) began: Instant,
    pub(crate) stop: Stop,
    pub(super) lanes: Lanes,
    pub(super) local: Arc<Connection>,
    pub(super) remotes: Remotes,
    pub(super) courier: Courier,
    pub(super) engines: Api<StoredEngine>,
    store: Store<StoredEngine>,
    /// By UID.
    caches: Mutex<HashMap<String, SharedCache>>,
}

impl Context {
    pub(crate) fn new(replica: &Arc<Replica>, store: Store<StoredEngine>) -> Self {
        let (cluster, metrics) = (&replica.cluster, &replica.metrics);
        State::register(metrics);
        cluster.forget_discovery();
        Self {
            replica: replica.clone(),
            began: Instant::now(),
            stop: Stop::default(),
            lanes: Lanes::new(replica.options.concurrency, metrics),
            local: Connection::new(cluster.clone(), metrics.clone()),
            remotes: Remotes::default(),
            courier: Courier::new(replica),
            engines: Api::all(cluster.client()),
            store,
            caches: Mutex::default(),
        }
    }

    /// The Engine of this name as last seen, unless it is gone or has left the shard.
    pub(super) fn latest(&self, engine: &StoredEngine) -> Option<Arc<StoredEngine>> {
        let latest = self.store.get(&ObjectRef::from_obj(engine));
        latest.filter(|latest| latest.meta().uid == engine.meta().uid)
    }

    /// The Engine of this name, if it is in this shard.
    pub(crate) fn named(&self, name: &str) -> Option<Arc<StoredEngine>> {
        self.store.get(&ObjectRef::new(name))
    }

    pub(super) fn caches(&self) -> Vec<SharedCache> {
        lock(&self.caches).values().cloned().collect()
    }

    pub(super) fn cache(&self, engine: &StoredEngine, waker: &Arc<Notify>) -> Option<SharedCache> {
        let mut caches = lock(&self.caches);
        // Checked under the lock, or a cache could be made just after its Engine was deleted, and
        // would never be removed.
        let latest = self.latest(engine)?;
        let cache = caches.entry(engine.uid()?).or_insert_with(|| {
            let inbox = Inbox::new(waker.clone());
            Arc::new(EngineCache::new(inbox, latest).into())
        });
        Some(cache.clone())
    }

    /// Closes every Engine's watches, and takes its share out of the gauges.
    pub(crate) fn forget_engines(&self) {
        lock(&self.caches).clear();
    }

    /// Makes the next load from this repository ask the server, and has its Engines poll.
    pub(crate) fn note_push(&self, repository: String) {
        let engines = self.store.state();
        let sources = engines
            .iter()
            .filter_map(|it| it.0.as_ref().ok()?.spec.source.as_ref());
        let mut urls = self.local.routes.fetched_urls();
        urls.extend(sources.map(|source| source.url().to_owned()));
        for url in urls.iter().filter(|url| repository_key(url) == repository) {
            self.replica.fetcher.invalidate(url);
        }
        (self.local.routes).send(Topic::Repository(repository), Notice::Pushed);
    }

    /// Keeps the store, and yields the name of each Engine that may have changed, come or gone.
    pub(crate) fn changes(
        self: Arc<Self>,
        mut writer: Writer<StoredEngine>,
    ) -> impl Stream<Item = String> {
        let selector = match &self.replica.options.shard {
            Some(shard) => format!("{SHARD_LABEL}={shard}"),
            None => format!("!{SHARD_LABEL}"),
        };
        let config = watcher::Config::default().labels(&selector);
        let events = watch::follow(self.engines.clone(), config, &self.replica.metrics);
        events.flat_map(move |event| {
            let Ok(event) = event else {
                self.replica.readiness.set(false);
                return stream::iter(Vec::new());
            };
            let event = event.modify(slim);
            stream::iter(self.note(&event, &mut writer))
        })
    }

    fn note(&self, event: &Event<StoredEngine>, writer: &mut Writer<StoredEngine>) -> Vec<String> {
        let names = || self.store.state().into_iter().map(|it| it.name_any());
        let mut changed = match event {
            Event::Apply(engine) | Event::Delete(engine) => vec![engine.name_any()],
            // The store shows a new list only once it is whole.
            Event::Init | Event::InitApply(_) => Vec::new(),
            // The new list may lack some of these.
            Event::InitDone => names().collect(),
        };
        writer.apply_watcher_event(event);
        match event {
            Event::Delete(engine) => drop(engine.uid().map(|uid| lock(&self.caches).remove(&uid))),
            Event::InitDone => {
                self.replica.readiness.set(true);
                self.forget_unlisted();
                changed.extend(names());
                changed.sort_unstable();
                changed.dedup();
            }
            _ => {}
        }
        for name in &changed {
            (self.local.routes).send(Topic::Engine(name.clone()), Notice::Pushed);
        }
        changed
    }

    /// After a full list, forgets the Engines that are gone.
    fn forget_unlisted(&self) {
        let mut caches = lock(&self.caches);
        let mut former = std::mem::take(&mut *caches);
        for engine in self.store.state() {
            caches.extend(engine.uid().and_then(|uid| former.remove_entry(&uid)));
        }
    }
}
