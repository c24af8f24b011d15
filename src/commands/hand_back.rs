//! `secateur hand-back`: leaves every object in place, for its operator, for Helm or for nobody,
//! and removes what secateur stored.

use std::sync::Arc;

use secateur_applier::{Observer, Outcome, Release, Target};
use secateur_engine::{Loader, Request};
use secateur_operations::Connection;
use secateur_report::changes::{self, Tense};
use secateur_report::text::note_lines;
use serde_json::{Value, json};

use crate::arguments::{ClusterArgs, EngineArgs, Format};
use crate::error::{Error, Result};
use crate::fleet::{Fleet, Report};
use crate::progress::{Consent, Progress};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur hand-back cluster:mce/multiclusterengine --source backplane-operator.git
  secateur hand-back engine.yaml --to helm --dry-run")]
pub(crate) struct Args {
    #[command(flatten)]
    engine: EngineArgs,
    /// Leave each component as a release that this tool carries on from
    #[arg(long, value_name = "TOOL")]
    to: Option<Tool>,
    /// Show which objects would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    clusters: ClusterArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Tool {
    Helm,
}

struct HandedBack {
    outcome: Outcome,
    tense: Tense,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let args = Arc::new(args);
    let fleet = Fleet::run(&args.clusters, |target| on_cluster(args.clone(), target)).await;
    fleet.conclude(args.output)
}

async fn on_cluster(args: Arc<Args>, target: Target) -> Result<HandedBack> {
    let (connection, request) = Connection::open_for(&args.engine, &target).await?;
    let loader = connection.loader();
    // The hand-back suspends an Engine only on the cluster that its objects are on.
    if let Some(stored) = &connection.stored
        && stored.spec.kube_config.is_some()
        && !(stored.spec.suspend() || args.dry_run)
    {
        let name = stored.metadata.name.as_deref().unwrap_or_default();
        return Err(Error::Message(format!(
            "the controller would take the objects again; first run `secateur suspend {name}`"
        )));
    }
    let engine = loader.engine(&request).await?;
    let cluster = connection.cluster_for(&engine);
    let applied = secateur_applier::last_commit(&cluster, &engine).await?;
    let progress = Progress::new(target.context.as_deref(), Consent::Given);
    let observer = (!args.dry_run).then_some(&progress as &dyn Observer);
    let (mut outcome, operator) = if args.to == Some(Tool::Helm) {
        // The branch may have moved on, and Helm is to get what is installed.
        let commit = applied.filter(|_| engine.spec.source.is_some());
        let release = installed(&loader, request, commit).await?;
        let handed = secateur_applier::hand_to_helm(&cluster, &release, observer).await;
        (handed.map_err(|it| Error::Message(it.to_string()))?, None)
    } else {
        let operator = loader.operator(&request, applied).await?;
        (
            secateur_applier::hand_back(&cluster, &engine, operator.as_ref(), observer).await,
            operator,
        )
    };
    if let Some(error) = outcome.error.take_if(|_| !outcome.wrote) {
        return Err(error.into());
    }
    let is_done = !args.dry_run && outcome.error.is_none();
    outcome
        .notes
        .extend(operator.filter(|_| is_done).map(|it| it.next_step));
    let tense = if args.dry_run {
        Tense::Planned
    } else {
        Tense::Done
    };
    Ok(HandedBack { outcome, tense })
}

/// The release at `commit`, unless the request names a revision or a source of its own.
async fn installed(
    loader: &Loader,
    mut request: Request,
    commit: Option<String>,
) -> Result<Release> {
    if loader.is_operators(&request).await? {
        let advice = "an operator's install is more than its charts, so Helm cannot carry on from it; leave out --to, and it goes back to the operator";
        return Err(Error::Message(advice.to_owned()));
    }
    if request.source.is_none() {
        request.revision = request.revision.or(commit);
    }
    Ok(secateur_release::load(loader, &request).await?.release)
}

impl Report for HandedBack {
    fn text(&self) -> String {
        let outcome = &self.outcome;
        changes::by_component(&outcome.done) + &note_lines(&outcome.notes) + &self.summary() + "\n"
    }

    fn json(&self) -> Value {
        json!({"changes": self.outcome.done, "notes": self.outcome.notes, "error": self.failure()})
    }

    fn summary(&self) -> String {
        changes::summary(&self.outcome.done, self.tense)
    }

    fn failure(&self) -> Option<String> {
        let error = self.outcome.error.as_ref()?;
        Some(format!("{error}\nrun it again to go on from here"))
    }
}
