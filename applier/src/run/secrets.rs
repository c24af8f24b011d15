//! Protects generated and secret values while a run is planned.
//!
//! `run` calls this after rendering. It refuses to replace the passwords drawn from a seed that is
//! lost, decides which records get sealed digests, and teaches the redactor values that only an
//! earlier release used. See rules 22 and 23 in docs/safety-rules.md.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use secateur_cluster::{Form, Mode, Redactor, Resource, Selector};
use secateur_inventory::Owner;
use secateur_release::{Desired, History, RenderedComponent, Seed};
use serde_json::Value;

use super::recovery::Gaps;
use super::{Planned, Run};
use crate::error::{Fault, Result};
use crate::observe::{Prerequisites, seed_id, seed_secret};

/// Fails if values would be drawn from a new seed in place of those that are in use.
pub(super) fn require_seed(
    owner: &Owner,
    prerequisites: &Prerequisites,
    desired: &Desired,
    history: &History,
    gaps: &Gaps,
) -> Result<()> {
    let has_drawn = |component: &&RenderedComponent| {
        let past = history
            .get(component.name())
            .and_then(|past| past.facts.seeded);
        // An old record does not say whether the seed was used. `seeded` stays unset only while the
        // release is unchanged, so if the chart draws from the seed in this render, it did before.
        past == Some(true)
            || component.facts.seeded.is_none()
            || gaps.unrecorded.contains(component.name())
    };
    let mut drawing = desired
        .components
        .iter()
        .filter(|component| component.used_seed);
    match &prerequisites.stored_seed {
        Ok(Some(_)) => Ok(()),
        Err(failure) => drawing
            .next()
            .map_or(Ok(()), |_| Err(failure.clone().into())),
        Ok(None) => drawing.find(has_drawn).map_or(Ok(()), |component| {
            let fault = Fault::LostSeed {
                namespace: owner.namespace.clone(),
                name: seed_id(owner).name,
                engine: owner.name.clone(),
                component: component.name().to_owned(),
            };
            Err(fault.into())
        }),
    }
}

/// Marks each component with secret values to have its digests sealed, since a plain digest lets
/// anyone who reads the record test guesses at a password. Returns a note if there can be no seed
/// to seal them with.
pub(super) async fn choose_seals(
    run: &Run<'_>,
    prerequisites: &Prerequisites,
    seed: &Seed,
    desired: &mut Desired,
) -> Result<Option<String>> {
    let wants_seal =
        |component: &RenderedComponent| component.is_sensitive || component.facts.is_sealed;
    if run.release.sweep.is_some() || !desired.components.iter().any(wants_seal) {
        return Ok(None);
    }
    let has_seed = match &prerequisites.stored_seed {
        Ok(Some(_)) => true,
        Ok(None)
            if desired
                .components
                .iter()
                .any(|component| component.used_seed) =>
        {
            true
        }
        Ok(None) => may_store(run, seed).await?,
        Err(failure) if failure.is_forbidden() => false,
        Err(failure) => return Err(failure.clone().into()),
    };
    for component in desired
        .components
        .iter_mut()
        .filter(|component| wants_seal(component))
    {
        component.facts.is_sealed = has_seed;
        component.facts.seeded.get_or_insert(component.used_seed);
    }
    let note = format!(
        "This user may not read or create {}, so it would store plain digests of secret values in \
         the records.",
        seed_id(&run.release.owner)
    );
    Ok((!has_seed).then_some(note))
}

/// Asks by a dry run whether this user may create the seed. A chart that draws no random values
/// must go on working for a user who may not create Secrets.
async fn may_store(run: &Run<'_>, seed: &Seed) -> Result<bool> {
    let (owner, secrets) = (&run.release.owner, Resource::secrets());
    let (id, secret) = (seed_id(owner), seed_secret(owner, seed));
    match run
        .client
        .create(&secrets, &id, &secret, Mode::DryRun)
        .await
    {
        Err(failure) if failure.is_forbidden() => Ok(false),
        // The namespace may be yet to come.
        Err(failure) if !failure.is_gone() && !failure.is_conflict() => Err(failure.into()),
        _ => Ok(true),
    }
}

/// Teaches the redactor the values of every Opaque Secret in the target namespace, if need be.
///
/// A record without `hiddenFields` does not say which fields had a value from a Secret. So for the
/// diff of its first upgrade, all that `valuesFrom` could have read is hidden instead.
pub(super) async fn learn_earlier_values(run: &Run<'_>, planned: &Planned) -> Result<()> {
    let records = planned.observed.stored.records.all();
    let mut facts = records.filter_map(|record| record.contents.facts.as_ref());
    let is_old = facts.any(|facts| facts.seeded.is_none() && facts.revision > 0);
    let mut dry_runs = planned.observed.answers.dry_runs.values();
    if !is_old || dry_runs.all(|it| it.differences.is_empty()) {
        return Ok(());
    }
    let (secrets, home) = (Resource::secrets(), Some(&*run.release.owner.namespace));
    let opaque = Selector::Field("type", "Opaque".to_owned());
    let listed = match run.client.list(&secrets, home, &opaque, Form::Whole).await {
        Err(failure) if failure.is_forbidden() => Vec::new(),
        listed => listed?,
    };
    listed
        .iter()
        .for_each(|it| learn_values_in(run.client.redactor(), &it.body));
    Ok(())
}

/// For a Secret that may have served as `valuesFrom`: each value inside its YAML counts too.
pub(crate) fn learn_values_in(redactor: &Redactor, secret: &Value) {
    let encoded = secret["data"]
        .as_object()
        .into_iter()
        .flat_map(|map| map.values());
    for bytes in encoded.filter_map(|text| STANDARD.decode(text.as_str()?).ok()) {
        // A key that is not YAML holds one value, which `learn_secret` has seen.
        let mut left = secateur_renderer::yaml::documents("", &bytes).unwrap_or_default();
        while let Some(value) = left.pop() {
            match value {
                Value::String(text) => redactor.learn(&text),
                Value::Number(number) => redactor.learn(&number.to_string()),
                Value::Array(items) => left.extend(items),
                Value::Object(fields) => left.extend(fields.into_values()),
                Value::Null | Value::Bool(_) => {}
            }
        }
    }
}
