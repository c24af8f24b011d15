//! Finds out, by dry runs, what an object is to become and which request gets it there.
//!
//! Mostly that is a server-side apply. But an apply removes only fields that nobody else owns, and
//! it can merge a valid manifest into an invalid object. Then the wanted object is worked out here,
//! and sent as a patch under the `resourceVersion` that it was worked out from:
//!
//! 1. Start from what the apply gives or, if the server refuses it, from our own merge.
//! 2. Remove what the release dropped, and what a former deployer left.
//! 3. If the server refuses that, remove as little of others' as it takes (`clashes`).
//! 4. Deal with dropped fields that the server puts back (`comebacks`).
//!
//! No step knows any kind's fields. The planner shows the result, and the executor asks again just
//! before it writes. See rules 26 and 27 in docs/safety-rules.md.

mod clashes;
mod comebacks;

use secateur_cluster::{Client, Failure, Form, Live, Mode};
use secateur_release::diff;
use serde_json::Value;

use crate::fields::intent::Intent;
use crate::fields::leftovers::{self, Leftovers};
use crate::fields::merge::{self, Grain};
use crate::fields::path::Path;
use crate::fields::set::{self, FieldSet};

/// How an object can be written.
#[derive(Debug)]
pub(crate) enum Route {
    /// An apply gives this object, after a takeover if one is due.
    Apply(Value),
    /// Only this patch gives the wanted object.
    Patch(Box<Patch>),
    /// Only a plain create takes the manifest.
    Create,
    /// These fields would have to change, and cannot.
    Immutable(String),
    Refused(Failure),
}

#[derive(Debug)]
pub(crate) struct Patch {
    pub(crate) body: Value,
    /// What the object is afterwards.
    pub(crate) result: Value,
    /// Whether an apply can follow, to make the manifest's fields ours in `managedFields`.
    pub(crate) can_be_applied: bool,
}

/// The search for one existing object's [`Route`].
struct Trial<'a> {
    client: &'a Client,
    intent: Intent<'a>,
    live: &'a Live,
    manifest: &'a Value,
    leftovers: Leftovers<'a>,
    shape: FieldSet<'a>,
}

/// The server's verdict on a dry run. The outer error of a request is a failure to get one.
type Answer<T> = Result<T, Failure>;

fn answer<T>(result: Result<T, Failure>) -> Result<Answer<T>, Failure> {
    match result {
        Err(failure) if failure.code().is_none() => Err(failure),
        answer => Ok(answer),
    }
}

impl From<Failure> for Route {
    fn from(refusal: Failure) -> Self {
        (refusal.immutable_fields()).map_or(Self::Refused(refusal), Self::Immutable)
    }
}

/// The route for an object that does not exist.
pub(crate) async fn of_new(client: &Client, intent: Intent<'_>) -> Result<Route, Failure> {
    let (resource, id) = (&intent.object.resource, &intent.object.id);
    let (manifest, _) = intent.manifest(&Live::default());
    let applied = client.apply(resource, id, &manifest, Mode::DryRun, Form::Metadata);
    Ok(match answer(applied.await)? {
        Ok(_) => Route::Apply(Value::Null),
        Err(refusal) if refusal.is_about_list_keys() => {
            let created = client.create_strictly(resource, id, &manifest, Mode::DryRun);
            answer(created.await)?.map_or_else(Route::Refused, |_| Route::Create)
        }
        Err(refusal) => Route::Refused(refusal),
    })
}

/// The route for `live`, which must be the whole object.
pub(crate) async fn of_existing(
    client: &Client,
    intent: Intent<'_>,
    live: &Live,
) -> Result<Route, Failure> {
    let (resource, id) = (&intent.object.resource, &intent.object.id);
    let (manifest, _) = intent.manifest(live);
    let applied = client.apply(resource, id, &manifest, Mode::DryRun, Form::Whole);
    let applied = answer(applied.await)?;
    let entries = applied.iter().chain([live]);
    let shape = set::union(entries.flat_map(|it| &it.metadata.managed_fields));
    let trial = Trial {
        client,
        intent,
        live,
        manifest: &manifest,
        leftovers: Leftovers::of(&live.metadata, &intent.object.body),
        shape: FieldSet(&shape),
    };
    match applied {
        Ok(applied) => trial.after_apply(applied).await,
        Err(refusal) if refusal.may_be_about_the_merge() => trial.without_apply(refusal).await,
        Err(refusal) => trial.refused(refusal).await,
    }
}

impl Trial<'_> {
    /// The server accepts the apply, but it may leave fields that are to go.
    async fn after_apply(&self, applied: Live) -> Result<Route, Failure> {
        let mut cleared = self.leftovers.cleared(&applied);
        self.keep_yielded(&mut cleared);
        let owned = set::union(&applied.metadata.managed_fields);
        let mut dropped = self.survivors(&applied.body, FieldSet(&owned));
        let wanted = self.without(&dropped, &cleared);
        if wanted == applied.body {
            return Ok(Route::Apply(applied.body));
        }
        let is_plain_takeover = wanted == cleared;
        let (settled, is_as_wanted) = match self.accepted(wanted.clone()).await? {
            Ok(settled) => {
                let is_as_wanted = settled.sent == wanted;
                (settled, is_as_wanted)
            }
            Err(refusal) if !refusal.foretells_a_refusal() && is_plain_takeover => {
                return Ok(Route::Apply(cleared));
            }
            // Only a former deployer's manifest could tell a field that it asked for from a default
            // that it merely came to own. So one that the server insists on stays.
            Err(refusal) if cleared != applied.body && !self.leftovers.were_all_asked_for() => {
                let spared = self.spare_leftovers(&applied.body, &cleared, &refusal);
                match self.accepted(self.without(&dropped, &spared)).await? {
                    Ok(settled) => (settled, false),
                    Err(refusal) => return Ok(refusal.into()),
                }
            }
            Err(refusal) => return Ok(refusal.into()),
        };
        if self.leftovers.were_all_asked_for() {
            dropped.extend(merge::beyond(
                &applied.body,
                &cleared,
                self.shape,
                Grain::Leaves,
            ));
        }
        let first_result = settled.result.clone();
        let settled = match self.without_comebacks(&dropped, settled).await? {
            Ok(settled) => settled,
            Err(fields) => return Ok(Route::Immutable(fields)),
        };
        let is_same = |other: &Value| diff::between(other, &settled.result).is_empty();
        let apply_suffices = if self.leftovers.is_empty() {
            is_same(&applied.body)
        } else {
            is_plain_takeover && is_as_wanted && is_same(&first_result)
        };
        Ok(if apply_suffices {
            Route::Apply(settled.result)
        } else {
            self.patch(settled, None)
        })
    }

    /// The server refuses the apply, so the merge is made here.
    async fn without_apply(&self, refusal: Failure) -> Result<Route, Failure> {
        let merged = self.own_merge();
        let dropped = self.survivors(&self.live.body, self.shape);
        let settled = match self.accepted(self.without(&dropped, &merged)).await? {
            Ok(settled) => settled,
            // The refusal of the apply says nothing about what else is wrong with the manifest.
            Err(better) if refusal.is_about_list_keys() || refusal.is_stale_fields_version() => {
                return Ok(better.into());
            }
            Err(_) => return Ok(Route::Refused(refusal)),
        };
        Ok(match self.without_comebacks(&dropped, settled).await? {
            Ok(settled) => self.patch(settled, Some(&refusal)),
            Err(fields) => Route::Immutable(fields),
        })
    }

    /// Of a StatefulSet or a Pod, the server says only that `spec` cannot change. So each field in it
    /// that differs is tried by itself.
    async fn refused(&self, refusal: Failure) -> Result<Route, Failure> {
        if refusal.immutable_fields().as_deref() != Some("spec") {
            return Ok(refusal.into());
        }
        let (merged, mut names) = (self.own_merge(), Vec::new());
        let changes = diff::merge_patch(&self.live.body["spec"], &merged["spec"]);
        for name in changes.as_object().into_iter().flat_map(|it| it.keys()) {
            let mut wanted = self.live.body.clone();
            wanted["spec"][name] = merged["spec"][name].clone();
            if self
                .ask(&wanted)
                .await?
                .is_err_and(|it| it.fields().iter().any(|it| it == "spec"))
            {
                names.push(format!("spec.{name}"));
            }
        }
        Ok(if names.is_empty() {
            refusal.into()
        } else {
            Route::Immutable(names.join(", "))
        })
    }

    /// What an apply would give if it could: the manifest over the live object, less the fields
    /// that only we own and that the manifest lacks.
    fn own_merge(&self) -> Value {
        let (ours, others) = self.leftovers.ours_and_others();
        let (ours, others) = (FieldSet(&ours), FieldSet(&others));
        let mut merged = merge::overlaid(&self.live.body, self.manifest, self.shape);
        for path in merge::beyond(&merged, self.manifest, self.shape, Grain::Branches) {
            if !ours.has(&path) || self.intent.yields(&path, &self.live.body) {
                continue;
            }
            match path.get_mut(&mut merged).filter(|_| others.has(&path)) {
                Some(shared) => {
                    leftovers::remove_unowned(shared, ours.at(&path).0, others.at(&path).0)
                }
                None => path.remove(&mut merged),
            }
        }
        merged
    }

    /// The fields that the release dropped and that `object` still has.
    fn survivors(&self, object: &Value, owned: FieldSet) -> Vec<Path> {
        let mut dropped = self.intent.dropped(self.manifest, self.shape);
        dropped.retain(|path| {
            let before = self.intent.previous.and_then(|it| path.get(it));
            let Some((before, now)) = before.zip(path.get(object)) else {
                return false;
            };
            // An empty value leaves the choice to others, and what nobody owns is a default.
            let is_anothers_edit = owned.has(path) && !is_blank(before);
            (now == before || is_anothers_edit) && !self.intent.yields(path, object)
        });
        dropped
    }

    fn without(&self, paths: &[Path], object: &Value) -> Value {
        let mut object = object.clone();
        for path in paths {
            merge::remove_with_husks(path, &mut object, self.manifest);
        }
        object
    }

    /// A takeover sends a yielded field with its live value, so that it is not cleared.
    fn keep_yielded(&self, object: &mut Value) {
        for path in merge::beyond(&self.live.body, object, self.shape, Grain::Branches) {
            if self.intent.yields(&path, &self.live.body)
                && let Some(value) = path.get(&self.live.body)
            {
                path.set(object, value.clone());
            }
        }
    }

    /// `applied` less those of the takeover's leftovers that `refusal` is not about.
    fn spare_leftovers(&self, applied: &Value, cleared: &Value, refusal: &Failure) -> Value {
        let mut leftovers = merge::beyond(applied, cleared, self.shape, Grain::Branches);
        let nearness = |path: &Path| clashes::nearness(path, applied, refusal);
        let nearest = leftovers.iter().map(nearness).max();
        leftovers.retain(|path| Some(nearness(path)) < nearest || path.is_in("metadata"));
        self.without(&leftovers, applied)
    }

    /// What the server makes of `wanted`.
    async fn ask(&self, wanted: &Value) -> Result<Answer<Value>, Failure> {
        let (resource, id) = (&self.intent.object.resource, &self.intent.object.id);
        let patch = self.patch_to(wanted);
        let patched = self
            .client
            .patch_strictly(resource, id, &patch, Mode::DryRun);
        Ok(answer(patched.await)?.map(|live| live.body))
    }

    fn patch_to(&self, wanted: &Value) -> Value {
        let mut patch = diff::merge_patch(&self.live.body, wanted);
        // These differ only if the object was written between two of our requests.
        if let Some(fields) = patch.as_object_mut() {
            fields.remove("status");
        }
        if let Some(Value::Object(metadata)) = patch.get_mut("metadata") {
            metadata.retain(|key, _| key != "resourceVersion" && key != "generation");
        }
        patch
    }

    /// `refusal` is that of the apply, if the server refused it.
    fn patch(&self, settled: clashes::Settled, refusal: Option<&Failure>) -> Route {
        let mut body = self.patch_to(&settled.sent);
        let is_stale = refusal.is_some_and(Failure::is_stale_fields_version);
        if is_stale || self.leftovers.deployer().is_some() {
            let mut entries = self.leftovers.dismissed();
            // An apply converts the object to the version of each entry, which is what fails.
            for entry in entries.iter_mut().filter(|_| is_stale) {
                entry["apiVersion"] = self.intent.object.resource.api_version().into();
            }
            body["metadata"]["managedFields"] = entries.into();
        }
        body["metadata"]["resourceVersion"] = self.live.metadata.resource_version.as_str().into();
        Route::Patch(Box::new(Patch {
            body,
            result: settled.result,
            can_be_applied: !refusal.is_some_and(Failure::is_about_list_keys),
        }))
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}
