//! `secateur rollback`: applies an earlier release again, from its snapshot.
//!
//! Once the applier has turned the snapshot into a release, it is planned, shown and executed like
//! any other.

use std::sync::Arc;

use secateur_applier::{Back, Target};
use secateur_operations::Connection;
use secateur_operations::rollback::{self, Purpose};

use super::execution::{self, Execution};
use crate::arguments::{ClusterArgs, EngineArgs, Format, OwnershipArgs, RunArgs, ScopeArgs};
use crate::error::Result;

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
    let back = args.to.map_or(Back::Previous, Back::To);
    let purpose = if args.dry_run {
        Purpose::Preview
    } else {
        Purpose::Apply
    };
    let (loaded, to) = rollback::prepare(&connection, &request, back, purpose).await?;
    let mut options = args.run.options(args.ownership);
    (options.for_review, options.scope) = (args.dry_run, args.scope.scope());
    let command = args.engine.command("rollback", &target)
        + &format!(" --to {to}")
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
