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
  secateur sandbox --kube-version 1.33 -- secateur apply engine.yaml --no-wait")]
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
    kube_version: Option<String>,
}

impl ServerArgs {
    /// Starting blocks, and may install the programs first, so it gets a thread of its own.
    pub(super) async fn start(&self, api_server_flags: Vec<String>) -> Result<Sandbox> {
        let options = Options {
            kubernetes_version: self.kube_version.clone(),
            api_server_flags,
            progress: Some(Box::new(terminal::say_line)),
            ..Options::default()
        };
        Ok(tokio::task::spawn_blocking(|| Sandbox::start(options)).await??)
    }
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let sandbox = tokio::select! {
        sandbox = args.server.start(Vec::new()) => sandbox?,
        code = signals.next() => return Ok(code.into()),
    };
    let Some((program, arguments)) = args.command.split_first() else {
        let path = shell_word(&sandbox.kubeconfig().display().to_string());
        terminal::print(&format!("export KUBECONFIG={path}\n"))?;
        terminal::say_line("The sandbox is ready. No pod runs in it. Ctrl-C removes it.");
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
