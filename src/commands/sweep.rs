//! `secateur sweep`: lists what earlier releases left behind, and deletes it on approval.
//!
//! A sweep is a release that writes nothing, so it is planned and executed like any other.

use std::sync::Arc;
use std::time::Duration;

use secateur_applier::{Approval, Target, Wait};

use super::execution::{self, Execution};
use crate::arguments::{ClusterArgs, EngineArgs, Format, OwnershipArgs, duration};
use crate::connection::Connection;
use crate::error::Result;
use crate::progress::Consent;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur sweep cluster:mce/multiclusterengine --source backplane-operator.git
  secateur sweep cluster:mch/open-cluster-management/multiclusterhub --source multiclusterhub-operator.git
  secateur sweep engine.yaml --approve DIGEST")]
pub(crate) struct Args {
    #[command(flatten)]
    engine: EngineArgs,
    /// Delete the objects of the list that has this digest
    #[arg(long, value_name = "DIGEST")]
    approve: Option<String>,
    /// Do not wait for what is deleted to be gone
    #[arg(long)]
    no_wait: bool,
    /// How long to wait for what is deleted to be gone
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: Duration,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    clusters: ClusterArgs,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let args = Arc::new(args);
    let how = (args.approve.is_none(), Consent::Given, args.output);
    execution::on_fleet(&args.clusters, how, |target| prepare(args.clone(), target)).await
}

async fn prepare(args: Arc<Args>, target: Target) -> Result<(Connection, Execution)> {
    let (connection, request) = Connection::open_for(&args.engine, &target).await?;
    let loaded = secateur_release::load_sweep(&connection.loader(), &request).await?;
    let mut options = OwnershipArgs::default().options();
    options.approval = args
        .approve
        .clone()
        .map_or(Approval::None, Approval::Digest);
    options.timeout = args.timeout;
    if args.no_wait {
        options.wait = Wait::OnlyForOrder;
    }
    let command = args.engine.command("sweep", &target);
    Ok((
        connection,
        Execution {
            loaded,
            options,
            command,
        },
    ))
}
