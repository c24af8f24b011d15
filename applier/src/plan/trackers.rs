//! Decides what a takeover from Flux or Argo CD does besides applying the rendered objects.
//!
//! A *leftover* is an object that a tracker lists and no component renders. It is the engine's to prune
//! only if the release replaces the whole tracker. It is then *claimed*: it gets our labels in place
//! of the tracker's marks, and is an orphan like any other from there on, in this run and in later
//! ones. Any other leftover is kept. `execute::trackers` makes the writes.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::keeps::Keep;
use secateur_inventory::{Metadata, ObjectId, Owner, Ownership};
use secateur_kustomize::patches::Selection;
use serde_json::{Value, json};

use super::{Fate, Inputs, Schedule, StepReason};
use crate::Action;
use crate::observe::{Origin, Source, Tracked};
use crate::trackers::marks::{self, Mark};

/// A write that changes only an object's labels and annotations.
#[derive(Clone, Debug)]
pub(crate) struct Relabel {
    pub(crate) removed: BTreeSet<Mark>,
    /// Whether it also gains our labels.
    pub(crate) claims: bool,
}

impl Relabel {
    /// The merge patch for the object as it is. `None` if there is nothing to change.
    pub(crate) fn patch(&self, live: &Metadata, owner: &Owner) -> Option<Value> {
        let mut patch = Value::Null;
        for mark in self.removed.iter().filter(|it| it.value(live).is_some()) {
            patch["metadata"][mark.map][&mark.key] = Value::Null;
        }
        for (key, value) in owner.labels().into_iter().filter(|_| self.claims) {
            patch["metadata"]["labels"][key] = json!(value);
        }
        Some(patch).filter(|it| !it.is_null())
    }
}

/// What a tracker's list means for an orphan.
pub(super) enum Standing {
    /// The usual rules decide.
    Unlisted,
    /// It stays as it is, for this reason.
    Theirs(Keep),
    /// Its source has dropped it, and its tracker is set not to prune.
    Spared(Keep),
    /// The usual rules decide, as if it had our labels.
    Dropped,
}

impl<'a> Inputs<'a> {
    /// The tracker whose list makes this orphan a leftover. What is ours and recorded needs none.
    pub(super) fn source_of(self, id: &ObjectId, tracked: &Tracked) -> Option<&'a Source> {
        let live = &self.observed.live(id)?.metadata;
        let is_leftover = match self.release.owner.ownership(live) {
            Ownership::Nobodys => true,
            Ownership::Ours => tracked.origin == Origin::Tracker,
            Ownership::OtherEngine(_) | Ownership::OtherInstall(_) => false,
        };
        self.observed
            .trackers
            .listing(id, live)
            .filter(|_| is_leftover)
    }
}

pub(super) fn standing(
    inputs: Inputs,
    id: &ObjectId,
    live: &Metadata,
    tracked: &Tracked,
) -> Standing {
    let theirs = |why| Standing::Theirs(Keep::Released(why));
    let Some(source) = inputs.source_of(id, tracked) else {
        return if tracked.origin == Origin::Helm && marks::has_left_helm(id, live) {
            theirs("Flux or Argo CD has taken it from the Helm release".to_owned())
        } else {
            Standing::Unlisted
        };
    };
    let tracker = &source.tracker;
    if let Some(why) = tracker.objection(id, live) {
        theirs(why)
    } else if let Some(component) = inputs.observed.stored.set_aside.rendered.get(id) {
        theirs(format!(
            "component {component} renders it, and is left out of this run"
        ))
    } else if is_omitted(inputs, source, id, tracked) {
        theirs("`omit` leaves it out".to_owned())
    } else if !source.is_replaced {
        theirs(format!(
            "{} has it, and is only partly taken over",
            tracker.id
        ))
    } else if let Some(setting) = tracker.setting_against_pruning() {
        Standing::Spared(Keep::Released(format!("{} has {setting}", tracker.id)))
    } else {
        Standing::Dropped
    }
}

/// What the Engine omits is still in the source. Only the object's metadata can be matched here, which
/// is all that `omit` selects by.
fn is_omitted(inputs: Inputs, source: &Source, id: &ObjectId, tracked: &Tracked) -> bool {
    let spec = &inputs.release.engine.spec;
    let components = source.components.iter().filter_map(|it| spec.component(it));
    let targets = Vec::from_iter(
        components
            .flat_map(|it| &it.omit)
            .chain(&spec.omit)
            .cloned(),
    );
    let Some(live) = inputs.observed.live(id).filter(|_| !targets.is_empty()) else {
        return false;
    };
    let Metadata {
        labels,
        annotations,
        ..
    } = &live.metadata;
    let object = json!({
        "apiVersion": id.kind.api_version(&tracked.version), "kind": id.kind.kind,
        "metadata": {"name": id.name, "namespace": id.namespace, "labels": labels, "annotations": annotations},
    });
    let omitted = Selection::new(&targets).ok();
    omitted.is_none_or(|it| it.has(&object, &spec.target_namespace))
}

/// The object as it will be once it is claimed, as far as the rules about deletes can tell.
pub(super) fn as_claimed(live: &Metadata, owner: &Owner) -> Metadata {
    let mut claimed = live.clone();
    let labels = owner
        .labels()
        .map(|(key, value)| (key.to_owned(), value.to_owned()));
    claimed.labels.extend(labels);
    claimed
}

/// Plans the relabelling, once the steps and the orphans' fates are final.
pub(super) fn relabel(inputs: Inputs, schedule: &mut Schedule) {
    schedule.relabels = of_leftovers(inputs, schedule);
    for (id, marked) in &inputs.observed.trackers.marked {
        if let Some(step) = schedule.steps.get_mut(id) {
            let name = marked.tracker.as_ref().map(ObjectId::to_string);
            match (step.action, name) {
                (Action::Conflict, _) => continue,
                (Action::Adopt, Some(name)) => step.reason = StepReason::TakenOverFrom(name),
                (Action::Unchanged, _) => {
                    (step.action, step.reason) = (Action::Update, StepReason::Unmarked);
                }
                _ => {}
            }
        }
        let relabel = Relabel {
            removed: marked.marks.clone(),
            claims: false,
        };
        schedule.relabels.insert(id.clone(), relabel);
    }
}

fn of_leftovers(inputs: Inputs, schedule: &Schedule) -> BTreeMap<ObjectId, Relabel> {
    let mut relabels = BTreeMap::new();
    for (id, orphan) in &schedule.orphans {
        let source = inputs.source_of(id, &orphan.tracked);
        let Some((Source { tracker, .. }, live)) = source.zip(inputs.observed.live(id)) else {
            continue;
        };
        let live = &live.metadata;
        let is_let_go = !matches!(
            standing(inputs, id, live, &orphan.tracked),
            Standing::Theirs(_)
        ) && !matches!(orphan.fate, Fate::Keep(Keep::Child(_) | Keep::SameAs(_)));
        // What is kept is not touched, unless deleting the tracker would then take it along.
        if orphan.is_pending() || (is_let_go && tracker.collects_when_stopped()) {
            let mut removed = marks::on(live);
            removed.extend(tracker.shared_label(live).map(Mark::label));
            let claims = orphan.is_pending();
            relabels.insert(id.clone(), Relabel { removed, claims });
        }
    }
    relabels
}
