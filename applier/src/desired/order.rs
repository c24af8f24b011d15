use secateur_crds::{Component, EngineSpec};

use crate::error::{Fault, Result};

/// Rule 19: the enabled components, each after those that it depends on.
pub(super) fn in_dependency_order(spec: &EngineSpec) -> Result<Vec<&Component>> {
    let mut waiting: Vec<_> = spec.enabled_components().collect();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let (free, blocked): (Vec<_>, Vec<_>) = waiting
            .iter()
            .partition(|component| blocker(component, &waiting).is_none());
        if free.is_empty() {
            return Err(Fault::Cycle(cycle(&blocked)).into());
        }
        ordered.extend(free);
        waiting = blocked;
    }
    Ok(ordered)
}

fn blocker<'a>(component: &Component, waiting: &[&'a Component]) -> Option<&'a Component> {
    let named = |name: &String| waiting.iter().find(|other| other.name == *name).copied();
    component.depends_on.iter().find_map(named)
}

/// Each of `blocked` waits for another, so following them comes round.
fn cycle(blocked: &[&Component]) -> Vec<String> {
    let mut path: Vec<String> = Vec::new();
    let mut next = blocked.first().copied();
    while let Some(component) = next {
        let start = path.iter().position(|name| *name == component.name);
        path.push(component.name.clone());
        if let Some(start) = start {
            return path.split_off(start);
        }
        next = blocker(component, blocked);
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(components: &[(&str, &[&str])]) -> Result<Vec<String>> {
        let component = |(name, needs): &(&str, &[&str])| Component {
            name: (*name).to_owned(),
            depends_on: needs.iter().map(|name| (*name).to_owned()).collect(),
            ..Component::default()
        };
        let spec = EngineSpec {
            components: components.iter().map(component).collect(),
            ..EngineSpec::default()
        };
        Ok(in_dependency_order(&spec)?
            .iter()
            .map(|c| c.name.clone())
            .collect())
    }

    #[test]
    fn rule_19_dependencies_come_first_and_a_cycle_is_printed() {
        let ordered = order(&[("web", &["db"]), ("db", &["disk"]), ("disk", &[])]);
        assert_eq!(ordered.expect("no cycle"), ["disk", "db", "web"]);
        let error = order(&[("web", &["a"]), ("a", &["b"]), ("b", &["a"])]).expect_err("a cycle");
        assert!(error.to_string().contains(": a -> b -> a;"), "{error}");
    }
}
