//! `secateur sandbox`: runs a throwaway API server until a signal arrives or a given command ends.
//!
//! `secateur_sandbox` starts the programs. `rehearse` gets its server through the same
//! [`ServerArgs`].

use std::ffi::OsString;
use std::process::ExitCode;

use secateur_sandbox::{Options, Sandbox};
use tokio::process::Command;

use crate::error::{Error, Result};
use crate::runtime::{EXIT_TERMINATED, Signals};
use crate::terminal::{self, shell_word};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur sandbox
  secateur sandbox --kube-version 1.33 -- secateur apply engine.yaml --no-wait
  secateur sandbox --pods -- secateur apply engine.yaml")]
pub(crate) struct Args {
    #[command(flatten)]
    server: ServerArgs,
    /// Run this with KUBECONFIG set, then stop
    #[arg(last = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub(super) struct ServerArgs {
    /// The version of the API server, such as 1.33
    #[arg(long, value_name = "VERSION")]
    pub(super) kube_version: Option<String>,
    /// Add Kubernetes' workload controllers and a simulated node, so that rollouts and Jobs end
    #[arg(long)]
    pub(super) pods: bool,
}

impl ServerArgs {
    /// Starting blocks, and may install the programs first, so it gets a thread of its own.
    pub(super) async fn start(&self) -> Result<Sandbox> {
        let options = Options {
            kubernetes_version: self.kube_version.clone(),
            progress: Some(Box::new(terminal::say_line)),
            ..Options::default()
        };
        let start = if self.pods {
            Sandbox::start_with_pods
        } else {
            Sandbox::start
        };
        Ok(tokio::task::spawn_blocking(move || start(options)).await??)
    }
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let sandbox = tokio::select! {
        sandbox = args.server.start() => sandbox?,
        code = signals.next() => return Ok(code.into()),
    };
    let Some((program, arguments)) = args.command.split_first() else {
        let path = shell_word(&sandbox.kubeconfig().display().to_string());
        terminal::print(&format!("export KUBECONFIG={path}\n"))?;
        let pods = if args.server.pods {
            "Its pods are simulated"
        } else {
            "No pod runs in it"
        };
        terminal::say_line(&format!("The sandbox is ready. {pods}. Ctrl-C removes it."));
        signals.next().await;
        return Ok(ExitCode::SUCCESS);
    };
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env("KUBECONFIG", sandbox.kubeconfig())
        .kill_on_drop(true);
    // Ctrl-C reaches the command too, and it decides: a shell goes on.
    let status = tokio::select! {
        status = command.status() => status.map_err(Error::file("run", program))?,
        () = async { while signals.next().await != EXIT_TERMINATED {} } => {
            return Ok(EXIT_TERMINATED.into());
        }
    };
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
}
