//! Undoes drift from the snapshots, with no source and no render.
//!
//! The controller calls this while the newest release cannot be loaded or is refused. It writes only
//! objects that were edited or deleted. It changes no record, runs no hook and deletes nothing. See
//! rule 29 in docs/safety-rules.md.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use secateur_cluster::{Discovery, Served};
use secateur_crds::{Component, Engine};
use secateur_inventory::{Facts, kinds, split_api_version};
use secateur_release::{Desired, Object, Output, Release, Seed, kind_of};
use secateur_renderer::Manifest;
use serde_json::Value;

use super::{Pass, Run};
use crate::error::Result;
use crate::execute::{self, Execution, Lock};
use crate::observe::{Observed, Prerequisites, Records, Snapshots, Stored, snapshots};
use crate::plan::{self, Inputs};
use crate::snapshot::{StoredComponent, Unpacked};
use crate::{Approval, Cluster, Options, Outcome};

/// Brings each object that was edited or deleted back to what was last applied.
///
/// `engine` need not be resolved: only its name, `targetNamespace` and its components' `enabled`,
/// `suspend` and `ignoreFields` count. With no snapshot, or while another run holds the Lease, it does nothing.
/// Values that came from a Secret are not known here, so do not show the text of its error.
pub async fn repair(cluster: &Cluster, engine: &Engine, options: &Options) -> Outcome {
    let (client, deadline) = (cluster.0.session(), OnceLock::new());
    let release = Release::new(engine.clone(), String::new(), BTreeMap::new());
    let run = Run {
        cluster,
        client: &client,
        release: &release,
        options,
        diffs: false,
        pass: Pass::First,
        deadline: &deadline,
    };
    let lock = Lock::new(&client, &release.owner);
    let mut outcome = Outcome::default();
    outcome.error = run.repair(&lock, &mut outcome).await.err();
    lock.release().await;
    outcome.wrote = client.has_written();
    outcome.versions = std::mem::take(&mut client.versions());
    outcome
}

impl Run<'_> {
    /// Goes back through the snapshots for as long as some component has not been written from the
    /// newer ones. An object's hash says which of them it is from.
    async fn repair(&self, lock: &Lock, outcome: &mut Outcome) -> Result<()> {
        let owner = &self.release.owner;
        let (prerequisites, is_held, listed) = futures::join!(
            self.read_prerequisites(),
            lock.look(),
            Snapshots::list(self.client, owner),
        );
        let (prerequisites, listed) = (prerequisites?, listed?);
        if is_held? {
            return Ok(());
        }
        let (in_use, mut repaired) = (listed.in_use(), BTreeSet::new());
        for (index, (serial, summary)) in in_use.iter().enumerate() {
            let Some(contents) = snapshots::read(self.client, owner, *serial, summary).await?
            else {
                continue;
            };
            let is_oldest = index + 1 == in_use.len();
            let (release, outputs) = self.restore(contents, &repaired, &prerequisites.discovery);
            let run = Run {
                release: &release,
                ..*self
            };
            let stored = Stored {
                records: Records::read(self.client, &release, &prerequisites, true).await?,
                ..Stored::default()
            };
            let is_current = |name: &&String| match stored.records.facts(name) {
                Some(facts) if !facts.unapplied => true,
                // What a first install has yet to write is not missing: it waits for a hook or a wave.
                Some(facts) if facts.install && facts.pending => false,
                _ => is_oldest,
            };
            let names = release.engine.spec.components.iter().map(|it| &it.name);
            let current = BTreeSet::from_iter(names.filter(is_current).cloned());
            let is_last = current.len() == outputs.len() && !summary.partial;
            let part = run
                .repair_from(outputs, stored, &current, &prerequisites, lock)
                .await?;
            outcome.done.extend(part.done);
            outcome.kinds.extend(part.kinds);
            part.error.map_or(Ok(()), Err)?;
            repaired.extend(current);
            if is_last {
                break;
            }
        }
        Ok(())
    }

    /// The release that a snapshot holds, without the components that are `repaired` already.
    fn restore(
        &self,
        contents: Unpacked,
        repaired: &BTreeSet<String>,
        discovery: &Discovery,
    ) -> (Release, Vec<Output>) {
        let mut engine = Engine::clone(&self.release.engine);
        engine.spec.owner_label = contents.spec["ownerLabel"].as_str().map(str::to_owned);
        engine.spec.components.clear();
        let mut outputs = Vec::new();
        for stored in contents
            .components
            .iter()
            .filter(|it| !repaired.contains(&it.name) && !contents.left_alone.contains(&it.name))
        {
            if let Some(settings) = self.settings_of(stored) {
                engine.spec.components.push(settings.clone());
                let manifests = stored.manifests.iter().filter_map(|it| {
                    let object = serde_json::from_str(it.object.get()).ok()?;
                    let source = it.source.clone();
                    is_served(&object, discovery).then_some(Manifest { source, object })
                });
                outputs.push(Output::new(settings, manifests.collect()));
            }
        }
        (
            Release::new(engine, String::new(), BTreeMap::new()),
            outputs,
        )
    }

    /// The component's settings as stored, with what the Engine has come to say of it since. `None`
    /// if the Engine no longer has it applied.
    fn settings_of<Json>(&self, stored: &StoredComponent<Json>) -> Option<Component> {
        let spec = &self.release.engine.spec;
        let mut settings: Component = serde_json::from_value(stored.settings.clone()).ok()?;
        match spec.component(&stored.name) {
            Some(now) if now.enabled() && !now.suspend() => {
                settings.ignore_fields.extend(now.ignore_fields.clone())
            }
            None if spec.include.is_some() => {}
            _ => return None,
        }
        Some(settings)
    }

    /// `current` are the components whose missing objects are to be made from these `outputs`.
    async fn repair_from(
        &self,
        mut outputs: Vec<Output>,
        stored: Stored,
        current: &BTreeSet<String>,
        prerequisites: &Prerequisites,
        lock: &Lock,
    ) -> Result<Outcome> {
        let (client, release, discovery) = (self.client, self.release, &prerequisites.discovery);
        for Output {
            component,
            manifests,
            ..
        } in &mut outputs
        {
            // A Job that its TTL removed is not missing.
            let recorded = stored
                .records
                .facts(component.name())
                .cloned()
                .unwrap_or_default();
            component.facts = Facts {
                started_jobs: recorded.started_jobs,
                ended_jobs: recorded.ended_jobs,
                ..Facts::default()
            };
            let secrets = manifests
                .iter()
                .filter(|it| kind_of(&it.object).pair() == kinds::SECRET);
            secrets.for_each(|it| client.redactor().learn_secret(&it.object));
        }
        let mut desired = Desired::assemble(release, outputs, discovery)?;
        let mut observed = Observed::read(client, release, discovery, stored, &desired).await?;
        observed.block_unconvertible(client, &mut desired).await;
        let is_current = |object: &Object| current.contains(&object.component);
        loop {
            let inputs = Inputs {
                release,
                discovery,
                desired: &desired,
                observed: &observed,
                approval: &Approval::None,
                adopt: false,
                diffs: false,
                prunes_nothing: true,
                postponed: &self.options.postponed,
            };
            let schedule = plan::repairs(inputs, &is_current)?;
            if schedule.questions.is_empty() {
                let execution = Execution {
                    cluster: self.cluster,
                    inputs,
                    schedule: &schedule,
                    prerequisites,
                    seed: Seed::provisional([0; 32]),
                    lock,
                    options: self.options,
                    observer: &(),
                    deadline: self.deadline(),
                };
                return Ok(execute::repair(execution).await);
            }
            let asked = observed.ask(
                client,
                &release.owner,
                discovery,
                &desired,
                schedule.questions,
            );
            asked.await?;
        }
    }
}

/// An object whose kind has gone cannot be repaired, and must not stop the others from being so.
fn is_served(object: &Value, discovery: &Discovery) -> bool {
    let (_, version) = split_api_version(object["apiVersion"].as_str().unwrap_or_default());
    matches!(discovery.exactly(&kind_of(object), version), Served::As(_))
}
