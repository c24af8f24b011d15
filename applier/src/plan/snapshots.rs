//! Decides whether a run stores a snapshot, and which old ones go.

use std::collections::BTreeSet;

use super::{Inputs, Schedule};
use crate::observe::Snapshots;
use crate::snapshot::{SUMMARY_ANNOTATION, Standing, Summary};

/// The snapshot that this run is to store, if the newest one is not of this release.
///
/// What is rendered can also change with the same inputs, through `lookup` or an autoscaler. That is
/// no new release, so it keeps the number and pushes no other out of the history.
pub(crate) fn due(inputs: Inputs, schedule: &Schedule, time: i64) -> Option<Summary> {
    if inputs.release.is_removal {
        return None;
    }
    let mut summary = Summary::new(inputs.release, inputs.desired, time);
    let Some((_, newest)) = inputs.observed.stored.snapshots.readable().next() else {
        summary.number = 1;
        return Some(summary);
    };
    let is_same_release = newest.inputs == summary.inputs;
    let writes = schedule
        .steps
        .values()
        .any(|it| it.writes && !it.repairs_drift);
    if is_same_release && (newest.objects == summary.objects || !writes) {
        return None;
    }
    let completes_it = newest.partial && newest.revision == summary.revision;
    let is_new = !(is_same_release || completes_it);
    summary.number = newest.number.saturating_add(is_new.into());
    Some(summary)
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
    let spent = snapshots.all.iter().filter(|(serial, snapshot)| {
        let mut secrets = snapshot.secrets.iter();
        let is_of_another_format = snapshot.summary.is_none()
            && secrets.any(|it| it.annotation(SUMMARY_ANNOTATION).is_some());
        !staying.contains(serial) && !is_of_another_format
    });
    spent.map(|(serial, _)| *serial).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
