//! Works out what a sweep may delete: what earlier releases rendered and the installed one does not.
//!
//! The result is an ordinary [`Release`] that lists those objects in `legacyResources` and holds them
//! all for approval. So they pass the same planner, holds and gate as any orphan.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use secateur_cluster::Redactor;
use secateur_crds::{Component, Engine, LegacyResource, PruneMode};
use secateur_engine::{Edition, Error, Lineage, Loader, Request};
use secateur_inventory::{GroupKind, kinds, sha256};
use secateur_renderer::{Manifest, Package};

use crate::desired::object::is_operators_work;
use crate::{Loaded, Release, Seed, Setting, Sweep, kind_of, render};

/// Loads the sweep of the release that `request` names.
pub async fn load_sweep(loader: &Loader, request: &Request) -> Result<Loaded, Error> {
    let lineage = loader.lineage(request).await?;
    tokio::task::spawn_blocking(move || of_lineage(lineage)).await?
}

/// An object's kind, name and namespace. With no cluster at hand, a cluster-scoped one has its
/// component's namespace too.
type Key = (GroupKind, String, String);
type Objects = BTreeMap<Key, Rendered>;

struct Rendered {
    listed: LegacyResource,
    /// Whether it stands for something that the operator makes outside charts.
    is_from_code: bool,
}

fn of_lineage(lineage: Lineage) -> Result<Loaded, Error> {
    let Lineage {
        installed,
        mut editions,
        mark,
        manager,
        ..
    } = lineage;
    let (mut engine, mut packages, mut notes) =
        (installed.engine, installed.packages, installed.notes);
    let mut sweep = Sweep {
        mark,
        manager,
        ..Sweep::default()
    };
    if let Some(current) = editions.pop() {
        let mut in_use = Objects::new();
        for (name, package) in std::mem::take(&mut packages) {
            let objects = objects_of(&engine, &name, package);
            in_use.extend(objects.map_err(|error| Error::Invalid(error.to_string()))?);
        }
        let mut installed = Vec::from_iter(editions.pop_if(|it| it.name == current.name));
        let dropped_in = Vec::from_iter(
            editions
                .iter()
                .skip(1)
                .chain([&current])
                .map(|it| it.name.clone()),
        );
        installed.push(current);
        let mut unknown = BTreeSet::new();
        for edition in installed {
            let (by_component, failed) = rendered(edition, &mut notes);
            in_use.extend(by_component.into_values().flatten());
            unknown.extend(failed);
        }
        let mut last = BTreeMap::new();
        for (edition, next) in editions.into_iter().zip(dropped_in) {
            let (by_component, _) = rendered(edition, &mut notes);
            for (component, objects) in by_component
                .into_iter()
                .filter(|it| !unknown.contains(&it.0))
            {
                last.extend(
                    objects
                        .into_iter()
                        .map(|(key, it)| (key, (component.clone(), next.clone(), it))),
                );
            }
        }
        // The operator renders these, so we need not.
        engine
            .spec
            .components
            .iter_mut()
            .for_each(|it| it.enabled = Some(false));
        for ((kind, name, _), (component, release, object)) in
            last.into_iter().filter(|it| !in_use.contains_key(&it.0))
        {
            sweep.dropped_in.insert((kind, name), release);
            component_named(&mut engine, component)
                .legacy_resources
                .push(object.listed);
        }
        for ((kind, name, _), object) in in_use {
            sweep
                .from_code
                .extend(object.is_from_code.then_some((kind, name)));
            sweep.in_use.push(object.listed);
        }
    }
    let prune = engine.spec.prune.get_or_insert_default();
    if prune.mode != Some(PruneMode::Never) {
        prune.mode = Some(PruneMode::Approve);
    }
    let mut release = Release::new(engine, installed.revision, packages);
    release.sweep = Some(Arc::new(sweep));
    Ok(Loaded::unconditional(release, notes))
}

/// The objects of each component, and the components of which that is not known.
fn rendered(
    edition: Edition,
    notes: &mut Vec<String>,
) -> (BTreeMap<String, Objects>, BTreeSet<String>) {
    let failures = edition.failures.into_iter();
    let mut failures = BTreeMap::from_iter(failures.map(|(name, error)| (name, error.to_string())));
    let mut by_component = BTreeMap::new();
    for (name, package) in edition.packages {
        match objects_of(&edition.engine, &name, package) {
            Ok(objects) => _ = by_component.insert(name, objects),
            Err(error) => _ = failures.insert(name, error.to_string()),
        }
    }
    notes.extend(failures.iter().map(|(name, error)| {
        let error = error.lines().next().unwrap_or_default();
        format!("Component {name} of {} cannot be rendered, so some of its leftovers may be missed: {error}", edition.name)
    }));
    (by_component, failures.into_keys().collect())
}

/// Renders one component by itself, so that a broken one hides nothing of the others.
fn objects_of(engine: &Engine, name: &str, package: Package) -> Result<Objects, crate::Error> {
    let mut engine = engine.clone();
    engine
        .spec
        .components
        .retain(|component| component.name == name);
    engine
        .spec
        .components
        .iter_mut()
        .for_each(|it| it.depends_on.clear());
    let release = Release::new(engine, String::new(), [(name.to_owned(), package)].into());
    let redactor = Redactor::default();
    let mut setting = Setting::new(&redactor, Seed::provisional(sha256(["no cluster"])));
    setting.find_unknown = false;
    let mut objects = Objects::new();
    for output in render(&release, &setting)? {
        let home = output
            .component
            .settings
            .namespace(&release.owner.namespace);
        for Manifest { source, object } in output.manifests.iter() {
            let text = |value: &serde_json::Value| {
                value
                    .as_str()
                    .filter(|it| !it.is_empty())
                    .map(str::to_owned)
            };
            let (metadata, kind) = (&object["metadata"], kind_of(object));
            let Some((name, api_version)) =
                text(&metadata["name"]).zip(text(&object["apiVersion"]))
            else {
                continue;
            };
            let namespace = text(&metadata["namespace"]).unwrap_or_else(|| home.to_owned());
            let listed = LegacyResource {
                api_version,
                kind: kind.kind.clone(),
                name: name.clone(),
                namespace: Some(namespace.clone()),
            };
            let is_from_code = is_operators_work(source) && kind.pair() != kinds::CRD;
            objects.insert(
                (kind, name, namespace),
                Rendered {
                    listed,
                    is_from_code,
                },
            );
        }
    }
    Ok(objects)
}

/// A component that the installed release no longer has comes back disabled, to carry its list.
fn component_named(engine: &mut Engine, name: String) -> &mut Component {
    let components = &mut engine.spec.components;
    let index = components
        .iter()
        .position(|it| it.name == name)
        .unwrap_or_else(|| {
            components.push(Component {
                name,
                enabled: Some(false),
                ..Component::default()
            });
            components.len() - 1
        });
    &mut components[index]
}
