//! The groups of flags that several commands share, and their conversion to the libraries' options.
//!
//! Each command flattens the groups that it needs into its own `Args`. clap shows the `///`
//! comments here as help, so they are written for users. A saved plan stores the groups that derive
//! `Serialize`, which makes their field names a file format.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum, ValueHint};
use jiff::SignedDuration;
use secateur_applier::{Approval, Options, Target, Wait};
use secateur_crds::Engine;
use secateur_engine::Request;
use secateur_operations::Subject;
use secateur_release::Scope;
use serde::{Deserialize, Serialize};

use crate::mirrors;
use crate::progress::Consent;
use crate::runtime::STOP;
use crate::terminal::shell_word;

#[derive(Args, Clone, Debug, Deserialize, Serialize)]
pub(crate) struct EngineArgs {
    /// A file, the name of an Engine on the cluster, flux:PATH, argo:PATH, cluster:mce/NAME or cluster:mch/NAMESPACE/NAME
    #[arg(value_name = "ENGINE", value_hint = ValueHint::FilePath)]
    pub(crate) file: PathBuf,
    #[command(flatten)]
    #[serde(flatten)]
    pub(crate) overrides: SourceArgs,
}

#[derive(Args, Clone, Debug, Deserialize, Serialize)]
pub(crate) struct SourceArgs {
    /// Take this branch, tag or commit in place of the Engine's own
    #[arg(long, value_name = "REF")]
    pub(crate) revision: Option<String>,
    /// Take this folder or git directory in place of the Engine's source
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(crate) source: Option<PathBuf>,
}

impl EngineArgs {
    /// The name of an Engine on the cluster, unless ENGINE is a file or is spelt like one.
    pub(crate) fn name(&self) -> Option<&str> {
        let is_in_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c);
        let is_like_a_file = (self.file.extension())
            .is_some_and(|it| ["yaml", "yml", "json"].map(OsStr::new).contains(&it));
        let name = self
            .file
            .to_str()
            .filter(|it| it.starts_with(char::is_alphanumeric) && it.chars().all(is_in_name));
        name.filter(|_| !is_like_a_file && (self.file.is_dir() || !self.file.exists()))
    }

    /// What to ask the loader for. `stored` is the Engine that [`name`](Self::name) stands for.
    pub(crate) fn request(&self, stored: Option<Engine>) -> Request {
        let mut request = stored.map_or_else(|| Request::file(&self.file), Request::resource);
        request.revision.clone_from(&self.overrides.revision);
        request.source.clone_from(&self.overrides.source);
        request
    }

    /// A command line for the same release on the same cluster, to suggest as the next step.
    pub(crate) fn command(&self, verb: &str, target: &Target) -> String {
        let shown = |path: &PathBuf| path.display().to_string();
        let flags = [
            ("source", self.overrides.source.as_ref().map(shown)),
            ("revision", self.overrides.revision.clone()),
            ("kubeconfig", target.kubeconfig.as_ref().map(shown)),
            ("context", target.context.clone()),
            ("as", target.user.clone()),
        ];
        let given = flags
            .into_iter()
            .filter_map(|(flag, value)| Some(format!(" --{flag} {}", shell_word(&value?))));
        let flags = given.collect::<String>() + &mirrors::flags();
        format!("secateur {verb} {}{flags}", shell_word(&shown(&self.file)))
    }
}

impl Subject for EngineArgs {
    fn name(&self) -> Option<&str> {
        self.name()
    }

    fn request(&self, stored: Option<Engine>) -> Request {
        self.request(stored)
    }
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterArgs {
    /// The kubeconfig to use [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,
    /// The context to use; repeat it for a fleet
    #[arg(long = "context", value_name = "NAME")]
    contexts: Vec<String>,
    /// The user to impersonate
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// How many clusters of a fleet to work on at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    pub(crate) parallel: u8,
}

impl ClusterArgs {
    /// One for each distinct context, or one for the current context.
    pub(crate) fn targets(&self) -> Vec<Target> {
        let mut contexts = Vec::new();
        for context in self.contexts.iter().cloned().map(Some) {
            if !contexts.contains(&context) {
                contexts.push(context);
            }
        }
        if contexts.is_empty() {
            contexts.push(None);
        }
        let target = |context| Target {
            kubeconfig: self.kubeconfig.clone(),
            context,
            user: self.user.clone(),
        };
        contexts.into_iter().map(target).collect()
    }
}

#[derive(Args, Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OwnershipArgs {
    /// Take over existing objects that no other engine owns
    #[arg(long)]
    pub(crate) adopt: bool,
    /// Records of this engine's name elsewhere on the cluster belong to another install
    #[arg(long)]
    pub(crate) separate_install: bool,
}

impl OwnershipArgs {
    /// The options that planning and applying share, with the stop that a signal sets.
    pub(crate) fn options(self) -> Options {
        let mut options = Options::default();
        options.stop = STOP.clone();
        options.adopt = self.adopt;
        options.separate_install = self.separate_install;
        options
    }

    /// As they would be typed, each after a space.
    pub(crate) fn flags(self) -> String {
        let flags = [
            (self.adopt, " --adopt"),
            (self.separate_install, " --separate-install"),
        ];
        flags
            .into_iter()
            .filter_map(|(given, flag)| given.then_some(flag))
            .collect()
    }
}

#[derive(Args, Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct ScopeArgs {
    /// Write and prune only this component; repeat it for several
    #[arg(long, value_name = "COMPONENT", value_delimiter = ',')]
    pub(crate) only: Vec<String>,
    /// Run none of the charts' hooks
    #[arg(long)]
    pub(crate) no_hooks: bool,
}

impl ScopeArgs {
    pub(crate) fn scope(&self) -> Scope {
        let mut scope = Scope::default();
        scope.only = self.only.iter().cloned().collect();
        scope.skips_hooks = self.no_hooks;
        scope
    }

    pub(crate) fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    /// As they would be typed, each after a space.
    pub(crate) fn flags(&self) -> String {
        let only = self
            .only
            .iter()
            .map(|it| format!(" --only {}", shell_word(it)));
        only.chain(self.no_hooks.then(|| " --no-hooks".to_owned()))
            .collect()
    }
}

#[derive(Args, Clone, Debug)]
pub(crate) struct RunArgs {
    /// Do not wait for the release to be ready, nor for what is pruned to be gone
    #[arg(long)]
    no_wait: bool,
    /// How long all waits together may take
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: Duration,
    /// Delete the held objects of the plan that has this prune digest
    #[arg(long, value_name = "DIGEST")]
    pub(crate) approve: Option<String>,
    /// Do not ask before deleting; held objects still need --approve
    #[arg(long, short)]
    pub(crate) yes: bool,
}

impl RunArgs {
    pub(crate) fn consent(&self) -> Consent {
        // A digest names everything that is to be pruned, so whoever gives it has seen the list.
        if self.yes || self.approve.is_some() {
            Consent::Given
        } else {
            Consent::Ask
        }
    }

    pub(crate) fn options(&self, ownership: OwnershipArgs) -> Options {
        let mut options = ownership.options();
        options.timeout = self.timeout;
        options.approval = self
            .approve
            .clone()
            .map_or(Approval::None, Approval::Digest);
        if self.no_wait {
            options.wait = Wait::OnlyForOrder;
        }
        options
    }
}

// For the commands that only look at a cluster.
#[derive(Args, Clone, Debug)]
pub(crate) struct InspectArgs {
    #[command(flatten)]
    pub(crate) engine: EngineArgs,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    pub(crate) output: Format,
    #[command(flatten)]
    pub(crate) clusters: ClusterArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

/// Parses a flag. A bare number is refused, since its unit would be a guess.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<SignedDuration>().ok();
    let parsed = parsed.and_then(|signed| Duration::try_from(signed).ok());
    parsed.ok_or("give a duration with its unit, such as 90s or 5m")
}
