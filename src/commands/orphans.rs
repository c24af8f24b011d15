//! `secateur orphans`: lists objects that have the engine's label and are in no record.
//!
//! The applier searches; this words the result. Nothing is written.

use secateur_applier::{Target, Untracked};
use secateur_report::text::{clean, columns, count};
use serde_json::{Value, json};

use crate::arguments::{EngineArgs, InspectArgs};
use crate::connection::Connection;
use crate::error::Result;
use crate::fleet::{Fleet, Report};

pub(crate) const EXAMPLES: &str = "\
Examples:
  secateur orphans engine.yaml
  secateur orphans engine.yaml -o json";

pub(crate) async fn run(args: InspectArgs) -> Result<()> {
    let fleet = Fleet::run(&args.clusters, |target| find(args.engine.clone(), target)).await;
    fleet.conclude(args.output)
}

async fn find(engine: EngineArgs, target: Target) -> Result<Untracked> {
    let connection = Connection::open(&target).await?;
    let engine = connection.loader().engine(&engine.request()).await?;
    Ok(secateur_applier::orphans(&connection.cluster_for(&engine), &engine).await?)
}

impl Report for Untracked {
    fn text(&self) -> String {
        let rows = self.orphans.iter().map(|orphan| {
            [
                &orphan.object.to_string(),
                orphan.kept.as_deref().unwrap_or_default(),
            ]
            .map(clean)
        });
        let mut text = columns("", rows);
        if !self.unlisted.is_empty() {
            text += "Not searched:\n";
            text += &columns("  ", self.unlisted.iter().map(|gap| [clean(gap)]));
        }
        if !text.is_empty() {
            text += "\n";
        }
        text += &(self.summary() + "\n");
        if self.orphans.iter().any(|orphan| orphan.kept.is_none()) {
            text += "To prune one, list it in `legacyResources`; `secateur bridge` computes that list.\n";
        }
        text
    }

    fn json(&self) -> Value {
        json!(self)
    }

    fn summary(&self) -> String {
        let found = match self.orphans.len() {
            0 => "No orphans".to_owned(),
            found => count(found, "orphan"),
        };
        match self.unlisted.len() {
            0 => format!("{found}."),
            gaps => format!("{found}, with {} not searched.", count(gaps, "kind")),
        }
    }
}
