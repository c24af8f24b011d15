//! `secateur apply`: loads a release for each cluster, and hands it to `execution`.
//!
//! With `--plan`, the arguments come from the saved plan, and the run is refused if its inputs have
//! changed.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueHint;
use kube::ResourceExt;
use secateur_applier::{Approval, Back, Target};
use secateur_operations::{Connection, rollback};
use secateur_report::text::BOLD;
use serde_json::Value;

use super::execution::{Executed, Execution};
use crate::arguments::{
    ClusterArgs, EngineArgs, Format, OwnershipArgs, RunArgs, ScopeArgs, SourceArgs,
};
use crate::error::{Error, Result};
use crate::fleet::{Fleet, Report};
use crate::progress::Consent;
use crate::saved_plan::SavedPlan;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur apply engine.yaml
  secateur apply engine.yaml --revision v1.4.0
  secateur apply engine.yaml --only storefront --rollback-on-failure
  secateur apply engine.yaml --context east --context west --yes
  secateur apply --plan plan.json")]
pub(crate) struct Args {
    /// A file, the name of an Engine on the cluster, or cluster:mce/NAME
    #[arg(value_name = "ENGINE", value_hint = ValueHint::FilePath, required_unless_present = "plan")]
    file: Option<PathBuf>,
    #[command(flatten)]
    overrides: SourceArgs,
    /// Do what this file of `plan --out` shows, or nothing if the source or the objects have changed
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    plan: Option<PathBuf>,
    /// If the release fails or is not ready in time, go back to the last one that succeeded
    #[arg(long, conflicts_with = "no_wait")]
    rollback_on_failure: bool,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    scope: ScopeArgs,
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
        self.scope = saved.scope.clone();
        self.run.yes = true;
        Ok(())
    }
}

async fn on_cluster(args: Arc<Args>, saved: Option<SavedPlan>, target: Target) -> Result<Applied> {
    let engine = EngineArgs {
        file: args.file.clone().unwrap_or_default(),
        overrides: args.overrides.clone(),
    };
    let (connection, request) = Connection::open_for(&engine, &target).await?;
    let mut loaded = secateur_release::load_to_apply(&connection.loader(), &request).await?;
    let release = loaded.release.engine.clone();
    if !release.spec.depends_on.is_empty() {
        let note =
            "Only the controller waits for the Engines in spec.dependsOn, so this run did not.";
        loaded.notes.push(note.to_owned());
    }
    if request.revision.is_some() || request.source.is_some() {
        let controlled = connection.controlled(&release).await?;
        let running = controlled.filter(|it| it.status.is_some() && !it.spec.suspend());
        loaded.notes.extend(running.map(|it| {
            let name = it.name_any();
            format!("A controller runs Engine {name}, and will go back to its source. `secateur suspend {name}` prevents that, and a `secateur rollback {name}` stays.")
        }));
    }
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
    options.scope = args.scope.scope();
    let (flags, mut again) = (
        args.scope.flags() + &args.ownership.flags(),
        options.clone(),
    );
    options.expected = saved.map(|saved| saved.basis);
    let command = engine.command("apply", &target) + &flags;
    let execution = Execution {
        loaded,
        options,
        command,
    };
    let executed = execution
        .attempt(&connection, &target, args.run.consent())
        .await?;
    if !(args.rollback_on_failure && executed.outcome.is_failed_release()) {
        return Ok(Applied {
            executed: executed.reportable()?,
            rollback: None,
        });
    }
    let roll_back = async {
        let unstored = || Error::Message("this release has no snapshot".to_owned());
        let back = Back::From(executed.outcome.number.ok_or_else(unstored)?);
        let (loaded, to) = rollback::load(&connection, &release, back).await?;
        // The approval was for the deletes of the release that failed.
        again.approval = Approval::None;
        let command = engine.command("rollback", &target) + &format!(" --to {to}") + &flags;
        let execution = Execution {
            loaded,
            options: again,
            command,
        };
        execution.run(&connection, &target, Consent::Given).await
    };
    let rollback = Some(roll_back.await);
    Ok(Applied { executed, rollback })
}

/// An apply, and the rollback that its failure led to.
struct Applied {
    executed: Executed,
    rollback: Option<Result<Executed>>,
}

impl Report for Applied {
    fn text(&self) -> String {
        match &self.rollback {
            Some(Ok(rollback)) => format!(
                "{}\n{BOLD}Rollback{BOLD:#}\n{}",
                self.executed.text(),
                rollback.text()
            ),
            _ => self.executed.text(),
        }
    }

    fn json(&self) -> Value {
        let mut json = self.executed.json();
        if let Some(Ok(rollback)) = &self.rollback {
            json["rollback"] = rollback.json();
        }
        json["error"] = self.failure().into();
        json
    }

    fn summary(&self) -> String {
        self.executed.summary()
    }

    fn failure(&self) -> Option<String> {
        let failure = self.executed.failure()?;
        Some(
            match self
                .rollback
                .as_ref()
                .map(|it| it.as_ref().map(Report::failure))
            {
                None => failure,
                Some(Ok(None)) => format!("{failure}\nso the release was rolled back"),
                Some(Ok(Some(also))) => format!("{failure}\nand its rollback failed too: {also}"),
                Some(Err(error)) => format!("{failure}\nand it was not rolled back: {error}"),
            },
        )
    }
}
