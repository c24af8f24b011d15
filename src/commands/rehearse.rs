//! `secateur rehearse`: installs one release in a sandbox, and upgrades it to the next.
//!
//! It then applies the new release again, which should write nothing, and looks for objects that
//! the upgrade left behind. The user's own cluster is only read, and only for `--like`.

mod copies;
mod likeness;
mod report;
mod sandbox_client;
mod stand_ins;
mod stuck;

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueHint;
use secateur_applier::{Outcome, Release, Target, Wait};
use secateur_crds::{Patch, PatchTarget};
use secateur_engine::Resolved;
use secateur_operations::{Sides, offline_loader, offline_request};
use secateur_release::Loaded;
use secateur_report::text::clean;

use super::execution::Executed;
use super::sandbox::ServerArgs;
use crate::arguments::{EngineArgs, Format, OwnershipArgs, duration};
use crate::error::{Error, Result};
use crate::fleet::{Fleet, Report};
use crate::progress::{Consent, Progress};
use crate::terminal;
use copies::Copies;
use likeness::Likeness;
use report::Rehearsal;
use sandbox_client::SandboxClient;
use stand_ins::StandIns;

/// The kinds that get a status in a sandbox with pods.
const SIMULATED_KINDS: [&str; 8] = [
    "DaemonSet",
    "Deployment",
    "Job",
    "PersistentVolumeClaim",
    "Pod",
    "ReplicaSet",
    "Service",
    "StatefulSet",
];

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur rehearse v2.yaml --from v1.yaml
  secateur rehearse engine.yaml --from main --pods --timeout 30s
  secateur rehearse engine.yaml --from main --like production
  secateur rehearse engine.yaml --from v1.0.0 --untracked --crds openshift-crds/")]
pub(crate) struct Args {
    #[command(flatten)]
    engine: EngineArgs,
    /// The revision or Engine file to install first
    #[arg(long, value_name = "REF|FILE")]
    from: String,
    /// Copy this cluster's version, CRDs, admission policies and Namespace labels; it is only read
    #[arg(long, value_name = "CONTEXT")]
    like: Option<String>,
    /// The kubeconfig that has that context [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "like")]
    kubeconfig: Option<PathBuf>,
    /// Drop the records before the upgrade, as for an install that predates them
    #[arg(long)]
    untracked: bool,
    /// CRDs that the platform expects but does not ship; without them, stand-ins are made
    #[arg(long, value_name = "DIR", value_hint = ValueHint::AnyPath)]
    crds: Vec<PathBuf>,
    /// Other objects that the cluster has before the first install
    #[arg(long, value_name = "FILE|DIR", value_hint = ValueHint::AnyPath)]
    existing: Vec<PathBuf>,
    /// Delete what the upgrade holds for approval, too
    #[arg(long)]
    approve_holds: bool,
    /// Also fail if anything leaks, or if a second run writes
    #[arg(long)]
    strict: bool,
    /// How long the waits of each run may take
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    server: ServerArgs,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub(crate) async fn run(mut args: Args) -> Result<()> {
    let request = offline_request(&args.engine).await?;
    let comparison = offline_loader().compare(&request, &args.from).await?;
    let compared = Sides::of(&comparison);
    let (old, mut new) = (comparison.old.release, comparison.new.release);
    let given = sandbox_client::read_manifests(args.crds.iter().chain(&args.existing))?;
    let notes = std::mem::take(&mut new.notes);

    terminal::say_line(&format!(
        "Rehearsing {}",
        compared.described().sentence(clean)
    ));
    let mut likeness = None;
    if let Some(context) = &args.like {
        terminal::say_line(&format!("Reading {context}"));
        let (kubeconfig, context) = (args.kubeconfig.clone(), args.like.clone());
        let read = likeness.insert(
            Likeness::read(&Target {
                kubeconfig,
                context,
                user: None,
            })
            .await?,
        );
        args.server
            .kube_version
            .get_or_insert_with(|| read.minor_version());
    }
    terminal::say_line("Starting a sandbox");
    let sandbox = args.server.start().await?;
    let client = SandboxClient::open(&sandbox).await?;
    let rehearsal = rehearse(&args, &client, given, likeness, [old, new], compared, notes).await?;
    Fleet::of_one(rehearsal).conclude(args.output)
}

/// An APIService with no pod behind it would keep every Namespace from being listed or deleted.
fn without_api_backends(mut resolved: Resolved) -> Resolved {
    let local = Patch {
        patch: "spec: {service: null, caBundle: null, insecureSkipTLSVerify: null}".to_owned(),
        target: Some(PatchTarget {
            group: Some("apiregistration.k8s.io".to_owned()),
            ..PatchTarget::default()
        }),
        optional: Some(true),
    };
    for component in &mut resolved.engine.spec.components {
        component.patches.push(local.clone());
    }
    resolved
}

/// Nothing gives any other kind a status, so an Ingress, say, would never pass its `healthChecks`.
fn with_simulated_checks(mut resolved: Resolved) -> Resolved {
    for component in &mut resolved.engine.spec.components {
        let checks = &mut component.health_checks;
        checks.retain(|check| SIMULATED_KINDS.contains(&check.kind.as_str()));
    }
    resolved
}

async fn rehearse(
    args: &Args,
    client: &SandboxClient,
    given: Vec<serde_json::Value>,
    likeness: Option<Likeness>,
    releases: [Resolved; 2],
    compared: Sides,
    notes: Vec<String>,
) -> Result<Rehearsal> {
    let releases = releases
        .map(without_api_backends)
        .map(with_simulated_checks);
    let [old, new] = releases.map(|resolved| Loaded::from(resolved).release);
    let new = new.replacing(&old);
    let mut stand_ins = StandIns::new(client, new.engine()).await?;
    let mut copies = likeness.map(|it| Copies::new(client, it, &old));
    if let Some(copies) = &mut copies {
        copies.add_definitions().await;
    }
    client.create_all(given).await?;
    let mut options = OwnershipArgs::default().options();
    let has_pods = args.server.pods;
    options.wait = if has_pods { Wait::Ready } else { Wait::NoPods };
    (options.timeout, options.has_operators) = (args.timeout, false);
    let mut run = async |step: &str, release: &Release, consent| -> Result<Outcome> {
        terminal::say_line(step);
        // What is missing is found before any write, so trying again costs only a render.
        loop {
            let progress = Progress::new(None, consent);
            let outcome = secateur_operations::planning::apply(
                client.cluster(),
                release,
                &options,
                &progress,
            )
            .await;
            match outcome
                .error
                .as_ref()
                .and_then(secateur_applier::Error::missing)
            {
                Some(missing) if stand_ins.provide(missing).await? => {}
                _ => return Ok(outcome),
            }
        }
    };

    let installed = run(&format!("Installing {}", args.from), &old, Consent::Given).await?;
    if let Some(error) = installed.error {
        let mut lines = vec![format!("{} does not install: {error}", args.from)];
        let stuck = stuck::find(client, &error).await?;
        lines.extend(stuck.iter().map(|line| format!("stuck: {line}")));
        return Err(Error::Message(lines.join("\n")));
    }
    if args.untracked {
        client
            .drop_records(&old.engine().spec.target_namespace)
            .await?;
    }
    if let Some(copies) = &mut copies {
        copies.add_policies().await?;
    }
    let consent = if args.approve_holds {
        Consent::GivenForHolds
    } else {
        Consent::Given
    };
    let mut upgrade = Executed {
        outcome: run("Upgrading", &new, consent).await?,
        notes,
        command: String::new(),
    };
    let second = match upgrade.failure() {
        None => Some(run("Running it a second time", &new, Consent::Given).await?),
        Some(_) => None,
    };
    let stuck = match &second.as_ref().unwrap_or(&upgrade.outcome).error {
        Some(error) => stuck::find(client, error).await?,
        None => Vec::new(),
    };
    let mut leaked = Vec::new();
    if second.is_some() {
        let found = secateur_applier::orphans(client.cluster(), new.engine()).await?;
        // "Leaked nothing" says nothing of a kind that could not be listed.
        let gaps = found.unlisted.iter();
        upgrade
            .notes
            .extend(gaps.map(|gap| format!("Not searched for leaks: {gap}")));
        let unmarked = found
            .orphans
            .into_iter()
            .filter(|orphan| orphan.kept.is_none());
        leaked.extend(
            unmarked
                .map(|orphan| orphan.object)
                .filter(|o| !stand_ins.made(o) && !copies.as_ref().is_some_and(|it| it.made(o))),
        );
    }
    let (copied, not_copied) = copies.map(Copies::into_report).unzip();
    Ok(Rehearsal {
        compared,
        server: client.version().await?,
        installed: installed.done.len(),
        stand_ins: stand_ins.names(),
        copied,
        not_copied: not_copied.unwrap_or_default(),
        upgrade,
        second,
        leaked,
        stuck,
        has_pods,
        is_strict: args.strict,
    })
}
