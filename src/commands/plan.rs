//! `secateur plan`: shows what `apply` would do, and writes nothing to a cluster.
//!
//! The plan is made against each cluster or, with `--from`, against an earlier release. Both give a
//! [`Planned`], which `delete --dry-run` prints too.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ValueEnum, ValueHint};
use secateur_applier::{Action, Plan, Target};
use secateur_release::Loaded;
use secateur_report::changes::{self, Tense};
use secateur_report::markdown::{self, Section};
use secateur_report::text::{clean, note_lines};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::arguments::{ClusterArgs, EngineArgs, Format, OwnershipArgs, ScopeArgs};
use crate::comparison::Sides;
use crate::connection::{Connection, offline_loader, offline_request};
use crate::error::{Error, Result};
use crate::fleet::{ClusterResult, Fleet, Report};
use crate::saved_plan::SavedPlan;
use crate::terminal;

const EXIT_CHANGES: u8 = 2;
const EXIT_PRUNES: u8 = 3;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur plan engine.yaml
  secateur plan engine.yaml --from origin/main -o markdown
  secateur plan engine.yaml --out plan.json")]
pub(crate) struct Args {
    #[command(flatten)]
    engine: EngineArgs,
    /// Compare with this revision or Engine file, and use no cluster
    #[arg(long, value_name = "REF|FILE", conflicts_with_all = ["out", "adopt", "separate_install", "contexts", "only", "no_hooks"])]
    from: Option<String>,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: PlanFormat,
    /// Leave out the field diffs
    #[arg(long)]
    no_diff: bool,
    /// Save the plan for `apply --plan`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    out: Option<PathBuf>,
    /// Exit with 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
    /// Exit with 3 if anything would be pruned or held
    #[arg(long)]
    fail_on_prune: bool,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    ownership: OwnershipArgs,
    #[command(flatten)]
    clusters: ClusterArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlanFormat {
    Text,
    Json,
    Markdown,
}

/// A plan, with what its report says besides the changes.
pub(super) struct Planned {
    pub(super) plan: Plan,
    /// The command that carries it out. A comparison of two releases has none.
    pub(super) command: Option<String>,
    /// What `--from` compared. A plan against a cluster has none.
    pub(super) compared: Option<Sides>,
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    if args.out.is_some() && args.clusters.targets().len() > 1 {
        let advice = "a saved plan is for one cluster; run `plan --out` once for each --context";
        return Err(Error::Message(advice.to_owned()));
    }
    let args = Arc::new(args);
    let mut fleet = match &args.from {
        Some(from) => Fleet::of_one(compare(&args.engine, from).await?),
        None => Fleet::run(&args.clusters, |target| on_cluster(args.clone(), target)).await,
    };
    if args.no_diff {
        let plans = fleet.0.iter_mut().flat_map(|cluster| &mut cluster.result);
        plans
            .flat_map(|planned| &mut planned.plan.changes)
            .for_each(|change| change.diff.clear());
    }
    match args.output {
        PlanFormat::Text => fleet.print(Format::Text)?,
        PlanFormat::Json => fleet.print(Format::Json)?,
        PlanFormat::Markdown => print_markdown(&fleet)?,
    }
    fleet.verdict()?;
    let any = |test: fn(&Plan) -> bool| fleet.reports().any(|planned| test(&planned.plan));
    Ok(
        if args.fail_on_prune
            && any(|plan| plan.count(Action::Prune) + plan.count(Action::Hold) > 0)
        {
            EXIT_PRUNES.into()
        } else if args.detailed_exitcode && any(Plan::has_changes) {
            EXIT_CHANGES.into()
        } else {
            ExitCode::SUCCESS
        },
    )
}

async fn compare(engine: &EngineArgs, from: &str) -> Result<Planned> {
    let comparison = offline_loader()
        .compare(&offline_request(engine).await?, from)
        .await?;
    let compared = Some(Sides::of(&comparison));
    let [old, new] = [comparison.old, comparison.new].map(|side| Loaded::from(side.release));
    let mut plan = block_in_place(|| secateur_applier::compare(&old.release, &new.release))?;
    plan.notes.extend(new.notes);
    Ok(Planned {
        plan,
        command: None,
        compared,
    })
}

async fn on_cluster(args: Arc<Args>, target: Target) -> Result<Planned> {
    let (connection, request) = Connection::open_for(&args.engine, &target).await?;
    let loaded = secateur_release::load_to_apply(&connection.loader(), &request).await?;
    let refusals = loaded.refusals(&connection).await?.into_iter();
    let cluster = connection.cluster_for(loaded.release.engine());
    let mut options = args.ownership.options();
    options.scope = args.scope.scope();
    let mut plan = secateur_applier::plan(&cluster, &loaded.release, &options).await?;
    plan.notes.extend(loaded.notes);
    plan.notes
        .extend(refusals.map(|reason| format!("`apply` would refuse: {reason}")));
    if let Some(path) = &args.out {
        let saved = SavedPlan {
            engine: args.engine.clone(),
            ownership: args.ownership,
            scope: args.scope.clone(),
            cluster: connection.identity().await?,
            basis: plan.basis.clone(),
        };
        saved.write(path, &plan)?;
    }
    let mut command =
        args.engine.command("apply", &target) + &args.scope.flags() + &args.ownership.flags();
    if let Some(path) = &args.out {
        command += &format!(
            " --plan {}",
            terminal::shell_word(&path.display().to_string())
        );
    }
    let command = Some(command);
    Ok(Planned {
        plan,
        command,
        compared: None,
    })
}

fn print_markdown(fleet: &Fleet<Planned>) -> Result<()> {
    let sections = fleet.0.iter().map(|ClusterResult { context, result }| {
        let compared = result.iter().find_map(|planned| planned.compared.as_ref());
        let plan = result.as_ref().map(|planned| &planned.plan);
        Section::new(
            context,
            compared.map(Sides::described),
            plan.map_err(Error::to_string),
        )
    });
    let comment = markdown::comment(&sections.collect::<Vec<_>>());
    if comment.len() > markdown::COMMENT_BYTES {
        terminal::say_line("warning: the deletions alone are longer than a GitHub comment may be");
    }
    terminal::print_bytes(comment.as_bytes())
}

impl Report for Planned {
    fn text(&self) -> String {
        let plan = &self.plan;
        let heading = |sides: &Sides| format!("Plan {}\n\n", sides.described().sentence(clean));
        let mut text = self.compared.as_ref().map(heading).unwrap_or_default();
        text += &(changes::by_component(&plan.changes) + &note_lines(&plan.notes));
        text += &(self.summary() + "\n");
        if let Some(command) = &self.command {
            if plan.has_changes() && plan.count(Action::Conflict) == 0 {
                text += &format!("To carry it out: {}\n", clean(command));
            }
            text += &changes::approval_hint(&plan.changes, command, &plan.prune_digest);
        }
        text
    }

    fn json(&self) -> Value {
        let mut plan = json!(self.plan);
        if let Some(sides) = &self.compared {
            plan["compared"] = json!(sides);
        }
        plan
    }

    fn summary(&self) -> String {
        changes::summary(&self.plan.changes, Tense::Planned)
    }
}
