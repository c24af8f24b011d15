//! `secateur history`: the releases that are stored on the cluster, or what one of them changed.

use std::sync::Arc;

use secateur_applier::{Cluster, History, PastRelease, Standing, Target};
use secateur_crds::Engine;
use secateur_operations::Connection;
use secateur_operations::history::{self, remarks};
use secateur_report::text::{GREEN, RED, YELLOW, clean, columns, count};
use serde_json::{Value, json};

use super::plan::Planned;
use crate::arguments::InspectArgs;
use crate::error::Result;
use crate::fleet::{Fleet, Report};
use crate::terminal::short;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur history shop
  secateur history engine.yaml 7")]
pub(crate) struct Args {
    #[command(flatten)]
    inspect: InspectArgs,
    /// Show what the release of this number changed
    #[arg(value_name = "N")]
    number: Option<u32>,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let inspect = Arc::new(args.inspect);
    let (clusters, output) = (&inspect.clusters, inspect.output);
    match args.number {
        None => Fleet::run(clusters, |target| list(inspect.clone(), target))
            .await
            .conclude(output),
        Some(number) => Fleet::run(clusters, |target| show(inspect.clone(), number, target))
            .await
            .conclude(output),
    }
}

/// The source is asked only where it alone says where the engine is installed.
async fn open(args: &InspectArgs, target: &Target) -> Result<(Cluster, Engine)> {
    let (connection, request) = Connection::open_for(&args.engine, target).await?;
    let engine = match connection.loader().outline(&request).await {
        Some(engine) => engine,
        None => connection.loader().engine(&request).await?,
    };
    Ok((connection.cluster_for(&engine), engine))
}

async fn list(args: Arc<InspectArgs>, target: Target) -> Result<History> {
    let (cluster, engine) = open(&args, &target).await?;
    Ok(history::releases(&cluster, &engine).await?)
}

async fn show(args: Arc<InspectArgs>, number: u32, target: Target) -> Result<Planned> {
    let (cluster, engine) = open(&args, &target).await?;
    Ok(Planned {
        plan: history::changes(&cluster, &engine, None, number).await?,
        command: None,
        compared: None,
    })
}

fn row(release: &PastRelease, before: Option<&PastRelease>) -> [String; 5] {
    let style = match release.outcome {
        Standing::Ready => GREEN,
        Standing::Failed => RED,
        _ => YELLOW,
    };
    [
        release.number.to_string(),
        release.time.clone(),
        format!("{style}{:?}{style:#}", release.outcome),
        clean(short(&release.revision)),
        clean(&remarks(release, before)),
    ]
}

impl Report for History {
    fn text(&self) -> String {
        if self.releases.is_empty() {
            return if self.error.is_some() {
                String::new()
            } else {
                self.summary() + " Each apply from now on adds one.\n"
            };
        }
        let head = ["RELEASE", "TIME", "OUTCOME", "REVISION", "CHANGES"].map(str::to_owned);
        let before = [None].into_iter().chain(self.releases.iter().map(Some));
        let rows = self
            .releases
            .iter()
            .zip(before)
            .map(|(it, before)| row(it, before));
        columns("", [head].into_iter().chain(rows))
    }

    fn json(&self) -> Value {
        json!({"releases": self.releases})
    }

    fn summary(&self) -> String {
        format!("{} stored.", count(self.releases.len(), "release"))
    }

    fn failure(&self) -> Option<String> {
        self.error.as_ref().map(ToString::to_string)
    }
}
