//! Makes a component of a HelmRelease.

use secateur_crds::{
    ChartRef, CommonMetadata, Component, FieldRule, HealthCheck, PatchTarget, RepositoryChart,
    ValuesFrom, ValuesKind,
};
use secateur_inventory::hex;
use secateur_source::Kind;
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::remarks::Remarks;
use super::resource::{Reference, Resource, clean, items, text};
use super::sources::Catalog;
use super::walk::Walk;
use super::{Part, kustomization};
use crate::Error;
use crate::formats::translation::Context;

/// The charts that install Flux.
const INSTALLERS: [&str; 4] = ["flux-operator", "flux-instance", "flux2", "flux2-sync"];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    chart: Option<Template>,
    chart_ref: Option<Reference>,
    suspend: bool,
    values_from: Vec<ValuesReference>,
    common_metadata: Option<CommonMetadata>,
    health_check_exprs: Vec<HealthCheck>,
    install: Action,
    upgrade: Action,
    uninstall: Action,
    test: Test,
}

#[derive(Deserialize)]
struct Template {
    spec: ChartSpec,
}

/// Of a HelmChart too.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChartSpec {
    chart: String,
    version: Option<Value>,
    source_ref: Reference,
    values_file: Option<String>,
    #[serde(default)]
    values_files: Vec<String>,
    #[serde(default)]
    ignore_missing_values_files: bool,
    verify: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ValuesReference {
    kind: ValuesKind,
    name: String,
    values_key: Option<String>,
    target_path: Option<String>,
    #[serde(default)]
    optional: bool,
    #[serde(default)]
    literal: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Action {
    create_namespace: bool,
    disable_hooks: bool,
    crds: Option<String>,
    #[serde(rename = "skipCRDs")]
    skip_crds: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Test {
    enable: bool,
    ignore_failures: bool,
}

pub(super) fn fill(
    part: &mut Part<'_>,
    parent: &Part<'_>,
    context: &Context<'_>,
    walk: &Walk,
    remarks: &mut Remarks,
) {
    let resource = part.resource;
    let filled = resource.read().and_then(|spec: Spec| {
        let found = chart(part, &spec, &walk.catalog(context), remarks);
        settings(&mut part.component, resource, spec, remarks).and(found)
    });
    filled.unwrap_or_else(|error| part.fail(error));
    let (own, above) = (&mut part.component, &parent.component);
    let target = resource.spec["targetNamespace"].as_str();
    let target = target.filter(|it| !it.is_empty());
    own.namespace = Some(target.unwrap_or(&resource.key.namespace).to_owned());
    own.release_name = Some(release_name(resource, target));
    // A Kustomization's rules are often for what one of its charts renders.
    own.health_checks.extend_from_slice(&above.health_checks);
    if resource.has_open_values {
        own.substitute_values = Some(true);
        own.substitute_from.clone_from(&above.substitute_from);
        own.substitute.clone_from(&above.substitute);
        let values = resource.values.to_string();
        own.substitute.retain(|name, _| values.contains(name));
    }
    if resource
        .secrets
        .iter()
        .any(|it| secateur_secrets::is_placeholder(it.as_bytes()))
    {
        let comment = "It has encrypted values, for which placeholders stand here; move them to a \
                       file of valuesFiles, or to a Secret of valuesFrom.";
        part.comments.push(comment.to_owned());
    }
    if INSTALLERS.contains(&chart_name(own)) {
        own.externally_managed = Some(true);
        part.comments.push("It installs Flux itself.".to_owned());
        remarks.add("These install Flux itself, and are left alone", resource);
    }
}

fn chart_name(component: &Component) -> &str {
    match &component.chart {
        Some(ChartRef::Repository(chart)) => &chart.name,
        Some(ChartRef::Location(url)) if url.starts_with("oci://") => {
            let last = url.rsplit('/').next().unwrap_or_default();
            last.split([':', '@']).next().unwrap_or_default()
        }
        _ => "",
    }
}

/// Helm's limit is 53 characters, and Flux ends a longer name in a hash.
fn release_name(resource: &Resource, target: Option<&str>) -> String {
    let name = match (text(&resource.spec["releaseName"]), target) {
        ("", Some(namespace)) => format!("{namespace}-{}", resource.key.name),
        ("", None) => resource.key.name.clone(),
        (given, _) => given.to_owned(),
    };
    match name.get(..40).filter(|_| name.len() > 53) {
        Some(start) => format!("{start}-{}", hex(&Sha256::digest(&name)[..6])),
        None => name,
    }
}

fn chart(
    part: &mut Part<'_>,
    spec: &Spec,
    catalog: &Catalog<'_>,
    remarks: &mut Remarks,
) -> Result<(), Error> {
    let resource = part.resource;
    let key = match (&spec.chart, &spec.chart_ref) {
        (Some(template), _) => return of_spec(part, resource, &template.spec, catalog, remarks),
        (None, Some(reference)) => reference.key(&resource.key),
        (None, None) => return Err(resource.refuse("has neither `chart` nor `chartRef`")),
    };
    match key.kind.as_str() {
        "OCIRepository" => {
            let mut said = Vec::new();
            let found = catalog.oci_chart(&key, &mut part.component, &mut said);
            remarks.extend(&said);
            found
        }
        "HelmChart" => {
            let chart = catalog.get(&key)?;
            of_spec(part, chart, &chart.read()?, catalog, remarks)
        }
        _ => {
            let files = catalog.files(&key, "")?;
            let top = files.open(catalog.context, catalog.home)?;
            // A chart is often copied with the folder around it.
            let names = top.list(&files.path(""))?;
            let path = if let [only] = &names[..] { only } else { "" };
            (part.component, part.restriction) = (files.component(path), files.restriction);
            Ok(())
        }
    }
}

/// `owner` is the HelmRelease or the HelmChart that has this spec.
fn of_spec(
    part: &mut Part<'_>,
    owner: &Resource,
    spec: &ChartSpec,
    catalog: &Catalog<'_>,
    remarks: &mut Remarks,
) -> Result<(), Error> {
    let key = spec.source_ref.key(&owner.key);
    let listed = spec.values_file.iter().chain(&spec.values_files);
    let mut listed = Vec::from_iter(listed.map(|it| clean(it)));
    if key.kind == "HelmRepository" {
        let version = spec.version.as_ref();
        let version = version.map(|it| it.as_str().map_or(it.to_string(), str::to_owned));
        let chart = RepositoryChart {
            name: spec.chart.clone(),
            version: version.filter(|it| !["", "*"].contains(&it.as_str())),
            ..RepositoryChart::default()
        };
        let mut said = Vec::new();
        part.component =
            catalog.helm_chart(&key, chart, (owner, spec.verify.as_ref()), &mut said)?;
        remarks.extend(&said);
        if listed.iter().any(|it| it != "values.yaml") {
            return Err(owner.refuse(
                "has `valuesFiles` inside a packaged chart, which are not read; copy them into its values",
            ));
        }
        return Ok(());
    }
    let files = catalog.files(&key, &spec.chart)?;
    remarks.extend(&files.remarks);
    part.component = files.component(&spec.chart);
    part.restriction.clone_from(&files.restriction);
    if spec.verify.is_some() {
        return Err(owner.refuse("has `verify` for a chart that is in no registry"));
    }
    if spec.ignore_missing_values_files {
        let top = files.open(catalog.context, catalog.home)?;
        listed.retain(|it| !matches!(top.kind(&files.path(it)), Ok(Kind::Absent)));
    }
    let defaults = clean(&format!("{}/values.yaml", spec.chart));
    if listed.first() == Some(&defaults) {
        listed.remove(0);
    } else if !listed.is_empty() && !listed.contains(&defaults) {
        let remark = "Flux takes valuesFiles in place of the chart's values.yaml, and here they \
                      are laid over it, for";
        remarks.add(remark, owner);
    }
    part.component.values_files = listed.iter().map(|it| files.path(it)).collect();
    Ok(())
}

fn settings(
    component: &mut Component,
    resource: &Resource,
    spec: Spec,
    remarks: &mut Remarks,
) -> Result<(), Error> {
    component.values = match &resource.values {
        Value::Null => Default::default(),
        Value::Object(values) => values.clone(),
        _ => return Err(resource.refuse("has `values` that are not a map")),
    };
    let values_from = spec.values_from.into_iter().map(|it| ValuesFrom {
        namespace: Some(resource.key.namespace.clone()),
        values_key: it.values_key,
        as_set: (it.target_path.is_some() && !it.literal).then_some(true),
        target_path: it.target_path,
        optional: it.optional.then_some(true),
        ..ValuesFrom::new(it.kind, it.name)
    });
    component.values_from = values_from.collect();
    component.suspend = spec.suspend.then_some(true);
    component.create_namespace = spec.install.create_namespace.then_some(true);
    component.test = (spec.test.enable && !spec.test.ignore_failures).then_some(true);
    component.common_metadata = spec.common_metadata;
    component.health_checks = spec.health_check_exprs;
    let rules = &resource.spec["driftDetection"]["ignore"];
    component.ignore_fields = ignored_fields(resource, rules, remarks);
    post_renderers(component, resource, remarks);
    hooks(component, [&spec.install, &spec.upgrade, &spec.uninstall]);
    let is_skip = |policy: &Option<String>| policy.as_ref().map(|it| it == "Skip");
    let never_creates = is_skip(&spec.install.crds).unwrap_or(spec.install.skip_crds);
    if never_creates && is_skip(&spec.upgrade.crds) != Some(false) {
        component.skip_crds = Some(true);
    } else if spec.upgrade.crds.as_deref() != Some("CreateReplace") {
        let remark = "An upgrade here updates the CRDs in a chart's crds folder, which Flux would \
                      leave as they are for";
        remarks.add(remark, resource);
    }
    Ok(())
}

/// They become one kustomization, in which all patches come before all images.
fn post_renderers(component: &mut Component, resource: &Resource, remarks: &mut Remarks) {
    for renderer in items(&resource.spec["postRenderers"]) {
        for (field, list) in kustomization::edits(&renderer["kustomize"]) {
            let all = component.kustomize.get_or_insert_default();
            let has_images = all
                .get("images")
                .is_some_and(|it| *it != renderer["kustomize"]["images"]);
            if has_images && field != "images" {
                let remark = "Here the patches of all post-renderers come before their images, for";
                remarks.add(remark, resource);
            }
            let earlier = all.get(&field).map(items).unwrap_or_default();
            all.insert(field, [earlier, items(&list)].concat().into());
        }
    }
}

/// Leaves out the hooks of the actions that have them turned off.
fn hooks(component: &mut Component, actions: [&Action; 3]) {
    let names = actions.iter().zip(["install", "upgrade", "delete"]);
    let off = Vec::from_iter(names.filter(|it| it.0.disable_hooks).map(|it| it.1));
    let selector = match off[..] {
        [] => return,
        ["install", "upgrade", ..] => {
            let others = if off.len() == 2 {
                ",pre-delete,post-delete"
            } else {
                ""
            };
            format!("helm.sh/hook,helm.sh/hook notin (test{others})")
        }
        _ => {
            let phases = Vec::from_iter(off.iter().map(|it| format!("pre-{it},post-{it}")));
            format!("helm.sh/hook in ({})", phases.join(","))
        }
    };
    component.omit.push(PatchTarget {
        annotation_selector: Some(selector),
        ..PatchTarget::default()
    });
}

/// From `driftDetection.ignore`, or a Kustomization's `ignore`.
pub(super) fn ignored_fields(
    resource: &Resource,
    rules: &Value,
    remarks: &mut Remarks,
) -> Vec<FieldRule> {
    let exact = |rule: &Value| {
        let target = rule["target"].as_object().cloned().unwrap_or_default();
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-.:".contains(it);
        let is_exact = |(key, value): (&String, &Value)| {
            !key.ends_with("Selector") && text(value).chars().all(is_plain)
        };
        let field = |name: &str| Some(target.get(name)?.as_str()?.to_owned());
        let paths = Vec::from_iter(items(&rule["paths"]).iter().map(|it| text(it).to_owned()));
        let are_fields = !paths.is_empty() && paths.iter().all(|it| it.starts_with('/'));
        (are_fields && target.iter().all(is_exact)).then_some(FieldRule {
            kind: field("kind").unwrap_or_else(|| "*".to_owned()),
            group: field("group"),
            name: field("name"),
            namespace: field("namespace"),
            paths,
        })
    };
    let found = Vec::from_iter(items(rules).iter().filter_map(exact));
    if found.len() < items(rules).len() {
        let remark = "A rule to ignore fields needs exact names and a path, so some fields \
                      that Flux leaves alone are written here, for";
        remarks.add(remark, resource);
    }
    found
}
