//! Finds the chart versions and images that a plan changes.

use std::collections::{BTreeMap, BTreeSet};

use secateur_release::Release;
use serde_json::Value;

use crate::{Change, ChartChange, FieldChange, ImageChange, Shown};

/// `earlier` has the name and version of each installed component's chart.
pub(super) fn charts(
    release: &Release,
    earlier: &BTreeMap<String, (String, String)>,
) -> Vec<ChartChange> {
    let changed = release
        .engine
        .spec
        .enabled_components()
        .filter_map(|settings| {
            let (component, former) = (&settings.name, &settings.previous_names);
            let (name, version) = [component]
                .into_iter()
                .chain(former)
                .find_map(|it| earlier.get(it))?;
            let new = release.chart_of(component);
            (new != (name, version)).then(|| ChartChange {
                component: component.clone(),
                before: format!("{name} {version}"),
                after: format!("{} {}", new.0, new.1),
            })
        });
    let mut changed = Vec::from_iter(changed);
    changed.sort_by(|a, b| a.component.cmp(&b.component));
    changed
}

/// They are taken from the diffs, so whatever is hidden there is left out here.
pub(super) fn images(changes: &[Change]) -> Vec<ImageChange> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    for change in changes {
        for pair in pairs(&change.diff) {
            all.entry(pair).or_default().insert(&change.component);
        }
    }
    let change =
        |((before, after), components): ((Option<&str>, Option<&str>), BTreeSet<&String>)| {
            ImageChange {
                before: before.map(str::to_owned),
                after: after.map(str::to_owned),
                components: components.into_iter().cloned().collect(),
            }
        };
    all.into_iter().map(change).collect()
}

fn pairs(diff: &[FieldChange]) -> Vec<(Option<&str>, Option<&str>)> {
    let mut pairs = Vec::new();
    for field in diff {
        let is_value = |side: &Option<Shown>| matches!(side, None | Some(Shown::Value(_)));
        let last = field.path.rsplit('.').next().unwrap_or_default();
        let last = last.split('[').next().unwrap_or_default();
        let is_image = last == "image" && field.path.starts_with("spec");
        if (is_image || matches!(last, "containers" | "initContainers"))
            && is_value(&field.before)
            && is_value(&field.after)
        {
            let [mut old, new] = [&field.before, &field.after].map(|side| match side {
                Some(Shown::Value(value)) => images_in(value),
                _ => Vec::new(),
            });
            let come = Vec::from_iter(new.iter().filter(|it| !old.contains(it)));
            old.retain(|it| !new.contains(it));
            let count = old.len().max(come.len());
            pairs.extend((0..count).map(|at| (old.get(at).copied(), come.get(at).map(|it| **it))));
        }
    }
    // A container that is renamed shows as one that goes and one that comes.
    let all = pairs.clone();
    pairs.retain(|(before, after)| !all.contains(&(*after, *before)));
    pairs
}

/// Of an image, a container, or a list of containers.
fn images_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(containers) => containers
            .iter()
            .filter_map(|it| it["image"].as_str())
            .collect(),
        _ => Vec::from_iter(value.as_str().or(value["image"].as_str())),
    }
}
