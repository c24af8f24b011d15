//! `secateur plan`: shows what `apply` would do, and writes nothing to a cluster.
//!
//! The plan is made against each cluster or, with `--from`, against an earlier release. Both give a
//! [`Planned`], which `delete --dry-run` prints too.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ValueEnum, ValueHint};
use secateur_applier::{Action, Plan, RiskType, Target};
use secateur_operations::{Connection, Sides, offline_loader, offline_request, planning};
use secateur_report::changes::{self, Tense};
use secateur_report::text::{clean, count, note_lines};
use secateur_report::{Section, html, markdown, review};
use serde_json::{Value, json};

use crate::arguments::{ClusterArgs, EngineArgs, Format, OwnershipArgs, ScopeArgs};
use crate::error::{Error, Result};
use crate::fleet::{ClusterResult, Fleet, Report};
use crate::saved_plan::SavedPlan;
use crate::terminal;

const EXIT_CHANGES: u8 = 2;
const EXIT_GATE: u8 = 3;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur plan engine.yaml
  secateur plan engine.yaml --from origin/main -o markdown
  secateur plan engine.yaml --from origin/main -o html --fail-on data,privilege > plan.html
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
    /// Exit with 3 if there is a risk of one of these types
    #[arg(long, value_name = "RISK", value_delimiter = ',', value_parser = risk_type())]
    fail_on: Vec<RiskType>,
    /// Show the rest if a component cannot be fetched or rendered, and then exit with 1
    #[arg(long, conflicts_with = "out")]
    keep_going: bool,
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
    Html,
}

fn risk_type() -> impl TypedValueParser<Value = RiskType> {
    let all = || RiskType::ALL.iter().copied();
    PossibleValuesParser::new(all().map(RiskType::as_str))
        .try_map(move |name| all().find(|it| it.as_str() == name).ok_or("no such risk"))
}

impl Args {
    /// Why `--fail-on` stops this plan.
    fn objection(&self, plan: &Plan) -> Option<String> {
        let found = self.fail_on.iter().filter_map(|r#type| {
            let number = plan
                .risks()
                .filter(|(_, risk)| risk.r#type == *r#type)
                .count();
            (number > 0).then(|| count(number, &format!("{} risk", r#type.as_str())))
        });
        let found = Vec::from_iter(found);
        (!found.is_empty()).then(|| format!("--fail-on: the plan has {}", found.join(", ")))
    }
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
        Some(from) => Fleet(vec![ClusterResult {
            context: String::new(),
            result: compare(&args, from).await,
        }]),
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
        PlanFormat::Markdown => print_markdown(&sections(&fleet))?,
        PlanFormat::Html => terminal::print_bytes(html::page(&sections(&fleet)).as_bytes())?,
    }
    if args.fail_on.contains(&RiskType::Immutable) {
        // Each refusal is such a risk, and the user has asked for those to end with another code.
        let plans = fleet.0.iter_mut().flat_map(|cluster| &mut cluster.result);
        plans.for_each(|planned| planned.plan.refusals.clear());
    }
    fleet.verdict()?;
    let objections = Vec::from_iter(fleet.reports().filter_map(|it| args.objection(&it.plan)));
    objections.iter().for_each(|it| terminal::say_line(it));
    let any = |test: fn(&Plan) -> bool| fleet.reports().any(|planned| test(&planned.plan));
    let deletes = any(|plan| plan.count(Action::Prune) + plan.count(Action::Hold) > 0);
    Ok(
        if !objections.is_empty() || (args.fail_on_prune && deletes) {
            EXIT_GATE.into()
        } else if args.detailed_exitcode && any(Plan::has_changes) {
            EXIT_CHANGES.into()
        } else {
            ExitCode::SUCCESS
        },
    )
}

async fn compare(args: &Args, from: &str) -> Result<Planned> {
    let mut request = offline_request(&args.engine).await?;
    request.keep_going = args.keep_going;
    let (plan, sides) = planning::compare(&offline_loader(), &request, from).await?;
    Ok(Planned {
        plan,
        command: None,
        compared: Some(sides),
    })
}

async fn on_cluster(args: Arc<Args>, target: Target) -> Result<Planned> {
    let (connection, mut request) = Connection::open_for(&args.engine, &target).await?;
    request.keep_going = args.keep_going;
    let mut options = args.ownership.options();
    (options.for_review, options.scope) = (true, args.scope.scope());
    let (plan, _) = planning::against(&connection, &request, &options).await?;
    if let Some(path) = args.out.as_ref().filter(|_| plan.refusals.is_empty()) {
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

fn sections(fleet: &Fleet<Planned>) -> Vec<Section<'_>> {
    let sections = fleet.0.iter().map(|ClusterResult { context, result }| {
        let compared = result.iter().find_map(|planned| planned.compared.as_ref());
        let plan = result.as_ref().map(|planned| &planned.plan);
        Section::new(
            context,
            compared.map(Sides::described),
            plan.map_err(Error::to_string),
        )
    });
    sections.collect()
}

fn print_markdown(sections: &[Section<'_>]) -> Result<()> {
    let comment = markdown::comment(sections);
    if comment.len() > markdown::COMMENT_BYTES {
        terminal::say_line(
            "warning: the deletions and risks alone are longer than a GitHub comment may be",
        );
    }
    terminal::print_bytes(comment.as_bytes())
}

impl Report for Planned {
    fn text(&self) -> String {
        let plan = &self.plan;
        let heading = |sides: &Sides| format!("Plan {}\n\n", sides.described().sentence(clean));
        let mut text = self.compared.as_ref().map(heading).unwrap_or_default();
        text += &if plan.is_for_review {
            review::text(plan)
        } else {
            changes::by_component(&plan.changes)
        };
        text += &note_lines(&plan.notes);
        text += &(self.summary() + "\n");
        if let Some(command) = self.command.as_ref().filter(|_| self.failure().is_none()) {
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

    fn failure(&self) -> Option<String> {
        let errors = self.plan.unknown.iter().map(|it| it.error.clone());
        let errors = Vec::from_iter(errors.chain(self.plan.refusals.clone()));
        (!errors.is_empty()).then(|| errors.join("\n"))
    }
}
