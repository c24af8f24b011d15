//! The list of commands, and what runs each.
//!
//! `main` calls [`parse`] and then [`Command::run`]. Help, completions and man pages are all
//! generated from [`Command`].

use std::env;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use clap_complete::Shell;
use secateur_crds::{ENGINE_CRD, RECORD_CRD};

use crate::arguments::InspectArgs;
use crate::commands::{
    apply, approve, bridge, build, controller, delete, hand_back, history, import, init, orphans,
    plan, rehearse, rollback, sandbox, status, steer, sweep, test, ui, why,
};
use crate::error::{Error, Result};
use crate::mirrors;
use crate::runtime::{self, interruptible};
use crate::template;
use crate::terminal;

const NAME: &str = env!("CARGO_PKG_NAME");

#[derive(Parser)]
#[command(
    version,
    about,
    max_term_width = 100,
    // Defining every command's flags would take a tenth of the time of a small `build`.
    defer = true,
    after_help = "\
Examples:
  secateur init charts/                             write an Engine for a folder of charts
  secateur plan engine.yaml --from origin/main      see what a branch would delete, with no cluster
  secateur rehearse engine.yaml --from v1.0.0       try the upgrade on a throwaway API server
  secateur apply engine.yaml                        upgrade the cluster"
)]
pub(crate) enum Command {
    /// Show what `apply` would do, and write nothing
    Plan(plan::Args),
    /// Install or upgrade, and delete what the release dropped
    Apply(apply::Args),
    /// Show every Engine, or how each component of one is doing
    Status(status::Args),
    /// List an engine's releases, or show what one of them changed
    History(history::Args),
    /// Go back to an earlier release, with no source
    Rollback(rollback::Args),
    /// Run the charts' test hooks
    Test(test::Args),
    /// Tell where an object came from, or why it is held or kept
    Why(why::Args),
    /// Have the controller fetch and apply an Engine now
    #[command(after_help = "Examples:\n  secateur reconcile shop")]
    Reconcile(steer::Args),
    /// Have the controller leave an Engine alone
    #[command(after_help = "Examples:\n  secateur suspend shop")]
    Suspend(steer::Args),
    /// Have the controller take a suspended Engine up again
    #[command(after_help = "Examples:\n  secateur resume shop")]
    Resume(steer::Args),
    /// Show what the controller holds, and let it be deleted
    Approve(approve::Args),
    /// See the Engines, or the plan of a file, in a browser
    Ui(ui::Args),
    /// Delete an engine's objects and records
    Delete(delete::Args),
    /// List what earlier releases left behind, and delete it on approval
    Sweep(sweep::Args),
    /// Leave every object in place, and remove what secateur stored
    HandBack(hand_back::Args),
    /// Try an upgrade on a throwaway API server
    Rehearse(rehearse::Args),
    /// List objects that have the engine's label and are in no record
    #[command(after_help = orphans::EXAMPLES)]
    Orphans(InspectArgs),
    /// Compute `legacyResources` from git history
    Bridge(bridge::Args),
    /// Print the manifests of an Engine or a Kustomize folder, with no cluster
    Build(build::Args),
    /// Render a chart and print the manifests, as `helm template` does
    Template(template::Args),
    /// Write an Engine for a folder of charts
    Init(init::Args),
    /// Print the Engine that a Flux or Argo CD repository stands for
    Import(import::Args),
    /// Keep a cluster at what its Engines say
    Controller(controller::Args),
    /// Run a throwaway API server
    Sandbox(sandbox::Args),
    /// Print the CustomResourceDefinitions
    #[command(
        after_help = "Examples:\n  secateur crds | kubectl apply --server-side --force-conflicts -f -"
    )]
    Crds,
    /// Print a shell's completion script
    #[command(after_help = "Examples:\n  source <(secateur completions bash)")]
    Completions {
        /// The shell to complete in
        shell: Shell,
    },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Man { folder: std::path::PathBuf },
}

/// Installed as `kubectl-secateur`, the binary is a kubectl plugin, and its help says `kubectl
/// secateur`.
pub(crate) fn parse() -> Result<Command, clap::Error> {
    let mut definition = Command::definition();
    let program = env::args_os().next().unwrap_or_default();
    if Path::new(&program).ends_with(format!("kubectl-{NAME}")) {
        definition = definition.bin_name(format!("kubectl {NAME}"));
    }
    let matches = definition.try_get_matches()?;
    mirrors::adopt(&matches);
    Command::from_arg_matches(&matches)
}

impl Command {
    fn definition() -> clap::Command {
        mirrors::add_flag(Self::command())
    }

    /// Only `plan`, `status` and `sandbox` choose an exit code; the others succeed or return an error.
    pub(crate) fn run(self) -> Result<ExitCode> {
        if !matches!(self, Self::Controller(_)) {
            crate::warnings::show();
        }
        match self {
            Self::Plan(args) => return interruptible(plan::run(args)),
            Self::Sandbox(args) => return runtime::run(sandbox::run(args)),
            Self::Controller(args) => runtime::run(controller::run(args))?,
            Self::Apply(args) => interruptible(apply::run(args))?,
            Self::Status(args) => return interruptible(status::run(args)),
            Self::History(args) => interruptible(history::run(args))?,
            Self::Rollback(args) => interruptible(rollback::run(args))?,
            Self::Test(args) => interruptible(test::run(args))?,
            Self::Why(args) => interruptible(why::run(args))?,
            Self::Reconcile(args) => interruptible(steer::run(args, steer::Request::Reconcile))?,
            Self::Suspend(args) => interruptible(steer::run(args, steer::Request::Suspend))?,
            Self::Resume(args) => interruptible(steer::run(args, steer::Request::Resume))?,
            Self::Approve(args) => interruptible(approve::run(args))?,
            Self::Ui(args) => runtime::run(ui::run(args))?,
            Self::Delete(args) => interruptible(delete::run(args))?,
            Self::Sweep(args) => interruptible(sweep::run(args))?,
            Self::HandBack(args) => interruptible(hand_back::run(args))?,
            Self::Rehearse(args) => interruptible(rehearse::run(args))?,
            Self::Orphans(args) => interruptible(orphans::run(args))?,
            Self::Bridge(args) => interruptible(bridge::run(args))?,
            Self::Build(args) => build::run(args)?,
            Self::Init(args) => interruptible(init::run(args))?,
            Self::Import(args) => interruptible(import::run(args))?,
            Self::Template(args) => template::run(args).map_err(Error::Template)?,
            Self::Crds => {
                terminal::print_bytes(format!("{ENGINE_CRD}---\n{RECORD_CRD}").as_bytes())?
            }
            Self::Completions { shell } => {
                // The generator panics on a closed pipe, so it gets a buffer.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::definition(), NAME, &mut script);
                terminal::print_bytes(&script)?;
            }
            Self::Man { folder } => {
                clap_mangen::generate_to(Self::definition(), &folder)
                    .map_err(Error::file("write to", &folder))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_consistent_and_shows_examples() {
        Command::definition().debug_assert();
        for command in Command::command()
            .get_subcommands()
            .filter(|c| !c.is_hide_set())
        {
            let help = command.clone().render_long_help().to_string();
            assert!(help.contains("Example"), "{}", command.get_name());
        }
    }

    /// A doc comment on a command's `Args`, or on a struct within, would replace its summary.
    #[test]
    fn help_of_a_command_starts_with_its_line_in_the_list() {
        for listed in Command::command().get_subcommands() {
            let mut built = listed.clone();
            built.build();
            let summary = |command: &clap::Command| command.get_about().map(ToString::to_string);
            assert_eq!(summary(&built), summary(listed), "{}", listed.get_name());
        }
    }
}
