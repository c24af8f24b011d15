//! Rules 6 and 9: what each record says ahead of the run, and which components go.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::PruneMode;
use secateur_inventory::{Contents, Entries, ObjectId, Record};

use super::{Fate, Hold, Inputs, Orphan};
use crate::cluster::Resource;
use crate::desired::Part;
use crate::error::{Fault, Result};
use crate::observe::{Origin, Tracked};

/// etcd takes 1.5 MiB, and a record has metadata too.
const RECORD_KIB: usize = 1400;
/// The JSON around the four fields of an entry.
const ENTRY_OVERHEAD: usize = 54;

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
}

impl<'a> Inputs<'a> {
    pub(super) fn has_operand_cleanup(self, component: &str) -> bool {
        let mut records = self.observed.stored.records.of(component).iter();
        records.any(|record| !record.foreign_finalizers().is_empty())
    }

    fn removed(self) -> impl Iterator<Item = (&'a String, &'a Vec<Record>)> {
        let records = self.observed.stored.records.iter();
        records.filter(move |(component, _)| self.release.removes(component))
    }
}

/// A cleanup can destroy data even where there is no object to prune, so it can be held too.
pub(super) fn add_bare_records(inputs: Inputs, orphans: &mut BTreeMap<ObjectId, Orphan>) {
    let pending = orphans.values().filter(|orphan| orphan.is_pending());
    let busy: BTreeSet<_> = pending
        .map(|orphan| orphan.tracked.component.clone())
        .collect();
    for (component, records) in inputs.removed().filter(|(name, _)| !busy.contains(*name)) {
        let has_hooks = inputs.observed.stored.delete_hooks.contains_key(component);
        let cleans_up = |record: &&Record| has_hooks || !record.foreign_finalizers().is_empty();
        let Some(record) = records.iter().find(cleans_up) else {
            continue;
        };
        let tracked = Tracked {
            version: "v1".to_owned(),
            component: component.clone(),
            origin: Origin::Record,
        };
        let orphan = Orphan {
            is_record: true,
            is_terminating: record.metadata.is_terminating(),
            ..Orphan::new(tracked, Fate::Prune, inputs)
        };
        let id = Resource::records().id(&inputs.release.owner.namespace, &record.metadata.name);
        orphans.insert(id, orphan);
    }
}

pub(super) fn removals(inputs: Inputs, orphans: &BTreeMap<ObjectId, Orphan>) -> Vec<Removal> {
    let is_never = inputs.release.engine.spec.prune_mode() == PruneMode::Never;
    let removal = |(component, _): (&String, _)| {
        let has_operand = inputs.has_operand_cleanup(component);
        let mut own = orphans
            .values()
            .filter(|orphan| orphan.tracked.component == *component);
        let is_held = own.any(|orphan| match &orphan.fate {
            Fate::Hold(Hold::Everything(_)) => true,
            Fate::Hold(hold) => has_operand && hold.is_approvable(),
            _ => false,
        });
        Removal {
            component: component.clone(),
            may_clean_up: !is_held && !is_never,
        }
    };
    inputs.removed().map(removal).collect()
}

/// Rule 6: old and new together.
pub(super) fn ahead(inputs: Inputs, orphans: &BTreeMap<ObjectId, Orphan>) -> Result<Vec<Ahead>> {
    let records = &inputs.observed.stored.records;
    let mut unrecorded = BTreeMap::<_, Entries>::new();
    for (id, orphan) in orphans {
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
    let mut ahead = Vec::new();
    for part in &inputs.desired.parts {
        let mut entries = records.entries(part.name());
        entries.extend(unrecorded.remove(part.name()).unwrap_or_default());
        entries.extend(part.entries.clone());
        check_size(part.name(), &entries)?;
        ahead.push(of_part(inputs, part, entries));
    }
    for (component, own) in inputs.removed() {
        let mut extra = unrecorded.remove(component.as_str()).unwrap_or_default();
        // Someone deleted it, and it will go when their finalizer does.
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

fn of_part(inputs: Inputs, part: &Part, entries: Entries) -> Ahead {
    let records = &inputs.observed.stored.records;
    let stored = records.latest(part.name()).map(|record| &record.contents);
    let hooks = stored.and_then(|contents| contents.facts.as_ref()?.delete_hooks.as_ref());
    let is_renamed = stored.is_some_and(|contents| contents.component != part.name());
    let mut facts = part.facts.clone();
    if hooks != facts.delete_hooks.as_ref() || (is_renamed && hooks.is_some()) {
        // There may be a Secret, and it may say anything: the executor brings it up to date.
        facts.delete_hooks = Some(String::new());
    }
    Ahead {
        name: records.home(part.name()),
        replicas: part.scaling.as_ref().map(|scaling| scaling.replicas),
        contents: Contents {
            component: part.name().to_owned(),
            entries,
            facts: Some(facts),
        },
    }
}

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
