//! One process of the controller.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use secateur_sandbox::Sandbox;
use serde_json::json;

use crate::{Result, memory, run};

const ENDED: &str = "the controller has ended";

pub(crate) struct Replica {
    process: tokio::process::Child,
    metrics: String,
    webhook: String,
}

impl Replica {
    pub(crate) fn start(binary: &Path, home: &Path, shard: usize, role: &str) -> Result<Self> {
        let shard = shard_name(shard);
        let free = || {
            TcpListener::bind("127.0.0.1:0")?
                .local_addr()
                .map(|it| it.to_string())
        };
        let (metrics, webhook) = (free()?, free()?);
        let flags = format!(
            "controller --shard {shard} --leader-elect --log-level warn --kubeconfig kubeconfig \
             --metrics-addr {metrics} --webhook-addr {webhook} --webhook-secret-file secret"
        );
        let process = tokio::process::Command::new(binary)
            .args(flags.split(' '))
            .current_dir(home)
            .env("XDG_CACHE_HOME", home.join(format!("{shard}-{role}")))
            .kill_on_drop(true)
            .spawn()?;
        Ok(Self {
            process,
            metrics,
            webhook,
        })
    }

    pub(crate) fn metric(&self, name: &str) -> Result<usize> {
        let metrics = series(&http(&self.metrics, "GET /metrics", "")?);
        Ok(metrics.get(name).copied().unwrap_or_default())
    }

    pub(crate) fn announce_push(&self, url: &str) -> Result<()> {
        let body = json!({"repository": {"git_url": url}}).to_string();
        http(&self.webhook, "POST /hooks/git", &body).map(drop)
    }

    pub(crate) async fn kill(&mut self) -> Result<()> {
        Ok(self.process.kill().await?)
    }

    /// In hundredths of a second.
    pub(crate) fn cpu_ticks(&self) -> Result<u32> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id().ok_or(ENDED)?))?;
        let user_and_system = stat.split(' ').skip(13).take(2);
        Ok(user_and_system.flat_map(str::parse::<u32>).sum())
    }

    pub(crate) fn peak_memory(&self) -> Result<u64> {
        Ok(self.process.id().and_then(memory::peak).ok_or(ENDED)?)
    }
}

pub(crate) fn shard_name(number: usize) -> String {
    format!("shard-{number}")
}

/// Installs the chart, and writes a kubeconfig for its ServiceAccount.
pub(crate) fn install_role(binary: &Path, sandbox: &Sandbox, home: &Path) -> Result<()> {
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
    let kubectl = Path::new("kubectl");
    tool(binary, "apply engine.yaml --no-wait")?;
    let token = tool(kubectl, "create token secateur --namespace secateur")?;
    tool(
        kubectl,
        &format!("config set-credentials controller --token {}", token.trim()),
    )?;
    tool(
        kubectl,
        "config set-context --current --user controller --namespace secateur",
    )?;
    Ok(())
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
pub(crate) fn series(text: &str) -> BTreeMap<String, usize> {
    let samples = text.lines().filter_map(|line| line.rsplit_once(' '));
    samples
        .filter_map(|(name, value)| Some((name.to_owned(), value.parse().ok()?)))
        .collect()
}
