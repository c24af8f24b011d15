//! Checks the fields that only the controller acts on: `timeout`, `dependsOn` and `notify`.
//!
//! The command line checks them too, so that a mistake shows in a pull request.

use std::collections::BTreeSet;

use secateur_crds::{Engine, EngineSpec};

use super::{FieldError, names};

const DURATION_ADVICE: &str = "use a duration such as `30s` or `5m`";

pub(super) fn part(spec: &EngineSpec) -> Result<(), FieldError> {
    if spec.timeout.is_some() && spec.timeout().is_none() {
        let problem = "timeout is not a positive duration";
        return Err(FieldError::new("spec.timeout", problem, DURATION_ADVICE));
    }
    dependencies(spec)?;
    receivers(spec)
}

pub(super) fn whole(engine: &Engine) -> Result<(), FieldError> {
    for (index, dependency) in engine.spec.depends_on.iter().enumerate() {
        let name = &dependency.name;
        let (problem, advice) = if engine.metadata.name.as_ref() == Some(name) {
            (
                format!("dependsOn forms a cycle: {name} -> {name}"),
                "remove it",
            )
        } else if engine.spec.only_sweeps() {
            (
                "an Engine with `mode: Sweep` has no release that could wait".to_owned(),
                "remove dependsOn",
            )
        } else {
            continue;
        };
        return Err(FieldError::new(
            &format!("spec.dependsOn.{index}"),
            problem,
            advice,
        ));
    }
    Ok(())
}

fn dependencies(spec: &EngineSpec) -> Result<(), FieldError> {
    let mut seen = BTreeSet::new();
    for (index, dependency) in spec.depends_on.iter().enumerate() {
        let name = &dependency.name;
        let (field, problem, advice) = if !names::is_subdomain(name) || !names::is_label_value(name)
        {
            (
                "name",
                format!("`{name}` cannot be an engine's name"),
                "give the name alone; Engines have no namespace",
            )
        } else if !seen.insert(name) {
            (
                "name",
                format!("dependsOn names `{name}` twice"),
                "remove one",
            )
        } else if dependency.ready_for().is_none() {
            (
                "readyFor",
                "readyFor is not a duration".to_owned(),
                DURATION_ADVICE,
            )
        } else {
            continue;
        };
        let path = format!("spec.dependsOn.{index}.{field}");
        return Err(FieldError::new(&path, problem, advice));
    }
    Ok(())
}

fn receivers(spec: &EngineSpec) -> Result<(), FieldError> {
    let mut seen = BTreeSet::new();
    for (index, receiver) in spec.notify.iter().enumerate() {
        let name = &receiver.secret_ref.name;
        let (problem, advice) = if !names::is_subdomain(name) {
            // It is not shown, since a likely mistake is to write the address here.
            (
                "this cannot be the name of a Secret".to_owned(),
                "give the name alone; it is read from targetNamespace",
            )
        } else if !seen.insert(receiver.label()) {
            (
                format!("notify has {} twice", receiver.label()),
                "list all its events in one entry",
            )
        } else {
            continue;
        };
        let path = format!("spec.notify.{index}.secretRef.name");
        return Err(FieldError::new(&path, problem, advice));
    }
    Ok(())
}
