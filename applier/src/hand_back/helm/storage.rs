//! Reads and writes the Secrets in which Helm keeps the revisions of a release.
//!
//! Each holds JSON, gzipped and in base64, which the Secret's own base64 wraps.

use std::io::{self, Write};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use secateur_cluster::{Client, Discovery, Form, Live, Resource, Selector};
use secateur_inventory::{Entries, ObjectId};
use secateur_release::stored::unpack;
use secateur_renderer::Manifest;
use serde_json::{Value, json};

use super::contents::Contents;
use super::refusal::Reason;
use crate::error::{Fault, Result};
use crate::observe::entries_of;

/// What the data of a Secret may hold.
const MOST_BYTES: usize = 1 << 20;

/// One revision that is on the cluster.
pub(super) struct Revision {
    pub(super) id: ObjectId,
    pub(super) resource_version: String,
    pub(super) number: u32,
    pub(super) status: String,
    /// What its manifest lists.
    pub(super) objects: Entries,
    release: Value,
}

/// Oldest first.
pub(super) async fn read(
    client: &Client,
    namespace: &str,
    name: &str,
    discovery: &Discovery,
) -> Result<Vec<Revision>> {
    let (secrets, selector) = (
        Resource::secrets(),
        Selector::Labels(format!("owner=helm,name={name}")),
    );
    let revision = |secret: Live| {
        // Like Helm, take one that cannot be read to list nothing.
        let release = decode(&secret.body).unwrap_or_default();
        let text = release["manifest"].as_str().unwrap_or_default();
        let manifests = Manifest::read_all("the Helm release", text.as_bytes()).unwrap_or_default();
        let label = |key| secret.metadata.label(key).unwrap_or_default();
        Revision {
            id: secret.id(&secrets),
            resource_version: secret.metadata.resource_version.clone(),
            number: label("version").parse().unwrap_or(0),
            status: label("status").to_owned(),
            objects: entries_of(&manifests, namespace, discovery),
            release,
        }
    };
    let listed = client
        .list(&secrets, Some(namespace), &selector, Form::Whole)
        .await?;
    let mut revisions = Vec::from_iter(listed.into_iter().map(revision));
    revisions.sort_by_key(|it| it.number);
    Ok(revisions)
}

impl Revision {
    pub(super) fn description(&self) -> &str {
        self.release["info"]["description"]
            .as_str()
            .unwrap_or_default()
    }

    /// The merge patch with which it gives way to a later revision.
    pub(super) fn superseded(&self) -> Result<Value> {
        let (mut release, mut patch) = (
            self.release.clone(),
            json!({"metadata": {"labels": {"status": "superseded"}}}),
        );
        if let Some(status) = release.pointer_mut("/info/status") {
            *status = "superseded".into();
            let failed = |error| Fault::Internal(format!("cannot pack {}: {error}", self.id));
            patch["data"]["release"] = STANDARD.encode(encode(&release).map_err(failed)?).into();
        }
        Ok(patch)
    }
}

/// The Secret of a new revision that is deployed.
pub(super) fn secret(
    namespace: &str,
    name: &str,
    number: u32,
    description: &str,
    contents: &Contents,
) -> Result<Value, Reason> {
    let now = Timestamp::now().to_string();
    let encoded = encode(&json!({
        "name": name,
        "namespace": namespace,
        "version": number,
        "info": {"first_deployed": now, "last_deployed": now, "status": "deployed", "description": description, "notes": contents.notes},
        "chart": contents.chart,
        "config": contents.values,
        "manifest": contents.manifest,
        "hooks": contents.hooks,
        // Helm upgrades in the way that the last revision was applied.
        "apply_method": "ssa",
    }))?;
    if encoded.len() > MOST_BYTES {
        return Err(Reason::TooLarge(encoded.len().div_ceil(1024)));
    }
    let labels =
        json!({"owner": "helm", "name": name, "status": "deployed", "version": number.to_string()});
    Ok(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": format!("sh.helm.release.v1.{name}.v{number}"), "labels": labels},
        "type": "helm.sh/release.v1",
        "data": {"release": STANDARD.encode(encoded)},
    }))
}

fn encode(release: &Value) -> io::Result<String> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    packer.write_all(release.to_string().as_bytes())?;
    Ok(STANDARD.encode(packer.finish()?))
}

fn decode(secret: &Value) -> Option<Value> {
    let once = STANDARD.decode(secret["data"]["release"].as_str()?).ok()?;
    let packed = STANDARD.decode(once).ok()?;
    serde_json::from_slice(&unpack(&packed).unwrap_or(packed)).ok()
}
