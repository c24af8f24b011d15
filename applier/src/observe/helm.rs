//! Reads what a Helm release installed, so that a component can take it over.
//!
//! Helm keeps each revision's manifests in a Secret. When adopting, the objects in them are tracked
//! as if a record listed them, so those that the chart no longer renders can be pruned.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use secateur_cluster::{Client, Discovery, Form, Live, Resource, Selector};
use secateur_crds::Component;
use secateur_inventory::{Entries, ObjectId};
use secateur_release::{Release, stored};
use secateur_renderer::Manifest;
use serde_json::Value;

use super::Records;
use super::tracked::entries_of;
use crate::error::{Fault, Result};
use crate::trackers::HelmStorage;

/// A release that Helm installed under a component's release name.
#[derive(Clone, Debug)]
pub(crate) struct HelmRelease {
    /// `namespace/name`.
    pub(crate) key: String,
    /// The namespace of its Secrets.
    pub(crate) stored_in: String,
    pub(crate) revision: u32,
    pub(crate) entries: Entries,
    /// Its hooks, whose objects Helm leaves behind and does not mark as the release's.
    pub(crate) hooks: Entries,
    /// The newest manifest of each entry.
    pub(crate) manifests: BTreeMap<ObjectId, Value>,
}

/// The Helm release of each component that may be adopted and that we have never applied.
pub(super) async fn releases(
    client: &Client,
    release: &Release,
    records: &Records,
    discovery: &Discovery,
    adopt: bool,
) -> Result<BTreeMap<String, HelmRelease>> {
    let mut reads = Vec::new();
    for component in release.engine.spec.enabled_components() {
        if adopt && records.facts(&component.name).is_none() {
            reads.push(of_component(
                client,
                component,
                &release.owner.namespace,
                discovery,
            ));
        }
    }
    Ok(futures::future::try_join_all(reads)
        .await?
        .into_iter()
        .flatten()
        .collect())
}

async fn of_component(
    client: &Client,
    component: &Component,
    target_namespace: &str,
    discovery: &Discovery,
) -> Result<Option<(String, HelmRelease)>> {
    let namespace = component.namespace(target_namespace);
    let storage = HelmStorage {
        name: component.release_name().to_owned(),
        namespace: namespace.to_owned(),
        stored_in: namespace.to_owned(),
    };
    let helm = read(client, &storage, discovery).await?;
    Ok(helm.map(|helm| (component.name.clone(), helm)))
}

/// The release, unless there is none or it was uninstalled.
pub(super) async fn read(
    client: &Client,
    storage: &HelmStorage,
    discovery: &Discovery,
) -> Result<Option<HelmRelease>> {
    let HelmStorage {
        name,
        namespace,
        stored_in,
    } = storage;
    let (secrets, selector) = (
        Resource::secrets(),
        Selector::Labels(format!("owner=helm,name={name}")),
    );
    let mut revisions = client
        .list(&secrets, Some(stored_in), &selector, Form::Metadata)
        .await?;
    let number = |live: &Live| {
        live.metadata
            .label("version")
            .and_then(|n| n.parse::<u32>().ok())
    };
    revisions.sort_by_key(|live| std::cmp::Reverse(number(live)));
    let Some(latest) = revisions
        .first()
        .filter(|l| l.metadata.label("status") != Some("uninstalled"))
    else {
        return Ok(None);
    };
    let mut helm = HelmRelease {
        key: format!("{namespace}/{name}"),
        stored_in: stored_in.clone(),
        revision: number(latest).unwrap_or(1),
        entries: Entries::new(),
        hooks: Entries::new(),
        manifests: BTreeMap::new(),
    };
    // A failed upgrade may have made objects too, so read back to the last one that succeeded.
    for revision in &revisions {
        if let Some(secret) = client
            .get(&secrets, &revision.id(&secrets), Form::Whole)
            .await?
        {
            let place = format!("{stored_in}/{}", secret.metadata.name);
            let [manifests, hooks] =
                manifests(&secret.body).ok_or(Fault::Damaged(place, "a Helm release"))?;
            helm.hooks.extend(entries_of(&hooks, namespace, discovery));
            for manifest in manifests {
                let entry = entries_of(std::slice::from_ref(&manifest), namespace, discovery);
                if let Some((id, version)) = entry.into_iter().next() {
                    helm.entries.entry(id.clone()).or_insert(version);
                    helm.manifests.entry(id).or_insert(manifest.object);
                }
            }
        }
        if revision.metadata.label("status") == Some("deployed") {
            break;
        }
    }
    Ok(Some(helm))
}

/// A revision's manifests and its hooks. Helm stores JSON, gzipped and in base64, which the Secret's
/// own base64 wraps.
fn manifests(secret: &Value) -> Option<[Vec<Manifest>; 2]> {
    let once = STANDARD.decode(secret["data"]["release"].as_str()?).ok()?;
    let packed = STANDARD.decode(once).ok()?;
    let release: Value = serde_json::from_slice(&stored::unpack(&packed).unwrap_or(packed)).ok()?;
    let read = |holder: &Value| {
        let text = holder["manifest"].as_str().unwrap_or_default();
        Manifest::read_all("the Helm release", text.as_bytes()).ok()
    };
    let hooks = release["hooks"].as_array().into_iter().flatten();
    Some([read(&release)?, hooks.filter_map(read).flatten().collect()])
}
