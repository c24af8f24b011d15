//! Slows down the repair of a field that another writer keeps changing back.
//!
//! Two controllers that each restore their own value would write for ever, and restart pods each
//! time. So after a few repairs each further one waits twice as long, and the Engine's status says
//! how to end it. It does no I/O. See rule 28 in docs/safety-rules.md.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use secateur_applier::{Change, Object};
use tokio::time::Instant;

use crate::backoff::Backoff;

/// A person may well try an edit again before they see why it does not last.
const PROMPT_REPAIRS: u32 = 3;
const PAUSE: Backoff = Backoff {
    first: Duration::from_secs(2),
    longest: Duration::from_secs(600),
};
/// A field that has stayed as it is for this long is no longer contested.
const PEACE: Duration = Duration::from_secs(600);
const MOST_FIELDS: usize = 1000;
const MOST_NAMED: usize = 3;

/// The fields that were repaired lately, by object and JSON pointer.
#[derive(Default)]
pub(super) struct Contests(BTreeMap<(Object, String), Contest>);

struct Contest {
    component: String,
    manager: Option<String>,
    repairs: u32,
    /// The field is not repaired again before this.
    due: Instant,
}

impl Contests {
    /// Counts the repairs among what a run did.
    pub(super) fn note(&mut self, done: &[Change], now: Instant) {
        self.0.retain(|_, contest| now < contest.due + PEACE);
        for change in done {
            // A new manifest may have settled the matter, as by an `ignoreFields` entry.
            if !change.repairs_drift && !self.0.is_empty() {
                self.0.retain(|(object, _), _| *object != change.object);
            }
            for field in &change.contested {
                let key = (change.object.clone(), field.pointer.clone());
                let repairs = match self.0.get(&key) {
                    Some(earlier) => earlier.repairs.saturating_add(1),
                    None if self.0.len() < MOST_FIELDS => 1,
                    None => continue,
                };
                let pauses = repairs.checked_sub(PROMPT_REPAIRS);
                let contest = Contest {
                    component: change.component.clone(),
                    manager: field.manager.clone(),
                    repairs,
                    due: now
                        + pauses.map_or(Duration::ZERO, |it| PAUSE.after(it.saturating_add(1))),
                };
                self.0.insert(key, contest);
            }
        }
    }

    fn heated(&self) -> impl Iterator<Item = (&(Object, String), &Contest)> {
        self.0.iter().filter(|(_, it)| it.repairs >= PROMPT_REPAIRS)
    }

    /// The fields whose repair has to wait.
    pub(super) fn postponed(&self, now: Instant) -> BTreeSet<(Object, String)> {
        let waiting = self.heated().filter(|(_, it)| now < it.due);
        waiting.map(|(key, _)| key.clone()).collect()
    }

    /// When a run is next needed, to make a repair that waited or to end a contest.
    pub(super) fn next_turn(&self, since: Instant) -> Option<Instant> {
        let turns = self.heated().flat_map(|(_, it)| [it.due, it.due + PEACE]);
        turns.filter(|at| *at > since).min()
    }

    /// What the status says of them.
    pub(super) fn advice(&self) -> Option<String> {
        let line = |((object, pointer), contest): (&(Object, String), &Contest)| {
            let manager = contest.manager.as_deref().unwrap_or("another writer");
            let entry =
                serde_json::json!({"kind": object.kind, "name": object.name, "paths": [pointer]});
            format!(
                "{manager} keeps changing {pointer} of {object}, so it is repaired ever more slowly; to \
                 leave it to them, add {entry} to the ignoreFields of component {}",
                contest.component
            )
        };
        let mut lines = Vec::from_iter(self.heated().take(MOST_NAMED).map(line));
        let more = self.heated().count() - lines.len();
        lines.extend((more > 0).then(|| format!("{more} more fields are contested")));
        (!lines.is_empty()).then(|| lines.join("; "))
    }

    /// The Engine has changed, perhaps to leave these fields alone.
    pub(super) fn forget(&mut self) {
        self.0.clear();
    }
}
