//! Reads an engine's records, and works out which component each belongs to.
//!
//! The records are the engine's memory: rendering takes each component's past from them, and
//! `tracked` takes the objects that may be pruned. Reading fails if they show that going on would
//! strand an earlier install, or overwrite another engine's record.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use secateur_cluster::{Class, Client, Discovery, Failure, Form, Live, Resource, Selector};
use secateur_crds::EngineSpec;
use secateur_inventory::{ENGINE_LABEL, Entries, Facts, Keeper, Owner, Record, Seal};
use secateur_release::{Past, Release};
use tokio::time::Instant;

use super::tracked::normalise;
use super::{Prerequisites, RecordCrd, objects};
use crate::error::{Fault, Result};

/// An engine's records, by component. A component can have several: one under a previous name, or a
/// spare (see [`Records::home`]).
#[derive(Clone, Debug, Default)]
pub(crate) struct Records {
    by_component: BTreeMap<String, Vec<Record>>,
}

impl Records {
    pub(crate) fn new(spec: &EngineSpec, records: impl IntoIterator<Item = Record>) -> Self {
        let mut by_component = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            let component = component_of(&record, spec).to_owned();
            by_component.entry(component).or_default().push(record);
        }
        Self { by_component }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &Vec<Record>)> {
        self.by_component.iter()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Record> {
        self.by_component.values().flatten()
    }

    pub(crate) fn of(&self, component: &str) -> &[Record] {
        self.by_component.get(component).map_or(&[], Vec::as_slice)
    }

    /// The name of the record that the component's entries are written to. That is the component's
    /// own name, unless that record is being deleted and would take the entries with it.
    pub(crate) fn home(&self, component: &str) -> String {
        let mut records = self.of(component).iter().map(|record| &record.metadata);
        if records.any(|record| record.name == component && record.is_terminating()) {
            format!("{component}.spare")
        } else {
            component.to_owned()
        }
    }

    /// The entries of all the component's records together.
    pub(crate) fn entries(&self, component: &str) -> Entries {
        let records = self.of(component).iter();
        records
            .flat_map(|record| record.contents.entries.clone())
            .collect()
    }

    /// The record with the component's latest facts.
    pub(crate) fn latest(&self, component: &str) -> Option<&Record> {
        let home = self.home(component);
        self.of(component).iter().max_by_key(|record| {
            let revision = record.contents.facts.as_ref().map(|facts| facts.revision);
            (revision, record.metadata.name == home)
        })
    }

    pub(crate) fn facts(&self, component: &str) -> Option<&Facts> {
        self.latest(component)?.contents.facts.as_ref()
    }

    /// What rendering needs to know of the component's earlier releases.
    pub(crate) fn past(&self, component: &str) -> Option<Past> {
        let record = self.latest(component)?;
        // A record without facts is the operator's, which has installed the component.
        let installed = || Facts {
            revision: 1,
            ..Facts::default()
        };
        let mut past = Past::default();
        past.facts = record.contents.facts.clone().unwrap_or_else(installed);
        past.replicas = record.replicas;
        if !past.facts.hooks.is_empty() {
            past.hooks = self.entries(component);
            past.hooks
                .retain(|id, _| past.facts.hooks.contains(&id.key()));
        }
        Some(past)
    }

    /// Brings a stored record into the form that the rest of a run sees: its digests unsealed, and
    /// its entries, which someone else may have written, identified as ours would be.
    pub(crate) fn open(
        record: &mut Record,
        owner: &Owner,
        discovery: &Discovery,
        seal: Option<Seal>,
    ) {
        if let Some((seal, facts)) = seal.zip(record.contents.facts.as_mut()) {
            seal.open(facts);
        }
        let entries = std::mem::take(&mut record.contents.entries).into_iter();
        let entry = |(id, version)| (normalise(id, &owner.namespace, discovery), version);
        record.contents.entries = entries.map(entry).collect();
    }

    pub(crate) async fn read(
        client: &Client,
        release: &Release,
        prerequisites: &Prerequisites,
        separate_install: bool,
    ) -> Result<Self> {
        if prerequisites.record_crd == RecordCrd::Absent {
            return Ok(Self::default());
        }
        let (owner, spec) = (&release.owner, &release.engine.spec);
        let mut records = Vec::new();
        for Live { metadata, body, .. } in
            fetch_once_served(client, owner, spec, separate_install).await?
        {
            let name = format!("{}/{}", owner.namespace, metadata.name);
            match Keeper::of(&metadata, owner) {
                Keeper::Us | Keeper::Operator => {}
                Keeper::UsUnder(label) => {
                    let how = format!("with ownerLabel {label}");
                    return Err(Fault::Stranded {
                        record: name,
                        how,
                        can_be_separate: false,
                    }
                    .into());
                }
                Keeper::OtherEngine(engine) => {
                    if spec.enabled_components().any(|c| c.name == metadata.name) {
                        return Err(Fault::ForeignRecord {
                            record: name,
                            engine,
                        }
                        .into());
                    }
                    continue;
                }
            }
            let mut record = Record::parse(metadata, &body).map_err(Fault::Record)?;
            Self::open(
                &mut record,
                owner,
                &prerequisites.discovery,
                prerequisites.seal(),
            );
            records.push(record);
        }
        Ok(Self::new(spec, records))
    }
}

/// The component that a record belongs to. A record follows its component through a rename, by
/// `previousNames`, so that a rename prunes nothing.
fn component_of<'a>(record: &'a Record, spec: &'a EngineSpec) -> &'a str {
    let (name, stored) = (&record.metadata.name, &record.contents.component);
    let present = || {
        spec.components
            .iter()
            .filter(|c| c.enabled() || c.externally_managed())
    };
    let named = |name: &String| present().find(|component| component.name == *name);
    let renamed = |name| present().find(|component| component.previous_names.contains(name));
    let component = named(name)
        .or(named(stored))
        .or(renamed(stored))
        .or(renamed(name));
    component.map_or(stored, |component| &component.name)
}

/// A CRD is served only some moments after it is created, as by another engine's first run. Until
/// then its path is unknown, and taking that for "no records" would be a guess.
async fn fetch_once_served(
    client: &Client,
    owner: &Owner,
    spec: &EngineSpec,
    separate_install: bool,
) -> Result<Vec<Live>> {
    const PATIENCE: Duration = Duration::from_secs(5);
    const PAUSE: Duration = Duration::from_millis(100);
    let deadline = Instant::now() + PATIENCE;
    loop {
        match fetch(client, owner, spec, separate_install).await {
            Err(error) if error.class() == Class::NotFound && Instant::now() < deadline => {
                tokio::time::sleep(PAUSE).await;
            }
            fetched => return fetched,
        }
    }
}

/// Fetches the records with our label, and those named after a component. The operator's records
/// can be found only by name.
async fn fetch(
    client: &Client,
    owner: &Owner,
    spec: &EngineSpec,
    separate_install: bool,
) -> Result<Vec<Live>> {
    let resource = Resource::records();
    let (ours, here) = (
        Selector::Labels(owner.selector()),
        Some(owner.namespace.as_str()),
    );
    let (mut records, of_this_name) = futures::try_join!(
        client.list(&resource, here, &ours, Form::Whole),
        of_this_name(client, owner, separate_install),
    )?;
    let mut names = BTreeSet::new();
    for Live { metadata, .. } in of_this_name {
        let namespace = metadata.namespace.unwrap_or_default();
        if namespace == owner.namespace {
            names.insert(metadata.name);
        // The engine has records elsewhere and none here, so `targetNamespace` was probably
        // changed.
        } else if records.is_empty() {
            let record = format!("{namespace}/{}", metadata.name);
            let how = format!("with targetNamespace {namespace}");
            return Err(Fault::Stranded {
                record,
                how,
                can_be_separate: true,
            }
            .into());
        }
    }
    for component in &spec.components {
        names.extend(
            component
                .previous_names
                .iter()
                .chain([&component.name])
                .cloned(),
        );
    }
    for record in &records {
        names.remove(&record.metadata.name);
    }
    let ids: Vec<_> = names
        .iter()
        .map(|name| resource.id(&owner.namespace, name))
        .collect();
    let others = objects::find_unlabelled(client, &resource, ids.iter().collect(), Form::Whole);
    records.extend(others.await?.into_values());
    Ok(records)
}

/// The records of engines with our name, wherever this user may look.
async fn of_this_name(
    client: &Client,
    owner: &Owner,
    separate_install: bool,
) -> Result<Vec<Live>, Failure> {
    let resource = Resource::records();
    let labels = format!("{ENGINE_LABEL}={}", owner.name);
    if !separate_install {
        let selector = Selector::CachedLabels(labels.clone());
        match client
            .list(&resource, None, &selector, Form::Metadata)
            .await
        {
            Err(failure) if failure.is_forbidden() => {}
            result => return result,
        }
    }
    client
        .list(
            &resource,
            Some(&owner.namespace),
            &Selector::Labels(labels),
            Form::Metadata,
        )
        .await
}
