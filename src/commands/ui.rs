//! `secateur ui`: its flags, the address that it prints, and the browser that it opens.
//!
//! The pages are all in `secateur_web`, which this runs until a signal arrives.

mod demo;

use std::env;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use clap::ValueHint;
use kube::config::Kubeconfig;
use secateur_applier::Target;
use secateur_web::{Context, Options, PlanOf, Server};

use crate::arguments::{ClusterArgs, EngineArgs, SourceArgs};
use crate::error::{Error, Result};
use crate::runtime::{STOP, Signals};
use crate::terminal;
use demo::Demo;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur ui
  secateur ui --context east --context west --read-only
  secateur ui engine.yaml --from origin/main
  secateur ui --demo")]
pub(crate) struct Args {
    /// A file, to show its plan; or the name of an Engine on the cluster [default: every Engine]
    #[arg(value_name = "ENGINE", value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// Compare with this revision or Engine file, and use no cluster
    #[arg(
        long,
        value_name = "REF|FILE",
        requires = "file",
        conflicts_with = "contexts"
    )]
    from: Option<String>,
    #[command(flatten)]
    overrides: SourceArgs,
    /// Hide and refuse every action
    #[arg(long)]
    read_only: bool,
    /// Only print the address, and leave the browser shut
    #[arg(long)]
    no_open: bool,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Look around a throwaway cluster with the example shop
    #[arg(long, conflicts_with_all = ["file", "contexts", "kubeconfig", "user"])]
    demo: bool,
    #[command(flatten)]
    clusters: ClusterArgs,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let mut signals = Signals::listen()?;
    tokio::spawn(async move {
        signals.next().await;
        STOP.stop();
    });
    let (options, _demo) = tokio::select! {
        prepared = prepare(&args) => prepared?,
        () = STOP.stopped() => return Ok(()),
    };
    let server = Server::bind(options).await;
    let server = server.map_err(Error::system(
        "listen on 127.0.0.1 (--port chooses another port)",
    ))?;
    terminal::print(&format!("{}\n", server.address()))?;
    terminal::say_line("Whoever has that address acts with your kubeconfig. Ctrl-C ends it.");
    if !args.no_open {
        tokio::spawn(open(server.address_for_once()));
    }
    server.run().await.map_err(Error::system("serve the page"))
}

async fn prepare(args: &Args) -> Result<(Options, Option<Demo>)> {
    let mut options = Options::default();
    (options.is_read_only, options.stop) = (args.read_only, STOP.clone());
    options.port = args.port.unwrap_or_default();
    if args.demo {
        let demo = Demo::start().await?;
        options
            .contexts
            .push(Context::new("demo".to_owned(), demo.target()));
        return Ok((options, Some(demo)));
    }
    if let Some(file) = args.file.clone() {
        let engine = EngineArgs {
            file: file.clone(),
            overrides: args.overrides.clone(),
        };
        match engine.name().filter(|_| args.from.is_none()) {
            Some(name) => options.engine = Some(name.to_owned()),
            None if engine.name().is_none()
                && !file.to_string_lossy().contains(':')
                && !file.exists() =>
            {
                return Err(Error::Message(format!(
                    "there is no file {}",
                    file.display()
                )));
            }
            None => options.plan = Some(PlanOf::new(Arc::new(engine), file, args.from.clone())),
        }
    }
    let SourceArgs { revision, source } = &args.overrides;
    if options.plan.is_none() && (revision.is_some() || source.is_some()) {
        let advice = "--revision and --source are for a plan; give an Engine's file too";
        return Err(Error::Message(advice.to_owned()));
    }
    if args.from.is_none() {
        for target in args.clusters.targets() {
            options
                .contexts
                .push(Context::new(name_of(&target), target));
        }
    }
    Ok((options, None))
}

/// So that every page says which cluster its buttons act on.
fn name_of(target: &Target) -> String {
    let current = || {
        let file = target.kubeconfig.as_ref();
        file.map_or_else(Kubeconfig::read, Kubeconfig::read_from)
            .ok()?
            .current_context
    };
    let name = target.context.clone().or_else(current);
    name.unwrap_or_else(|| "this cluster".to_owned())
}

async fn open(address: String) {
    let usual = if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    let program = env::var_os("BROWSER").filter(|it| !it.is_empty());
    let program = program.unwrap_or_else(|| usual.into());
    let mut browser = tokio::process::Command::new(&program);
    // In a group of its own, so that Ctrl-C here does not close the user's browser.
    browser.arg(address).process_group(0);
    browser
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    if !browser.status().await.is_ok_and(|status| status.success()) {
        let program = program.display();
        terminal::say_line(&format!(
            "{program} opened no browser, so open the address yourself."
        ));
    }
}
