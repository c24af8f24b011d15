//! `secateur rollback`: applies an earlier release again, from its snapshot.
//!
//! Once the applier has turned the snapshot into a release, it is planned, shown and executed like
//! any other. `apply --rollback-on-failure` comes here too.

use std::sync::Arc;

use secateur_applier::{Back, Target};
use secateur_crds::Engine;
use secateur_engine::Precondition;
use secateur_release::{Loaded, Rejected};

use super::execution::{self, Execution};
use crate::arguments::{ClusterArgs, EngineArgs, Format, OwnershipArgs, RunArgs, ScopeArgs};
use crate::connection::Connection;
use crate::error::Result;
use crate::terminal::short;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur rollback shop --dry-run
  secateur rollback shop
  secateur rollback engine.yaml --to 4")]
pub(crate) struct Args {
    #[command(flatten)]
    engine: EngineArgs,
    /// The release to go back to [default: the last earlier one that succeeded]
    #[arg(long, value_name = "N")]
    to: Option<u32>,
    /// Show the plan, and write nothing
    #[arg(long)]
    dry_run: bool,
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

pub(crate) async fn run(args: Args) -> Result<()> {
    let args = Arc::new(args);
    let how = (args.dry_run, args.run.consent(), args.output);
    execution::on_fleet(&args.clusters, how, |target| prepare(args.clone(), target)).await
}

async fn prepare(args: Arc<Args>, target: Target) -> Result<(Connection, Execution)> {
    let (connection, request) = Connection::open_for(&args.engine, &target).await?;
    let (engine, note) = connection.engine_as_known(&request).await?;
    let back = args.to.map_or(Back::Previous, Back::To);
    let (mut loaded, flag) = load(&connection, &engine, back).await?;
    // The operator would undo the rollback, as it would an apply.
    if !args.dry_run
        && connection
            .loader()
            .is_operators(&request)
            .await
            .unwrap_or(false)
    {
        Precondition::operator_is_paused(&loaded.release.owner.name)
            .check(&connection)
            .await?;
    }
    loaded.notes.extend(note);
    let mut options = args.run.options(args.ownership);
    (options.for_review, options.scope) = (args.dry_run, args.scope.scope());
    let command = args.engine.command("rollback", &target)
        + &flag
        + &args.scope.flags()
        + &args.ownership.flags();
    Ok((
        connection,
        Execution {
            loaded,
            options,
            command,
        },
    ))
}

/// The rollback with its notes, and the flag that names its release in a command.
pub(super) async fn load(
    connection: &Connection,
    engine: &Engine,
    back: Back,
) -> Result<(Loaded, String)> {
    let controlled = connection.controlled(engine).await?;
    let status = controlled.as_ref().and_then(|it| it.status.as_ref());
    let revision = status
        .and_then(|it| it.revision.as_deref())
        .unwrap_or_default();
    let rejected = Rejected::new(revision, controlled.as_ref().map(|it| &it.spec));
    let cluster = connection.cluster_for(engine);
    let release = secateur_applier::rollback(&cluster, engine, back, rejected).await?;
    let to = release.rollback.as_ref().map_or(0, |it| it.to);
    let mut note = format!(
        "This goes back to release {to}, of revision {}.",
        short(&release.revision)
    );
    if controlled.is_some() {
        note += " The controller stays there until the source has another revision or the spec changes.";
    }
    Ok((
        Loaded::unconditional(release, vec![note]),
        format!(" --to {to}"),
    ))
}
