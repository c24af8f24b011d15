//! `secateur controller`: its flags, its log and its signals.
//!
//! The reconciling is all in `secateur_controller`, which this runs until a signal arrives.

use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::{ValueEnum, ValueHint};
use futures::future::BoxFuture;
use secateur_applier::{Cluster, Target};
use secateur_controller::{Options, Webhook};
use tracing::Level;
use tracing_subscriber::prelude::*;

use crate::error::{Error, Result};
use crate::runtime::Signals;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur controller --metrics-addr 127.0.0.1:8080
  secateur controller --leader-elect --shard east --require-service-account --log-format json")]
pub(crate) struct Args {
    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:8080")]
    metrics_addr: SocketAddr,
    /// Act only while holding a Lease, so that other replicas can stand by
    #[arg(long)]
    leader_elect: bool,
    /// Where the controller's own Leases are [default: the pod's or the context's namespace]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// Take the Engines labelled secateur.dev/shard=NAME, instead of those with no such label
    #[arg(long, value_name = "NAME")]
    shard: Option<String>,
    /// Refuse Engines that have no serviceAccountName
    #[arg(long)]
    require_service_account: bool,
    /// How many releases to work on at once
    #[arg(long, value_name = "N", default_value = "8")]
    concurrency: NonZeroU16,
    /// Where to receive git pushes, at /hooks/git
    #[arg(long, value_name = "IP:PORT", requires = "webhook_secret_file")]
    webhook_addr: Option<SocketAddr>,
    /// The secret that pushes are signed with
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "webhook_addr")]
    webhook_secret_file: Option<PathBuf>,
    /// The form of the log, which goes to stderr
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
    /// The kubeconfig to use [default: $KUBECONFIG, else ~/.kube/config, else the pod's account]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,
    /// The context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    start_log(args.log_format, args.log_level);
    // The allocator asks for pages of 2 MiB, which speed up a short command. In a process that
    // stays, they only keep memory that is no longer used.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    let mut signals = Signals::listen()?;
    let shutdown = Box::pin(async move { _ = signals.next().await });
    let target = Target {
        kubeconfig: args.kubeconfig,
        context: args.context,
        user: None,
    };
    let webhook = args.webhook_addr.zip(args.webhook_secret_file);
    let options = Options {
        metrics_address: args.metrics_addr,
        webhook: webhook.map(|(address, secret_file)| Webhook {
            address,
            secret_file,
        }),
        leader_elect: args.leader_elect,
        namespace: args.namespace,
        shard: args.shard,
        require_service_account: args.require_service_account,
        concurrency: args.concurrency,
    };
    serve(Cluster::connect(&target).await?, options, shutdown).await
}

/// `shutdown` is boxed so that the controller is compiled once, for this command and for the demo.
pub(super) async fn serve(
    cluster: Cluster,
    options: Options,
    shutdown: BoxFuture<'static, ()>,
) -> Result<()> {
    let ended = secateur_controller::run(cluster, options, shutdown).await;
    ended.map_err(|error| Error::Message(error.to_string()))
}

fn start_log(format: LogFormat, level: Level) {
    // Libraries stay silent at every level: they quote the bodies of requests, Secrets included.
    let ours = crate::warnings::of_sources(level).with_target("secateur_controller", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_target(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(ours).with(lines).init();
}
