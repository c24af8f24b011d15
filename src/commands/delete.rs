//! `secateur delete`: removes an engine's objects and records.
//!
//! A removal is a release with nothing in it, so it is planned and executed like an upgrade, under
//! the same rules. Charts are loaded only if records are missing.

use std::sync::Arc;

use secateur_applier::Target;
use secateur_operations::Connection;
use secateur_release::Loaded;

use super::execution::{self, Execution};
use crate::arguments::{ClusterArgs, EngineArgs, Format, OwnershipArgs, RunArgs, ScopeArgs};
use crate::error::{Error, Result};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur delete engine.yaml --dry-run
  secateur delete engine.yaml --yes")]
pub(crate) struct Args {
    #[command(flatten)]
    engine: EngineArgs,
    /// Show what would be deleted, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    run: RunArgs,
    /// Run none of the charts' delete hooks
    #[arg(long)]
    no_hooks: bool,
    /// Records of this engine's name elsewhere on the cluster belong to another install
    #[arg(long)]
    separate_install: bool,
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
    let loader = connection.loader();
    if let Some(engine) = connection
        .stored
        .as_ref()
        .filter(|it| it.status.is_some() && !it.spec.suspend() && !args.dry_run)
    {
        let name = engine.metadata.name.as_deref().unwrap_or_default();
        return Err(Error::Message(format!(
            "a controller runs Engine {name}, and would install it again. `kubectl delete engine {name}` \
             has the controller remove it; or first run `secateur suspend {name}`"
        )));
    }
    let mut loaded = Loaded::removal(&loader, &request).await?;
    let cluster = connection.cluster_for(loaded.release.engine());
    if secateur_applier::lacks_records(&cluster, &loaded.release).await?
        && let Err(error) = loaded.add_stand_in(&loader, &request).await
    {
        return Err(Error::Message(format!(
            "{error}\nnothing was deleted: records are missing, so the charts are needed to \
             find their objects. Try again, or give a copy with --source"
        )));
    }
    let ownership = OwnershipArgs {
        adopt: false,
        separate_install: args.separate_install,
    };
    let scope = ScopeArgs {
        no_hooks: args.no_hooks,
        ..ScopeArgs::default()
    };
    let mut options = args.run.options(ownership);
    options.scope = scope.scope();
    let removal = Execution {
        loaded,
        options,
        command: args.engine.command("delete", &target) + &scope.flags() + &ownership.flags(),
    };
    Ok((connection, removal))
}
