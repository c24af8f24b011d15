//! Decides which refused dry runs stop their component before its first write.
//!
//! A dry run sees the cluster as it is, and not as the release will have made it by the time of the
//! write. So a refusal counts only if nothing else in the release could cure it. What a component's
//! dependencies cure needs no rule here, since `execute::preflight` asks again once they are
//! applied. See rule 29 in docs/safety-rules.md.

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::{Failure, Resource};
use secateur_inventory::kinds::{self, Stage};
use secateur_inventory::{GroupKind, ObjectId};
use secateur_release::Object;

use super::{HookState, Inputs, Schedule};
use crate::Action;

/// When the server is asked again about a refused object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Checkpoint {
    /// Before anything of the component is written.
    Start,
    /// After its first hooks. Charts use those to delete a workload whose selector changes, and to
    /// upgrade CRDs.
    AfterHooks,
}

/// What the release writes.
struct Writes<'a> {
    ids: BTreeSet<&'a ObjectId>,
    kinds: BTreeSet<&'a GroupKind>,
    with_hooks: BTreeSet<&'a str>,
    created: Vec<&'a Object>,
    /// Whether it writes a webhook, a policy, or what one of those judges by.
    changes_a_judge: bool,
}

pub(super) fn find(inputs: Inputs, schedule: &Schedule) -> BTreeMap<ObjectId, Checkpoint> {
    let writes = std::cell::LazyCell::new(|| Writes::of(inputs, schedule));
    let mut refused = BTreeMap::new();
    for (id, dry_run) in &inputs.observed.answers.dry_runs {
        let Some((object, step)) = inputs.desired.objects.get(id).zip(schedule.steps.get(id))
        else {
            continue;
        };
        // A repair that fails is no reason to leave the component's other drift as it is.
        if !step.writes || step.repairs_drift || step.action == Action::Replace {
            continue;
        }
        let hook_could_cure = match (&dry_run.immutable, &dry_run.refusal) {
            (Some(_), _) => true,
            (None, Some(refusal))
                if refusal.foretells_a_refusal() && !writes.could_cure(object, refusal) =>
            {
                !kinds::is_built_in(&id.kind) && !refusal.is_denial()
            }
            (None, _) => continue,
        };
        let checkpoint = if hook_could_cure && writes.with_hooks.contains(&*object.component) {
            Checkpoint::AfterHooks
        } else {
            Checkpoint::Start
        };
        refused.insert(id.clone(), checkpoint);
    }
    refused
}

impl<'a> Writes<'a> {
    fn of(inputs: Inputs<'a>, schedule: &'a Schedule) -> Self {
        let steps = inputs.desired.objects.values().zip(schedule.steps.values());
        let written = Vec::from_iter(steps.filter(|(_, step)| step.writes).map(|(it, _)| it));
        let hooks = schedule.hooks.iter();
        let hooks = hooks.filter(|it| it.state == HookState::Due && !it.phase.follows_objects());
        let ids = written.iter().map(|it| &it.id);
        let ids = BTreeSet::from_iter(ids.chain(hooks.clone().map(|it| &it.id)));
        let workloads = written.iter().filter(|it| it.stage() == Stage::Workloads);
        let with_workloads = BTreeSet::from_iter(workloads.map(|it| &it.component));
        let mut judges = inputs
            .desired
            .objects
            .values()
            .filter(|it| it.stage() == Stage::Webhooks);
        let changes_a_judge = judges.any(|judge| {
            let parameters = &judge.body["spec"]["paramRef"]["name"];
            ids.contains(&judge.id)
                || (judge.body["webhooks"].is_array() && with_workloads.contains(&judge.component))
                || (parameters.is_string() && ids.iter().any(|id| *parameters == *id.name))
        });
        let is_new = |object: &&Object| inputs.observed.live(&object.id).is_none();
        Self {
            kinds: ids.iter().map(|id| &id.kind).collect(),
            ids,
            with_hooks: hooks.map(|it| it.component.as_str()).collect(),
            created: written.into_iter().filter(is_new).collect(),
            changes_a_judge,
        }
    }

    fn could_cure(&self, object: &Object, refusal: &Failure) -> bool {
        let id = &object.id;
        let writes =
            |is_it: &dyn Fn((&str, &str)) -> bool| self.kinds.iter().any(|it| is_it(it.pair()));
        let writes_another = |is_it: &dyn Fn(&GroupKind) -> bool| {
            self.ids
                .iter()
                .any(|other| *other != id && is_it(&other.kind))
        };
        let namespace = id
            .namespace
            .as_ref()
            .map(|it| Resource::namespaces().id("", it));
        let changes_namespace = namespace.is_some_and(|it| self.ids.contains(&it));
        let changes_crd = self
            .ids
            .contains(&Resource::crds().id("", &object.resource.crd_name()));
        let is_rbac = |kind: &GroupKind| kind.group == "rbac.authorization.k8s.io";
        if refusal.is_lack_of_access() {
            writes_another(&is_rbac)
        } else if refusal.is_denial() {
            // A custom resource may refer to something new, which is then written before it.
            let mut created = self.created.iter();
            let may_lack_another = !kinds::is_built_in(&id.kind)
                && created.any(|other| other.component == object.component && other.id != *id);
            changes_namespace || self.changes_a_judge || may_lack_another
        } else if refusal.is_forbidden() {
            // The admission plugins of the API server itself, and its check against escalation.
            const LIMITS: [&str; 5] = [
                "ResourceQuota",
                "LimitRange",
                "PriorityClass",
                "RuntimeClass",
                "StorageClass",
            ];
            changes_namespace
                || writes(&|(_, kind)| LIMITS.contains(&kind))
                || (id.kind.pair() == kinds::POD && writes(&|it| it == ("", "ServiceAccount")))
                || (is_rbac(&id.kind) && writes_another(&is_rbac))
        } else {
            // Another Service may be about to give up the address or the port.
            changes_crd
                || (refusal.is_about_an_allocation() && writes_another(&|kind| *kind == id.kind))
        }
    }
}
