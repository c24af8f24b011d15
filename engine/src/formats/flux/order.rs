//! Works out each component's `dependsOn`.
//!
//! Depending on a Kustomization means depending on its HelmReleases too, and on the Kustomizations
//! below it if it waits for them. And what a Kustomization renders cannot start before it does.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::Part;
use super::remarks::Remarks;
use super::resource::{Key, Reference, items};
use super::walk::Walk;

/// For each part, the indexes of those that it waits for.
type Graph = Vec<BTreeSet<usize>>;

pub(super) fn add_dependencies(parts: &mut [Part<'_>], walk: &Walk, remarks: &mut Remarks) {
    let mut children = vec![Vec::new(); parts.len()];
    for (index, part) in parts.iter().enumerate() {
        (part.parent.iter()).for_each(|parent| children[*parent].push(index));
    }
    let indexes: BTreeMap<&Key, usize> = parts.iter().map(|it| &it.resource.key).zip(0..).collect();
    let (mut named, mut all) = (Graph::new(), Graph::new());
    for (index, part) in parts.iter().enumerate() {
        let (mut own, key) = (BTreeSet::new(), &part.resource.key);
        // A ResourceSet's entries name objects of any kind.
        let entries = items(&part.resource.spec["dependsOn"]).iter();
        for entry in entries.filter(|it| it["kind"].is_null()) {
            let reference = Reference::deserialize(entry).unwrap_or_default();
            match indexes.get(&reference.key(key)) {
                Some(needed) => _ = own.insert(*needed),
                None => {
                    let remark = "These depend on something that was not found, for which Flux \
                                  would wait and secateur does not";
                    remarks.add(remark, key);
                }
            }
        }
        let mut wider = part.parent.map(|it| all[it].clone()).unwrap_or_default();
        (own.iter()).for_each(|needed| add_with_awaited(parts, &children, *needed, &mut wider));
        // Its Kustomization may render what makes that object, such as an ExternalSecret.
        let is_rendered = |it: &secateur_crds::ValuesFrom| {
            it.optional()
                || walk
                    .supplied
                    .get(it.kind, &key.namespace, &it.name)
                    .is_some()
        };
        wider.extend(
            part.parent
                .filter(|_| !part.component.values_from.iter().all(is_rendered)),
        );
        wider.remove(&index);
        named.push(own);
        all.push(wider);
    }
    let is_component = |index: &usize| !parts[*index].is_scaffold;
    for graph in [&mut named, &mut all] {
        for (index, needed) in graph.iter_mut().enumerate() {
            needed.retain(|it| is_component(it) && is_component(&index));
        }
    }
    if has_cycle(&all) {
        all = without_cycles(&named, &all, |index| {
            let remark = "Part of the order was left out, since it would be a cycle here, for";
            remarks.add(remark, parts[index].resource);
        });
    }
    // One that a dependency already waits for need not be named, unless that may never run.
    let runs = |it: &Part<'_>| {
        let own = &it.component;
        it.unknown.is_none() && it.restriction.is_none() && own.enabled() && !own.suspend()
    };
    for (index, needed) in all.iter().enumerate() {
        let sure = needed.iter().filter(|it| runs(&parts[**it]));
        let implied = BTreeSet::from_iter(sure.flat_map(|it| &all[*it]).copied());
        let names = needed
            .difference(&implied)
            .map(|it| parts[*it].component.name.clone());
        parts[index].component.depends_on = Vec::from_iter(BTreeSet::from_iter(names));
    }
}

fn add_with_awaited(
    parts: &[Part<'_>],
    children: &[Vec<usize>],
    index: usize,
    into: &mut BTreeSet<usize>,
) {
    into.insert(index);
    let spec = &parts[index].resource.spec;
    for child in &children[index] {
        let key = &parts[*child].resource.key;
        let is_checked = (items(&spec["healthChecks"]).iter())
            .any(|it| it["kind"] == key.kind && it["name"] == key.name);
        if key.kind != "Kustomization" || spec["wait"] == true || is_checked {
            add_with_awaited(parts, children, *child, into);
        }
    }
}

fn has_cycle(graph: &Graph) -> bool {
    let mut users = vec![0_usize; graph.len()];
    graph.iter().flatten().for_each(|it| users[*it] += 1);
    let mut free = Vec::from_iter((0..graph.len()).filter(|it| users[*it] == 0));
    while let Some(index) = free.pop() {
        for needed in &graph[index] {
            users[*needed] -= 1;
            free.extend((users[*needed] == 0).then_some(*needed));
        }
    }
    users.iter().any(|it| *it > 0)
}

/// What the user has named comes first, and what follows from that gives way to it.
fn without_cycles(named: &Graph, all: &Graph, mut on_drop: impl FnMut(usize)) -> Graph {
    let mut kept = vec![BTreeSet::new(); all.len()];
    for graph in [named, all] {
        for (index, needed) in graph.iter().enumerate() {
            for other in needed {
                if leads_to(&kept, *other, index) {
                    on_drop(index);
                } else {
                    kept[index].insert(*other);
                }
            }
        }
    }
    kept
}

fn leads_to(graph: &Graph, from: usize, to: usize) -> bool {
    let (mut seen, mut left) = (BTreeSet::from([from]), vec![from]);
    while let Some(index) = left.pop() {
        left.extend(graph[index].iter().filter(|it| seen.insert(**it)));
    }
    seen.contains(&to)
}
