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

use replica::{Replica, install_role, series};
use repository::commit;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const PATIENCE: Duration = Duration::from_secs(600);
const REPAIRS: usize = 21;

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
        let bench = Bench::start(count).await?;
        bench.install(&args.interval).await?;
        bench.upgrade().await?;
        bench.repair().await?;
        bench.rest(Duration::from_secs(args.rest)).await?;
        println!("  peak memory      {} MiB", bench.controller.peak_memory()?);
        bench.fail_over().await?;
    }
    Ok(())
}

struct Bench {
    controller: Replica,
    count: usize,
    client: Client,
    url: String,
    connections: Arc<AtomicUsize>,
    folder: tempfile::TempDir,
    _sandbox: Sandbox,
}

impl Bench {
    async fn start(count: usize) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let home = folder.path();
        let sandbox = Sandbox::start(Options {
            controllers: Controllers::None,
            ..Options::default()
        })?;
        install_role(&sandbox, home)?;
        commit(home, 1)?;
        let (url, connections) = repository::serve(home)?;
        fs::write(home.join("secret"), "secret")?;
        let controller = Replica::start(home, "leader")?;
        let target = Target {
            kubeconfig: Some(sandbox.kubeconfig().into()),
            ..Target::default()
        };
        let client = Cluster::connect(&target).await?.client();
        // For five seconds the server delays each POST to a new CRD.
        sleep(Duration::from_secs(6)).await;
        Ok(Self {
            controller,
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
            engines
                .create(
                    &PostParams::default(),
                    &Engine::new(&name, serde_json::from_value(spec)?),
                )
                .await?;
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
        self.controller.announce_push(&self.url)?;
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
            Ok(
                self.controller.metric("secateur_objects_applied_total")? >= applied
                    && engines
                        .list(&ListParams::default())
                        .await?
                        .iter()
                        .all(is_done),
            )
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

    async fn fail_over(mut self) -> Result<()> {
        let standby = Replica::start(self.folder.path(), "standby")?;
        sleep(Duration::from_secs(3)).await;
        self.controller.kill().await?;
        let (start, mut seconds) = (Instant::now(), Vec::new());
        for (name, value) in [
            ("secateur_leader", 1),
            ("secateur_engines{state=\"ready\"}", self.count),
        ] {
            until(Duration::from_millis(100), async || {
                Ok(standby.metric(name)? == value)
            })
            .await?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        let writes = standby.metric("secateur_objects_applied_total")?;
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

    /// The time, the controller's CPU time in hundredths of a second, and the connections to git.
    fn mark(&self) -> Result<(Instant, u32, usize)> {
        let ticks = self.controller.cpu_ticks()?;
        Ok((
            Instant::now(),
            ticks,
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
