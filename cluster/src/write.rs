//! Changes objects on the cluster: applies, patches, creates and deletes.
//!
//! The applier calls these methods to carry out a plan, and with [`Mode::DryRun`] to learn
//! beforehand what the server would make of a change.

use bytes::Bytes;
use http::Method;
use secateur_inventory::gate::Permit;
use secateur_inventory::{ObjectId, kinds};
use serde_json::{Value, json};

use crate::client::Call;
use crate::read::JSON;
use crate::resource::encode;
use crate::{Client, Failure, Form, Live, Resource};

/// Our field manager: the name under which the server lists our fields in `managedFields`.
pub const MANAGER: &str = "secateur";
const APPLY: &str = "application/apply-patch+yaml";
const MERGE: &str = "application/merge-patch+json";
const STRICT: &str = "&fieldValidation=Strict";

/// Whether a change is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    Write,
    /// The server validates the change and returns the result, but stores nothing.
    DryRun,
}

/// What became of an object after a successful delete.
#[derive(Debug, PartialEq, Eq)]
pub enum Deleted {
    /// It is gone, or was gone already.
    Gone,
    /// It is marked for deletion, but still exists until its finalizers or grace period end.
    Terminating,
}

fn call(verb: &str, path: String, resource: &Resource, id: &ObjectId, mode: Mode) -> Call {
    let dry_run = if mode == Mode::DryRun {
        "&dryRun=All"
    } else {
        ""
    };
    Call {
        method: Method::PATCH,
        path: format!("{path}?fieldManager={MANAGER}{dry_run}"),
        accept: JSON,
        body: None,
        attempt: format!("{verb} {id}"),
        is_write: mode == Mode::Write,
        sends_secret: resource.kind.pair() == kinds::SECRET,
    }
}

fn creation(resource: &Resource, id: &ObjectId, object: &Value, mode: Mode) -> Call {
    let path = resource.collection(id.namespace.as_deref());
    Call {
        method: Method::POST,
        body: Some((JSON, object.to_string().into())),
        ..call("create", path, resource, id, mode)
    }
}

/// Serialises a manifest for an apply. The server parses that body as YAML, which rejects or alters
/// a few characters that JSON allows unescaped, so those are escaped.
fn as_yaml(manifest: &Value) -> Bytes {
    let is_special = |c| {
        matches!(
            c,
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    let json = manifest.to_string();
    if !json.contains(is_special) {
        return json.into();
    }
    let escape = |c: char| {
        if is_special(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    json.chars().map(escape).collect::<String>().into()
}

/// Removes the null fields whose paths are in `refused`, and returns whether there were any.
///
/// Where a custom resource's schema does not allow null, a create drops the field but an apply
/// fails. Other nulls can mean something, so only those that the server refused are removed.
fn drop_refused_nulls(value: &mut Value, path: &str, refused: &[String]) -> bool {
    let mut dropped = false;
    match value {
        Value::Object(fields) => fields.retain(|key, field| {
            let path = if path.is_empty() {
                key.clone()
            } else {
                format!("{path}.{key}")
            };
            let is_refused = field.is_null() && refused.contains(&path);
            dropped |= is_refused || drop_refused_nulls(field, &path, refused);
            !is_refused
        }),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                dropped |= drop_refused_nulls(item, &format!("{path}[{index}]"), refused);
            }
        }
        _ => {}
    }
    dropped
}

impl Client {
    /// Applies a manifest server-side, with force: its fields become ours even if another manager
    /// set them. `answer` says how much of the resulting object to return.
    ///
    /// If the server refuses fields that are null, the apply is tried once more without them.
    pub async fn apply(
        &self,
        resource: &Resource,
        id: &ObjectId,
        manifest: &Value,
        mode: Mode,
        answer: Form,
    ) -> Result<Live, Failure> {
        let mut call = call("apply", resource.path(id), resource, id, mode);
        call.path += "&force=true";
        call.accept = answer.accept();
        call.body = Some((APPLY, as_yaml(manifest)));
        let failure = match self.object(&call, resource, answer).await {
            Err(failure) if failure.code() == Some(422) => failure,
            applied => return applied,
        };
        let mut manifest = manifest.clone();
        if !drop_refused_nulls(&mut manifest, "", failure.fields()) {
            return Err(failure);
        }
        call.body = Some((APPLY, as_yaml(&manifest)));
        self.object(&call, resource, answer).await
    }

    /// Creates an object. Unlike an apply, this fails if the object exists already.
    pub async fn create(
        &self,
        resource: &Resource,
        id: &ObjectId,
        object: &Value,
        mode: Mode,
    ) -> Result<Live, Failure> {
        let call = creation(resource, id, object, mode);
        self.object(&call, resource, Form::Whole).await
    }

    /// Creates an object from a manifest that an apply cannot express. Like an apply, it refuses a
    /// field that the kind does not have.
    pub async fn create_strictly(
        &self,
        resource: &Resource,
        id: &ObjectId,
        manifest: &Value,
        mode: Mode,
    ) -> Result<Live, Failure> {
        let mut call = creation(resource, id, manifest, mode);
        call.path += STRICT;
        self.object(&call, resource, Form::Whole).await
    }

    /// Updates an object by a JSON merge patch, where an apply cannot express the change. Like an
    /// apply, it refuses a field that the kind does not have. The patch of a write must name the
    /// `resourceVersion` that it was worked out from.
    pub async fn patch_strictly(
        &self,
        resource: &Resource,
        id: &ObjectId,
        patch: &Value,
        mode: Mode,
    ) -> Result<Live, Failure> {
        let mut call = call("apply", resource.path(id), resource, id, mode);
        call.path += STRICT;
        call.body = Some((MERGE, patch.to_string().into()));
        self.object(&call, resource, Form::Whole).await
    }

    /// Sends a JSON merge patch. The server refuses it if the object is no longer at
    /// `resource_version`, so it cannot overwrite a change that the caller has not seen.
    pub async fn patch(
        &self,
        resource: &Resource,
        id: &ObjectId,
        resource_version: &str,
        mut patch: Value,
    ) -> Result<Live, Failure> {
        patch["metadata"]["resourceVersion"] = resource_version.into();
        let mut call = call("update", resource.path(id), resource, id, Mode::Write);
        call.body = Some((MERGE, patch.to_string().into()));
        self.object(&call, resource, Form::Whole).await
    }

    /// Like [`patch`](Self::patch), but the fields that it sets become those of `manager`.
    pub async fn patch_for(
        &self,
        manager: &str,
        resource: &Resource,
        id: &ObjectId,
        resource_version: &str,
        mut patch: Value,
    ) -> Result<Live, Failure> {
        patch["metadata"]["resourceVersion"] = resource_version.into();
        let mut call = call("update", resource.path(id), resource, id, Mode::Write);
        call.path = format!("{}?fieldManager={}", resource.path(id), encode(manager));
        call.body = Some((MERGE, patch.to_string().into()));
        self.object(&call, resource, Form::Metadata).await
    }

    /// Merges `status` into the object's `status` subresource, whatever its `resourceVersion`.
    pub async fn patch_status(
        &self,
        resource: &Resource,
        id: &ObjectId,
        status: Value,
    ) -> Result<Live, Failure> {
        let path = resource.path(id) + "/status";
        let mut call = call("update the status of", path, resource, id, Mode::Write);
        call.body = Some((MERGE, json!({"status": status}).to_string().into()));
        self.object(&call, resource, Form::Whole).await
    }

    /// Deletes the object that the permit names, provided that it is unchanged since it was judged.
    ///
    /// This is the only code that sends a DELETE, and only [`secateur_inventory::gate`] can make a
    /// permit.
    pub async fn delete(&self, resource: &Resource, permit: Permit) -> Result<Deleted, Failure> {
        let (id, options) = (permit.id(), permit.delete_options());
        let call = Call {
            method: Method::DELETE,
            body: Some((JSON, options.to_string().into())),
            is_write: true,
            ..Call::get(resource.path(id), JSON, format!("delete {id}"))
        };
        match self.object(&call, resource, Form::Metadata).await {
            Ok(live) if live.metadata.is_terminating() => Ok(Deleted::Terminating),
            Ok(_) => Ok(Deleted::Gone),
            Err(failure) if failure.is_gone() => Ok(Deleted::Gone),
            Err(failure) => Err(failure),
        }
    }
}
