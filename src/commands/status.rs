//! `secateur status ENGINE`: a row for each component, then what it waits for. With no ENGINE, see
//! `overview`.
//!
//! The applier reads the records and the live objects, so no chart is needed. This sums each
//! component up as one state.

mod overview;

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use secateur_applier::{Installed, InstalledObject, State, Target};
use secateur_crds::{Component, Engine};
use secateur_report::text::{
    BOLD, GREEN, RED, YELLOW, clean, clean_lines, columns, count, note_lines,
};
use serde_json::{Value, json};

use super::approve;
use crate::arguments::{ClusterArgs, EngineArgs, Format, SourceArgs};
use crate::connection::Connection;
use crate::engines::Verdict;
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

struct Status {
    engine: Engine,
    components: Vec<Installed>,
    /// The Engine on the cluster, if a controller has reported on it.
    controlled: Option<Engine>,
    notes: Vec<String>,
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
    let (mut engine, note) = connection.engine_as_known(&request).await?;
    let controlled = connection
        .controlled(&engine)
        .await?
        .filter(|it| it.status.is_some());
    let cluster = connection.cluster_for(&engine);
    let is_rolled_back = controlled
        .as_ref()
        .is_some_and(|it| Verdict::of(it).state == "RolledBack");
    // The source then does not say which components there are to be.
    if (note.is_some() || is_rolled_back)
        && let Some(installed) = secateur_applier::installed(&cluster, &engine).await?
    {
        engine = installed.engine().clone();
    }
    let components = if engine.spec.only_sweeps() {
        Vec::new()
    } else {
        secateur_applier::status(&cluster, &engine).await?
    };
    Ok(Status {
        engine,
        components,
        controlled,
        notes: note.into_iter().collect(),
    })
}

impl Status {
    fn is_ready(&self) -> bool {
        let mut enabled = self
            .components
            .iter()
            .filter(|it| it.enabled && !self.is_external(it));
        enabled.all(|it| ComponentState::of(it) == ComponentState::Ready)
            && self
                .controlled
                .as_ref()
                .is_none_or(|it| Verdict::of(it).ready)
    }

    fn is_external(&self, component: &Installed) -> bool {
        self.engine
            .spec
            .component(&component.name)
            .is_some_and(Component::externally_managed)
    }

    /// The components that this one has to wait for before it is applied.
    fn dependencies_awaited(&self, component: &Installed) -> Vec<String> {
        let is_due =
            component.pending || ComponentState::of(component) == ComponentState::NotInstalled;
        let settings = self
            .engine
            .spec
            .component(&component.name)
            .filter(|_| is_due);
        let awaited = self.components.iter().filter(|other| {
            settings.is_some_and(|it| it.depends_on.contains(&other.name))
                && ComponentState::of(other) != ComponentState::Ready
        });
        Vec::from_iter(
            awaited.map(|it| format!("component {}, which is {}", it.name, ComponentState::of(it))),
        )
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
        let controllers = self.controlled.as_ref().map(Self::controllers_part);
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
