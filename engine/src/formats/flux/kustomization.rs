//! Makes a component of a Kustomization: its folder, with the fields that Flux would write into the
//! kustomization there.

use std::collections::BTreeMap;

use secateur_crds::{
    CommonMetadata, Component, Decryption, FileSelection, HealthCheck, OnRemoval, SecretRef,
    SubstituteFrom, Values,
};
use secateur_kustomize::as_yaml;
use secateur_renderer::yaml;
use secateur_source::{Kind, Tree};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Part;
use super::ignore::Ignore;
use super::release::ignored_fields;
use super::remarks::Remarks;
use super::resource::{Reference, Resource, clean, has_mark, is_flux, items, text};
use super::sources::{Catalog, Files};
use super::walk::Node;
use crate::formats::translation::Context;
use crate::selection::{self, Purpose};
use crate::{Error, glob};

/// Flux's field, and the kustomization's that it goes to.
const EDITS: [(&str, &str); 7] = [
    ("targetNamespace", "namespace"),
    ("namePrefix", "namePrefix"),
    ("nameSuffix", "nameSuffix"),
    ("components", "components"),
    ("patches", "patches"),
    ("images", "images"),
    ("buildMetadata", "buildMetadata"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    #[serde(default)]
    path: String,
    source_ref: Reference,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    path: String,
    prune: bool,
    suspend: bool,
    deletion_policy: String,
    ignore_missing_components: bool,
    post_build: PostBuild,
    decryption: Keys,
    common_metadata: Option<CommonMetadata>,
    health_check_exprs: Vec<HealthCheck>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PostBuild {
    substitute: BTreeMap<String, Value>,
    substitute_from: Vec<SubstituteFrom>,
    substitute_strategy: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Keys {
    secret_ref: Option<SecretRef>,
}

pub(super) fn files(resource: &Resource, catalog: &Catalog<'_>) -> Result<Files, Error> {
    let Location { path, source_ref } = resource.read()?;
    catalog.files(&source_ref.key(&resource.key), &path)
}

/// All but its name and what concerns other components.
pub(super) fn component(
    resource: &Resource,
    files: &Files,
    context: &Context<'_>,
    home: &str,
) -> Result<Component, Error> {
    let (spec, namespace): (Spec, _) = (resource.read()?, &resource.key.namespace);
    let (top, path) = (files.open(context, home)?, files.path(&spec.path));
    let folder = top.subtree(&path)?;
    let mut component = files.component(&spec.path);
    let mut edits = edits(&resource.spec);
    if spec.ignore_missing_components
        && let Some(Value::Array(paths)) = edits.get_mut("components")
    {
        paths.retain(|it| !matches!(folder.kind(text(it)), Ok(Kind::Absent)));
    }
    let own = selection::kustomization_in(&folder, ".")?;
    match own {
        // Flux does this to keep Kustomize from calling it empty, and the objects get the marks.
        Some(name) if !lists_resources(&folder, name)? => {
            (edits.entry("buildMetadata")).or_insert(json!(["originAnnotations"]));
        }
        Some(_) => {}
        None => component.files = without_ignored(&top, &path, files)?,
    }
    if !edits.is_empty() || own.is_none() || folder.kind("Chart.yaml")? == Kind::File {
        component.kustomize = Some(edits);
    }
    add_variables(&mut component, spec.post_build, namespace);
    let keys = spec.decryption.secret_ref;
    if let Some(secret) = keys.filter(|_| context.outer.decryption.is_none()) {
        let mut decryption = Decryption::default();
        (decryption.secret_ref, decryption.namespace) = (secret, Some(namespace.clone()));
        component.decryption = Some(decryption);
    }
    component.prune = (!spec.prune).then_some(false);
    component.suspend = spec.suspend.then_some(true);
    component.on_removal = (spec.deletion_policy == "Orphan").then_some(OnRemoval::Keep);
    component.common_metadata = spec.common_metadata;
    component.health_checks = spec.health_check_exprs;
    Ok(component)
}

/// What a Kustomization's spec or a HelmRelease's post-renderer adds to a kustomization.
pub(super) fn edits(spec: &Value) -> Values {
    let given = EDITS.map(|(theirs, ours)| (ours, spec[theirs].clone()));
    let merges = items(&spec["patchesStrategicMerge"]).iter().map(as_yaml);
    let operations = (items(&spec["patchesJson6902"]).iter())
        .map(|it| json!({"target": it["target"], "patch": as_yaml(&it["patch"])}));
    let older = [
        ("patchesStrategicMerge", Value::from_iter(merges)),
        ("patchesJson6902", Value::from_iter(operations)),
    ];
    let says_something = |it: &Value| !it.is_null() && it != "" && *it != json!([]);
    let all = given.into_iter().chain(older);
    let all = all.filter(|(_, value)| says_something(value));
    all.map(|(key, value)| (key.to_owned(), value)).collect()
}

fn lists_resources(folder: &Tree, name: &str) -> Result<bool, Error> {
    let documents = yaml::documents(&folder.label(name), &folder.read(name)?)?;
    Ok((documents.first()).is_some_and(|it| !items(&it["resources"]).is_empty()))
}

fn without_ignored(top: &Tree, path: &str, files: &Files) -> Result<Option<FileSelection>, Error> {
    let (folder, mut ignore) = (top.subtree(path)?, Ignore::new(top, &files.ignore));
    let mut selection = FileSelection::default();
    for entry in selection::list(&folder, None, Purpose::Resources)? {
        let inner = selection::kustomization_in(&folder, &entry)?.unwrap_or_default();
        if ignore.has(&clean(&format!("{path}/{entry}/{inner}")))? {
            selection.exclude.push(glob::escape(&entry));
        }
    }
    Ok((!selection.exclude.is_empty()).then_some(selection))
}

fn add_variables(component: &mut Component, post_build: PostBuild, namespace: &str) {
    // A parent's variable may have made a number of what was written as a text.
    let as_text = |value: Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let inline = post_build.substitute.into_iter();
    component.substitute = inline.map(|(name, it)| (name, as_text(it))).collect();
    component.substitute_from = post_build.substitute_from;
    for source in &mut component.substitute_from {
        source.namespace = Some(namespace.to_owned());
        source.optional.take_if(|it| !*it);
    }
    // Any one variable has the defaults of the others filled in.
    if post_build.substitute_strategy == "Always" && component.substitute.is_empty() {
        component.substitute.insert("_".to_owned(), String::new());
    }
}

pub(super) fn fill(part: &mut Part<'_>, node: &Node, remarks: &mut Remarks) {
    let resource = part.resource;
    if let Ok(files) = &node.files {
        part.restriction.clone_from(&files.restriction);
        remarks.extend(&files.remarks);
    }
    let built = match &node.outcome {
        Ok(built) => built,
        Err(error) => {
            let path = text(&resource.spec["path"]);
            let files = node.files.as_ref().ok();
            part.component = files.map(|it| it.component(path)).unwrap_or_default();
            part.unknown = Some(error.clone());
            return;
        }
    };
    part.component = built.component.clone();
    part.component.ignore_fields = ignored_fields(resource, &resource.spec["ignore"], remarks);
    if !part.component.prune() && text(&resource.spec["deletionPolicy"]).starts_with(['D', 'W']) {
        let remark = "With prune: false, objects stay here even when their Kustomization is \
                      removed, where Flux would delete those of";
        remarks.add(remark, resource);
    }
    for object in built.objects().filter(|it| !is_flux(it)) {
        let remark =
            if has_mark(object, "ssa", "Ignore") || has_mark(object, "reconcile", "disabled") {
                "Flux never writes these, and here they are created if they are absent"
            } else if has_mark(object, "force", "enabled") {
                "Flux would recreate these when an immutable field changes, which here takes the \
             annotation secateur.dev/recreate"
            } else {
                continue;
            };
        let (kind, name) = (text(&object["kind"]), text(&object["metadata"]["name"]));
        remarks.add(remark, format!("{kind} {name}"));
    }
    let is_awaited = |check: &Value| {
        let is_it =
            |it: &Value| it["kind"] == check["kind"] && it["metadata"]["name"] == check["name"];
        built.objects().any(is_it)
    };
    if !items(&resource.spec["healthChecks"]).iter().all(is_awaited) {
        let remark = "A component waits for its own objects and those of its HelmReleases, and not \
                      for others that are named in the healthChecks of";
        remarks.add(remark, resource);
    }
}
