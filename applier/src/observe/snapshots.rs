//! Lists an engine's snapshots, and reads one when it is needed.
//!
//! A release never depends on them. One that is missing, damaged or hidden from this user only
//! means that less is known about the past.

use std::collections::BTreeMap;

use secateur_cluster::{Client, Failure, Form, Resource, Selector};
use secateur_inventory::{ENGINE_LABEL, Metadata, ObjectId, Owner};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::snapshot::{self, Contents, SERIAL_LABEL, SUMMARY_ANNOTATION, Summary, Unpacked};

/// The snapshots of one engine.
#[derive(Clone, Debug, Default)]
pub(crate) struct Snapshots {
    /// By serial number, so the newest is last.
    pub(crate) all: BTreeMap<u32, Snapshot>,
    /// This user may not list Secrets.
    pub(crate) are_hidden: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Snapshot {
    /// `None` if a run was cut off while it wrote them, or if the format is a later one.
    pub(crate) summary: Option<Summary>,
    /// Sorted by name, so the first part is first.
    pub(crate) secrets: Vec<Metadata>,
}

impl Snapshot {
    /// Whether it has a summary that cannot be read, since it is damaged or of a later format.
    pub(crate) fn is_foreign(&self) -> bool {
        let mut secrets = self.secrets.iter();
        self.summary.is_none() && secrets.any(|it| it.annotation(SUMMARY_ANNOTATION).is_some())
    }
}

impl Snapshots {
    pub(crate) async fn list(client: &Client, owner: &Owner) -> Result<Self, Failure> {
        let selector = Selector::Labels(format!("{ENGINE_LABEL}={},{SERIAL_LABEL}", owner.name));
        let (secrets, home) = (Resource::secrets(), Some(&*owner.namespace));
        let mut found = Self::default();
        let listed = match client.list(&secrets, home, &selector, Form::Metadata).await {
            Err(failure) if failure.is_forbidden() => {
                found.are_hidden = true;
                return Ok(found);
            }
            listed => listed?,
        };
        for secret in listed.into_iter().map(|live| live.metadata) {
            if let Some(serial) = secret.label(SERIAL_LABEL).and_then(|it| it.parse().ok()) {
                let snapshot = found.all.entry(serial).or_default();
                snapshot.summary = snapshot.summary.take().or_else(|| Summary::of(&secret));
                snapshot.secrets.push(secret);
            }
        }
        Ok(found)
    }

    /// Those that can be read, the newest first.
    pub(crate) fn readable(&self) -> impl Iterator<Item = (u32, &Summary)> {
        let all = self.all.iter().rev();
        all.filter_map(|(serial, it)| Some((*serial, it.summary.as_ref()?)))
    }

    /// The snapshot that stands for the release of this number: the newest that was written whole,
    /// or else its newest.
    pub(crate) fn of_release(&self, number: u32) -> Option<(u32, &Summary)> {
        let own = || self.readable().filter(|(_, it)| it.number == number);
        own().find(|(_, it)| it.outcome.is_whole()).or(own().next())
    }

    /// Those that a live object may have been written from, the newest first: back to the last
    /// release that was written whole.
    pub(crate) fn in_use(&self) -> Vec<(u32, &Summary)> {
        let mut all = Vec::from_iter(self.readable());
        let whole = all.iter().position(|(_, it)| it.outcome.is_whole());
        all.truncate(whole.map_or(usize::MAX, |index| index + 1));
        all
    }

    /// The manifest that each of these objects was last written from. Each comes with the hash
    /// that it has on the cluster. Where no snapshot has that hash, as when fields were yielded,
    /// the oldest one in use counts.
    pub(crate) async fn previous_manifests(
        &self,
        client: &Client,
        owner: &Owner,
        objects: Vec<(&ObjectId, &str)>,
    ) -> Result<BTreeMap<ObjectId, Value>, Failure> {
        let mut wanted = BTreeMap::from_iter(objects.into_iter().map(|it| (it.0.key(), it)));
        let mut found = BTreeMap::new();
        for (serial, summary) in self.in_use() {
            if wanted.is_empty() {
                break;
            }
            let contents: Option<Unpacked> = read(client, owner, serial, summary).await?;
            let components = contents.map(|it| it.components);
            for stored in components.into_iter().flatten().flat_map(|it| it.manifests) {
                if let Some(&(id, hash)) = wanted.get(&stored.key)
                    && let Ok(manifest) = serde_json::from_str(stored.object.get())
                {
                    found.insert(id.clone(), manifest);
                    if hash == stored.hash {
                        wanted.remove(&stored.key);
                    }
                }
            }
        }
        Ok(found)
    }
}

/// `None` if the snapshot is damaged, has lost a part, or may not be read.
pub(crate) async fn read<Json: DeserializeOwned>(
    client: &Client,
    owner: &Owner,
    serial: u32,
    summary: &Summary,
) -> Result<Option<Contents<Json>>, Failure> {
    let (secrets, mut parts) = (Resource::secrets(), Vec::new());
    for part in 0..summary.parts {
        let id = snapshot::secret_id(owner, serial, part);
        match client.get(&secrets, &id, Form::Whole).await {
            Ok(Some(secret)) => parts.push(secret.body),
            Err(failure) if !failure.is_forbidden() => return Err(failure),
            Ok(None) | Err(_) => return Ok(None),
        }
    }
    Ok(snapshot::from_secrets(&parts))
}
