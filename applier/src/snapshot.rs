//! Defines the stored form of a snapshot: one release, as it was rendered.
//!
//! A snapshot tells which fields the next release drops, and lets drift be repaired and a release be
//! rolled back with no source.
//! It is gzipped JSON, cut into as many Secrets as it needs. The first of them has a [`Summary`] in
//! an annotation, so a run that changes nothing reads only metadata. `observe::snapshots` reads
//! them and `execute::snapshots` writes them; docs/architecture.md describes the format.

mod contents;

use std::collections::BTreeSet;
use std::io::{Read, Write};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use secateur_cluster::Resource;
use secateur_inventory::{ENGINE_LABEL, Metadata, ObjectId, Owner, hex, kinds, sha256};
use secateur_release::{Desired, Particulars, Release, Rollback};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(crate) use contents::{Packable, contents};

const FORMAT: u32 = 1;
/// The label that has a snapshot's serial number, on each of its Secrets.
pub(crate) const SERIAL_LABEL: &str = "secateur.dev/snapshot";
pub(crate) const SUMMARY_ANNOTATION: &str = "secateur.dev/summary";
const KEY: &str = "snapshot.json.gz";
/// A Secret holds 1 MiB.
const PART_BYTES: usize = 900 << 10;

/// What is known of a snapshot without reading it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    format: u32,
    /// The release's place in the engine's history. A later snapshot of the same number takes the
    /// place of an earlier one, as when an autoscaler has changed what a chart renders.
    pub(crate) number: u32,
    /// The revision of the source.
    pub(crate) revision: String,
    /// In seconds since 1970.
    pub(crate) time: i64,
    pub(crate) outcome: Standing,
    /// How many Secrets it has.
    pub(crate) parts: usize,
    /// A digest of what the release was rendered from.
    pub(crate) inputs: String,
    /// A digest of its objects.
    pub(crate) objects: String,
    /// Some components could not be rendered yet, and are not in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) partial: bool,
    /// The components that `--only` named.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) only: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rollback: Option<Rollback>,
}

/// How far a release has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub enum Standing {
    /// It is under way, or its run was cut off.
    Progressing,
    /// A write or a hook failed, or it was not ready in time.
    Failed,
    /// All of it was written, and nobody waited for it to be ready.
    Applied,
    /// All of it was written, and was seen to be ready.
    Ready,
}

/// What a snapshot holds. The large values stay JSON text until they are needed.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Contents<Json> {
    /// The Engine's spec, without its components and values.
    pub(crate) spec: Value,
    pub(crate) components: Vec<StoredComponent<Json>>,
    /// The components that were suspended, externally managed or not planned yet. To come back to
    /// this release is no reason to touch them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) left_alone: BTreeSet<String>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct StoredComponent<Json> {
    pub(crate) name: String,
    pub(crate) chart: String,
    pub(crate) version: String,
    /// The component as the Engine declared it, without its values.
    pub(crate) settings: Value,
    pub(crate) manifests: Vec<StoredManifest<Json>>,
    pub(crate) hooks: Vec<StoredManifest<Json>>,
    /// Its hooks for a rollback or a test, with no key or hash.
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    pub(crate) dormant: Vec<StoredManifest<Json>>,
    /// Optional in this format, and so is all that a snapshot without it lacks: `dormant` and
    /// `leftAlone`.
    #[serde(default)]
    pub(crate) particulars: Option<Particulars>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct StoredManifest<Json> {
    /// Its [`ObjectId::key`].
    pub(crate) key: String,
    pub(crate) hash: String,
    pub(crate) source: String,
    pub(crate) object: Json,
}

/// The contents of a snapshot that was read.
pub(crate) type Unpacked = Contents<Box<RawValue>>;

impl Standing {
    /// Whether every object of the release was written.
    pub(crate) fn is_whole(self) -> bool {
        matches!(self, Self::Applied | Self::Ready)
    }
}

impl Summary {
    /// The summary of a release that is about to begin. Its number and parts are yet to be set.
    pub(crate) fn new(release: &Release, desired: &Desired, inputs: String, time: i64) -> Self {
        Self {
            format: FORMAT,
            number: 0,
            revision: release.revision.clone(),
            time,
            outcome: Standing::Progressing,
            parts: 0,
            inputs,
            objects: hex(&sha256(desired.objects.values().map(|it| &it.hash))[..16]),
            partial: !release.deferred.is_empty(),
            only: release.scope.only.clone(),
            rollback: release.rollback.clone(),
        }
    }

    /// `None` for a Secret that is not the first of its snapshot, or is of another format.
    pub(crate) fn of(secret: &Metadata) -> Option<Self> {
        let summary: Self = serde_json::from_str(secret.annotation(SUMMARY_ANNOTATION)?).ok()?;
        (summary.format == FORMAT).then_some(summary)
    }

    pub(crate) fn to_annotation(&self) -> Value {
        json!({SUMMARY_ANNOTATION: json!(self).to_string()})
    }
}

/// The Secret that holds one part of a snapshot. The first part is 0.
pub(crate) fn secret_id(owner: &Owner, serial: u32, part: usize) -> ObjectId {
    let name = format!("secateur-snapshot-{}.{serial}.{part}", owner.name);
    Resource::secrets().id(&owner.namespace, &name)
}

/// The Secrets of a snapshot, in order. It sets the number of parts in `summary`.
pub(crate) fn to_secrets(
    owner: &Owner,
    contents: &Contents<Packable>,
    serial: u32,
    summary: &mut Summary,
) -> std::io::Result<Vec<Value>> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(&serde_json::to_vec(contents)?)?;
    let packed = packer.finish()?;
    summary.parts = packed.chunks(PART_BYTES).len();
    let secret = |(part, bytes): (usize, &[u8])| {
        let mut metadata = json!({
            "name": secret_id(owner, serial, part).name,
            "labels": {ENGINE_LABEL: owner.name, SERIAL_LABEL: serial.to_string()},
        });
        if part == 0 {
            metadata["annotations"] = summary.to_annotation();
        }
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": metadata,
            "type": kinds::SNAPSHOT_TYPE,
            "immutable": true,
            "data": {KEY: STANDARD.encode(bytes)},
        })
    };
    Ok(packed.chunks(PART_BYTES).enumerate().map(secret).collect())
}

/// Reads a snapshot from all of its Secrets, in order. `None` if it is damaged.
pub(crate) fn from_secrets<Json: DeserializeOwned>(secrets: &[Value]) -> Option<Contents<Json>> {
    let mut packed = Vec::new();
    for secret in secrets {
        STANDARD
            .decode_vec(secret["data"][KEY].as_str()?, &mut packed)
            .ok()?;
    }
    // Without a bound, a small Secret could be made to expand until it fills the memory.
    let most_bytes = (200 * packed.len() as u64).max(64 << 20);
    let mut text = Vec::new();
    let mut unpacker = GzDecoder::new(&*packed).take(most_bytes);
    unpacker.read_to_end(&mut text).ok()?;
    serde_json::from_slice(&text).ok()
}
