//! Finds out which values are secret, and hides them in a live manifest.
//!
//! No one place knows them all, and the user may be allowed to read only some:
//!
//! - The records name the fields that took a value from a Secret. Anyone who gets this far has them.
//! - The snapshots have those values, and the Secrets that the release renders.
//! - The Secrets that the Engine takes values from have the parts that a longer text was made of.
//! - The Secrets that a pod uses have what it may print.

use std::collections::BTreeSet;

use secateur_cluster::{Class, Client, Failure, Form, Redactor, Resource};
use secateur_inventory::{ObjectId, kinds};
use secateur_release::Release;
use serde_json::{Value, json};

use crate::Cluster;
use crate::error::Result;
use crate::fields::hidden::{self, Hidden};
use crate::observe::{Records, Snapshots, snapshots};
use crate::run::learn_values_in;
use crate::snapshot::Unpacked;

const HIDDEN: &str = "(hidden)";
/// These hold a copy of an earlier manifest, whose secret values nothing else remembers.
const COPIES: [&str; 2] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/original",
];

/// What is known besides the values that the client's redactor has learnt.
pub(super) struct Known {
    fields: Hidden,
    /// A snapshot was read, so the redactor has the values of `fields`.
    has_values: bool,
}

/// Teaches the client's redactor every secret value that this user can find. `users` are the objects
/// whose own references to Secrets are followed.
pub(super) async fn gather(
    client: &Client,
    home: &Cluster,
    release: &Release,
    records: &Records,
    users: &[&Value],
) -> Result<Known> {
    let (owner, redactor) = (&release.owner, client.redactor());
    let mut settings = vec![json!(release.engine.spec)];
    let mut has_values = false;
    for (serial, summary) in Snapshots::list(client, owner).await?.in_use() {
        let contents: Option<Unpacked> = snapshots::read(client, owner, serial, summary).await?;
        let Some(contents) = contents else { continue };
        settings.push(contents.spec);
        for component in contents.components {
            has_values |= component.particulars.is_some();
            for text in component.particulars.iter().flat_map(|it| &it.secrets) {
                redactor.learn(text);
            }
            for stored in component.manifests.iter().chain(&component.hooks) {
                if stored.key.starts_with("/Secret/")
                    && let Ok(secret) = serde_json::from_str(stored.object.get())
                {
                    redactor.learn_secret(&secret);
                }
            }
            settings.push(component.settings);
        }
    }
    let (mut inputs, at_home) = (BTreeSet::new(), home.0.session());
    for settings in &settings {
        each_map(settings, &mut |map| {
            inputs.extend(input(map, &owner.namespace))
        });
    }
    for id in inputs {
        if let Some(secret) = read(&at_home, &id).await? {
            redactor.learn_secret(&secret);
            learn_values_in(redactor, &secret);
        }
    }
    let mut used = BTreeSet::new();
    for user in users {
        if let Some(namespace) = user["metadata"]["namespace"].as_str() {
            each_map(&user["spec"], &mut |map| {
                used.extend(used_by(map, namespace))
            });
        }
    }
    for id in used {
        // Reading it is what teaches the redactor.
        read(client, &id).await?;
    }
    let facts = records.all().filter_map(|it| it.contents.facts.as_ref());
    let fields = facts.fold(Hidden::new(), |mut all, facts| {
        for (object, keys) in &facts.hidden_fields {
            all.entry(object.clone()).or_default().extend(keys.clone());
        }
        all
    });
    Ok(Known { fields, has_values })
}

/// `None` if it is missing or misnamed, or this user may not read it.
async fn read(client: &Client, id: &ObjectId) -> Result<Option<Value>, Failure> {
    match client.get(&Resource::secrets(), id, Form::Whole).await {
        Err(failure)
            if matches!(
                failure.class(),
                Class::Forbidden | Class::NotFound | Class::Invalid
            ) =>
        {
            Ok(None)
        }
        found => Ok(found?.map(|live| live.body)),
    }
}

/// The Secret that an entry of `valuesFrom` or `substituteFrom` names, if `map` is one.
fn input(map: &Value, namespace: &str) -> Option<ObjectId> {
    let name = map["name"]
        .as_str()
        .filter(|it| map["kind"] == "Secret" && !it.is_empty())?;
    Some(Resource::secrets().id(map["namespace"].as_str().unwrap_or(namespace), name))
}

/// The Secret that this part of a pod's spec names, if it names one.
fn used_by(map: &Value, namespace: &str) -> Option<ObjectId> {
    let ways = [
        "/secretKeyRef/name",
        "/secretRef/name",
        "/secret/name",
        "/secretName",
    ];
    let name = ways.iter().find_map(|it| map.pointer(it)?.as_str());
    name.filter(|it| !it.is_empty())
        .map(|it| Resource::secrets().id(namespace, it))
}

fn each_map(value: &Value, visit: &mut dyn FnMut(&Value)) {
    match value {
        Value::Array(items) => items.iter().for_each(|it| each_map(it, visit)),
        Value::Object(fields) => {
            visit(value);
            fields.values().for_each(|it| each_map(it, visit));
        }
        _ => {}
    }
}

impl Known {
    /// The manifest with a placeholder for each value that is, or may be, secret. Keys stay.
    pub(super) fn hide(&self, redactor: &Redactor, id: &ObjectId, mut manifest: Value) -> Value {
        let is_secret = id.kind.pair() == kinds::SECRET;
        let notes = manifest.pointer_mut("/metadata/annotations");
        for (key, note) in notes.and_then(Value::as_object_mut).into_iter().flatten() {
            if is_secret || COPIES.contains(&key.as_str()) {
                *note = HIDDEN.into();
            }
        }
        let data = manifest.get_mut("data").filter(|_| is_secret);
        for (_, value) in data.and_then(Value::as_object_mut).into_iter().flatten() {
            *value = HIDDEN.into();
        }
        let object = id.key();
        each_scalar("", &mut manifest, &mut |key, value| {
            if hidden::has_field(&self.fields, &object, key) {
                // A status, an Event or a log may repeat it.
                if let Some(text) = value.as_str().filter(|_| !self.has_values) {
                    redactor.learn(text);
                }
                *value = HIDDEN.into();
            }
        });
        let finder = redactor.finder();
        each_scalar("", &mut manifest, &mut |_, value| {
            // Only the secret part goes where that is enough, since a Secret may hold a user name
            // that half of the manifest has in it.
            if finder.finds(value) {
                let rest = value.as_str().map(|text| Value::from(redactor.text(text)));
                *value = rest.filter(|it| !finder.finds(it)).unwrap_or(HIDDEN.into());
            }
        });
        manifest
    }
}

/// Visits each scalar with the key of the field or list that it is in, as the records name it.
fn each_scalar(key: &str, value: &mut Value, visit: &mut dyn FnMut(&str, &mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| each_scalar(key, it, visit)),
        Value::Object(fields) => {
            (fields.iter_mut()).for_each(|(key, it)| each_scalar(key, it, visit));
        }
        scalar => visit(key, scalar),
    }
}
