//! Reads the Secrets in which components keep their delete hooks.
//!
//! A component that is removed is no longer rendered, so its `pre-delete` and `post-delete` hooks
//! have to be stored while it is still enabled. `execute::records` writes these Secrets, and
//! `Stored::read` reads them through this module.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use secateur_cluster::{Client, Discovery, Form, Resource};
use secateur_inventory::{ENGINE_LABEL, ObjectId, kinds};
use secateur_release::Release;
use secateur_release::stored::{self, DeleteHooks};

use super::Records;
use crate::error::{Fault, Result};

/// The Secret of each component whose record says that it has one.
fn secrets<'a>(release: &Release, records: &'a Records) -> Vec<(&'a String, ObjectId)> {
    let secret = |(name, _): (&'a String, _)| {
        let contents = &records.latest(name)?.contents;
        contents.facts.as_ref()?.delete_hooks.as_ref()?;
        Some((name, stored::id(&release.owner, &contents.component)))
    };
    records.iter().filter_map(secret).collect()
}

/// The stored hooks of each component that this run removes.
pub(super) async fn of_removed(
    client: &Client,
    release: &Release,
    records: &Records,
    discovery: &Discovery,
) -> Result<BTreeMap<String, DeleteHooks>> {
    let (owner, mut all) = (&release.owner, BTreeMap::new());
    for (name, id) in secrets(release, records) {
        if !release.removes(name) {
            continue;
        }
        let secret = client.get(&Resource::secrets(), &id, Form::Whole).await?;
        let secret = secret.filter(|it| it.metadata.label(ENGINE_LABEL) == Some(&owner.name));
        let read = match secret {
            Some(secret) => stored::from_secret(&secret.body, owner, name, discovery),
            None => Some(DeleteHooks::lost(&id)),
        };
        let place = format!("{}/{}", owner.namespace, id.name);
        let read = read.ok_or(Fault::Damaged(place, "delete hooks"))?;
        let secrets = read
            .hooks
            .iter()
            .filter(|o| o.id.kind.pair() == kinds::SECRET);
        secrets.for_each(|secret| client.redactor().learn_secret(&secret.body));
        all.insert(name.clone(), read);
    }
    Ok(all)
}

/// The enabled components whose Secret has gone. It can be written again while they are rendered.
pub(super) async fn lost(
    client: &Client,
    release: &Release,
    records: &Records,
) -> Result<BTreeSet<String>> {
    let mut looks = Vec::new();
    for (name, id) in secrets(release, records) {
        if !release.removes(name) && !release.leaves_alone(name) {
            looks.push(name_if_missing(client, name, id));
        }
    }
    Ok(try_join_all(looks).await?.into_iter().flatten().collect())
}

async fn name_if_missing(client: &Client, name: &str, id: ObjectId) -> Result<Option<String>> {
    match client.get(&Resource::secrets(), &id, Form::Metadata).await {
        // A user who only plans need not be allowed to read Secrets.
        Err(failure) if failure.is_forbidden() => Ok(None),
        found => Ok(found?.is_none().then(|| name.to_owned())),
    }
}
