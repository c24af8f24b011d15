//! `secateur apply`: loads a release for each cluster, and hands it to `execution`.
//!
//! With `--plan`, the arguments come from the saved plan, and the run is refused if its inputs have
//! changed.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueHint;
use secateur_applier::Target;

use super::execution::{Executed, Execution};
use crate::arguments::{ClusterArgs, EngineArgs, Format, OwnershipArgs, RunArgs, SourceArgs};
use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::fleet::Fleet;
use crate::saved_plan::SavedPlan;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur apply engine.yaml
  secateur apply engine.yaml --revision v1.4.0
  secateur apply engine.yaml --context east --context west --yes
  secateur apply --plan plan.json")]
pub(crate) struct Args {
    /// The file of an Engine or MultiClusterEngine
    #[arg(value_name = "ENGINE", value_hint = ValueHint::FilePath, required_unless_present = "plan")]
    file: Option<PathBuf>,
    #[command(flatten)]
    overrides: SourceArgs,
    /// Do what this file of `plan --out` shows, or nothing if the source or the objects have changed
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    plan: Option<PathBuf>,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    ownership: OwnershipArgs,
    #[command(flatten)]
    clusters: ClusterArgs,
}

pub(crate) async fn run(mut args: Args) -> Result<()> {
    let saved = args.plan.as_deref().map(SavedPlan::read).transpose()?;
    if let Some(saved) = &saved {
        args.fill_from(saved)?;
    }
    let args = Arc::new(args);
    let each = |target| on_cluster(args.clone(), saved.clone(), target);
    let fleet = Fleet::run(&args.clusters, each).await;
    fleet.conclude(args.output)
}

impl Args {
    /// What is given again may say where the files are now. The basis decides if they are the same.
    fn fill_from(&mut self, saved: &SavedPlan) -> Result<()> {
        if self.clusters.targets().len() > 1 {
            let advice = "a saved plan is for one cluster; give one --context";
            return Err(Error::Message(advice.to_owned()));
        }
        let EngineArgs { file, overrides } = saved.engine.clone();
        self.file.get_or_insert(file);
        self.overrides.revision = self.overrides.revision.take().or(overrides.revision);
        self.overrides.source = self.overrides.source.take().or(overrides.source);
        self.ownership = saved.ownership;
        self.run.yes = true;
        Ok(())
    }
}

async fn on_cluster(args: Arc<Args>, saved: Option<SavedPlan>, target: Target) -> Result<Executed> {
    let engine = EngineArgs {
        file: args.file.clone().unwrap_or_default(),
        overrides: args.overrides.clone(),
    };
    let connection = Connection::open(&target).await?;
    let loaded = secateur_release::load_to_apply(&connection.loader(), &engine.request()).await?;
    if let Some(planned_on) = saved.as_ref().and_then(|saved| saved.cluster.as_ref())
        && connection
            .identity()
            .await?
            .is_some_and(|here| here != *planned_on)
    {
        let advice =
            "the saved plan is for another cluster, so nothing was written; check --context";
        return Err(Error::Message(advice.to_owned()));
    }
    let mut options = args.run.options(args.ownership);
    options.expected = saved.map(|saved| saved.basis);
    let execution = Execution {
        loaded,
        options,
        command: engine.command("apply", &target) + &args.ownership.flags(),
    };
    execution
        .run(&connection, &target, args.run.consent())
        .await
}
