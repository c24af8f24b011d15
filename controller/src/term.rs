//! One spell as leader: the watch on Engines, and kube's controller loop around [`reconcile`].

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::channel::mpsc;
use futures::{Stream, StreamExt, future};
use kube::core::DeserializeGuard;
use kube::runtime::Controller;
use kube::runtime::controller::Action;
use kube::runtime::reflector::{self, ObjectRef, Store, store::Writer};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource, ResourceExt};
use secateur_applier::Stop;
use secateur_crds::Engine;
use tokio::time::{Instant, timeout};

use crate::connection::{Connection, Remotes};
use crate::lanes::Lanes;
use crate::lock;
use crate::metrics::Share;
use crate::reconcile::{Memory, State, reconcile};
use crate::service::Service;
use crate::watch::{self, Address, Inbox, Notice};
use crate::webhook::repository_key;

const SHARD_LABEL: &str = "secateur.dev/shard";
/// How long stopped runs get to release their Leases.
const GRACE: Duration = Duration::from_secs(5);

/// An Engine as the cluster has it. One that cannot be read must not end the watch on the rest.
pub(crate) type Stored = DeserializeGuard<Engine>;
pub(crate) type Waker = mpsc::UnboundedSender<ObjectRef<Stored>>;
type SharedMemory = Arc<tokio::sync::Mutex<Memory>>;

pub(crate) struct Term {
    pub(crate) service: Arc<Service>,
    pub(crate) began: Instant,
    pub(crate) stop: Stop,
    pub(crate) lanes: Lanes,
    pub(crate) local: Arc<Connection>,
    pub(crate) remotes: Remotes,
    pub(crate) engines: Api<Stored>,
    store: Store<Stored>,
    /// By UID.
    memories: Mutex<HashMap<String, SharedMemory>>,
    waker: Waker,
}

/// Reconciles until `end`.
pub(crate) async fn lead(service: &Arc<Service>, end: impl Future<Output = ()>) {
    tracing::info!(shard = service.options.shard, "leading");
    let _leading = Share::of(&service.metrics.leader, 1);
    let (store, writer) = reflector::store();
    let (waker, woken) = mpsc::unbounded();
    let term = Arc::new(Term::new(service, store.clone(), waker));
    let stop = term.stop.clone();
    let controller = Controller::for_stream(term.clone().changes(writer), store)
        .reconcile_on(woken)
        .graceful_shutdown_on(async move { stop.stopped().await })
        .run(reconcile, |_, _, _| Action::await_change(), term.clone());
    // A task of its own, so that no flood of events delays the renewal of the Lease.
    let mut work = tokio::spawn(controller.for_each(|_| future::ready(())));
    tokio::select! {
        () = end => {}
        () = service.relay.follow(&term) => {}
        // A replica must not go on leading with nothing behind it.
        _ = &mut work => tracing::error!("the reconcile loop ended abruptly"),
    }
    term.stop.stop();
    if !work.is_finished() && timeout(GRACE, &mut work).await.is_err() {
        work.abort();
    }
    lock(&term.memories).clear();
}

impl Term {
    fn new(service: &Arc<Service>, store: Store<Stored>, waker: Waker) -> Self {
        let (cluster, metrics) = (&service.cluster, &service.metrics);
        State::register(metrics);
        cluster.forget_discovery();
        Self {
            service: service.clone(),
            began: Instant::now(),
            stop: Stop::default(),
            lanes: Lanes::new(service.options.concurrency, metrics),
            local: Connection::new(cluster.clone(), metrics.clone()),
            remotes: Remotes::default(),
            engines: Api::all(cluster.client()),
            store,
            memories: Mutex::default(),
            waker,
        }
    }

    /// The Engine of this name as last seen, unless it is gone or has left the shard.
    pub(crate) fn latest(&self, engine: &Stored) -> Option<Arc<Stored>> {
        let latest = self.store.get(&ObjectRef::from_obj(engine));
        latest.filter(|latest| latest.meta().uid == engine.meta().uid)
    }

    pub(crate) fn memory(&self, engine: &Stored) -> Option<SharedMemory> {
        let mut memories = lock(&self.memories);
        // Checked under the lock, or a memory could be made just after its Engine was forgotten.
        let latest = self.latest(engine)?;
        let memory = memories.entry(engine.uid()?).or_insert_with(|| {
            let inbox = Inbox::new(ObjectRef::from_obj(engine), self.waker.clone());
            Arc::new(Memory::new(inbox, latest).into())
        });
        Some(memory.clone())
    }

    /// Makes the next load from this repository ask the server, and has its Engines poll.
    pub(crate) fn note_push(&self, repository: String) {
        let engines = self.store.state();
        let sources = engines
            .iter()
            .filter_map(|it| it.0.as_ref().ok()?.spec.source.as_ref());
        let urls: BTreeSet<_> = sources.map(|source| &source.git.url).collect();
        for url in urls.iter().filter(|url| repository_key(url) == repository) {
            self.service.fetcher.invalidate(url);
        }
        (self.local.routes).send(Address::Repository(repository), Notice::Pushed);
    }

    /// Keeps the store, and yields each Engine that changes.
    fn changes(
        self: Arc<Self>,
        mut writer: Writer<Stored>,
    ) -> impl Stream<Item = watcher::Result<Stored>> {
        let selector = match &self.service.options.shard {
            Some(shard) => format!("{SHARD_LABEL}={shard}"),
            None => format!("!{SHARD_LABEL}"),
        };
        let config = watcher::Config::default().labels(&selector);
        let events = watch::follow(self.engines.clone(), config, &self.service.metrics);
        events.filter_map(move |event| {
            let Ok(event) = event else {
                self.service.readiness.set(false);
                return future::ready(None);
            };
            let event = event.modify(slim);
            writer.apply_watcher_event(&event);
            future::ready(self.note(event).map(Ok))
        })
    }

    fn note(&self, event: Event<Stored>) -> Option<Stored> {
        match event {
            Event::Apply(engine) => return Some(engine),
            Event::Delete(engine) => drop(lock(&self.memories).remove(&engine.uid()?)),
            // The store shows a new list only once it is whole.
            Event::Init | Event::InitApply(_) => {}
            Event::InitDone => self.note_list(),
        }
        None
    }

    fn note_list(&self) {
        self.service.readiness.set(true);
        let mut memories = lock(&self.memories);
        let mut former = std::mem::take(&mut *memories);
        for engine in self.store.state() {
            memories.extend(engine.uid().and_then(|uid| former.remove_entry(&uid)));
            let _ = self.waker.unbounded_send(ObjectRef::from_obj(&*engine));
        }
    }
}

/// Drops what takes most of an Engine's room and is never read.
pub(crate) fn slim(engine: &mut Stored) {
    engine.meta_mut().managed_fields = None;
    (engine.annotations_mut()).remove("kubectl.kubernetes.io/last-applied-configuration");
}
