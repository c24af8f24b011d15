//! The order that `dependsOn` puts components in.
//!
//! Validation refuses a cycle and the applier installs in this order. Both call the one function
//! here, so they cannot disagree about what a cycle is.

use std::collections::HashMap;

use crate::Component;

/// Components that wait for each other, so that none of them can be applied first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DependencyCycle {
    /// Each depends on the next, and the first is repeated at the end: `a`, `b`, `a`.
    pub names: Vec<String>,
}

/// Puts each component after those that it depends on, in time linear in components and
/// dependencies. Pass [`enabled_components`](crate::EngineSpec::enabled_components) for the order
/// of a release.
///
/// First come those that depend on nothing, then those that depend only on these, and so on. Within
/// each such layer the given order stays. A dependency that is not among `components` is ignored,
/// since an externally managed one is never applied. Names are expected to be unique.
pub fn dependency_order<'a>(
    components: impl IntoIterator<Item = &'a Component>,
) -> Result<Vec<&'a Component>, DependencyCycle> {
    let components: Vec<&Component> = components.into_iter().collect();
    let indexes: HashMap<&str, usize> = components.iter().map(|c| &*c.name).zip(0..).collect();
    let known = |c: &&Component| -> Vec<usize> {
        let names = c.depends_on.iter();
        names
            .filter_map(|name| indexes.get(&**name).copied())
            .collect()
    };
    let needs: Vec<Vec<usize>> = components.iter().map(known).collect();
    let layer_of = layers(&needs).map_err(|cycle| DependencyCycle {
        names: cycle
            .iter()
            .map(|&at| components[at].name.clone())
            .collect(),
    })?;
    let mut layers = vec![Vec::new(); components.len()];
    for (component, layer) in components.into_iter().zip(layer_of) {
        layers[layer].push(component);
    }
    Ok(layers.concat())
}

#[derive(Clone, Copy)]
enum Visit {
    NotYet,
    /// The search is still among its dependencies, so to meet it again is to have found a cycle.
    Open,
    Done,
}

/// The length of the longest chain of dependencies below each index, or the first cycle found.
fn layers(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let (mut visits, mut layers) = (vec![Visit::NotYet; needs.len()], vec![0; needs.len()]);
    for first in 0..needs.len() {
        // The search keeps its own stack, since a chain may be too long to recurse.
        let mut trail = vec![(first, needs[first].iter())];
        while let Some((at, rest)) = trail.last_mut() {
            let at = *at;
            visits[at] = Visit::Open;
            match rest.next().map(|&next| (next, visits[next])) {
                Some((_, Visit::Done)) => {}
                Some((next, Visit::NotYet)) => trail.push((next, needs[next].iter())),
                Some((next, Visit::Open)) => {
                    let around = trail.iter().map(|(at, _)| *at).skip_while(|&at| at != next);
                    return Err(around.chain([next]).collect());
                }
                None => {
                    let above = needs[at].iter().map(|&needed| layers[needed] + 1);
                    (layers[at], visits[at]) = (above.max().unwrap_or(0), Visit::Done);
                    trail.pop();
                }
            }
        }
    }
    Ok(layers)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a:bc` is a component `a` that depends on `b` and `c`.
    fn order(graph: &str) -> Result<String, String> {
        let component = |(name, needs): (&str, &str)| Component {
            name: name.to_owned(),
            depends_on: needs.chars().map(String::from).collect(),
            ..Component::default()
        };
        let written = graph.split(' ').filter_map(|it| it.split_once(':'));
        let components: Vec<_> = written.map(component).collect();
        let ordered = dependency_order(&components).map_err(|cycle| cycle.names.concat())?;
        Ok(ordered.iter().map(|c| &*c.name).collect())
    }

    #[test]
    fn components_come_layer_by_layer_and_a_cycle_is_named() {
        for (graph, expected) in [
            ("", Ok("")),
            ("a:b b:c c:", Ok("cba")),
            ("a:d b:c c: d:", Ok("cdab")),
            ("a: b:a c:", Ok("acb")),
            ("a:bc b:c c: d:cc", Ok("cbda")),
            ("a:z b:", Ok("ab")),
            ("a:a", Err("aa")),
            ("a: b:ac c:ad d:c", Err("cdc")),
        ] {
            let found = order(graph);
            assert_eq!(found.as_deref().map_err(|it| &**it), expected, "{graph}");
        }
    }
}
