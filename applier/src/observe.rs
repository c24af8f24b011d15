//! Reads all that planning needs. A read that fails is an error, never "absent" (rule 5).

mod answers;
mod autoscalers;
mod claims;
mod contents;
mod delete_hooks;
mod ground;
mod helm;
mod objects;
mod records;
mod tracked;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use secateur_inventory::{Entries, ObjectId};

pub(crate) use answers::{Answers, Question, Trial};
pub(crate) use autoscalers::{Autoscalers, target_of};
pub(crate) use claims::deletes_claims;
pub(crate) use contents::{Contents, contents};
pub(crate) use ground::{Ground, RecordCrd, lease_id, seed_id, seed_secret};
pub(crate) use helm::HelmRelease;
pub(crate) use objects::find;
pub(crate) use records::Records;
pub(crate) use tracked::{Origin, Tracked, entries_of, tracked};

use secateur_cluster::{Client, Discovery, Live, Resource};
use secateur_release::stored::DeleteHooks;
use secateur_release::{Desired, History, Object, Past, Release};

use crate::error::Result;

/// What an engine has on the cluster, by its records.
#[derive(Debug, Default)]
pub(crate) struct Stored {
    pub(crate) records: Records,
    /// The Helm releases that are being taken over, by component.
    pub(crate) helm: BTreeMap<String, HelmRelease>,
    /// Of removed components.
    pub(crate) delete_hooks: BTreeMap<String, DeleteHooks>,
    /// The enabled components whose Secret of delete hooks is missing.
    pub(crate) lost_hooks: BTreeSet<String>,
    /// What the components of a deleted engine render, for those whose records are lost.
    pub(crate) stand_ins: BTreeMap<String, Entries>,
}

#[derive(Debug, Default)]
pub(crate) struct Observed {
    pub(crate) stored: Stored,
    /// Rule 10: all that may be pruned.
    pub(crate) tracked: BTreeMap<ObjectId, Tracked>,
    /// Every rendered or tracked object.
    pub(crate) objects: BTreeMap<ObjectId, Found>,
    pub(crate) autoscalers: Autoscalers,
    pub(crate) answers: Answers,
    /// It is another release, standing in for a cluster.
    pub(crate) is_offline: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Found {
    Present(Arc<Resource>, Box<Live>),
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
        ground: &Ground,
        adopt: bool,
        separate_install: bool,
    ) -> Result<Self> {
        let records = Records::read(client, release, ground, separate_install).await?;
        let (helm, delete_hooks, lost_hooks) = futures::try_join!(
            helm::releases(client, release, &records, &ground.discovery, adopt),
            delete_hooks::of_removed(client, release, &records, &ground.discovery),
            delete_hooks::lost(client, release, &records),
        )?;
        Ok(Self {
            records,
            helm,
            delete_hooks,
            lost_hooks,
            stand_ins: BTreeMap::new(),
        })
    }

    /// The stored delete hooks of a removed component that can still be sent to the server.
    pub(crate) fn delete_hooks_of(&self, component: &str) -> &[Object] {
        let stored = self.delete_hooks.get(component);
        stored.map_or(&[], |stored| &stored.hooks)
    }

    pub(crate) fn history(&self, release: &Release) -> History {
        let past = |name: &String| {
            let mut past = self.records.past(name);
            if let Some(helm) = self.helm.get(name) {
                let facts = &mut past.get_or_insert_with(Past::default).facts;
                facts.revision = helm.revision;
                facts.helm_release = Some(helm.key.clone());
            }
            Some((name.clone(), past?))
        };
        release.packages.keys().filter_map(past).collect()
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

    pub(crate) fn live(&self, id: &ObjectId) -> Option<&Live> {
        match self.objects.get(id) {
            Some(Found::Present(_, live)) => Some(live),
            _ => None,
        }
    }
}
