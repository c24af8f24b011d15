//! Orders the prune: the reverse of the install, with each component's cleanup in a lane of its
//! own.
//!
//! A removed component may run delete hooks or wait for its operand, which can take long or fail.
//! That must not hold up the other components, so the lanes run side by side. One waits for another
//! only where going ahead would strand it. See rules 8 and 25 in docs/safety-rules.md.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::ObjectId;
use secateur_inventory::kinds::Stage;
use secateur_release::{Object, sync_wave};
use tokio::sync::watch;

use super::{Executor, all};
use crate::error::{Fault, Result};
use crate::plan::{Fate, Orphan, Removal};
use crate::{Error, Wait};

/// The removals and orphans that are pruned together, in order.
#[derive(Default)]
struct Lane<'a> {
    removals: Vec<&'a Removal>,
    orphans: Vec<(&'a ObjectId, &'a Orphan)>,
    hooks: Vec<&'a Object>,
    /// What its install and upgrade hooks left. Helm never deletes that, so a `post-delete` hook
    /// may count on it, as on a ServiceAccount.
    left_by_hooks: Vec<(&'a ObjectId, &'a Orphan)>,
    /// The components that its hooks may need, by `dependsOn`.
    needs: BTreeSet<&'a str>,
    /// The lane has something for a controller to finalize. That controller may be in any lane,
    /// so all lanes keep their workloads until this one's custom resources are gone.
    needs_controllers: bool,
    /// How far the lane has come, for other lanes to wait on.
    reached: watch::Sender<(Milestone, Life)>,
}

/// The points in a lane's work that another lane may wait for, in order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Milestone {
    #[default]
    Start,
    /// Its `pre-delete` hooks have run and its operands have cleaned up.
    CleanedUp,
    CustomResourcesGone,
    /// Only its Namespaces and CRDs are left, and its last hooks have run.
    Emptied,
}

/// Whether a lane can still reach further milestones.
#[derive(Clone, Copy, Default, PartialEq)]
enum Life {
    #[default]
    Running,
    Ended,
}

type Orphans<'a> = Vec<(&'a ObjectId, &'a Orphan)>;

fn of_stage<'a>(orphans: &Orphans<'a>, stage: Stage) -> Orphans<'a> {
    let orphans = orphans.iter().copied();
    orphans
        .filter(|(id, _)| Stage::of(&id.kind) == stage)
        .collect()
}

impl Lane<'_> {
    fn reach(&self, milestone: Milestone) {
        self.reached.send_modify(|reached| reached.0 = milestone);
    }

    /// Waits until this lane reaches the milestone. If the lane ends short of it, the error is
    /// `Skipped`, because the lane's own error says why.
    async fn reaches(&self, milestone: Milestone) -> Result<()> {
        let mut reached = self.reached.subscribe();
        let ended = reached.wait_for(|(at, life)| *at >= milestone || *life == Life::Ended);
        if ended.await.is_ok_and(|it| it.0 >= milestone) {
            Ok(())
        } else {
            Err(Fault::Skipped.into())
        }
    }
}

impl<'a> Executor<'a> {
    pub(super) async fn prune_in_lanes(&self) -> Result<()> {
        let lanes = self.lanes();
        all(lanes.iter().map(|lane| self.run_lane(lane, &lanes))).await
    }

    /// Divides the work. A component with delete hooks or an operand gets a lane of its own, and so
    /// does each component that it depends on.
    fn lanes(&self) -> Vec<Lane<'a>> {
        let inputs = self.execution.inputs;
        // The components that have nothing to wait for share the lane `None`.
        let mut lanes = BTreeMap::<Option<&str>, Lane>::new();
        for Removal { component, .. } in self.permitted_removals() {
            let hooks = inputs.observed.stored.delete_hooks_of(component);
            let has_operand = inputs.has_operand_cleanup(component);
            if hooks.is_empty() && !has_operand {
                continue;
            }
            let needs = inputs.release.dependencies(component);
            for needed in &needs {
                lanes.entry(Some(needed)).or_default();
            }
            let lane = lanes.entry(Some(component)).or_default();
            (lane.hooks, lane.needs, lane.needs_controllers) =
                (hooks.iter().collect(), needs, has_operand);
        }
        let own: BTreeSet<_> = lanes.keys().copied().flatten().collect();
        let key = |component: &str| own.get(component).copied();
        for removal in self.permitted_removals() {
            lanes
                .entry(key(&removal.component))
                .or_default()
                .removals
                .push(removal);
        }
        let orphans = self.execution.schedule.orphans.iter();
        for (id, orphan) in orphans.filter(|(_, it)| it.fate == Fate::Prune && !it.is_record) {
            let lane = lanes.entry(key(&orphan.tracked.component)).or_default();
            let facts = self.records().facts(&orphan.tracked.component);
            let was_a_hook = facts.is_some_and(|facts| facts.hooks.contains(&id.key()));
            if lane.hooks.iter().any(|hook| hook.id == *id) {
                // A delete hook's own object is read again once the hooks have run.
            } else if was_a_hook
                && !lane.hooks.is_empty()
                && (Stage::Configuration..=Stage::Bindings).contains(&Stage::of(&id.kind))
            {
                lane.left_by_hooks.push((id, orphan));
            } else {
                lane.orphans.push((id, orphan));
            }
            let live = inputs.observed.live(id);
            lane.needs_controllers |= Stage::of(&id.kind) == Stage::CustomResources
                && live.is_some_and(|live| !live.metadata.finalizers.is_empty());
        }
        lanes.into_values().collect()
    }

    async fn run_lane(&self, lane: &Lane<'_>, lanes: &[Lane<'_>]) -> Result<()> {
        let emptied = self.empty_lane(lane, lanes).await;
        lane.reached.send_modify(|reached| reached.1 = Life::Ended);
        emptied?;
        // Last, since a `post-delete` hook may run in such a Namespace, or be of such a kind.
        let mut free = Vec::new();
        let mut held_up = Vec::new();
        for definition in of_stage(&lane.orphans, Stage::Definitions) {
            let contains = self.execution.inputs.discovery.contained_by(definition.0);
            let has_contents = |other: &&Lane| {
                let hooks = other.hooks.iter().map(|hook| &hook.id);
                hooks
                    .chain(
                        other
                            .orphans
                            .iter()
                            .chain(&other.left_by_hooks)
                            .map(|it| it.0),
                    )
                    .any(&contains)
            };
            let others = lanes.iter().filter(|other| !std::ptr::eq(*other, lane));
            match Vec::from_iter(others.filter(has_contents)) {
                users if users.is_empty() => free.push(definition),
                users => held_up.push(self.prune_after(users, definition)),
            }
        }
        let (free, held_up) = futures::join!(self.prune_and_wait(free, false), all(held_up));
        Error::of_all([free, held_up])
    }

    /// Prunes all of a lane except its Namespaces and CRDs.
    async fn empty_lane(&self, lane: &Lane<'_>, lanes: &[Lane<'_>]) -> Result<()> {
        let is_here = |name: &&str| {
            lane.removals.iter().any(|it| it.component == *name)
                || lane
                    .orphans
                    .iter()
                    .any(|(_, it)| it.tracked.component == *name)
        };
        // Another lane's cleanup may need what is in this one, so that goes first.
        for dependant in lanes {
            if dependant.needs.iter().any(is_here) {
                dependant.reaches(Milestone::CleanedUp).await?;
            }
        }
        all(lane.removals.iter().map(|it| self.begin_removal(it))).await?;
        lane.reach(Milestone::CleanedUp);

        // Custom resources must be gone before the controllers that finalize them are deleted, or
        // they would stay terminating for ever. Where that can happen, it counts for more than waves.
        let mut others = lanes.iter().flat_map(|lane| &lane.orphans);
        let more_follows = others.any(|(id, _)| Stage::of(&id.kind) != Stage::CustomResources);
        let waves = self.waves_to_prune(lane);
        let needs_controllers = lanes.iter().any(|lane| lane.needs_controllers);
        if needs_controllers {
            for wave in &waves {
                self.prune_and_wait(of_stage(wave, Stage::CustomResources), more_follows)
                    .await?;
            }
            lane.reach(Milestone::CustomResourcesGone);
        }
        for other in lanes {
            if other.needs_controllers {
                other.reaches(Milestone::CustomResourcesGone).await?;
            }
        }
        for wave in &waves {
            if !needs_controllers {
                self.prune_and_wait(of_stage(wave, Stage::CustomResources), more_follows)
                    .await?;
            }
            for stage in [
                Stage::Webhooks,
                Stage::Workloads,
                Stage::Bindings,
                Stage::Configuration,
            ] {
                self.prune_and_wait(of_stage(wave, stage), false).await?;
            }
        }
        all(lane.removals.iter().map(|it| self.end_removal(it))).await?;
        self.prune_and_wait(lane.left_by_hooks.clone(), false)
            .await?;
        lane.reach(Milestone::Emptied);
        Ok(())
    }

    /// The lane's orphans by the sync wave that they were applied in, the last wave first.
    fn waves_to_prune<'l>(&self, lane: &Lane<'l>) -> Vec<Orphans<'l>> {
        let mut waves = BTreeMap::<i64, Orphans>::new();
        for &(id, orphan) in &lane.orphans {
            let facts = self.records().facts(&orphan.tracked.component);
            let live = self.execution.inputs.observed.live(id);
            let live = live.filter(|_| facts.is_some_and(|facts| facts.waves));
            let wave = sync_wave(|key| live?.metadata.annotation(key));
            waves.entry(wave).or_default().push((id, orphan));
        }
        waves.into_values().rev().collect()
    }

    async fn prune_after(&self, lanes: Vec<&Lane<'_>>, orphan: (&ObjectId, &Orphan)) -> Result<()> {
        for lane in lanes {
            lane.reaches(Milestone::Emptied).await?;
        }
        self.prune_and_wait(vec![orphan], false).await
    }

    /// Prunes the orphans and waits until they are gone. Under `Wait::OnlyForOrder` it waits only
    /// if `order_needs_it`.
    async fn prune_and_wait(
        &self,
        orphans: Vec<(&ObjectId, &Orphan)>,
        order_needs_it: bool,
    ) -> Result<()> {
        let terminating = self.prune_stage(orphans).await?;
        if order_needs_it || self.execution.options.wait != Wait::OnlyForOrder {
            self.await_gone(terminating).await?;
        }
        Ok(())
    }
}
