//! Decides what to do with each rendered object: create it, update it, adopt it or leave it.
//!
//! Each apply leaves a hash of the manifest on the object, so most objects are known to be
//! unchanged from their metadata alone. A dry run is asked for where drift is suspected, and for
//! each write but the creates of a first install. The submodules decide about hooks and
//! replaces. This runs once the holds are final, and `execute::component` carries the steps out.

mod hooks;
mod removal;
mod replace;

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::{Facts, HASH_ANNOTATION, Metadata, ObjectId, Ownership, Seal, kinds};

pub(crate) use hooks::{HookRun, HookState};
pub(crate) use replace::asks_for_replace;
pub(crate) use replace::immutable;

use secateur_cluster::{Live, Resource};
use secateur_inventory::keeps::{CREATE_ONLY, Keep, is_create_only};
use secateur_release::{Object, Phase, RenderedComponent};

use super::{Fate, Inputs, Schedule, StepReason};
use crate::error::{Fault, Result};
use crate::fields::leftovers::{self, Leftovers};
use crate::fields::{coverage, yields};
use crate::observe::{Detail, DryRun, Question, target_of};
use crate::{Action, ContestedField};

/// What to do with one rendered object.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) action: Action,
    pub(crate) reason: StepReason,
    /// Whether the object is applied. A move alone changes only records.
    pub(crate) writes: bool,
    /// JSON pointers of the fields that are left to an autoscaler or by `ignoreFields`.
    pub(crate) yielded: Vec<String>,
    /// The release did not change the object: someone edited or deleted it.
    pub(crate) repairs_drift: bool,
    pub(crate) contested: Vec<ContestedField>,
}

impl Step {
    fn new(action: Action, reason: StepReason) -> Self {
        Self {
            action,
            reason,
            writes: !matches!(action, Action::Unchanged | Action::Conflict | Action::Hold),
            yielded: Vec::new(),
            repairs_drift: false,
            contested: Vec::new(),
        }
    }
}

/// The state shared while deciding. The submodules add methods to it.
struct Decider<'a> {
    inputs: Inputs<'a>,
    autoscaled: BTreeSet<ObjectId>,
    /// The UID of each object that owns one that has to stay.
    owners: BTreeSet<&'a str>,
    schedule: &'a mut Schedule,
}

/// Adds the steps and the hook runs to a schedule whose orphans and gate are already set.
pub(super) fn decide(inputs: Inputs, schedule: &mut Schedule) -> Result<()> {
    let mut decider = Decider::new(inputs, schedule);
    let components = inputs.desired.components.iter();
    let components: BTreeMap<_, _> = components
        .map(|component| (component.name(), component))
        .collect();
    for (id, object) in &inputs.desired.objects {
        if let Some(component) = components.get(object.component.as_str()) {
            let step = decider.step(component, object)?;
            decider.schedule.steps.insert(id.clone(), step);
        }
    }
    let runs_hooks = !inputs.release.scope.skips_hooks;
    let components = inputs.desired.components.iter();
    for component in components.filter(|it| runs_hooks && it.facts.pending) {
        decider.release_hooks(component, component.all_phases(), &component.facts)?;
    }
    for component in inputs.desired.components.iter().filter(|_| inputs.adopt) {
        decider.inherit_hooks(component);
    }
    if runs_hooks {
        for removal in decider.schedule.removals.clone() {
            decider.delete_hooks(&removal);
        }
    }
    Ok(())
}

/// Adds a run of each test hook of the components that are installed, whatever has run before.
pub(super) fn decide_tests(inputs: Inputs, schedule: &mut Schedule) -> Result<()> {
    let mut decider = Decider::new(inputs, schedule);
    for component in &inputs.desired.components {
        if inputs
            .observed
            .stored
            .records
            .facts(component.name())
            .is_some()
        {
            decider.release_hooks(component, [Phase::Test], &Facts::default())?;
        }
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

impl<'a> Decider<'a> {
    fn new(inputs: Inputs<'a>, schedule: &'a mut Schedule) -> Self {
        Self {
            inputs,
            autoscaled: autoscaled(inputs, schedule),
            owners: owners_of_what_stays(inputs, schedule),
            schedule,
        }
    }

    fn step(&mut self, component: &RenderedComponent, object: &Object) -> Result<Step> {
        if object.is_blocked {
            let step = Step::new(Action::Update, StepReason::GroupUnreachable);
            return Ok(Step {
                writes: false,
                ..step
            });
        }
        let mut step = match self.inputs.observed.live(&object.id) {
            None => self.absent(component, object)?,
            Some(live) if live.metadata.is_terminating() => {
                Step::new(Action::Create, StepReason::AfterTermination)
            }
            Some(live) => self.present(component, object, live)?,
        };
        if matches!(step.action, Action::Unchanged | Action::Update)
            && let Some(former) = self.former_component(object)
        {
            (step.action, step.reason) = (Action::Move, StepReason::MovedFrom(former.to_owned()));
        }
        Ok(step)
    }

    fn absent(&mut self, component: &RenderedComponent, object: &Object) -> Result<Step> {
        if let Some(step) = self.expired_job(component, object) {
            return Ok(step);
        }
        self.require_namespace(object)?;
        // If the record lists the object and the release is unchanged, someone has deleted it.
        let observed = self.inputs.observed;
        let repairs_drift = observed.tracked.contains_key(&object.id)
            && observed
                .stored
                .records
                .facts(component.name())
                .is_some_and(|f| !f.pending && !f.unapplied && *f == component.facts);
        let is_install = component.facts.install && component.facts.pending;
        if !(is_install || repairs_drift || observed.is_offline)
            && self.inputs.discovery.serves(&object.resource)
        {
            self.dry_run(object, &[], Detail::Verdict);
        }
        let reason = if repairs_drift {
            StepReason::Missing
        } else {
            StepReason::New
        };
        Ok(Step {
            repairs_drift,
            ..Step::new(Action::Create, reason)
        })
    }

    /// A Job that its TTL removed has run, and is not run again until it changes.
    fn expired_job(&mut self, component: &RenderedComponent, job: &Object) -> Option<Step> {
        let key = job.is_job_with_ttl().then(|| job.id.key())?;
        let started = component.facts.started_jobs.get(&key);
        // With the seed lost, the hash cannot be read, and a Job may not be safe to run twice.
        started.filter(|hash| **hash == job.hash || Seal::covers(hash))?;
        let succeeded = component.facts.ended_jobs.get(&key).copied();
        self.schedule.notes.extend(match succeeded {
            Some(true) => None,
            Some(false) => Some(format!(
                "{} failed before its TTL removed it, so the release fails until its manifest changes.",
                job.id
            )),
            None => Some(unseen_end(&job.id)),
        });
        Some(Step::new(
            Action::Unchanged,
            StepReason::ExpiredJob(succeeded),
        ))
    }

    fn present(
        &mut self,
        component: &RenderedComponent,
        object: &Object,
        live: &Live,
    ) -> Result<Step> {
        let metadata = &live.metadata;
        let ownership = self.inputs.release.owner.ownership(metadata);
        // The mark on the live object counts only if the object is ours. If the chart sets the
        // mark, any existing object will do, whoever owns it.
        let live_mark = metadata
            .annotation(CREATE_ONLY)
            .filter(|_| ownership == Ownership::Ours);
        if object.is_never_updated() || is_create_only(live_mark) {
            let is_tied = self.inputs.release.owner.is_tied_to_operator(metadata);
            let step = if is_tied && ownership == Ownership::Ours {
                Step::new(Action::Update, StepReason::Untied)
            } else {
                Step::new(Action::Unchanged, StepReason::CreateOnly)
            };
            return Ok(Step {
                writes: false,
                ..step
            });
        }
        if self.inputs.leaves_crd(&object.id) && ownership == Ownership::Ours {
            let is_current = metadata.annotation(HASH_ANNOTATION) == Some(&object.hash);
            let reason = if is_current {
                StepReason::None
            } else {
                StepReason::CrdInRollback
            };
            return Ok(Step::new(Action::Unchanged, reason));
        }
        let is_hidden = self.inputs.observed.autoscalers.are_hidden;
        let is_autoscaled =
            self.autoscaled.contains(&object.id) || (is_hidden && yields::was_autoscaled(metadata));
        let yielded = yields::paths(&component.settings, &object.id, is_autoscaled);
        let step = match ownership {
            Ownership::Ours => self.ours(object, live, &yielded),
            other => self.foreign(object, metadata, &other),
        };
        let step = Step { yielded, ..step };
        if !step.writes {
            return Ok(step);
        }
        let is_examined = self.inputs.diffs || asks_for_replace(object);
        let detail = if is_examined {
            Detail::Differences
        } else {
            Detail::Verdict
        };
        let dry_run = self.dry_run(object, &step.yielded, detail);
        // Any other immutable field is left to `refusals`, so that it stops only its own component.
        match dry_run
            .and_then(|it| it.immutable.as_ref())
            .filter(|_| asks_for_replace(object))
        {
            Some(fields) => self.replace(object, metadata, step, fields),
            None => Ok(step),
        }
    }

    /// The step for an existing object that is ours.
    fn ours(&mut self, object: &Object, live: &Live, yielded: &[String]) -> Step {
        let (owner, metadata) = (&self.inputs.release.owner, &live.metadata);
        let hash = metadata.annotation(HASH_ANNOTATION);
        let is_current = hash == Some(&object.hash)
            || (!yielded.is_empty() && hash == Some(&yields::hash(object, yielded)));
        if let Some(manager) = Leftovers::of(metadata, &object.body).deployer() {
            Step::new(
                Action::Update,
                StepReason::TakenOverFrom(manager.to_string()),
            )
        } else if owner.is_tied_to_operator(metadata) {
            Step::new(Action::Update, StepReason::Untied)
        } else if !is_current {
            Step::new(Action::Update, StepReason::ManifestChanged)
        } else if !self.inputs.observed.is_offline
            && coverage::is_in_doubt(object, yielded, live)
            && let Some(dry_run) = self.dry_run(object, yielded, Detail::Differences)
            && !dry_run.differences.is_empty()
        {
            let name = crate::Object::of(&object.id, &object.resource.version);
            let is_postponed = |it: &ContestedField| {
                self.inputs
                    .postponed
                    .contains(&(name.clone(), it.pointer.clone()))
            };
            if !dry_run.contested.is_empty() && dry_run.contested.iter().all(is_postponed) {
                return Step::new(Action::Unchanged, StepReason::Contested);
            }
            Step {
                repairs_drift: true,
                contested: dry_run.contested.clone(),
                ..Step::new(Action::Update, StepReason::Edited)
            }
        } else {
            Step::new(Action::Unchanged, StepReason::None)
        }
    }

    /// The step for an existing object that is not ours. It is a conflict unless the run adopts,
    /// and even then it is not taken from an engine that still exists (rule 4 in
    /// docs/safety-rules.md).
    fn foreign(&mut self, object: &Object, live: &Metadata, ownership: &Ownership) -> Step {
        let reason = StepReason::Foreign(ownership.clone());
        let question = match ownership {
            Ownership::OtherEngine(name) => Some(Question::EngineExists(name.clone())),
            Ownership::OtherInstall(id) => Some(Question::InstallExists(id.clone())),
            Ownership::Ours | Ownership::Nobodys => None,
        };
        // The operator labels all that it writes, except its CRDs and some of its work outside charts.
        let may_be_unlabelled = object.id.kind.pair() == kinds::CRD || object.is_operators_work();
        let is_operators =
            may_be_unlabelled && (leftovers::is_operators(live) || leftovers::is_half_taken(live));
        let may_adopt = match question {
            None => self.inputs.adopt || is_operators,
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

    /// The component that the object is moving from, if it was recorded under another.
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

    /// Fails if the object's Namespace neither exists nor is rendered. Finding that out here keeps
    /// the run from failing after it has written half a release.
    fn require_namespace(&mut self, object: &Object) -> Result<()> {
        let Some(namespace) = &object.id.namespace else {
            return Ok(());
        };
        if *namespace == self.inputs.release.owner.namespace {
            return Ok(());
        }
        let id = Resource::namespaces().id("", namespace);
        let mut components = self.inputs.desired.components.iter();
        let is_rendered = components.any(|component| component.entries.contains_key(&id));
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

    /// The answer to a yes-or-no question. If there is none yet, it asks and assumes yes, which
    /// neither adopts nor fails anything in this round.
    fn exists(&mut self, question: Question) -> bool {
        let answer = self.inputs.observed.answers.exists.get(&question).copied();
        self.schedule
            .questions
            .extend(answer.is_none().then_some(question));
        answer.unwrap_or(true)
    }

    /// The object's dry run. If there is none yet, it asks for one and returns `None`.
    fn dry_run(
        &mut self,
        object: &Object,
        yielded: &[String],
        detail: Detail,
    ) -> Option<&'a DryRun> {
        let dry_run = self.inputs.observed.answers.dry_runs.get(&object.id);
        if dry_run.is_none() {
            self.schedule.questions.insert(Question::DryRun(
                object.id.clone(),
                yielded.to_vec(),
                detail,
            ));
        }
        dry_run
    }
}
