//! Decides whether a run stores a snapshot, and which old ones go.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::{Component, dependency_order};
use secateur_inventory::{hex, sha256};
use serde_json::json;

use super::{Fate, Inputs, Schedule};
use crate::observe::Snapshots;
use crate::snapshot::{Standing, Summary};

/// The snapshot that this run is to store, if the newest one is not of this release.
///
/// What is rendered can also change with the same inputs, through `lookup` or an autoscaler. That is
/// no new release, so it keeps the number and pushes no other out of the history.
pub(crate) fn due(inputs: Inputs, schedule: &Schedule, time: i64) -> Option<Summary> {
    if inputs.release.is_removal {
        return None;
    }
    let mut summary = Summary::new(inputs.release, inputs.desired, digest(inputs), time);
    let Some((_, newest)) = inputs.observed.stored.snapshots.readable().next() else {
        summary.number = 1;
        return Some(summary);
    };
    let is_same_release = newest.rollback == summary.rollback
        && (summary.rollback.is_some() || newest.inputs == summary.inputs);
    let writes = schedule
        .steps
        .values()
        .any(|it| it.writes && !it.repairs_drift);
    let prunes = schedule.orphans.values().any(|it| it.fate == Fate::Prune);
    // What changed is then in the components that `--only` leaves out.
    let is_idle = !summary.only.is_empty() && !writes && !prunes && schedule.hooks.is_empty();
    if is_idle || (is_same_release && (newest.objects == summary.objects || !writes)) {
        return None;
    }
    let completes_it =
        newest.partial && newest.revision == summary.revision && summary.rollback.is_none();
    let is_new = !(is_same_release || completes_it);
    summary.number = newest.number.saturating_add(is_new.into());
    Some(summary)
}

/// A digest of what the engine is rendered from once this run is over. A component that is set
/// aside counts with what its record says, so that leaving it out does not make a new release.
fn digest(inputs: Inputs) -> String {
    let (release, records) = (inputs.release, &inputs.observed.stored.records);
    let line = |settings: &Component, digest: &str| {
        json!([
            settings.name,
            digest,
            settings.patches,
            settings.ignore_fields
        ])
        .to_string()
    };
    let rendered = inputs.desired.components.iter();
    let mut lines =
        Vec::from_iter(rendered.map(|it| (it.name(), line(&it.settings, &it.facts.input_digest))));
    if !release.set_aside.is_empty() {
        let aside = BTreeMap::from_iter(release.set_aside.iter().map(|it| (&it.name, it)));
        let declared = release.engine.spec.components.iter();
        let whole = declared.map(|it| aside.get(&it.name).copied().unwrap_or(it));
        let order = dependency_order(whole.filter(|it| it.enabled())).unwrap_or_default();
        let mut known = BTreeMap::from_iter(lines);
        let of_component = |component: &Component| {
            let recorded = || {
                Some(line(
                    component,
                    &records.facts(&component.name)?.input_digest,
                ))
            };
            Some(("", known.remove(&*component.name).or_else(recorded)?))
        };
        lines = order.into_iter().filter_map(of_component).collect();
    }
    hex(&sha256(lines.into_iter().map(|(_, line)| line))[..16])
}

/// The serial numbers of the snapshots that are no longer needed.
///
/// Besides the newest `limit`, two stay: the last that was ready, to go back to, and the last that
/// was written whole, since objects may still be as it left them.
pub(crate) fn spent(snapshots: &Snapshots, limit: usize) -> Vec<u32> {
    let last = |is_it: fn(Standing) -> bool| {
        let found = snapshots.readable().find(|(_, it)| is_it(it.outcome));
        found.map(|(serial, _)| serial)
    };
    let mut staying = BTreeSet::from_iter(last(|it| it == Standing::Ready));
    staying.extend(last(Standing::is_whole));
    let mut numbers = BTreeSet::new();
    for (serial, summary) in snapshots.readable() {
        if numbers.len() < limit && numbers.insert(summary.number) {
            staying.insert(serial);
        }
    }
    let all = snapshots.all.iter();
    let spent =
        all.filter(|(serial, snapshot)| !staying.contains(serial) && !snapshot.is_foreign());
    spent.map(|(serial, _)| *serial).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_spares_the_last_ready_and_the_last_whole_release() {
        for (history, expected) in [
            ("1:Ready 2:Ready 3:Ready", &[1][..]),
            ("1:Ready 2:Failed 3:Failed 4:Failed", &[2]),
            ("1:Ready 2:Applied 3:Failed 4:Failed", &[]),
            ("1:Applied 2:Applied 3:Applied", &[1]),
            ("1:Ready 2:Ready 2:Ready", &[2]),
            ("1:Ready 1:Progressing", &[]),
            ("1:Ready unfinished 2:Ready", &[2]),
        ] {
            let mut snapshots = Snapshots::default();
            for (serial, text) in (1..).zip(history.split(' ')) {
                snapshots.all.entry(serial).or_default().summary = text.split_once(':').map(|it| {
                    let summary = json!({
                        "format": 1, "number": it.0.parse::<u32>().unwrap(), "outcome": it.1,
                        "revision": "", "time": 0, "parts": 1, "inputs": "", "objects": "",
                    });
                    serde_json::from_value(summary).unwrap()
                });
            }
            assert_eq!(spent(&snapshots, 2), expected, "{history}");
        }
    }
}
