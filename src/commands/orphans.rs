//! `secateur orphans`: lists objects that have the engine's label and are in no record.
//!
//! The applier searches; this words the result. Nothing is written.

use secateur_applier::{Provenance, Target, Untracked};
use secateur_operations::Connection;
use secateur_report::text::{clean, columns, count};
use serde_json::{Value, json};

use crate::arguments::{EngineArgs, InspectArgs};
use crate::error::Result;
use crate::fleet::{Fleet, Report};
use crate::terminal;

pub(crate) const EXAMPLES: &str = "\
Examples:
  secateur orphans engine.yaml
  secateur orphans engine.yaml -o json";

pub(crate) async fn run(args: InspectArgs) -> Result<()> {
    let fleet = Fleet::run(&args.clusters, |target| find(args.engine.clone(), target)).await;
    fleet.conclude(args.output)
}

async fn find(engine: EngineArgs, target: Target) -> Result<Untracked> {
    let (connection, request) = Connection::open_for(&engine, &target).await?;
    let loader = connection.loader();
    if loader.is_operators(&request).await? {
        match secateur_release::load_sweep(&loader, &request).await {
            Ok(sweep) => {
                let cluster = connection.cluster_for(sweep.release.engine());
                return Ok(secateur_applier::orphans_beside(&cluster, &sweep.release).await?);
            }
            Err(error) => terminal::say_line(&format!(
                "warning: leftovers cannot be told from objects in use: {error}"
            )),
        }
    }
    let engine = loader.engine(&request).await?;
    let cluster = connection.cluster_for(&engine);
    Ok(secateur_applier::orphans(&cluster, &engine).await?)
}

impl Report for Untracked {
    fn text(&self) -> String {
        let mut text = String::new();
        for group in self.orphans.chunk_by(|a, b| a.origin == b.origin) {
            let rows = group.iter().map(|orphan| {
                let dropped = orphan
                    .dropped_in
                    .iter()
                    .map(|it| format!("dropped in {it}"));
                let remarks = Vec::from_iter(dropped.chain(orphan.kept.clone())).join("; ");
                [&orphan.object.to_string(), &remarks].map(|it| clean(it))
            });
            text += &match group[0].origin {
                Provenance::EarlierRelease => {
                    format!("Left by an earlier release:\n{}", columns("  ", rows))
                }
                Provenance::Operator => {
                    format!("Made by the operator's code:\n{}", columns("  ", rows))
                }
                _ if text.is_empty() => columns("", rows),
                _ => format!("Of unknown origin:\n{}", columns("  ", rows)),
            };
        }
        if !self.children.is_empty() {
            let children = count(self.children.len(), "object");
            text += &format!("Not listed: {children} that another object made, with its labels.\n");
        }
        if !self.unlisted.is_empty() {
            text += "Not searched:\n";
            text += &columns("  ", self.unlisted.iter().map(|gap| [clean(gap)]));
        }
        if !text.is_empty() {
            text += "\n";
        }
        text += &(self.summary() + "\n");
        let has = |origin| (self.orphans.iter()).any(|it| it.origin == origin && it.kept.is_none());
        if has(Provenance::EarlierRelease) {
            text += "`secateur sweep` deletes those of an earlier release, on approval.\n";
        } else if has(Provenance::Unknown) {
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
