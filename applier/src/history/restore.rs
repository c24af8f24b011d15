//! Builds a [`Release`] from a snapshot.
//!
//! The objects, and the settings that say how they are applied, are those of the past. What guards
//! against a wrong delete is that of the present: the prune settings, and which components are to be
//! left alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use secateur_crds::{Component, Engine, EngineSpec};
use secateur_inventory::{hex, sha256};
use secateur_release::{Particulars, Release, Replay, Replayed};
use secateur_renderer::Manifest;
use serde::Deserialize;
use serde_json::Value;

use crate::fields::hidden;
use crate::snapshot::{Contents, StoredComponent, Summary};

/// A snapshot whose settings have been read as an Engine's.
pub(super) struct Stored {
    /// With the components.
    spec: EngineSpec,
    replay: Replay,
    left_alone: BTreeSet<String>,
}

impl Stored {
    /// `None` if the settings are not those of an Engine, as when a newer secateur wrote them.
    pub(super) fn of(contents: Contents<Value>) -> Option<Self> {
        let mut spec = EngineSpec::deserialize(&contents.spec).ok()?;
        let mut replay = Replay::new();
        for stored in contents.components {
            let settings = Component::deserialize(&stored.settings).ok()?;
            let may_have_secrets =
                !(spec.values_from.is_empty() && settings.values_from.is_empty());
            replay.insert(settings.name.clone(), replayed(stored, may_have_secrets));
            spec.components.push(settings);
        }
        let left_alone = contents.left_alone;
        Some(Self {
            spec,
            replay,
            left_alone,
        })
    }
}

fn replayed(stored: StoredComponent<Value>, may_have_secrets: bool) -> Replayed {
    let all = || stored.manifests.iter().chain(&stored.hooks);
    let assumed = || {
        let mut particulars = Particulars::default();
        particulars.input_digest = hex(&sha256(all().map(|it| &it.hash)));
        particulars.secrets = hidden::texts(all().map(|it| &it.object), |it| {
            may_have_secrets && it.is_string()
        });
        particulars
    };
    let mut replayed = Replayed::default();
    replayed.particulars = stored.particulars.clone().unwrap_or_else(assumed);
    (replayed.chart, replayed.version) = (stored.chart, stored.version);
    let manifests = [stored.manifests, stored.hooks, stored.dormant]
        .into_iter()
        .flatten();
    replayed.manifests = Vec::from_iter(manifests.map(|it| Manifest {
        source: it.source,
        object: it.object,
    }));
    replayed
}

/// The release with nothing of the present in it, to compare with another.
pub(super) fn as_it_was(engine: &Engine, stored: Stored, summary: &Summary) -> Release {
    let Stored {
        mut spec,
        replay,
        left_alone,
    } = stored;
    for name in left_alone
        .into_iter()
        .filter(|name| !replay.contains_key(name))
    {
        leave_alone(&mut spec, name);
    }
    for component in &mut spec.components {
        component.legacy_resources.clear();
    }
    let mut engine = engine.clone();
    engine.spec = spec;
    let mut release = Release::new(engine, summary.revision.clone(), BTreeMap::new());
    release.replay = Some(Arc::new(replay));
    release
}

/// What came before the first release: the same engine with no components.
pub(super) fn before_any(first: &Release) -> Release {
    let mut engine = first.engine().clone();
    engine.spec.components.clear();
    Release::new(engine, String::new(), BTreeMap::new())
}

/// The release to apply now. `latest` is the newest snapshot, if that is another one.
pub(super) fn to_apply<Json>(
    engine: &Engine,
    mut stored: Stored,
    summary: &Summary,
    latest: Option<&Contents<Json>>,
) -> Release {
    let present = present(engine, &stored.spec, latest);
    let spec = &mut stored.spec;
    spec.prune.clone_from(&present.prune);
    spec.history.clone_from(&present.history);
    spec.service_account_name
        .clone_from(&present.service_account_name);
    spec.adopt = present.adopt;
    let mut left_alone = std::mem::take(&mut stored.left_alone);
    for now in &present.components {
        // A component that has been renamed since gets its record and its objects back.
        let is_it =
            |it: &&mut Component| it.name == now.name || now.previous_names.contains(&it.name);
        let was_there = spec.component(&now.name).is_some();
        let mut candidates = spec.components.iter_mut().filter(is_it);
        let then = candidates.find(|it| it.name == now.name || !was_there);
        if now.externally_managed() || now.suspend() {
            match then {
                // Its manifests then go on into the rollback's own snapshot.
                Some(then) if then.name == now.name && !now.externally_managed() => {
                    then.suspend = Some(true);
                }
                then => left_alone.extend(
                    then.map(|it| it.name.clone())
                        .into_iter()
                        .chain([now.name.clone()]),
                ),
            }
        } else if let Some(then) = then {
            then.previous_names
                .extend((then.name != now.name).then(|| now.name.clone()));
            let added = now
                .ignore_fields
                .iter()
                .filter(|it| !then.ignore_fields.contains(it));
            then.ignore_fields.extend(Vec::from_iter(added.cloned()));
        } else if summary.partial {
            left_alone.insert(now.name.clone());
        }
    }
    for name in left_alone {
        leave_alone(spec, name);
    }
    as_it_was(engine, stored, summary)
}

/// What the Engine says now. Where its `include` could not be read, the newest snapshot stands in
/// for that.
fn present<Json>(
    engine: &Engine,
    target: &EngineSpec,
    latest: Option<&Contents<Json>>,
) -> EngineSpec {
    let mut spec = engine.spec.clone();
    if spec.include.is_none() {
        return spec;
    }
    let last = latest.and_then(|it| EngineSpec::deserialize(&it.spec).ok());
    let last = last.as_ref().unwrap_or(target);
    if let Some(last) = last.prune.clone() {
        let prune = spec.prune.get_or_insert_default();
        prune.mode = prune.mode.or(last.mode);
        prune.limit = prune.limit.or(last.limit);
        prune.allow_kinds = prune.allow_kinds.take().or(last.allow_kinds);
    }
    spec.history = spec.history.or(last.history.clone());
    spec.service_account_name = spec
        .service_account_name
        .or(last.service_account_name.clone());
    let components = latest.iter().flat_map(|it| &it.components);
    spec.components
        .extend(components.filter_map(|it| Component::deserialize(&it.settings).ok()));
    for name in latest.iter().flat_map(|it| &it.left_alone) {
        leave_alone(&mut spec, name.clone());
    }
    spec
}

fn leave_alone(spec: &mut EngineSpec, name: String) {
    let externally_managed = Some(true);
    match spec.components.iter_mut().find(|it| it.name == name) {
        Some(component) => component.externally_managed = externally_managed,
        None => spec.components.push(Component {
            name,
            externally_managed,
            ..Component::default()
        }),
    }
}
