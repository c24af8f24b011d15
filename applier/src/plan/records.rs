//! Plans what each record must say before the run writes anything else, and which components go.
//!
//! A record is written ahead with both its old entries and its new ones. If the run is then killed,
//! every object that it may have created is listed, and a later run can prune it.
//! `execute::records` does the writing, and shrinks the records at the end. See rules 6 and 9 in
//! docs/safety-rules.md.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::{Finder, Resource};
use secateur_crds::PruneMode;
use secateur_inventory::{Contents, Entries, Facts, ObjectId, Record};
use secateur_release::RenderedComponent;

use super::{Fate, Hold, Inputs, Orphan, Schedule};
use crate::error::{Fault, Result};
use crate::fields::hidden;
use crate::observe::{Origin, Tracked};

/// The most that a record's entries may take. etcd accepts 1.5 MiB, and a record has metadata too.
const RECORD_KIB: usize = 1400;
/// The JSON around the four fields of an entry.
const ENTRY_OVERHEAD: usize = 54;

/// What one record is to say before any object is written.
#[derive(Clone, Debug)]
pub(crate) struct Ahead {
    pub(crate) name: String,
    pub(crate) contents: Contents,
    pub(crate) replicas: Option<i32>,
}

/// A disabled or removed component that has records.
#[derive(Clone, Debug)]
pub(crate) struct Removal {
    pub(crate) component: String,
    /// Whether its delete hooks may run, and its operand may be told to clean up.
    pub(crate) may_clean_up: bool,
    /// What that waits for, if it does.
    pub(crate) hold: Option<Hold>,
}

impl<'a> Inputs<'a> {
    /// Whether a record of the component has someone else's finalizer. That is how an operand asks
    /// to clean up before the component is pruned.
    pub(crate) fn has_operand_cleanup(self, component: &str) -> bool {
        let mut records = self.observed.stored.records.of(component).iter();
        records.any(|record| !record.foreign_finalizers().is_empty())
    }

    fn removed(self) -> impl Iterator<Item = (&'a String, &'a Vec<Record>)> {
        let records = self.observed.stored.records.iter();
        records.filter(move |(component, _)| self.release.removes(component))
    }
}

/// Adds the record as an orphan for each removed component that has a cleanup and nothing to prune.
/// A cleanup can destroy data, so there must be something in the plan that can be held.
pub(super) fn add_bare_records(inputs: Inputs, orphans: &mut BTreeMap<ObjectId, Orphan>) {
    let pending = orphans.values().filter(|orphan| orphan.is_pending());
    let busy: BTreeSet<_> = pending
        .map(|orphan| orphan.tracked.component.clone())
        .collect();
    let bare = cleanups(inputs).filter(|(_, it)| !busy.contains(&it.tracked.component));
    orphans.extend(bare);
}

/// Under a hold on the whole release, each cleanup is held in its own right. The component's
/// objects cannot stand for it: they may be held for another reason, which a deleted engine lets
/// go.
pub(super) fn hold_cleanups(inputs: Inputs, hold: &Hold, orphans: &mut BTreeMap<ObjectId, Orphan>) {
    for (id, cleanup) in cleanups(inputs).filter(|(_, it)| it.can_be_held()) {
        let fate = Fate::Hold(hold.clone());
        orphans.entry(id).or_insert(Orphan { fate, ..cleanup });
    }
}

/// The record of each removed component that has delete hooks or an operand, as an orphan.
fn cleanups(inputs: Inputs<'_>) -> impl Iterator<Item = (ObjectId, Orphan)> {
    inputs.removed().filter_map(move |(component, records)| {
        let has_hooks = !inputs.observed.stored.delete_hooks_of(component).is_empty();
        let cleans_up = |record: &&Record| has_hooks || !record.foreign_finalizers().is_empty();
        let record = records.iter().find(cleans_up)?;
        let tracked = Tracked {
            version: "v1".to_owned(),
            component: component.clone(),
            origin: Origin::Record,
        };
        // If someone else deleted the record, the operand is already cleaning up. That does not
        // permit our delete hooks, so they can still be held.
        let has_begun =
            record.metadata.is_terminating() && (!has_hooks || record.has_our_finalizer());
        let orphan = Orphan {
            is_record: true,
            is_terminating: has_begun,
            ..Orphan::new(tracked, Fate::Prune, inputs)
        };
        let id = Resource::records().id(&inputs.release.owner.namespace, &record.metadata.name);
        Some((id, orphan))
    })
}

/// Decides for each removed component whether its cleanup may start.
pub(super) fn removals(inputs: Inputs, orphans: &BTreeMap<ObjectId, Orphan>) -> Vec<Removal> {
    let is_never = inputs.release.engine.spec.prune_mode() == PruneMode::Never;
    let removal = |(component, _): (&String, _)| {
        let has_operand = inputs.has_operand_cleanup(component);
        let mut own = orphans
            .values()
            .filter(|orphan| orphan.tracked.component == *component);
        let hold = own.find_map(|orphan| match &orphan.fate {
            Fate::Hold(hold) if orphan.is_record || hold.is_on_release() => Some(hold.clone()),
            Fate::Hold(hold) if has_operand && hold.is_approvable() => Some(hold.clone()),
            _ => None,
        });
        Removal {
            component: component.clone(),
            may_clean_up: hold.is_none() && !is_never,
            hold,
        }
    };
    inputs.removed().map(removal).collect()
}

/// The records to write ahead, each with its old and its new entries. Those of the enabled
/// components come first and in their order, which `note_hidden_fields` relies on.
pub(super) fn ahead(inputs: Inputs, schedule: &Schedule) -> Result<Vec<Ahead>> {
    let records = &inputs.observed.stored.records;
    // An orphan from another source, such as a Helm release, goes into the record until it is
    // pruned. That source may not be read again.
    let mut unrecorded = BTreeMap::<_, Entries>::new();
    for (id, orphan) in &schedule.orphans {
        let Tracked {
            component,
            version,
            origin,
        } = &orphan.tracked;
        if orphan.is_pending() && *origin != Origin::Record {
            unrecorded
                .entry(component.as_str())
                .or_default()
                .insert(id.clone(), version.clone());
        }
    }
    // Repairing drift does not mark a component as unapplied: it is no new release, so the record
    // stays true even if the repair fails.
    let steps = inputs.desired.objects.values().zip(schedule.steps.values());
    let changes = steps.filter(|(_, step)| step.writes && !step.repairs_drift);
    let changing: BTreeSet<_> = changes.map(|(it, _)| it.component.as_str()).collect();
    let mut ahead = Vec::new();
    for component in &inputs.desired.components {
        let mut entries = records.entries(component.name());
        entries.extend(unrecorded.remove(component.name()).unwrap_or_default());
        entries.extend(component.entries.clone());
        check_size(component.name(), &entries)?;
        let mut facts = facts_ahead(inputs, component);
        facts.unapplied |= changing.contains(component.name());
        ahead.push(Ahead {
            name: records.home(component.name()),
            replicas: component.scaling.as_ref().map(|scaling| scaling.replicas),
            contents: Contents {
                component: component.name().to_owned(),
                entries,
                facts: Some(facts),
            },
        });
    }
    for (component, own) in inputs.removed() {
        let mut extra = unrecorded.remove(component.as_str()).unwrap_or_default();
        // Someone else deleted such a record, and it goes as soon as their finalizer does. Its
        // entries are copied to one that lasts.
        let is_doomed = |r: &&Record| r.metadata.is_terminating() && !r.has_our_finalizer();
        extra.extend(
            own.iter()
                .filter(is_doomed)
                .flat_map(|r| r.contents.entries.clone()),
        );
        let first = ahead.len();
        ahead.extend(
            own.iter()
                .filter(|record| !is_doomed(record))
                .map(|record| Ahead {
                    name: record.metadata.name.clone(),
                    contents: record.contents.clone(),
                    replicas: None,
                }),
        );
        if let Some(lasting) = ahead.get_mut(first) {
            lasting.contents.entries.extend(extra);
        } else if let Some(latest) = records.latest(component).filter(|_| !extra.is_empty()) {
            let contents = Contents {
                entries: extra,
                ..latest.contents.clone()
            };
            ahead.push(Ahead {
                name: records.home(component),
                contents,
                replicas: None,
            });
        }
    }
    Ok(ahead)
}

fn facts_ahead(inputs: Inputs, component: &RenderedComponent) -> Facts {
    let records = &inputs.observed.stored.records;
    let stored = records
        .latest(component.name())
        .map(|record| &record.contents);
    let hooks = stored.and_then(|contents| contents.facts.as_ref()?.delete_hooks.as_ref());
    let is_renamed = stored.is_some_and(|contents| contents.component != component.name());
    let mut facts = component.facts.clone();
    let is_lost = inputs.observed.stored.lost_hooks.contains(component.name());
    if hooks != facts.delete_hooks.as_ref() || is_lost || (is_renamed && hooks.is_some()) {
        // The Secret of delete hooks may be missing or out of date. An empty digest matches no
        // hooks, so the executor rewrites or deletes the Secret, and only then records the real
        // one.
        facts.delete_hooks = Some(String::new());
    }
    facts
}

/// Adds to each record the fields that are about to hold a secret value. They are looked for only
/// in the components that change, since that means searching every text of their objects.
pub(crate) fn note_hidden_fields(
    inputs: Inputs,
    schedule: &mut Schedule,
    finder: &LazyCell<Finder, impl FnOnce() -> Finder>,
) {
    for (component, ahead) in inputs.desired.components.iter().zip(&mut schedule.ahead) {
        let stored = inputs.observed.stored.records.facts(component.name());
        let may_shrink = ahead.contents.entries.len() > component.entries.len();
        let facts = ahead.contents.facts.get_or_insert_default();
        if stored == Some(facts)
            && !facts.unapplied
            && (facts.hidden_fields.is_empty() || !may_shrink)
        {
            continue;
        }
        let objects = inputs.desired.manifests_of(component);
        let objects = objects.chain(&component.hooks).map(|it| (&it.id, &it.body));
        let found = hidden::find(objects, finder);
        facts.hidden_fields = hidden::united(std::mem::take(&mut facts.hidden_fields), &found);
        schedule
            .hidden_fields
            .insert(component.name().to_owned(), found);
    }
}

/// Fails while planning if the entries would not fit in a record, rather than midway through a run.
fn check_size(component: &str, entries: &Entries) -> Result<()> {
    let size = |(id, version): (&ObjectId, &String)| {
        let namespace = id.namespace.as_ref().map_or(0, String::len);
        let kind = id.kind.group.len() + version.len() + id.kind.kind.len();
        ENTRY_OVERHEAD + kind + namespace + id.name.len()
    };
    let kib = entries.iter().map(size).sum::<usize>() / 1024;
    if kib <= RECORD_KIB {
        return Ok(());
    }
    let (component, count) = (component.to_owned(), entries.len());
    Err(Fault::RecordTooLarge {
        component,
        count,
        kib,
        limit: RECORD_KIB,
    }
    .into())
}
