//! Checks what components say of each other: `dependsOn` must name components that can become
//! ready, without a cycle, and each of `previousNames` must have one heir.

use std::collections::BTreeMap;

use secateur_crds::{Component, DependencyCycle, EngineSpec, dependency_order};

use super::{FieldError, components, names};

type ByName<'a> = BTreeMap<&'a str, &'a Component>;

pub(super) fn check(spec: &EngineSpec) -> Result<(), FieldError> {
    let all: ByName<'_> = spec.components.iter().map(|c| (&*c.name, c)).collect();
    for (at, component) in components(spec) {
        dependencies(&at, component, &all)?;
    }
    previous_names(spec, &all)?;
    // Disabled components count too, so that enabling one never uncovers a cycle.
    let Err(DependencyCycle { names: cycle, .. }) = dependency_order(all.values().copied()) else {
        return Ok(());
    };
    let index = spec.components.iter().position(|c| c.name == cycle[0]);
    Err(FieldError::new(
        &format!("spec.components.{}.dependsOn", index.unwrap_or_default()),
        format!("dependsOn forms a cycle: {}", cycle.join(" -> ")),
        "remove one of these dependencies",
    ))
}

fn dependencies(at: &str, component: &Component, all: &ByName<'_>) -> Result<(), FieldError> {
    let name = &component.name;
    for (index, needed) in component.depends_on.iter().enumerate() {
        let (problem, advice) = match all.get(needed.as_str()) {
            None => (
                "is not a component",
                names::suggest(needed, all.keys().copied()),
            ),
            Some(other) if component.enabled() && other.enabled == Some(false) => (
                "is disabled",
                format!("enable `{needed}`, or disable `{name}` too"),
            ),
            Some(_) => continue,
        };
        let problem = format!("component `{name}` depends on `{needed}`, which {problem}");
        let path = format!("{at}.dependsOn.{index}");
        return Err(FieldError::new(&path, problem, advice));
    }
    Ok(())
}

fn previous_names(spec: &EngineSpec, all: &ByName<'_>) -> Result<(), FieldError> {
    let mut heirs = BTreeMap::new();
    for (at, component) in components(spec) {
        let name = &component.name;
        for (index, previous) in component.previous_names.iter().enumerate() {
            let clash = match heirs.insert(previous, name) {
                _ if all.contains_key(previous.as_str()) => "is still a component".to_owned(),
                Some(other) if other != name => format!("`{other}` claims too"),
                _ => continue,
            };
            return Err(FieldError::new(
                &format!("{at}.previousNames.{index}"),
                format!("component `{name}` has the previous name `{previous}`, which {clash}"),
                "a record can belong to only one component",
            ));
        }
    }
    Ok(())
}
