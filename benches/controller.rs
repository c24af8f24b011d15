//! Runs the controller with many Engines of one five-object chart, on a sandbox and under the
//! install chart's role. Each Engine has a namespace of its own.
//!
//! `cargo bench --bench controller -- --help`. It needs Linux, and `git` and `kubectl` on PATH.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Command, Stdio};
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

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const BINARY: &str = env!("CARGO_BIN_EXE_secateur");
const PATIENCE: Duration = Duration::from_secs(600);
const REPAIRS: usize = 21;

const TEMPLATE: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {version: '{{ .Values.version }}'}
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {name: '{{ .Release.Namespace }}'}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: web}
rules: [{apiGroups: [''], resources: [configmaps], verbs: [get]}]
";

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
        println!("  peak memory      {} MiB", bench.peak_memory()?);
        bench.fail_over().await?;
    }
    Ok(())
}

struct Replica {
    process: tokio::process::Child,
    metrics: String,
    webhook: String,
}

impl Replica {
    fn start(home: &Path, cache: &str) -> Result<Self> {
        let free = || {
            TcpListener::bind("127.0.0.1:0")?
                .local_addr()
                .map(|it| it.to_string())
        };
        let (metrics, webhook) = (free()?, free()?);
        let flags = format!(
            "controller --leader-elect --log-level warn --kubeconfig kubeconfig \
             --metrics-addr {metrics} --webhook-addr {webhook} --webhook-secret-file secret"
        );
        let process = tokio::process::Command::new(BINARY)
            .args(flags.split(' '))
            .current_dir(home)
            .env("XDG_CACHE_HOME", home.join(cache))
            .kill_on_drop(true)
            .spawn()?;
        Ok(Self {
            process,
            metrics,
            webhook,
        })
    }

    fn metric(&self, name: &str) -> Result<usize> {
        let metrics = series(&http(&self.metrics, "GET /metrics", "")?);
        Ok(metrics.get(name).copied().unwrap_or_default())
    }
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
        let (url, connections) = serve_git(home)?;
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
        let (start, body) = (
            self.mark()?,
            json!({"repository": {"git_url": self.url}}).to_string(),
        );
        http(&self.controller.webhook, "POST /hooks/git", &body)?;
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
        self.controller.process.kill().await?;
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
        let stat = self.process("stat")?;
        let ticks = stat
            .split(' ')
            .skip(13)
            .take(2)
            .flat_map(str::parse::<u32>)
            .sum();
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

    fn peak_memory(&self) -> Result<usize> {
        let status = self.process("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        Ok(line
            .ok_or("no VmHWM")?
            .trim_end_matches("kB")
            .trim()
            .parse::<usize>()?
            / 1024)
    }

    fn process(&self, file: &str) -> Result<String> {
        let id = self
            .controller
            .process
            .id()
            .ok_or("the controller has ended")?;
        Ok(fs::read_to_string(format!("/proc/{id}/{file}"))?)
    }
}

/// Installs the chart, and writes a kubeconfig for its ServiceAccount.
fn install_role(sandbox: &Sandbox, home: &Path) -> Result<()> {
    let engine = json!({"apiVersion": "secateur.dev/v1alpha1", "kind": "Engine", "metadata": {"name": "secateur"}, "spec": {
        "targetNamespace": "secateur",
        "components": [{
            "name": "secateur",
            "chart": concat!(env!("CARGO_MANIFEST_DIR"), "/charts/secateur"),
            "values": {"rbac": {"defaultClusterRole": "cluster-admin"}},
        }],
    }});
    fs::write(home.join("engine.yaml"), engine.to_string())?;
    fs::copy(sandbox.kubeconfig(), home.join("kubeconfig"))?;
    let tool = |program, line: &str| {
        run(Command::new(program)
            .args(line.split(' '))
            .current_dir(home)
            .env("KUBECONFIG", "kubeconfig"))
    };
    tool(BINARY, "apply engine.yaml --no-wait")?;
    let token = tool("kubectl", "create token secateur --namespace secateur")?;
    tool(
        "kubectl",
        &format!("config set-credentials controller --token {}", token.trim()),
    )?;
    tool(
        "kubectl",
        "config set-context --current --user controller --namespace secateur",
    )?;
    Ok(())
}

fn commit(home: &Path, version: u32) -> Result<()> {
    let chart = home.join("repo/chart");
    fs::create_dir_all(chart.join("templates"))?;
    fs::write(
        chart.join("Chart.yaml"),
        "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    )?;
    fs::write(chart.join("values.yaml"), format!("version: {version}\n"))?;
    fs::write(chart.join("templates/all.yaml"), TEMPLATE)?;
    for line in [
        "init -b main",
        "add .",
        "-c user.name=bench -c user.email=bench@example.com commit -m release",
    ] {
        run(Command::new("git")
            .args(line.split(' '))
            .current_dir(home.join("repo")))?;
    }
    Ok(())
}

/// The repository's URL, and how many connections have been made to it.
fn serve_git(home: &Path) -> Result<(String, Arc<AtomicUsize>)> {
    let (listener, count) = (
        TcpListener::bind("127.0.0.1:0")?,
        Arc::<AtomicUsize>::default(),
    );
    let answer = (
        format!("git://{}/repo", listener.local_addr()?),
        count.clone(),
    );
    let base = format!("--base-path={}", home.display());
    std::thread::spawn(move || -> Result<()> {
        loop {
            let socket = OwnedFd::from(listener.accept()?.0);
            count.fetch_add(1, Ordering::Relaxed);
            let mut daemon = Command::new("git");
            daemon.args([
                "daemon",
                "--inetd",
                "--export-all",
                "--log-destination=none",
                &base,
            ]);
            daemon
                .stdin(socket.try_clone()?)
                .stdout(socket)
                .stderr(Stdio::null())
                .status()?;
        }
    });
    Ok(answer)
}

fn http(address: &str, line: &str, body: &str) -> Result<String> {
    let (mut stream, mut answer, length) =
        (TcpStream::connect(address)?, String::new(), body.len());
    write!(
        stream,
        "{line} HTTP/1.0\r\nX-Gitlab-Token: secret\r\nContent-Length: {length}\r\n\r\n{body}"
    )?;
    stream.read_to_string(&mut answer)?;
    Ok(answer)
}

/// The whole-numbered samples of Prometheus's text format.
fn series(text: &str) -> BTreeMap<String, usize> {
    let samples = text.lines().filter_map(|line| line.rsplit_once(' '));
    samples
        .filter_map(|(name, value)| Some((name.to_owned(), value.parse().ok()?)))
        .collect()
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
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout)?),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}
