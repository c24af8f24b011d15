//! Checks what the types of an Engine cannot express, before anything is rendered.
//!
//! [`part`] runs on each document as it is read. [`whole`] runs once overlays are applied, since an
//! included Engine may leave out what the including one gives.

mod controller_fields;
mod field_error;
mod health;
pub(crate) mod names;
mod relations;
mod shaping;
mod sources;
mod variables;

use std::collections::BTreeSet;

use secateur_crds::{ChartRef, Component, Engine, EngineSpec, ValuesFrom};

pub(crate) use field_error::FieldError;

const LABEL_ADVICE: &str = "use at most 63 lower-case letters, digits and inner hyphens";
const HELD_KINDS: [&str; 6] = [
    "Namespace",
    "CustomResourceDefinition",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "HiveConfig",
    "ClusterManager",
];

/// Checks what must hold in each document, even one that another overlays.
pub(crate) fn part(spec: &EngineSpec) -> Result<(), FieldError> {
    if !spec.target_namespace.is_empty() {
        label("spec.targetNamespace", "namespace", &spec.target_namespace)?;
    }
    if !names::is_label_key(spec.owner_label()) {
        let problem = format!("`{}` cannot be the key of a label", spec.owner_label());
        let advice = "use a key such as `example.com/engine`";
        return Err(FieldError::new("spec.ownerLabel", problem, advice));
    }
    if spec.interval().is_none() {
        let advice = "use a duration such as `30s` or `5m`";
        let problem = "interval is not a positive duration";
        return Err(FieldError::new("spec.interval", problem, advice));
    }
    for (index, kind) in spec.prune_allow_kinds().iter().enumerate() {
        if !HELD_KINDS.contains(&kind.as_str()) {
            let path = format!("spec.prune.allowKinds.{index}");
            let problem = format!("`{kind}` is not a kind that is held");
            return Err(FieldError::new(
                &path,
                problem,
                names::suggest(kind, HELD_KINDS),
            ));
        }
    }
    if let Some(source) = &spec.source {
        sources::source("spec.source", source)?;
    }
    controller_fields::part(spec)?;
    values_from("spec", &spec.values_from)?;
    variables::check("spec", &spec.substitute, &spec.substitute_from)?;
    shaping::decryption("spec", spec.decryption.as_ref())?;
    shaping::omit("spec", &spec.omit)?;
    let mut seen = BTreeSet::new();
    for (at, component) in components(spec) {
        fields(&at, component)?;
        if !seen.insert(&component.name) {
            let problem = format!("two components are named `{}`", component.name);
            let advice = "rename or remove one";
            return Err(FieldError::new(&format!("{at}.name"), problem, advice));
        }
    }
    Ok(())
}

/// Checks the Engine that results from every overlay.
pub(crate) fn whole(engine: &Engine) -> Result<(), FieldError> {
    name(engine.metadata.name.as_deref().unwrap_or_default())?;
    let spec = &engine.spec;
    if spec.target_namespace.is_empty() {
        let advice = "add `targetNamespace`, the namespace for the components and their records";
        let problem = "the Engine has no targetNamespace";
        return Err(FieldError::new("spec", problem, advice));
    }
    for (at, component) in components(spec) {
        if component.enabled() && component.chart.is_none() && component.crds.is_empty() {
            let problem = format!("component `{}` has no chart", component.name);
            let advice = "add `chart`, or `crds` for a component of CRDs alone";
            return Err(FieldError::new(&format!("{at}.name"), problem, advice));
        }
        if matches!(&component.chart, Some(ChartRef::Repository(it)) if it.name.is_empty()) {
            let problem = format!(
                "the chart of component `{}` has only a version",
                component.name
            );
            let advice = "add `name` and `repository`, unless an included Engine has this chart in a repository or registry";
            return Err(FieldError::new(&format!("{at}.chart"), problem, advice));
        }
    }
    controller_fields::whole(engine)?;
    relations::check(spec)
}

pub(crate) fn name(name: &str) -> Result<(), FieldError> {
    if names::is_subdomain(name) && names::is_label_value(name) {
        return Ok(());
    }
    let problem = match name {
        "" => "the Engine has no metadata.name".to_owned(),
        _ => format!("`{name}` cannot be an engine's name, which is the value of a label"),
    };
    Err(FieldError::new("metadata.name", problem, LABEL_ADVICE))
}

pub(crate) fn label(path: &str, what: &str, name: &str) -> Result<(), FieldError> {
    if names::is_label(name) {
        return Ok(());
    }
    let problem = format!("`{name}` cannot be the name of a {what}");
    Err(FieldError::new(path, problem, LABEL_ADVICE))
}

fn components(spec: &EngineSpec) -> impl Iterator<Item = (String, &Component)> {
    let numbered = spec.components.iter().enumerate();
    numbered.map(|(index, component)| (format!("spec.components.{index}"), component))
}

fn fields(at: &str, component: &Component) -> Result<(), FieldError> {
    let name = &component.name;
    label(&format!("{at}.name"), "component", name)?;
    if let Some(namespace) = &component.namespace {
        label(&format!("{at}.namespace"), "namespace", namespace)?;
    }
    if let Some(release) = &component.release_name
        && (release.len() > 53 || !names::is_subdomain(release))
    {
        let problem = format!("`{release}` cannot be the name of a release");
        let advice = "use at most 53 lower-case letters, digits, dots and inner hyphens";
        return Err(FieldError::new(
            &format!("{at}.releaseName"),
            problem,
            advice,
        ));
    }
    for (index, previous) in component.previous_names.iter().enumerate() {
        let path = format!("{at}.previousNames.{index}");
        label(&path, "component", previous)?;
    }
    if let Some(ChartRef::Location(location)) = &component.chart
        && (location.is_empty() || location.contains("://") && !location.starts_with("oci://"))
    {
        let problem = format!("the chart of component `{name}` is not a path or an oci:// URL");
        let advice = "for a Helm repository, write {name, repository, version}";
        return Err(FieldError::new(&format!("{at}.chart"), problem, advice));
    }
    if let Some(ChartRef::Repository(chart)) = &component.chart {
        let given = [("name", &chart.name), ("repository", &chart.repository)];
        let is_only_version = given.iter().all(|it| it.1.is_empty())
            && chart.version.is_some()
            && chart.secret_ref.is_none()
            && chart.verify.is_none();
        if let Some((field, _)) = given.iter().find(|it| it.1.is_empty() && !is_only_version) {
            let problem = format!("missing field `{field}` in component `{name}`");
            return Err(FieldError::new(
                &format!("{at}.chart"),
                problem,
                format!("add `{field}`"),
            ));
        }
    }
    sources::of_component(at, component)?;
    for (index, rule) in component.ignore_fields.iter().enumerate() {
        if rule.paths.is_empty() || rule.paths.iter().any(|path| !path.starts_with('/')) {
            let path = format!("{at}.ignoreFields.{index}.paths");
            let problem = format!("ignoreFields of component `{name}` needs JSON pointers");
            let advice = "write each path like `/spec/replicas`";
            return Err(FieldError::new(&path, problem, advice));
        }
    }
    for (index, check) in component.health_checks.iter().enumerate() {
        health::check(&format!("{at}.healthChecks.{index}"), name, check)?;
    }
    variables::check(at, &component.substitute, &component.substitute_from)?;
    shaping::check(at, component)?;
    values_from(at, &component.values_from)
}

fn values_from(at: &str, sources: &[ValuesFrom]) -> Result<(), FieldError> {
    for (index, source) in sources.iter().enumerate() {
        let path = format!("{at}.valuesFrom.{index}.name");
        names::of_input(&path, source.kind.as_str(), &source.name)?;
    }
    Ok(())
}
