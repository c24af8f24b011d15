//! What the types cannot say about an Engine.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::{ChartRef, Component, Engine, EngineSpec, GitSource, HealthTest, ValuesFrom};
use secateur_renderer::VersionRange;

use crate::fault::Fault;
use crate::names;

const LABEL_ADVICE: &str = "use at most 63 lower-case letters, digits and inner hyphens";
const HELD_KINDS: [&str; 4] = [
    "Namespace",
    "CustomResourceDefinition",
    "PersistentVolume",
    "PersistentVolumeClaim",
];

/// Checks what must hold in each document, even one that another overlays.
pub(crate) fn part(spec: &EngineSpec) -> Result<(), Fault> {
    if !spec.target_namespace.is_empty() {
        label("spec.targetNamespace", "namespace", &spec.target_namespace)?;
    }
    if !names::is_label_key(spec.owner_label()) {
        let problem = format!("`{}` cannot be the key of a label", spec.owner_label());
        let advice = "use a key such as `example.com/engine`";
        return Err(Fault::new("spec.ownerLabel", problem, advice));
    }
    if spec.interval().is_none() {
        let advice = "use a duration such as `30s` or `5m`";
        let problem = "interval is not a positive duration";
        return Err(Fault::new("spec.interval", problem, advice));
    }
    for (index, kind) in spec.prune_allow_kinds().iter().enumerate() {
        if !HELD_KINDS.contains(&kind.as_str()) {
            let path = format!("spec.prune.allowKinds.{index}");
            let problem = format!("`{kind}` is not a kind that is held");
            return Err(Fault::new(&path, problem, names::suggest(kind, HELD_KINDS)));
        }
    }
    if let Some(source) = &spec.source {
        git(&source.git)?;
    }
    values_from("spec", &spec.values_from)?;
    let mut seen = BTreeSet::new();
    for (at, component) in components(spec) {
        fields(&at, component)?;
        if !seen.insert(&component.name) {
            let problem = format!("two components are named `{}`", component.name);
            let advice = "rename or remove one";
            return Err(Fault::new(&format!("{at}.name"), problem, advice));
        }
    }
    Ok(())
}

/// Checks the Engine that results from every overlay.
pub(crate) fn whole(engine: &Engine) -> Result<(), Fault> {
    name(engine.metadata.name.as_deref().unwrap_or_default())?;
    let spec = &engine.spec;
    if spec.target_namespace.is_empty() {
        let advice = "add `targetNamespace`, the namespace for the components and their records";
        let problem = "the Engine has no targetNamespace";
        return Err(Fault::new("spec", problem, advice));
    }
    for (at, component) in components(spec) {
        if component.enabled() && component.chart.is_none() && component.crds.is_empty() {
            let problem = format!("component `{}` has no chart", component.name);
            let advice = "add `chart`, or `crds` for a component of CRDs alone";
            return Err(Fault::new(&format!("{at}.name"), problem, advice));
        }
        dependencies(&at, component, spec)?;
    }
    previous_names(spec)?;
    cycles(spec)
}

pub(crate) fn name(name: &str) -> Result<(), Fault> {
    if names::is_subdomain(name) && names::is_label_value(name) {
        return Ok(());
    }
    let problem = match name {
        "" => "the Engine has no metadata.name".to_owned(),
        _ => format!("`{name}` cannot be an engine's name, which is the value of a label"),
    };
    Err(Fault::new("metadata.name", problem, LABEL_ADVICE))
}

pub(crate) fn label(path: &str, what: &str, name: &str) -> Result<(), Fault> {
    if names::is_label(name) {
        return Ok(());
    }
    let problem = format!("`{name}` cannot be the name of a {what}");
    Err(Fault::new(path, problem, LABEL_ADVICE))
}

fn components(spec: &EngineSpec) -> impl Iterator<Item = (String, &Component)> {
    let numbered = spec.components.iter().enumerate();
    numbered.map(|(index, component)| (format!("spec.components.{index}"), component))
}

fn git(git: &GitSource) -> Result<(), Fault> {
    let given = [&git.branch, &git.tag, &git.commit, &git.semver];
    if given.into_iter().flatten().count() > 1 {
        let advice = "give at most one of branch, tag, commit and semver";
        let problem = "the source names several revisions";
        return Err(Fault::new("spec.source.git", problem, advice));
    }
    match git.semver.as_deref().map(VersionRange::parse) {
        Some(Err(error)) => Err(Fault::new(
            "spec.source.git.semver",
            error.to_string(),
            "use a range such as `^2.1`",
        )),
        _ => Ok(()),
    }
}

fn fields(at: &str, component: &Component) -> Result<(), Fault> {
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
        return Err(Fault::new(&format!("{at}.releaseName"), problem, advice));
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
        return Err(Fault::new(&format!("{at}.chart"), problem, advice));
    }
    for (index, rule) in component.ignore_fields.iter().enumerate() {
        if rule.paths.is_empty() || rule.paths.iter().any(|path| !path.starts_with('/')) {
            let path = format!("{at}.ignoreFields.{index}.paths");
            let problem = format!("ignoreFields of component `{name}` needs JSON pointers");
            let advice = "write each path like `/spec/replicas`";
            return Err(Fault::new(&path, problem, advice));
        }
    }
    for (index, check) in component.health_checks.iter().enumerate() {
        if !check.ready.iter().chain(&check.failed).all(is_one_test) {
            let problem = format!("a health check of component `{name}` has an unclear test");
            let advice = "give `condition`, with a `status` of \"True\", \"False\" or \"Unknown\", \
                 or a `path` like `/status/phase` with `equals` or `equalsPath`";
            return Err(Fault::new(
                &format!("{at}.healthChecks.{index}"),
                problem,
                advice,
            ));
        }
    }
    values_from(at, &component.values_from)
}

fn is_one_test(test: &HealthTest) -> bool {
    let is_pointer = |path: &String| path.starts_with('/');
    match (&test.condition, &test.path, &test.equals, &test.equals_path) {
        (Some(_), None, None, None) => matches!(test.status(), "True" | "False" | "Unknown"),
        _ if test.status.is_some() => false,
        (None, Some(path), Some(_), None) => is_pointer(path),
        (None, Some(path), None, Some(other)) => is_pointer(path) && is_pointer(other),
        _ => false,
    }
}

fn values_from(at: &str, sources: &[ValuesFrom]) -> Result<(), Fault> {
    for (index, source) in sources.iter().enumerate() {
        if !names::is_subdomain(&source.name) {
            let (name, kind) = (&source.name, source.kind.as_str());
            let problem = format!("`{name}` cannot be the name of a {kind}");
            let advice = "give the name alone; it is read from targetNamespace";
            let path = format!("{at}.valuesFrom.{index}.name");
            return Err(Fault::new(&path, problem, advice));
        }
    }
    Ok(())
}

fn dependencies(at: &str, component: &Component, spec: &EngineSpec) -> Result<(), Fault> {
    let name = &component.name;
    for (index, needed) in component.depends_on.iter().enumerate() {
        let (problem, advice) = match spec.component(needed) {
            None => {
                let known = spec.components.iter().map(|other| other.name.as_str());
                ("is not a component", names::suggest(needed, known))
            }
            Some(other) if component.enabled() && other.enabled == Some(false) => (
                "is disabled",
                format!("enable `{needed}`, or disable `{name}` too"),
            ),
            Some(_) => continue,
        };
        let problem = format!("component `{name}` depends on `{needed}`, which {problem}");
        let path = format!("{at}.dependsOn.{index}");
        return Err(Fault::new(&path, problem, advice));
    }
    Ok(())
}

fn previous_names(spec: &EngineSpec) -> Result<(), Fault> {
    let mut heirs = BTreeMap::new();
    for (at, component) in components(spec) {
        let name = &component.name;
        for (index, previous) in component.previous_names.iter().enumerate() {
            let clash = match heirs.insert(previous, name) {
                _ if spec.component(previous).is_some() => "is still a component".to_owned(),
                Some(other) if other != name => format!("`{other}` claims too"),
                _ => continue,
            };
            return Err(Fault::new(
                &format!("{at}.previousNames.{index}"),
                format!("component `{name}` has the previous name `{previous}`, which {clash}"),
                "a record can belong to only one component",
            ));
        }
    }
    Ok(())
}

fn cycles(spec: &EngineSpec) -> Result<(), Fault> {
    // Peel off whatever waits for nothing. Each component that is left waits for another one left.
    let mut left: BTreeMap<&str, &[String]> = (spec.components.iter())
        .map(|component| (component.name.as_str(), component.depends_on.as_slice()))
        .collect();
    let blocker = |left: &BTreeMap<&str, &[String]>, name: &str| {
        let mut needed = left.get(name)?.iter();
        needed.find_map(|other| left.contains_key(other.as_str()).then(|| other.clone()))
    };
    loop {
        let names = left.keys().copied();
        let free: Vec<&str> = names.filter(|n| blocker(&left, n).is_none()).collect();
        if free.is_empty() {
            break;
        }
        for name in free {
            left.remove(name);
        }
    }
    let mut trail: Vec<String> = Vec::new();
    let mut next = left.keys().next().map(|name| (*name).to_owned());
    while let Some(name) = next {
        if let Some(start) = trail.iter().position(|seen| *seen == name) {
            let index = spec.components.iter().position(|c| c.name == name);
            let cycle = trail[start..].join(" -> ");
            return Err(Fault::new(
                &format!("spec.components.{}.dependsOn", index.unwrap_or_default()),
                format!("dependsOn forms a cycle: {cycle} -> {name}"),
                "remove one of these dependencies",
            ));
        }
        next = blocker(&left, &name);
        trail.push(name);
    }
    Ok(())
}
