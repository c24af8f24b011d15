//! Stores a component's delete hooks in a Secret beside its record.
//!
//! When a component is removed its chart may be gone too, and yet its `pre-delete` and
//! `post-delete` hooks have to run. So the applier saves them while the component is installed, and
//! reads them back at the removal. The Secret's key `hooks.json.gz` holds a gzipped JSON list of
//! `{source, object}`, with a `lifecycle` where that is not Helm's.

use std::io::{Read, Write};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use secateur_cluster::{Discovery, Resource};
use secateur_crds::Lifecycle;
use secateur_inventory::{ENGINE_LABEL, ObjectId, Owner, hex, sha256};
use secateur_renderer::Manifest;
use serde_json::{Value, json};

use super::Phase;
use crate::desired::{Kinds, Object};
use crate::kind_of;

const KEY: &str = "hooks.json.gz";
const MOST_BYTES: u64 = 64 << 20;

/// The identity of the Secret that holds this component's delete hooks.
pub fn id(owner: &Owner, component: &str) -> ObjectId {
    Resource::secrets().id(&owner.namespace, &format!("secateur-hooks-{component}"))
}

fn delete_hooks(hooks: &[Object]) -> impl Iterator<Item = &Object> {
    hooks
        .iter()
        .filter(|hook| Phase::DELETE.iter().any(|phase| hook.runs_in(*phase)))
}

/// A digest of the delete hooks, to tell when the Secret is out of date. `None` if there are none.
pub(crate) fn digest(hooks: &[Object]) -> Option<String> {
    let mut hashes: Vec<_> = delete_hooks(hooks).map(|hook| &*hook.hash).collect();
    // The same manifest may mean another thing to Argo CD.
    if delete_hooks(hooks).any(|hook| hook.lifecycle == Lifecycle::Argo) {
        hashes.push("Argo");
    }
    (!hashes.is_empty()).then(|| hex(&sha256(hashes)[..16]))
}

/// Builds the Secret that stores the delete hooks among `hooks`.
pub fn to_secret(owner: &Owner, component: &str, hooks: &[Object]) -> std::io::Result<Value> {
    let entry = |hook: &Object| {
        let mut entry = json!({"source": hook.source, "object": hook.body});
        if hook.lifecycle != Lifecycle::Helm {
            entry["lifecycle"] = json!(hook.lifecycle);
        }
        entry
    };
    let list: Value = delete_hooks(hooks).map(entry).collect();
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(list.to_string().as_bytes())?;
    Ok(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {
            "name": id(owner, component).name,
            "namespace": owner.namespace,
            "labels": {ENGINE_LABEL: owner.name},
        },
        "type": "secateur.dev/hooks.v1",
        "data": {KEY: STANDARD.encode(packer.finish()?)},
    }))
}

/// The delete hooks of a removed component.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeleteHooks {
    /// The hooks that can run.
    pub hooks: Vec<Object>,
    /// A description of each stored hook that cannot run, with the reason.
    pub unusable: Vec<String>,
}

impl DeleteHooks {
    /// Picks the delete hooks out of all of a component's hooks.
    pub fn among(hooks: &[Object]) -> Self {
        Self {
            hooks: delete_hooks(hooks).cloned().collect(),
            unusable: Vec::new(),
        }
    }

    /// Stands in for a Secret that is missing: there is nothing to run, and `unusable` says why.
    pub fn lost(secret: &ObjectId) -> Self {
        Self {
            hooks: Vec::new(),
            unusable: vec![format!("all that {secret} held, which is missing")],
        }
    }
}

/// Reads the hooks back from their Secret, or returns `None` if it is damaged. A hook whose kind is
/// no longer served is listed as unusable, so that the removal can still finish.
pub fn from_secret(
    secret: &Value,
    owner: &Owner,
    component: &str,
    discovery: &Discovery,
) -> Option<DeleteHooks> {
    let text = unpack(&STANDARD.decode(secret["data"][KEY].as_str()?).ok()?)?;
    let list: Vec<Value> = serde_json::from_slice(&text).ok()?;
    let mut kinds = Kinds::new(discovery, [].iter());
    let mut read = DeleteHooks::default();
    for mut entry in list {
        let manifest = Manifest {
            source: entry["source"].as_str()?.to_owned(),
            object: entry.get_mut("object")?.take(),
        };
        let name = manifest.object["metadata"]["name"].as_str()?;
        let label = format!("{} {name}", kind_of(&manifest.object).kind);
        let lifecycle = serde_json::from_value(entry["lifecycle"].take()).unwrap_or_default();
        match Object::new(
            manifest,
            component,
            lifecycle,
            &owner.namespace,
            owner,
            &mut kinds,
        ) {
            Ok(hook) => read.hooks.push(hook),
            Err(error) if error.missing_kind().is_some() => {
                read.unusable
                    .push(format!("{label}, whose kind is no longer served"));
            }
            Err(_) => return None,
        }
    }
    Some(read)
}

/// Decompresses gzip data, or returns `None` if it is not valid. The output is cut off at 64 MiB,
/// so that a small Secret cannot expand to fill the memory.
pub fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    GzDecoder::new(packed)
        .take(MOST_BYTES)
        .read_to_end(&mut text)
        .ok()?;
    Some(text)
}
