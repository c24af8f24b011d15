//! Adds to a plan what its reviewer wants first: the risks, and the versions that change.
//!
//! The rules are in `risks`. This finds each object's manifest before and after, and shows the
//! pair to them. It runs only for a plan that someone reads, and never for an apply.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::Redactor;
use secateur_inventory::{ObjectId, kinds};
use secateur_release::diff::{self, Difference};
use secateur_release::{Desired, Object};
use serde_json::Value;

use super::versions;
use crate::fields::yields;
use crate::plan::{Fate, Hold, HookState, Inputs, Orphan, Schedule, Step, asks_for_replace};
use crate::risks::privilege::{pods, rbac};
use crate::risks::{self, crd, dangling, data, exposure, immutable, restart, rotation};
use crate::{Action, Plan, Risk, RiskType};

/// What is known of the installed release beyond what the planner needed.
#[derive(Default)]
pub(crate) struct Earlier {
    /// The whole of the objects that change or go, where only their metadata was observed.
    pub(crate) manifests: BTreeMap<ObjectId, Value>,
    /// The name and version of each component's chart.
    pub(crate) charts: BTreeMap<String, (String, String)>,
    /// How many objects there are of each CRD that drops a stored version.
    pub(crate) populations: BTreeMap<ObjectId, usize>,
    /// With no cluster: the components that call `lookup`, in the old release and the new, rendered
    /// again so that it finds the old. A password that a chart keeps that way is the same in both.
    pub(crate) with_lookups: [Desired; 2],
    /// With no cluster: the components that look up something which neither release renders.
    pub(crate) in_doubt: BTreeSet<String>,
}

pub(crate) fn add(
    inputs: Inputs,
    schedule: &Schedule,
    earlier: &Earlier,
    redactor: &Redactor,
    plan: &mut Plan,
) {
    plan.is_for_review = true;
    plan.charts = versions::charts(inputs.release, &earlier.charts);
    plan.images = versions::images(&plan.changes);
    let mut found = Review {
        inputs,
        schedule,
        earlier,
    }
    .risks();
    let finder = LazyCell::new(|| redactor.finder());
    for change in plan
        .changes
        .iter_mut()
        .filter(|it| it.action != Action::Unchanged)
    {
        change.risks = found.remove(&change.object).unwrap_or_default();
        change.risks.sort_by_key(|risk| risk.r#type);
        for risk in &mut change.risks {
            if finder.finds(&risk.detail.as_str().into()) {
                risk.detail = redactor.text(&risk.detail);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Review<'a> {
    inputs: Inputs<'a>,
    schedule: &'a Schedule,
    earlier: &'a Earlier,
}

/// What the rules need to know of the two releases as wholes.
struct Surroundings<'a> {
    access: [rbac::Access<'a>; 2],
    old_hosts: BTreeSet<&'a str>,
    /// The pod specs of the workloads that go, by namespace and the names of their containers.
    leaving: BTreeMap<(&'a Option<String>, Vec<&'a str>), &'a Value>,
}

type Lines = Vec<(RiskType, String)>;

fn typed(
    r#type: RiskType,
    lines: impl IntoIterator<Item = String>,
) -> impl Iterator<Item = (RiskType, String)> {
    lines.into_iter().map(move |line| (r#type, line))
}

impl<'a> Review<'a> {
    fn risks(self) -> BTreeMap<crate::Object, Vec<Risk>> {
        let mut found = BTreeMap::new();
        let mut add = |id: &ObjectId, version: &str, lines: Lines| {
            if !lines.is_empty() {
                let risks = lines
                    .into_iter()
                    .map(|(r#type, detail)| Risk { r#type, detail });
                found
                    .entry(crate::Object::of(id, version))
                    .or_insert(risks.collect());
            }
        };
        let around = LazyCell::new(|| self.surroundings());
        let objects = self.inputs.desired.objects.values();
        for (object, step) in objects.zip(self.schedule.steps.values()) {
            if step.writes || step.action == Action::Hold {
                let mut lines = self.of_reach(object, &step.yielded, &around);
                lines.extend(self.of_update(object, step));
                add(&object.id, &object.resource.version, lines);
            }
        }
        let due = self
            .schedule
            .hooks
            .iter()
            .filter(|it| it.state == HookState::Due);
        let due = BTreeSet::from_iter(due.map(|hook| &hook.id));
        for hook in self
            .inputs
            .desired
            .components
            .iter()
            .flat_map(|it| &it.hooks)
        {
            if due.contains(&hook.id) {
                let mut lines = self.of_reach(hook, &[], &around);
                lines.extend(self.of_hook(hook));
                add(&hook.id, &hook.resource.version, lines);
            }
        }
        let users = LazyCell::new(|| self.users());
        for (id, orphan) in self.schedule.orphans.iter().filter(|(_, it)| would_go(it)) {
            let contents = self.inputs.observed.answers.contents.get(id);
            let loss = data::of_delete(&id.kind, contents.is_some_and(|it| it.takes_claims));
            let lines = typed(RiskType::Data, loss);
            let named = typed(RiskType::Dangling, users.get(id).and_then(dangling::detail));
            add(id, &orphan.tracked.version, lines.chain(named).collect());
        }
        found
    }

    /// The object as it is installed. Null if it is not, or if no rule needs it.
    fn before(self, id: &ObjectId) -> &'a Value {
        let observed = self.inputs.observed;
        let live = observed
            .live(id)
            .map(|it| &it.body)
            .filter(|it| !it.is_null());
        live.or(self.earlier.manifests.get(id))
            .unwrap_or(&Value::Null)
    }

    /// As [`Self::before`]. An installed object that was not read is taken to be as it is rendered:
    /// it is unchanged, or has been deleted by hand or by its hook's policy.
    fn before_or_same(self, object: &'a Object) -> &'a Value {
        let observed = self.inputs.observed;
        let is_installed =
            observed.live(&object.id).is_some() || observed.tracked.contains_key(&object.id);
        match self.before(&object.id) {
            Value::Null if is_installed => &object.body,
            before => before,
        }
    }

    fn surroundings(self) -> Surroundings<'a> {
        let rendered = || self.inputs.desired.objects_and_hooks();
        let orphans = || {
            self.schedule
                .orphans
                .keys()
                .map(move |id| (id, self.before(id)))
        };
        let old = || {
            let staying = rendered().map(move |it| (&it.id, self.before_or_same(it)));
            staying.chain(orphans()).filter(|(_, body)| !body.is_null())
        };
        let leaving = orphans().filter_map(|(id, body)| {
            let pod = risks::pod_spec(&id.kind, body)?;
            Some(((&id.namespace, pods::container_names(pod)), pod))
        });
        let mut old_access = rbac::Access::of(old());
        let new_access = rbac::Access::of(rendered().map(|it| (&it.id, &it.body)));
        old_access.follow_renames(&new_access);
        Surroundings {
            access: [old_access, new_access],
            old_hosts: old()
                .flat_map(|(id, body)| exposure::hosts(&id.kind, body))
                .collect(),
            leaving: leaving.collect(),
        }
    }

    /// The rendered objects that name each orphan.
    fn users(self) -> BTreeMap<ObjectId, BTreeSet<&'a ObjectId>> {
        let mut users = BTreeMap::<_, BTreeSet<_>>::new();
        for object in self.inputs.desired.objects_and_hooks() {
            for named in dangling::references(&object.id, &object.body) {
                if self.schedule.orphans.contains_key(&named) {
                    users.entry(named).or_default().insert(&object.id);
                }
            }
        }
        users
    }

    /// What the object may do and who can reach it, which a new object changes as well.
    fn of_reach(self, object: &'a Object, yielded: &[String], around: &Surroundings<'a>) -> Lines {
        let (id, before) = (&object.id, self.before_or_same(object));
        if !risks::needs_earlier_manifest(&id.kind) {
            return Vec::new();
        }
        let after = written(object, yielded, before);
        let [old, new] = &around.access;
        let mut gains = rbac::of_write(id, &after, [old, new]);
        if let Some(pod) = risks::pod_spec(&id.kind, &after) {
            let renamed = || {
                around
                    .leaving
                    .get(&(&id.namespace, pods::container_names(pod)))
                    .copied()
            };
            let former = risks::pod_spec(&id.kind, before).or_else(renamed);
            gains.extend(pods::gained(former.unwrap_or(&Value::Null), pod));
        }
        let exposed = exposure::of_write(&id.kind, [before, &after], &around.old_hosts);
        let mut lines = Vec::from_iter(
            typed(RiskType::Privilege, gains).chain(typed(RiskType::Exposure, exposed)),
        );
        if id.kind.pair() == kinds::CRD {
            let objects = self.earlier.populations.get(id).copied();
            lines.extend(typed(
                RiskType::Crd,
                crd::of_update(before, &after, objects),
            ));
        }
        lines
    }

    /// What changing an existing object breaks.
    fn of_update(self, object: &Object, step: &Step) -> Lines {
        let (id, before) = (&object.id, self.before(&object.id));
        let dry_run = self.inputs.observed.answers.dry_runs.get(id);
        let Some(dry_run) = dry_run.filter(|_| step.action != Action::Create) else {
            return Vec::new();
        };
        let drawn = &object.unknown;
        let Some(object) = self.as_upgraded(object) else {
            return Vec::new();
        };
        let after = written(object, &step.yielded, before);
        let (differences, fixed): (Cow<[Difference]>, _) = if self.inputs.observed.is_offline {
            let is_in_doubt = self.earlier.in_doubt.contains(&object.component);
            let settled = self.earlier.with_lookups[0].objects.get(id);
            let before = settled.map_or(before, |it| &it.body);
            let mut differences = match id.kind.pair() {
                kinds::SECRET if is_in_doubt => Vec::new(),
                kinds::SECRET => diff::between(before, &after),
                _ => restart::template_differences(before, &after),
            };
            differences.retain(|it| !(is_in_doubt && drawn.contains(&it.path)));
            let fixed =
                immutable::changed_fields(&id.kind, [before, &after], self.definition_of(object));
            (differences.into(), fixed.join(", "))
        } else if dry_run.refusal.is_some() && risks::pod_spec(&id.kind, before).is_some() {
            // A user who may only read gets no dry run. What only the live object has may be a
            // default or another writer's, and would stay.
            let mut differences = restart::template_differences(before, &after);
            differences.retain(|it| it.after.is_some());
            (differences.into(), String::new())
        } else {
            (
                (&dry_run.differences).into(),
                dry_run.immutable.clone().unwrap_or_default(),
            )
        };
        let is_replaced = matches!(step.action, Action::Replace | Action::Hold);
        let restarts = if is_replaced {
            restart::of_replace(&id.kind)
        } else {
            restart::of_update(&id.kind, &after, &differences)
        };
        let is_replaced = is_replaced || asks_for_replace(object);
        typed(
            RiskType::Immutable,
            immutable::detail(&id.kind, &fixed, is_replaced),
        )
        .chain(typed(RiskType::Restart, restarts))
        .chain(typed(
            RiskType::Rotation,
            rotation::of_update(&id.kind, &differences),
        ))
        .chain(typed(
            RiskType::Data,
            data::of_update(&id.kind, before, &after),
        ))
        .collect()
    }

    /// Charts make passwords and certificates in hooks, which have no dry run.
    fn of_hook(self, hook: &Object) -> Lines {
        let is_certain = hook.id.kind.pair() == kinds::SECRET
            && !self.earlier.in_doubt.contains(&hook.component);
        let Some(hook) = self.as_upgraded(hook).filter(|_| is_certain) else {
            return Vec::new();
        };
        let differences = diff::between(self.before(&hook.id), &hook.body);
        typed(
            RiskType::Rotation,
            rotation::of_update(&hook.id.kind, &differences),
        )
        .collect()
    }

    /// The object as a real upgrade would render it, if it would.
    fn as_upgraded<'b>(self, object: &'b Object) -> Option<&'b Object>
    where
        'a: 'b,
    {
        let again = &self.earlier.with_lookups[1];
        let Some(component) = again.component(&object.component) else {
            return Some(object);
        };
        let hook = || component.hooks.iter().find(|it| it.id == object.id);
        again.objects.get(&object.id).or_else(hook)
    }

    fn definition_of(self, object: &Object) -> Option<&'a Value> {
        let id = kinds::kind(kinds::CRD).object(None, &object.resource.crd_name());
        Some(&self.inputs.desired.objects.get(&id)?.body)
    }
}

/// The manifest as it takes effect: a field that is left to others keeps its value.
fn written<'a>(object: &'a Object, yielded: &[String], before: &Value) -> Cow<'a, Value> {
    if yielded.is_empty() || before.is_null() {
        return Cow::Borrowed(&object.body);
    }
    let mut body = object.body.clone();
    for path in yielded {
        yields::set(&mut body, path, before.pointer(path).cloned());
    }
    Cow::Owned(body)
}

/// Whether the orphan is deleted now, or will be once someone approves or a doubt ends.
fn would_go(orphan: &Orphan) -> bool {
    match &orphan.fate {
        Fate::Prune => !orphan.is_terminating,
        Fate::Hold(hold) => !matches!(hold, Hold::Never | Hold::Protected(_)),
        Fate::Keep(_) | Fate::Forget(_) => false,
    }
}
