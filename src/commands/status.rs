//! `secateur status`: a row for each component, then its objects that are not ready.
//!
//! The applier reads the records and the live objects, so no chart is needed. This sums each
//! component up as one state.

use std::fmt;

use secateur_applier::{Installed, InstalledObject, State, Target};
use secateur_report::text::{BOLD, GREEN, RED, YELLOW, clean, columns, count};
use serde_json::{Value, json};

use crate::arguments::{EngineArgs, InspectArgs};
use crate::connection::Connection;
use crate::error::Result;
use crate::fleet::{Fleet, Report};

pub(crate) const EXAMPLES: &str = "\
Examples:
  secateur status engine.yaml
  secateur status engine.yaml --context east --context west -o json";

struct Status(Vec<Installed>);

pub(crate) async fn run(args: InspectArgs) -> Result<()> {
    let fleet = Fleet::run(&args.clusters, |target| read(args.engine.clone(), target)).await;
    fleet.conclude(args.output)
}

async fn read(engine: EngineArgs, target: Target) -> Result<Status> {
    let connection = Connection::open(&target).await?;
    let engine = connection.loader().engine(&engine.request()).await?;
    let cluster = connection.cluster_for(&engine);
    Ok(Status(secateur_applier::status(&cluster, &engine).await?))
}

/// A component's state, by the worst that can be said of it or of any of its objects.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ComponentState {
    /// The Engine no longer enables it, but it still has a record.
    Removed,
    NotInstalled,
    Failed,
    Progressing,
    /// Nothing is under way, yet an object in its record is missing from the cluster.
    Incomplete,
    Ready,
}

impl ComponentState {
    fn of(component: &Installed) -> Self {
        let has = |state| component.objects.iter().any(|object| object.state == state);
        if !component.enabled {
            Self::Removed
        } else if component.revision.is_none() && component.objects.is_empty() {
            Self::NotInstalled
        } else if has(State::Failed) || component.failure.is_some() {
            Self::Failed
        } else if has(State::Waiting) || has(State::Unknown) || component.pending {
            Self::Progressing
        } else if has(State::Absent) {
            Self::Incomplete
        } else {
            Self::Ready
        }
    }
}

/// These words are also the values of `state` in JSON, so programs depend on them.
impl fmt::Display for ComponentState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Removed => "removed",
            Self::NotInstalled => "not installed",
            Self::Failed => "failed",
            Self::Progressing => "progressing",
            Self::Incomplete => "incomplete",
            Self::Ready => "ready",
        })
    }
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
        format!("{style}{state}{style:#}"),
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
        let mut text = columns("", [head].into_iter().chain(self.0.iter().map(row)));
        for component in &self.0 {
            let mut problems = columns("  ", component.objects.iter().filter_map(problem));
            for line in component.failure.iter().flat_map(|failure| failure.lines()) {
                problems += &format!("  {}\n", clean(line));
            }
            if !problems.is_empty() {
                text += &format!("\n{BOLD}{}{BOLD:#}\n{problems}", clean(&component.name));
            }
        }
        format!("{text}\n{}\n", self.summary())
    }

    fn json(&self) -> Value {
        let entry = |component: &Installed| {
            let mut entry = json!(component);
            entry["state"] = ComponentState::of(component).to_string().into();
            // `revision` has the same number, for the programs that read it under that name.
            entry["release"] = component.revision.into();
            entry
        };
        json!({"components": self.0.iter().map(entry).collect::<Vec<_>>()})
    }

    fn summary(&self) -> String {
        let ready = self
            .0
            .iter()
            .filter(|component| ComponentState::of(component) == ComponentState::Ready);
        let enabled = self.0.iter().filter(|component| component.enabled);
        format!(
            "{} of {} ready.",
            ready.count(),
            count(enabled.count(), "component")
        )
    }
}
