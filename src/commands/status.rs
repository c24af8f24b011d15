//! `secateur status ENGINE`: a row for each component, then what it waits for. With no ENGINE, see
//! `overview`.

mod overview;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use secateur_applier::{Installed, InstalledObject, State, Target};
use secateur_crds::Engine;
use secateur_operations::Connection;
use secateur_operations::engines::Verdict;
use secateur_operations::status::{self, ComponentState, Status};
use secateur_report::text::{
    BOLD, GREEN, RED, YELLOW, clean, clean_lines, columns, count, note_lines,
};
use serde_json::{Value, json};

use super::approve;
use crate::arguments::{ClusterArgs, EngineArgs, Format, SourceArgs};
use crate::error::Result;
use crate::fleet::{Fleet, Report};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur status
  secateur status shop --check
  secateur status engine.yaml --context east --context west -o json")]
pub(crate) struct Args {
    /// A file, the name of an Engine on the cluster, cluster:mce/NAME or cluster:mch/NAMESPACE/NAME [default: every Engine]
    #[arg(value_name = "ENGINE", value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
    #[command(flatten)]
    overrides: SourceArgs,
    /// Exit with 1 unless all is ready
    #[arg(long)]
    check: bool,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    clusters: ClusterArgs,
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let is_ready = match args.file {
        None => {
            let fleet = Fleet::run(&args.clusters, overview::read).await;
            fleet.conclude(args.output)?;
            fleet.reports().all(overview::Overview::is_ready)
        }
        Some(file) => {
            let engine = EngineArgs {
                file,
                overrides: args.overrides,
            };
            let fleet = Fleet::run(&args.clusters, |target| read(engine.clone(), target)).await;
            fleet.conclude(args.output)?;
            fleet.reports().all(Status::is_ready)
        }
    };
    Ok(u8::from(args.check && !is_ready).into())
}

async fn read(engine: EngineArgs, target: Target) -> Result<Status> {
    let (connection, request) = Connection::open_for(&engine, &target).await?;
    Ok(status::read(&connection, &request).await?)
}

/// What the controller says, and what it holds.
fn controllers_part(engine: &Engine) -> String {
    let verdict = Verdict::of(engine);
    let mut text = clean_lines(&format!(
        "Engine {} is {}: {}",
        verdict.name, verdict.state, verdict.message
    )) + "\n";
    text += &approve::lines(engine.status.iter().flat_map(|it| &it.pending_prune));
    if verdict.held > 0 {
        text += &format!(
            "To see to what is held: secateur approve {}\n",
            clean(&verdict.name)
        );
    }
    text
}

fn row(component: &Installed) -> [String; 5] {
    let ready = component.objects.iter().filter(|o| o.state == State::Ready);
    let state = ComponentState::of(component);
    let style = match state {
        ComponentState::Ready => GREEN,
        ComponentState::Failed => RED,
        _ => YELLOW,
    };
    [
        clean(&component.name),
        format!(
            "{style}{state}{style:#}{}",
            if component.suspended {
                ", suspended"
            } else {
                ""
            }
        ),
        format!("{}/{}", ready.count(), component.objects.len()),
        component.revision.map_or("-".to_owned(), |n| n.to_string()),
        component.time.clone().unwrap_or("-".to_owned()),
    ]
}

fn problem(object: &InstalledObject) -> Option<[String; 3]> {
    let state = match object.state {
        State::Ready => return None,
        State::Absent => "absent",
        State::Waiting => "waiting",
        State::Failed => "failed",
        State::Unknown => "unknown",
    };
    Some([state, &object.object.to_string(), &object.reason].map(clean))
}

impl Report for Status {
    fn text(&self) -> String {
        let head = ["COMPONENT", "STATE", "OBJECTS", "RELEASE", "SINCE"].map(str::to_owned);
        let mut text = columns(
            "",
            [head].into_iter().chain(self.components.iter().map(row)),
        );
        for component in &self.components {
            let mut problems = columns("  ", component.objects.iter().filter_map(problem));
            for awaited in self.dependencies_awaited(component) {
                problems += &format!("  waits for {}\n", clean(&awaited));
            }
            for line in component.failure.iter().flat_map(|failure| failure.lines()) {
                problems += &format!("  {}\n", clean(line));
            }
            if !problems.is_empty() {
                text += &format!("\n{BOLD}{}{BOLD:#}\n{problems}", clean(&component.name));
            }
        }
        let controllers = self.controlled.as_ref().map(controllers_part);
        format!(
            "{text}\n{}{}\n{}",
            note_lines(&self.notes),
            self.summary(),
            controllers.unwrap_or_default()
        )
    }

    fn json(&self) -> Value {
        let entry = |component: &Installed| {
            let mut entry = json!(component);
            entry["state"] = ComponentState::of(component).to_string().into();
            // `revision` has the same number, for the programs that read it under that name.
            entry["release"] = component.revision.into();
            if let awaited @ [_, ..] = &self.dependencies_awaited(component)[..] {
                entry["waitingFor"] = awaited.into();
            }
            entry
        };
        json!({
            "components": self.components.iter().map(entry).collect::<Vec<_>>(),
            "ready": self.is_ready(),
            "controller": self.controlled.as_ref().map(Verdict::of),
        })
    }

    fn summary(&self) -> String {
        let ready = self
            .components
            .iter()
            .filter(|component| ComponentState::of(component) == ComponentState::Ready);
        let enabled = self.components.iter().filter(|component| component.enabled);
        format!(
            "{} of {} ready.",
            ready.count(),
            count(enabled.count(), "component")
        )
    }
}
