//! What to do with each rendered object.

mod hooks;
mod removal;
mod replace;

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::{HASH_ANNOTATION, Metadata, ObjectId, Ownership, Seal, kinds};

pub(crate) use hooks::{HookRun, HookState};
pub(crate) use replace::immutable;

use secateur_cluster::{Live, Resource};
use secateur_inventory::keeps::{CREATE_ONLY, Keep, is_create_only};
use secateur_release::{Object, Part};

use super::{Fate, Inputs, Schedule};
use crate::Action;
use crate::error::{Fault, Result};
use crate::fields::{coverage, leftovers, yields};
use crate::observe::{Question, Trial, target_of};
use replace::asks_for_replace;

/// Its ownerReference is removed, so that deleting the operator's resource spares it.
pub(super) const UNTIED: &str = "freed from the MultiClusterEngine";

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) action: Action,
    pub(crate) reason: String,
    /// Whether the object is applied. A move alone changes only records.
    pub(crate) writes: bool,
    /// Rule 14: JSON pointers of the fields that are left to others.
    pub(crate) yielded: Vec<String>,
    pub(crate) repairs_drift: bool,
}

impl Step {
    fn new(action: Action, reason: impl Into<String>) -> Self {
        Self {
            action,
            reason: reason.into(),
            writes: !matches!(action, Action::Unchanged | Action::Conflict | Action::Hold),
            yielded: Vec::new(),
            repairs_drift: false,
        }
    }
}

struct Decider<'a> {
    inputs: Inputs<'a>,
    autoscaled: BTreeSet<ObjectId>,
    /// The UID of each object that owns one that has to stay.
    owners: BTreeSet<&'a str>,
    schedule: &'a mut Schedule,
}

pub(super) fn decide(inputs: Inputs, schedule: &mut Schedule) -> Result<()> {
    let mut decider = Decider {
        inputs,
        autoscaled: autoscaled(inputs, schedule),
        owners: owners_of_what_stays(inputs, schedule),
        schedule,
    };
    let parts = inputs.desired.parts.iter();
    let parts: BTreeMap<_, _> = parts.map(|part| (part.name(), part)).collect();
    for (id, object) in &inputs.desired.objects {
        if let Some(part) = parts.get(object.component.as_str()) {
            let step = decider.step(part, object)?;
            decider.schedule.steps.insert(id.clone(), step);
        }
    }
    for part in inputs.desired.parts.iter().filter(|it| it.facts.pending) {
        decider.release_hooks(part)?;
    }
    for removal in decider.schedule.removals.clone() {
        decider.delete_hooks(&removal);
    }
    Ok(())
}

fn owners_of_what_stays<'a>(inputs: Inputs<'a>, schedule: &Schedule) -> BTreeSet<&'a str> {
    let stays = |id: &ObjectId| match schedule.orphans.get(id).map(|orphan| &orphan.fate) {
        Some(Fate::Prune | Fate::Keep(Keep::Child(_))) => false,
        Some(_) | None => true,
    };
    let ids = inputs.observed.objects.keys().filter(|id| stays(id));
    let lives = ids.filter_map(|id| inputs.observed.live(id));
    let owners = lives.flat_map(|live| &live.metadata.owner_references);
    owners.map(|owner| owner.uid.as_str()).collect()
}

/// The workloads that an autoscaler will target once this release is in place.
fn autoscaled(inputs: Inputs, schedule: &Schedule) -> BTreeSet<ObjectId> {
    let rendered = &inputs.desired.objects;
    let stays = |id: &ObjectId| {
        let is_pruned = schedule
            .orphans
            .get(id)
            .is_some_and(|orphan| orphan.fate == Fate::Prune);
        !is_pruned && !rendered.contains_key(id)
    };
    let live = inputs
        .observed
        .autoscalers
        .targets
        .iter()
        .filter(|(id, _)| stays(id));
    let rendered = rendered
        .values()
        .filter_map(|object| target_of(&object.id, &object.body));
    live.map(|(_, target)| target.clone())
        .chain(rendered)
        .collect()
}

/// The note for a Job that is gone, and of which nobody knows how it ended.
pub(crate) fn unseen_end(job: &ObjectId) -> String {
    format!(
        "{job} was removed by its TTL before its end was seen. It counts as complete; check what it \
         was to do, or raise its ttlSecondsAfterFinished."
    )
}

/// Why an object that is not ours stands in the way.
pub(crate) fn conflict(ownership: &Ownership) -> String {
    match ownership {
        Ownership::OtherEngine(name) => format!("belongs to the engine {name}"),
        Ownership::OtherInstall(_) => "has another engine's owner-id".to_owned(),
        Ownership::Ours | Ownership::Nobodys => "exists without this engine's label".to_owned(),
    }
}

impl<'a> Decider<'a> {
    fn step(&mut self, part: &Part, object: &Object) -> Result<Step> {
        if object.is_blocked {
            let step = Step::new(Action::Update, "blocked: its API group is unreachable");
            return Ok(Step {
                writes: false,
                ..step
            });
        }
        let mut step = match self.inputs.observed.live(&object.id) {
            None => self.absent(part, object)?,
            Some(live) if live.metadata.is_terminating() => {
                Step::new(Action::Create, "once the one that is being deleted is gone")
            }
            Some(live) => self.present(part, object, live)?,
        };
        if matches!(step.action, Action::Unchanged | Action::Update)
            && let Some(former) = self.former_component(object)
        {
            (step.action, step.reason) = (Action::Move, format!("from component {former}"));
        }
        Ok(step)
    }

    fn absent(&mut self, part: &Part, object: &Object) -> Result<Step> {
        if let Some(step) = self.expired_job(part, object) {
            return Ok(step);
        }
        self.require_namespace(object)?;
        let observed = self.inputs.observed;
        let repairs_drift = observed.tracked.contains_key(&object.id)
            && observed
                .stored
                .records
                .facts(part.name())
                .is_some_and(|f| !f.pending && *f == part.facts);
        let reason = if repairs_drift {
            "missing from the cluster"
        } else {
            "new"
        };
        Ok(Step {
            repairs_drift,
            ..Step::new(Action::Create, reason)
        })
    }

    /// A Job that its TTL removed has run, and is not run again until it changes.
    fn expired_job(&mut self, part: &Part, job: &Object) -> Option<Step> {
        let key = job.is_job_with_ttl().then(|| job.id.key())?;
        let started = part.facts.started_jobs.get(&key);
        // With the seed lost, the hash cannot be read, and a Job may not be safe to run twice.
        started.filter(|hash| **hash == job.hash || Seal::covers(hash))?;
        let reason = match part.facts.ended_jobs.get(&key) {
            Some(true) => "finished, and removed by its TTL",
            Some(false) => {
                self.schedule.notes.push(format!(
                    "{} failed before its TTL removed it, so the release fails until its manifest changes.",
                    job.id
                ));
                "failed, and removed by its TTL"
            }
            None => {
                self.schedule.notes.push(unseen_end(&job.id));
                "ended unseen, and removed by its TTL"
            }
        };
        Some(Step::new(Action::Unchanged, reason))
    }

    fn present(&mut self, part: &Part, object: &Object, live: &Live) -> Result<Step> {
        let metadata = &live.metadata;
        let ownership = self.inputs.release.owner.ownership(metadata);
        // A person's mark counts only on what is ours; the chart's yields to anyone's object.
        let live_mark = metadata
            .annotation(CREATE_ONLY)
            .filter(|_| ownership == Ownership::Ours);
        if is_create_only(object.annotation(CREATE_ONLY)) || is_create_only(live_mark) {
            let is_tied = self.inputs.release.owner.is_tied_to_operator(metadata);
            let step = if is_tied && ownership == Ownership::Ours {
                Step::new(Action::Update, UNTIED)
            } else {
                Step::new(Action::Unchanged, "created once, then left alone")
            };
            return Ok(Step {
                writes: false,
                ..step
            });
        }
        let is_hidden = self.inputs.observed.autoscalers.are_hidden;
        let is_autoscaled =
            self.autoscaled.contains(&object.id) || (is_hidden && yields::was_autoscaled(metadata));
        let yielded = yields::paths(&part.settings, &object.id, is_autoscaled);
        let step = match ownership {
            Ownership::Ours => self.ours(object, live, &yielded),
            other => self.foreign(object, metadata, &other),
        };
        let step = Step { yielded, ..step };
        let needs_trial = self.inputs.diffs || asks_for_replace(object);
        let trial = (step.writes && (needs_trial || step.repairs_drift))
            .then(|| self.trial(object, &step.yielded));
        match trial.flatten().and_then(|trial| trial.immutable.as_ref()) {
            Some(fields) => self.replace(object, metadata, step, fields),
            None => Ok(step),
        }
    }

    fn ours(&mut self, object: &Object, live: &Live, yielded: &[String]) -> Step {
        let (owner, metadata) = (&self.inputs.release.owner, &live.metadata);
        let hash = metadata.annotation(HASH_ANNOTATION);
        let is_current = hash == Some(&object.hash)
            || (!yielded.is_empty() && hash == Some(&yields::hash(object, yielded)));
        if let Some(manager) = leftovers::former_manager(metadata) {
            Step::new(Action::Update, format!("taken over from {manager}"))
        } else if owner.is_tied_to_operator(metadata) {
            Step::new(Action::Update, UNTIED)
        } else if !is_current {
            Step::new(Action::Update, "its manifest changed")
        } else if !self.inputs.observed.is_offline
            && coverage::is_in_doubt(object, yielded, live)
            && self
                .trial(object, yielded)
                .is_some_and(|trial| !trial.differences.is_empty())
        {
            Step {
                repairs_drift: true,
                ..Step::new(Action::Update, "edited on the cluster")
            }
        } else {
            Step::new(Action::Unchanged, "")
        }
    }

    /// Rule 4.
    fn foreign(&mut self, object: &Object, live: &Metadata, ownership: &Ownership) -> Step {
        let reason = conflict(ownership);
        let question = match ownership {
            Ownership::OtherEngine(name) => Some(Question::EngineExists(name.clone())),
            Ownership::OtherInstall(id) => Some(Question::InstallExists(id.clone())),
            Ownership::Ours | Ownership::Nobodys => None,
        };
        // The operator labels all that it writes, except its CRDs.
        let is_operators_crd = object.id.kind.pair() == kinds::CRD && leftovers::is_operators(live);
        let may_adopt = match question {
            None => self.inputs.adopt || is_operators_crd,
            Some(question) => self.inputs.adopt && !self.exists(question),
        };
        Step::new(
            if may_adopt {
                Action::Adopt
            } else {
                Action::Conflict
            },
            reason,
        )
    }

    fn former_component(&self, object: &Object) -> Option<&'a str> {
        let observed = self.inputs.observed;
        let records = &observed.stored.records;
        let listing = |component: &str| {
            let contents = records.of(component).iter().map(|record| &record.contents);
            contents.filter(|contents| contents.entries.contains_key(&object.id))
        };
        if listing(&object.component).any(|contents| contents.component == object.component) {
            return None;
        }
        let former = listing(&observed.tracked.get(&object.id)?.component).next()?;
        Some(&former.component)
    }

    fn require_namespace(&mut self, object: &Object) -> Result<()> {
        let Some(namespace) = &object.id.namespace else {
            return Ok(());
        };
        if *namespace == self.inputs.release.owner.namespace {
            return Ok(());
        }
        let id = Resource::namespaces().id("", namespace);
        let mut parts = self.inputs.desired.parts.iter();
        let is_rendered = parts.any(|part| part.entries.contains_key(&id));
        if is_rendered || self.exists(Question::NamespaceExists(namespace.clone())) {
            return Ok(());
        }
        let (component, id) = (object.component.clone(), object.id.clone());
        Err(Fault::NoNamespace {
            component,
            id,
            namespace: namespace.clone(),
        }
        .into())
    }

    /// Yes, until it is answered.
    fn exists(&mut self, question: Question) -> bool {
        let answer = self.inputs.observed.answers.exists.get(&question).copied();
        self.schedule
            .questions
            .extend(answer.is_none().then_some(question));
        answer.unwrap_or(true)
    }

    fn trial(&mut self, object: &Object, yielded: &[String]) -> Option<&'a Trial> {
        let trial = self.inputs.observed.answers.trials.get(&object.id);
        if trial.is_none() {
            self.schedule
                .questions
                .insert(Question::Trial(object.id.clone(), yielded.to_vec()));
        }
        trial
    }
}
