//! Plays the parts of a cluster that need machines: the scheduler, the kubelet, storage and a
//! cloud's load balancers.
//!
//! A thread keeps a `world` up to date by watching the API server. After each change it asks
//! `pods`, `volumes`, `services` and `namespaces` what should happen next. Those are pure
//! functions, and each answers with at most one `write` for an object. That write is a change too,
//! so an object goes through its states one at a time, as on a real cluster.

mod namespaces;
mod pods;
mod services;
mod volumes;
mod world;
mod write;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write as _};
use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures::{StreamExt, stream};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Config};
use serde_json::Value;
use tokio::runtime;
use tokio::sync::oneshot;
use tokio::time::sleep;

use world::{Kind, World};
use write::Write;

/// Beside the kubeconfig, like the programs' logs.
const LOG: &str = "simulation.log";
const RETRY: Duration = Duration::from_millis(500);
const EVENTS_AT_ONCE: usize = 1024;
const WRITES_AT_ONCE: usize = 8;

/// The running simulation. It stops on drop.
pub(crate) struct Simulation {
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

/// The Node and the default StorageClass, each with the API path to create it at.
pub(crate) fn first_objects() -> [(String, Value); 2] {
    [
        ("/api/v1/nodes".to_owned(), pods::node()),
        (Kind::StorageClass.folder(""), volumes::default_class()),
    ]
}

impl Simulation {
    pub(crate) fn start(kubeconfig: &Path) -> io::Result<Self> {
        let log = File::create(kubeconfig.with_file_name(LOG))?;
        let kubeconfig = Kubeconfig::read_from(kubeconfig).map_err(io::Error::other)?;
        let (stop, stopped) = oneshot::channel::<()>();
        let (report, started) = std::sync::mpsc::channel();
        // The caller may be inside a runtime of its own, so ours lives wholly on the new thread.
        let work = move || {
            let runtime = runtime::Builder::new_current_thread().enable_all().build();
            let ran = runtime.and_then(|runtime| {
                let client = runtime.block_on(connect(kubeconfig))?;
                let _ = report.send(Ok(()));
                runtime.block_on(async {
                    tokio::select! {
                        () = simulate(&client, log) => {}
                        _ = stopped => {}
                    }
                });
                Ok(())
            });
            let _ = report.send(ran);
        };
        let thread = thread::Builder::new().name("simulation".to_owned());
        let simulation = Self {
            stop: Some(stop),
            thread: Some(thread.spawn(work)?),
        };
        started.recv().map_err(io::Error::other)??;
        Ok(simulation)
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        self.stop = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

async fn connect(kubeconfig: Kubeconfig) -> io::Result<Client> {
    let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    let mut config = config.map_err(io::Error::other)?;
    // kube takes one from the environment, even for loopback.
    config.proxy_url = None;
    Client::try_from(config).map_err(io::Error::other)
}

async fn simulate(client: &Client, mut log: File) {
    let watches = Kind::ALL.map(|kind| {
        let api = Api::all_with(client.clone(), &kind.resource());
        let events = watcher(api, watcher::Config::default()).default_backoff();
        events.map(move |event| (kind, event)).boxed()
    });
    let mut batches = stream::select_all(watches).ready_chunks(EVENTS_AT_ONCE);
    let (mut world, mut refusals) = (World::default(), BTreeSet::new());
    loop {
        let batch = tokio::select! {
            batch = batches.next() => batch.unwrap_or_default(),
            () = sleep(RETRY), if !refusals.is_empty() => Vec::new(),
        };
        for (kind, event) in batch {
            match event {
                Ok(event) => world.follow(kind, event),
                Err(error) => drop(writeln!(log, "watching {kind:?}: {error}")),
            }
        }
        if world.is_listed() {
            let latest = send_all(client, next_writes(&world)).await;
            for refusal in latest.difference(&refusals) {
                let _ = writeln!(log, "{refusal}");
            }
            refusals = latest;
        }
    }
}

fn next_writes(world: &World) -> Vec<Write> {
    let now = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    let each = |kind| world.all(kind);
    let pods = each(Kind::Pod).map(|pod| pods::next(world, pod, &now));
    let claims = each(Kind::Claim).map(|claim| volumes::next_for_claim(world, claim));
    let volumes = each(Kind::Volume).map(|volume| volumes::next_for_volume(world, volume));
    let services = each(Kind::Service).map(services::next);
    let namespaces = each(Kind::Namespace).map(|namespace| namespaces::next(world, namespace));
    let writes = (pods.chain(claims).chain(volumes)).chain(services.chain(namespaces));
    writes.flatten().collect()
}

/// Returns the refusals.
async fn send_all(client: &Client, writes: Vec<Write>) -> BTreeSet<String> {
    let answers = stream::iter(writes).map(|write| write.send(client));
    let answers: Vec<_> = answers.buffer_unordered(WRITES_AT_ONCE).collect().await;
    answers.into_iter().filter_map(Result::err).collect()
}
