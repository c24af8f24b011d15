//! Times a platform's install, no-op and upgrade for secateur, Helm and kubectl on one sandbox.
//!
//! `cargo bench --bench deploy -- --help`. It needs `helm` and `kubectl` on PATH.

mod latency;
#[path = "../support/memory.rs"]
mod memory;

use std::error::Error;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;
use secateur_sandbox::{Options, Sandbox};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Helm and kubectl take one component for each process, this many at a time.
const PEERS_AT_ONCE: usize = 4;

#[derive(Parser)]
struct Args {
    #[arg(long, default_value_t = 20)]
    components: usize,
    /// In each component. The upgrade changes a tenth of them and drops another tenth.
    #[arg(long, default_value_t = 50)]
    objects: usize,
    /// Milliseconds added to each round trip.
    #[arg(long, default_value_t = 0)]
    latency: u64,
    /// Objects of the same kinds and namespace that belong to no one.
    #[arg(long, default_value_t = 0)]
    bystanders: usize,
    #[arg(long, value_delimiter = ',', default_value = "secateur,helm,kubectl")]
    tools: Vec<String>,
    /// The build of secateur to measure.
    #[arg(long, default_value = env!("CARGO_BIN_EXE_secateur"))]
    bin: PathBuf,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    println!(
        "{:9} {:>9} {:>9} {:>9} {:>9}",
        "", "install", "no-op", "upgrade", "peak"
    );
    for tool in &args.tools {
        let (sandbox, folder) = (Sandbox::start(Options::default())?, tempfile::tempdir()?);
        let mut site = Site {
            folder: folder.path(),
            kubeconfig: sandbox.kubeconfig().to_owned(),
        };
        site.prepare(args.bystanders)?;
        if args.latency > 0 {
            site.kubeconfig =
                latency::delay(&sandbox, folder.path(), Duration::from_millis(args.latency))?;
        }
        print!("{tool:9}");
        let mut peak = 0;
        for version in [1, 1, 2] {
            let commands = site.release(tool, version, &args)?;
            let started = Instant::now();
            peak = peak.max(run_all(commands)?);
            print!(" {:7.2} s", started.elapsed().as_secs_f64());
        }
        println!(" {peak:5} MiB");
        site.check_upgrade(&args)?;
    }
    Ok(())
}

fn object(component: &str, index: usize, version: u32) -> Value {
    let name = format!("{component}-{index}");
    let image = format!("app:{}", if index.is_multiple_of(10) { version } else { 1 });
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "image": image}]}});
    let mut object = match index % 5 {
        0 => {
            json!({"kind": "Deployment", "spec": {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": pod}})
        }
        1 => json!({"kind": "ConfigMap", "data": {"text": "x".repeat(500)}}),
        2 => json!({"kind": "ServiceAccount"}),
        3 => json!({"kind": "Service", "spec": {"clusterIP": "None", "ports": [{"port": 80}]}}),
        _ => json!({"kind": "Secret", "data": {"key": "dmFsdWU="}}),
    };
    object["apiVersion"] = if index.is_multiple_of(5) {
        "apps/v1"
    } else {
        "v1"
    }
    .into();
    object["metadata"] = json!({"name": name});
    object
}

struct Site<'a> {
    folder: &'a Path,
    kubeconfig: PathBuf,
}

impl Site<'_> {
    fn command(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(self.folder);
        command
            .env("KUBECONFIG", &self.kubeconfig)
            .env("KUBECTL_APPLYSET", "true");
        command.env("KUBECACHEDIR", self.folder.join("cache"));
        command
    }

    fn prepare(&self, bystanders: usize) -> Result<()> {
        run_all(vec![self.command("kubectl", "create namespace bench")])?;
        let mut commands = Vec::new();
        for share in (0..PEERS_AT_ONCE).filter(|_| bystanders > 0) {
            let name = format!("bystander{share}");
            let items: Value = (0..bystanders / PEERS_AT_ONCE)
                .map(|n| object(&name, n, 1))
                .collect();
            let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
            fs::write(self.folder.join(&name), list.to_string())?;
            commands.push(self.command(
                "kubectl",
                &format!("create -n bench --validate=false -f {name}"),
            ));
        }
        run_all(commands).map(drop)
    }

    /// Writes the charts, and gives the commands that deploy them.
    fn release(&self, tool: &str, version: u32, args: &Args) -> Result<Vec<Command>> {
        let names: Vec<_> = (0..args.components)
            .map(|index| format!("c{index}"))
            .collect();
        for name in &names {
            let templates = self.folder.join(format!("v{version}/{name}/templates"));
            fs::create_dir_all(&templates)?;
            let chart = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
            fs::write(templates.with_file_name("Chart.yaml"), chart)?;
            for index in (0..args.objects).filter(|index| version == 1 || index % 10 != 9) {
                let text = serde_yaml::to_string(&object(name, index, version))?;
                fs::write(templates.join(format!("{index}.yaml")), text)?;
            }
        }
        let component = |name| json!({"name": name, "chart": format!("v{version}/{name}")});
        let spec = json!({"targetNamespace": "bench", "components": names.iter().map(component).collect::<Value>()});
        let engine = json!({"apiVersion": "secateur.dev/v1alpha1", "kind": "Engine", "metadata": {"name": "bench"}, "spec": spec});
        fs::write(self.folder.join("engine.yaml"), engine.to_string())?;
        let helm = |name| {
            self.command(
                "helm",
                &format!("upgrade --install {name} v{version}/{name} -n bench"),
            )
        };
        let kubectl = |name| {
            let line = format!(
                "apply --server-side --prune --applyset={name} -n bench -f v{version}/{name}/templates"
            );
            self.command("kubectl", &line)
        };
        match tool {
            "secateur" => {
                Ok(vec![self.command(
                    args.bin.canonicalize()?,
                    "apply engine.yaml --no-wait",
                )])
            }
            "helm" => Ok(names.iter().map(helm).collect()),
            "kubectl" => Ok(names.iter().map(kubectl).collect()),
            other => Err(format!("{other} is not one of secateur, helm and kubectl").into()),
        }
    }

    fn check_upgrade(&self, args: &Args) -> Result<()> {
        let line = "get -n bench deployment/c0-0 secret/c0-9 --ignore-not-found -o json";
        let found = String::from_utf8(self.command("kubectl", line).output()?.stdout)?;
        if found.contains("app:2") && (args.objects < 10 || !found.contains("c0-9")) {
            Ok(())
        } else {
            Err("the upgrade was not carried out".into())
        }
    }
}

/// Gives the largest resident size of any one process, in MiB.
fn run_all(commands: Vec<Command>) -> Result<u64> {
    let queue = Mutex::new(commands);
    let work = || -> Result<u64> {
        let mut peak = 0;
        while let Some(command) = queue.lock().ok().and_then(|mut queue| queue.pop()) {
            peak = peak.max(run(command)?);
        }
        Ok(peak)
    };
    thread::scope(|scope| {
        let lanes: Vec<_> = (0..PEERS_AT_ONCE).map(|_| scope.spawn(work)).collect();
        lanes.into_iter().try_fold(0, |peak, lane| {
            Ok(lane.join().map_err(|_| "a thread panicked")??.max(peak))
        })
    })
}

fn run(mut command: Command) -> Result<u64> {
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let mut peak = 0;
    loop {
        peak = memory::peak(child.id()).unwrap_or(peak);
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(peak),
            Some(status) => return Err(format!("{command:?}: {status}").into()),
            None => thread::sleep(Duration::from_millis(5)),
        }
    }
}
