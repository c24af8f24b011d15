//! Finds and reads the snapshots that a person asks for.
//!
//! A run makes do without a snapshot that it cannot read. Here the snapshot is the point, so each
//! such case is an error that names it.

use std::collections::BTreeSet;

use secateur_cluster::Client;
use secateur_crds::Engine;
use secateur_inventory::Owner;
use serde::de::DeserializeOwned;

use super::restore::Stored;
use crate::error::{Fault, Result};
use crate::observe::{Snapshots, snapshots};
use crate::snapshot::{Contents, Summary, secret_id};
use crate::{Cluster, Error};

/// A snapshot's serial number and summary.
type Listed<'a> = (u32, &'a Summary);

/// The snapshots of one engine.
pub(crate) struct Archive {
    client: Client,
    owner: Owner,
    snapshots: Snapshots,
}

impl Archive {
    pub(super) async fn open(cluster: &Cluster, engine: &Engine) -> Result<Self> {
        let archive = Self::open_if_allowed(cluster, engine).await?;
        if archive.snapshots.are_hidden {
            let namespace = &archive.owner.namespace;
            return Err(Fault::HiddenHistory(namespace.clone()).into());
        }
        Ok(archive)
    }

    /// It is empty for a user who may not list Secrets.
    pub(crate) async fn open_if_allowed(cluster: &Cluster, engine: &Engine) -> Result<Self> {
        let (client, owner) = (cluster.0.session(), Owner::of(engine));
        let snapshots = Snapshots::list(&client, &owner).await?;
        Ok(Self {
            client,
            owner,
            snapshots,
        })
    }

    pub(crate) fn newest(&self) -> Option<Listed<'_>> {
        self.snapshots.readable().next()
    }

    /// One snapshot for each release, the oldest first.
    pub(crate) fn releases(&self) -> Vec<Listed<'_>> {
        let numbers = BTreeSet::from_iter(self.snapshots.readable().map(|(_, it)| it.number));
        numbers
            .into_iter()
            .filter_map(|it| self.snapshots.of_release(it))
            .collect()
    }

    pub(super) fn release(&self, number: u32) -> Result<Listed<'_>> {
        let missing = || match self.foreign().next() {
            Some((_, error)) => error,
            None => self.lacks(
                &format!("no release {number}"),
                "`history.limit` says how many stay",
            ),
        };
        self.snapshots.of_release(number).ok_or_else(missing)
    }

    /// The last release before the newest that was in place as a whole.
    pub(super) fn last_good(&self) -> Result<Listed<'_>> {
        let mut releases = self.releases();
        releases.pop();
        let good = releases.into_iter().rfind(|(_, it)| it.outcome.is_whole());
        // With a later one that cannot be read, there is no telling which is the last.
        if let Some((_, error)) = self
            .foreign()
            .find(|(serial, _)| good.is_none_or(|it| it.0 < *serial))
        {
            return Err(error);
        }
        good.ok_or_else(|| {
            self.lacks(
                "no earlier release that succeeded",
                "--to goes back to any that is stored",
            )
        })
    }

    fn lacks(&self, what: &str, advice: &str) -> Error {
        let releases = self.releases().into_iter();
        let stored =
            Vec::from_iter(releases.map(|(_, it)| format!("{} ({:?})", it.number, it.outcome)));
        let (name, namespace) = (&self.owner.name, &self.owner.namespace);
        let text = match &stored[..] {
            [] => format!(
                "engine {name} has no history in namespace {namespace}; each apply from now on adds to it"
            ),
            _ => format!(
                "engine {name} has {what}. Stored are {}; {advice}",
                stored.join(", ")
            ),
        };
        Fault::NoSuch(text).into()
    }

    /// An error for each snapshot whose summary cannot be read, with its serial number.
    pub(super) fn foreign(&self) -> impl Iterator<Item = (u32, Error)> {
        let foreign = self.snapshots.all.iter().filter(|(_, it)| it.is_foreign());
        foreign.map(|(serial, _)| {
            let problem = "is a snapshot that is damaged or that a newer secateur wrote; upgrade secateur, or delete it";
            (*serial, self.unusable(*serial, problem.to_owned()))
        })
    }

    pub(super) fn damaged(&self, serial: u32, summary: &Summary) -> Error {
        let problem = format!(
            "begins the snapshot of release {}, which is damaged, has lost a part or may not be read; \
             restore it from a backup, or choose another release",
            summary.number
        );
        self.unusable(serial, problem)
    }

    fn unusable(&self, serial: u32, problem: String) -> Error {
        let snapshot = secret_id(&self.owner, serial, 0).to_string();
        Fault::UnusableSnapshot { snapshot, problem }.into()
    }

    pub(crate) async fn try_read<Json: DeserializeOwned>(
        &self,
        serial: u32,
        summary: &Summary,
    ) -> Result<Option<Contents<Json>>> {
        Ok(snapshots::read(&self.client, &self.owner, serial, summary).await?)
    }

    pub(super) async fn read(&self, serial: u32, summary: &Summary) -> Result<Stored> {
        let contents = self.try_read(serial, summary).await?;
        contents
            .and_then(Stored::of)
            .ok_or_else(|| self.damaged(serial, summary))
    }
}
