//! Finds Engines that wait for each other.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// The shortest way from `start` back to it, with `start` at both ends. `needs` has the names that
/// each Engine depends on.
pub(crate) fn cycle_through(
    start: &str,
    needs: &BTreeMap<String, Vec<String>>,
) -> Option<Vec<String>> {
    let (mut ways, mut seen) = (VecDeque::from([vec![start.to_owned()]]), BTreeSet::new());
    while let Some(way) = ways.pop_front() {
        for next in needs.get(way.last()?).into_iter().flatten() {
            if seen.insert(next) {
                let longer = [&way, std::slice::from_ref(next)].concat();
                if next == start {
                    return Some(longer);
                }
                ways.push_back(longer);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cycle_that_the_engine_is_part_of_is_its_error() {
        for (graph, expected) in [
            ("a:a", Some("aa")),
            ("a:b b:c c:a", Some("abca")),
            ("a:bc b:c c:a", Some("aca")),
            ("a:b b:c c:b", None),
            ("a:bc b:d c:d", None),
        ] {
            let written = graph.split(' ').filter_map(|it| it.split_once(':'));
            let needs = written
                .map(|(name, needs)| (name.into(), needs.chars().map(String::from).collect()));
            let found = cycle_through("a", &needs.collect()).map(|it| it.concat());
            assert_eq!(found.as_deref(), expected, "{graph}");
        }
    }
}
