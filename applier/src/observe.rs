//! Reads from the cluster all that the planner needs, so that the planner itself does no I/O.
//!
//! `run` reads in four steps, because each depends on the one before:
//!
//! 1. [`Prerequisites`] are the served kinds, the seed, the target namespace and the record CRD.
//! 2. [`Stored`] is what earlier runs left, above all the records. Rendering needs it, to tell an
//!    install from an upgrade.
//! 3. [`Observed`] adds the live state of every object that is rendered or tracked.
//! 4. [`Answers`] are the costlier reads, made only when the planner asks a [`Question`].
//!
//! A read that fails is an error, and is never taken to mean that the object is absent. That could
//! drop a live object from its record, or repeat an install (rule 5 in docs/safety-rules.md). Where
//! a user may lack the permission for a read, the code at that place says what is assumed instead.

mod answers;
mod autoscalers;
mod claims;
mod contents;
mod delete_hooks;
mod dry_runs;
mod helm;
mod objects;
mod prerequisites;
mod records;
pub(crate) mod snapshots;
mod tracked;
mod trackers;
pub(crate) mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use secateur_inventory::{Entries, ObjectId};

pub(crate) use answers::{Answers, Question};
pub(crate) use autoscalers::{Autoscalers, target_of};
pub(crate) use claims::deletes_claims;
pub(crate) use contents::{Contents, contents};
pub(crate) use dry_runs::{Detail, DryRun};
pub(crate) use helm::HelmRelease;
pub(crate) use objects::find;
pub(crate) use prerequisites::{Prerequisites, RecordCrd, lease_id, seed_id, seed_secret};
pub(crate) use records::Records;
pub(crate) use snapshots::{Snapshot, Snapshots};
pub(crate) use tracked::{Origin, Tracked, entries_of, entry_of, tracked};
pub(crate) use trackers::{Search, Source, Trackers};

use secateur_cluster::{Client, Discovery, Form, Live, Resource};
use secateur_release::stored::DeleteHooks;
use secateur_release::{Desired, History, Object, Past, Release, Sweep};

use crate::error::Result;

/// What an engine has on the cluster, by its records.
#[derive(Debug, Default)]
pub(crate) struct Stored {
    pub(crate) records: Records,
    pub(crate) snapshots: Snapshots,
    /// The Helm releases that are being taken over, by component.
    pub(crate) helm: BTreeMap<String, HelmRelease>,
    /// The stored delete hooks of each removed component, which is no longer rendered.
    pub(crate) delete_hooks: BTreeMap<String, DeleteHooks>,
    /// The enabled components whose Secret of delete hooks is missing.
    pub(crate) lost_hooks: BTreeSet<String>,
    /// What the components of a deleted engine render, for those whose records are lost.
    pub(crate) stand_ins: BTreeMap<String, Entries>,
    /// For a sweep: what the operator renders, and what any record lists.
    pub(crate) in_use: Entries,
    pub(crate) set_aside: SetAside,
}

/// What the components that are suspended or out of scope would render. It is looked into only if
/// there is something to prune.
#[derive(Debug, Default)]
pub(crate) struct SetAside {
    /// Each object, with its component.
    pub(crate) rendered: BTreeMap<ObjectId, String>,
    /// A component that cannot be rendered, and so might render anything.
    pub(crate) unknown: Option<String>,
}

/// The planner's whole view of the cluster.
#[derive(Debug, Default)]
pub(crate) struct Observed {
    pub(crate) stored: Stored,
    /// The objects that the engine is known to have installed. Nothing else can become an orphan.
    pub(crate) tracked: BTreeMap<ObjectId, Tracked>,
    /// Every rendered or tracked object.
    pub(crate) objects: BTreeMap<ObjectId, Found>,
    pub(crate) autoscalers: Autoscalers,
    /// What Flux and Argo CD have to do with the objects that are being adopted.
    pub(crate) trackers: Trackers,
    /// The answers to the planner's questions so far.
    pub(crate) answers: Answers,
    /// This view was made up from another release by `compare`, and not read from a cluster.
    pub(crate) is_offline: bool,
}

/// The result of looking for one object.
#[derive(Clone, Debug)]
pub(crate) enum Found {
    /// It exists, and was read through this resource.
    Present(Arc<Resource>, Box<Live>),
    /// The server said that it does not exist.
    Absent,
    /// The cluster has no such kind.
    Unserved,
    /// The kind may exist, and cannot be asked about.
    Unreachable,
}

impl Stored {
    pub(crate) async fn read(
        client: &Client,
        release: &Release,
        prerequisites: &Prerequisites,
        adopt: bool,
        separate_install: bool,
    ) -> Result<Self> {
        let (records, snapshots) = futures::join!(
            Records::read(client, release, prerequisites, separate_install),
            Snapshots::list(client, &release.owner),
        );
        let (records, snapshots) = (records?, snapshots?);
        if let Some(sweep) = &release.sweep {
            return Ok(Self::for_sweep(
                release,
                sweep,
                records,
                &prerequisites.discovery,
            ));
        }
        let (helm, delete_hooks, lost_hooks) = futures::try_join!(
            helm::releases(client, release, &records, &prerequisites.discovery, adopt),
            delete_hooks::of_removed(client, release, &records, &prerequisites.discovery),
            delete_hooks::lost(client, release, &records),
        )?;
        Ok(Self {
            records,
            snapshots,
            helm,
            delete_hooks,
            lost_hooks,
            ..Self::default()
        })
    }

    /// What a record lists is for `apply` to prune, so a sweep leaves it alone.
    fn for_sweep(
        release: &Release,
        sweep: &Sweep,
        records: Records,
        discovery: &Discovery,
    ) -> Self {
        let home = &release.owner.namespace;
        let mut in_use =
            Entries::from_iter(sweep.in_use.iter().map(|it| entry_of(it, home, discovery)));
        in_use.extend(records.all().flat_map(|it| it.contents.entries.clone()));
        Self {
            records,
            in_use,
            ..Self::default()
        }
    }

    /// The stored delete hooks of a removed component that can still be sent to the server.
    pub(crate) fn delete_hooks_of(&self, component: &str) -> &[Object] {
        let stored = self.delete_hooks.get(component);
        stored.map_or(&[], |stored| &stored.hooks)
    }

    /// What rendering needs to know of each component's past. A Helm release that is being adopted
    /// counts, so that its chart renders as an upgrade.
    pub(crate) fn history(&self, release: &Release) -> History {
        let past = |name: &String| {
            let mut past = self.records.past(name);
            if let Some(helm) = self.helm.get(name) {
                let Past { facts, hooks, .. } = past.get_or_insert_with(Past::default);
                hooks.extend(helm.hooks.clone());
                facts.revision = helm.revision;
                facts.helm_release = Some(helm.key.clone());
            }
            Some((name.clone(), past?))
        };
        let components = release.engine.spec.enabled_components();
        components.filter_map(|it| past(&it.name)).collect()
    }
}

impl Observed {
    pub(crate) async fn read(
        client: &Client,
        release: &Release,
        discovery: &Discovery,
        stored: Stored,
        desired: &Desired,
    ) -> Result<Self> {
        let tracked = tracked(release, &stored, discovery);
        let (objects, autoscalers) = futures::try_join!(
            objects::read(client, &release.owner, discovery, desired, &tracked),
            Autoscalers::read(client, discovery, desired),
        )?;
        Ok(Self {
            stored,
            tracked,
            objects,
            autoscalers,
            ..Self::default()
        })
    }

    /// One rendered object of each kind that is served and yet could not be read.
    pub(crate) fn unconvertible<'a>(
        &self,
        desired: &'a Desired,
    ) -> impl Iterator<Item = &'a Object> {
        let is_unreachable =
            |it: &&Object| matches!(self.objects.get(&it.id), Some(Found::Unreachable));
        let objects = desired.objects.values().filter(is_unreachable);
        let mut seen = BTreeSet::new();
        objects.filter(move |it| !it.resource.plural.is_empty() && seen.insert(&it.id.kind))
    }

    /// Blocks the rendered objects that could not be read, and returns notes that say why.
    pub(crate) async fn block_unconvertible(
        &self,
        client: &Client,
        desired: &mut Desired,
    ) -> Vec<String> {
        let mut notes = Vec::new();
        for object in Vec::from_iter(self.unconvertible(desired)) {
            let read = client
                .get(&object.resource, &object.id, Form::Metadata)
                .await;
            notes.extend(
                read.err()
                    .map(|failure| format!("One kind is blocked for now: {failure}")),
            );
        }
        let hooks = desired.components.iter_mut().flat_map(|it| &mut it.hooks);
        for object in desired.objects.values_mut().chain(hooks) {
            object.is_blocked |= matches!(self.objects.get(&object.id), Some(Found::Unreachable));
        }
        notes
    }

    /// The object, if it was found. `None` does not prove it absent: see [`Found`].
    pub(crate) fn live(&self, id: &ObjectId) -> Option<&Live> {
        match self.objects.get(id) {
            Some(Found::Present(_, live)) => Some(live),
            _ => None,
        }
    }
}
