//! Runs the controller with many Engines of one five-object chart, on a sandbox and under the
//! install chart's role. Each Engine has a namespace of its own.
//!
//! `cargo bench --bench controller -- --help`. It needs Linux, and `git` and `kubectl` on PATH.

#[path = "../support/memory.rs"]
mod memory;
mod replica;
mod repository;

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use clap::Parser;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use kube::{Api, Client};
use secateur_applier::{Cluster, Target};
use secateur_crds::Engine;
use secateur_sandbox::{Controllers, Options, Sandbox};
use serde_json::json;
use tokio::time::sleep;

use replica::{Replica, install_role, series, shard_name};
use repository::commit;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const PATIENCE: Duration = Duration::from_secs(1800);
const REPAIRS: usize = 21;
const APPLIED: &str = "secateur_objects_applied_total";

#[derive(Parser)]
struct Args {
    /// One run, on a new sandbox, for each number.
    #[arg(long, value_delimiter = ',', default_value = "100,1000")]
    engines: Vec<usize>,
    /// How many seconds to listen at rest.
    #[arg(long, default_value_t = 20)]
    rest: u64,
    /// Each Engine's `interval`. Below `--rest`, the rest includes a poll by every Engine.
    #[arg(long, default_value = "5m")]
    interval: String,
    /// Splits the Engines evenly among this many controllers.
    #[arg(long, default_value = "1")]
    shards: NonZeroUsize,
    /// The build of secateur to measure.
    #[arg(long, default_value = env!("CARGO_BIN_EXE_secateur"))]
    bin: PathBuf,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    for &count in &args.engines {
        let load = fs::read_to_string("/proc/loadavg")?;
        println!(
            "{count} Engines, load average {}",
            load.split(' ').next().unwrap_or_default()
        );
        let bench = Bench::start(count, &args).await?;
        bench.install(&args.interval).await?;
        bench.upgrade().await?;
        bench.repair().await?;
        bench.rest(Duration::from_secs(args.rest)).await?;
        bench.print_shares()?;
        bench.fail_over().await?;
    }
    Ok(())
}

struct Bench {
    binary: PathBuf,
    /// The leader of each shard.
    controllers: Vec<Replica>,
    count: usize,
    client: Client,
    url: String,
    connections: Arc<AtomicUsize>,
    folder: tempfile::TempDir,
    _sandbox: Sandbox,
}

impl Bench {
    async fn start(count: usize, args: &Args) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let home = folder.path();
        let sandbox = Sandbox::start(Options {
            controllers: Controllers::None,
            ..Options::default()
        })?;
        let binary = args.bin.canonicalize()?;
        install_role(&binary, &sandbox, home)?;
        commit(home, 1)?;
        let (url, connections) = repository::serve(home)?;
        fs::write(home.join("secret"), "secret")?;
        let lead = |shard| Replica::start(&binary, home, shard, "leader");
        let controllers = (0..args.shards.get()).map(lead).collect::<Result<_>>()?;
        let target = Target {
            kubeconfig: Some(sandbox.kubeconfig().into()),
            ..Target::default()
        };
        let client = Cluster::connect(&target).await?.client();
        // For five seconds the server delays each POST to a new CRD.
        sleep(Duration::from_secs(6)).await;
        Ok(Self {
            binary,
            controllers,
            count,
            client,
            url,
            connections,
            folder,
            _sandbox: sandbox,
        })
    }

    async fn install(&self, interval: &str) -> Result<()> {
        let (engines, start) = (Api::<Engine>::all(self.client.clone()), self.mark()?);
        let create = async |index| {
            let name = format!("shop-{index}");
            let spec = json!({
                "targetNamespace": name,
                "interval": interval,
                "source": {"git": {"url": self.url, "branch": "main"}},
                "components": [{"name": "web", "chart": "chart"}],
            });
            let mut engine = Engine::new(&name, serde_json::from_value(spec)?);
            let shard = shard_name(index % self.controllers.len());
            engine.metadata.labels = Some([("secateur.dev/shard".to_owned(), shard)].into());
            engines.create(&PostParams::default(), &engine).await?;
            Result::Ok(())
        };
        stream::iter(0..self.count)
            .map(create)
            .buffer_unordered(4)
            .try_collect::<()>()
            .await?;
        self.await_commit(5 * self.count).await?;
        self.print("all ready", start)
    }

    async fn upgrade(&self) -> Result<()> {
        commit(self.folder.path(), 2)?;
        let start = self.mark()?;
        self.controllers[0].announce_push(&self.url)?;
        self.await_commit(6 * self.count).await?;
        self.print("new commit", start)
    }

    /// Listing every Engine is dear, so that waits until the controller has applied enough.
    async fn await_commit(&self, applied: usize) -> Result<()> {
        let head = run(Command::new("git")
            .args(["rev-parse", "HEAD"])
            .current_dir(self.folder.path().join("repo")))?;
        let is_done = |engine: &Engine| {
            engine.status.as_ref().is_some_and(|status| {
                let mut conditions = status.conditions.iter();
                status.revision.as_deref() == Some(head.trim())
                    && conditions.any(|it| it.type_ == "Ready" && it.status == "True")
            })
        };
        let engines = Api::<Engine>::all(self.client.clone());
        until(Duration::from_millis(100), async || {
            let counts = self.controllers.iter().map(|it| it.metric(APPLIED));
            Ok(counts.sum::<Result<usize>>()? >= applied
                && engines
                    .list(&ListParams::default())
                    .await?
                    .iter()
                    .all(is_done))
        })
        .await
    }

    async fn repair(&self) -> Result<()> {
        let mut times = Vec::new();
        for index in (0..self.count).cycle().step_by(7).take(REPAIRS) {
            let maps = Api::<ConfigMap>::namespaced(self.client.clone(), &format!("shop-{index}"));
            let (edit, start) = (
                Patch::Merge(json!({"data": {"version": "edited"}})),
                Instant::now(),
            );
            maps.patch("web", &PatchParams::default(), &edit).await?;
            let is_repaired = async || Ok(json!(maps.get("web").await?.data)["version"] == "2");
            until(Duration::from_millis(5), is_repaired).await?;
            times.push(start.elapsed().as_millis());
        }
        times.sort_unstable();
        println!(
            "  edit to repair   {} ms median, {} ms longest of {REPAIRS}",
            times[REPAIRS / 2],
            times[REPAIRS - 1]
        );
        Ok(())
    }

    /// By the API server's own count, which includes the requests that it sends itself.
    async fn rest(&self, time: Duration) -> Result<()> {
        sleep(Duration::from_secs(2)).await;
        let before = self.requests().await?;
        sleep(time).await;
        let mut seen = Vec::new();
        for (request, count) in self.requests().await? {
            let added = count - before.get(&request).unwrap_or(&0);
            seen.extend((added > 0).then(|| format!("{added} {request}")));
        }
        println!("  {} s at rest     {}", time.as_secs(), seen.join(", "));
        Ok(())
    }

    fn print_shares(&self) -> Result<()> {
        for (shard, controller) in self.controllers.iter().enumerate() {
            println!(
                "  {:16} applied {} objects, CPU {:.1} s, peak {} MiB",
                shard_name(shard),
                controller.metric(APPLIED)?,
                f64::from(controller.cpu_ticks()?) / 100.0,
                controller.peak_memory()?,
            );
        }
        Ok(())
    }

    /// Of the first shard.
    async fn fail_over(mut self) -> Result<()> {
        let standby = Replica::start(&self.binary, self.folder.path(), 0, "standby")?;
        let its_engines = self.count.div_ceil(self.controllers.len());
        sleep(Duration::from_secs(3)).await;
        self.controllers[0].kill().await?;
        let (start, mut seconds) = (Instant::now(), Vec::new());
        for (name, value) in [
            ("secateur_leader", 1),
            ("secateur_engines{state=\"ready\"}", its_engines),
        ] {
            until(Duration::from_millis(100), async || {
                Ok(standby.metric(name)? == value)
            })
            .await?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        let writes = standby.metric(APPLIED)?;
        println!(
            "  after a kill     standby leads at {:.1} s, has checked all at {:.1} s, applies {writes}",
            seconds[0], seconds[1]
        );
        Ok(())
    }

    async fn requests(&self) -> Result<BTreeMap<String, usize>> {
        let text = self
            .client
            .request_text(http::Request::get("/metrics").body(Vec::new())?)
            .await?;
        let mut requests = BTreeMap::new();
        for (name, count) in series(&text) {
            let label = |key| name.split_once(&format!(",{key}=\""))?.1.split('"').next();
            if name.starts_with("apiserver_request_total{")
                && let (Some(verb), Some(resource)) = (label("verb"), label("resource"))
                && !resource.is_empty()
            {
                *requests.entry(format!("{verb} {resource}")).or_default() += count;
            }
        }
        Ok(requests)
    }

    /// The time, the controllers' CPU time in hundredths of a second, and the connections to git.
    fn mark(&self) -> Result<(Instant, u32, usize)> {
        let ticks = self.controllers.iter().map(Replica::cpu_ticks);
        Ok((
            Instant::now(),
            ticks.sum::<Result<u32>>()?,
            self.connections.load(Ordering::Relaxed),
        ))
    }

    fn print(&self, what: &str, start: (Instant, u32, usize)) -> Result<()> {
        let end = self.mark()?;
        let (seconds, cpu) = (
            (end.0 - start.0).as_secs_f64(),
            f64::from(end.1 - start.1) / 100.0,
        );
        println!(
            "  {what:16} {seconds:.1} s, controller CPU {cpu:.1} s, connections to git: {}",
            end.2 - start.2
        );
        Ok(())
    }
}

async fn until(pause: Duration, holds: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !holds().await? {
        if start.elapsed() > PATIENCE {
            return Err("the controller did not get there".into());
        }
        sleep(pause).await;
    }
    Ok(())
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if output.status.success() {
        Ok(String::from_utf8(output.stdout)?)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}
