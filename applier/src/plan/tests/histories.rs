//! Random releases, each cut off at a random point, with people meddling in between.
//!
//! Whatever the sequence, nothing that is rendered or someone else's may be deleted, and nothing
//! that was applied may be lost track of.

use std::collections::BTreeSet;

use fastrand::Rng;
use secateur_inventory::ObjectId;
use serde_json::{Value, json};

use super::world::{Planned, World, id};
use crate::plan::Fate;
use crate::{Action, Approval};

const OBJECTS: [&str; 9] = [
    "a",
    "b",
    "c",
    "d",
    "e",
    "data/f",
    "data/g",
    "Namespace data",
    "PersistentVolumeClaim data/h",
];
const COMPONENTS: [&str; 4] = ["web", "db", "api", "site"];
const KEEP: &str = "helm.sh/resource-policy";

fn random_release(rng: &mut Rng) -> Value {
    let mut names = COMPONENTS;
    rng.shuffle(&mut names);
    let (listed, absent) = names.split_at(rng.usize(0..=3));
    let mut components: Vec<_> = listed
        .iter()
        .map(|name| json!({"name": name, "renders": []}))
        .collect();
    for object in OBJECTS {
        let index = rng.usize(0..=components.len());
        if let Some(renders) = components
            .get_mut(index)
            .and_then(|c| c["renders"].as_array_mut())
        {
            renders.push(object.into());
        }
    }
    for (component, former) in components.iter_mut().zip(absent) {
        match rng.u8(0..5) {
            0 => component["enabled"] = false.into(),
            1 => component["previousNames"] = json!([former]),
            _ => {}
        }
    }
    let prune = [
        json!({}),
        json!({}),
        json!({"limit": 2}),
        json!({"allowKinds": ["Namespace"]}),
    ];
    json!({"components": components, "prune": rng.choice(prune)})
}

#[derive(Default)]
struct History {
    world: World,
    /// The UIDs of all that was ever applied, and of what a plan reported as kept.
    applied: BTreeSet<String>,
    released: BTreeSet<String>,
    deletes: usize,
}

impl History {
    fn meddle(&mut self, rng: &mut Rng) {
        let object = OBJECTS[rng.usize(0..OBJECTS.len())];
        match rng.u8(0..8) {
            0 => _ = self.world.objects.remove(&id(object)),
            1 => self.world.live(object).labels.clear(),
            2 => drop(
                self.world
                    .live(object)
                    .annotations
                    .insert(KEEP.into(), "keep".into()),
            ),
            3 => self.world.live(object).annotations.clear(),
            _ => {}
        }
    }

    /// Does what the executor does, in its order, and stops after `steps` writes.
    fn execute(&mut self, planned: &Planned, mut steps: usize) -> Option<()> {
        let Planned {
            desired, schedule, ..
        } = planned;
        let mut step = || steps.checked_sub(1).map(|left| steps = left);
        for ahead in &schedule.ahead {
            step()?;
            self.world.write_record(&ahead.name, ahead.contents.clone());
        }
        step()?;
        self.world
            .records
            .retain(|name, _| schedule.ahead.iter().any(|ahead| ahead.name == *name));
        for object in desired.objects.values() {
            step()?;
            self.world.apply(object);
            self.applied
                .insert(self.world.objects[&object.id].uid.clone());
        }
        for (id, orphan) in &schedule.orphans {
            step()?;
            match &orphan.fate {
                Fate::Prune => self.delete(id, planned),
                Fate::Keep(_) => self
                    .released
                    .extend(self.world.objects.get(id).map(|o| o.uid.clone())),
                Fate::Hold(_) | Fate::Forget(_) => {}
            }
        }
        for record in self.world.records.values_mut() {
            step()?;
            let rendered = desired
                .component(&record.contents.component)
                .map(|component| &component.entries);
            record.contents.entries.retain(|id, _| {
                rendered.is_some_and(|entries| entries.contains_key(id))
                    || schedule
                        .orphans
                        .get(id)
                        .is_some_and(|o| matches!(o.fate, Fate::Hold(_)))
            });
        }
        Some(())
    }

    fn delete(&mut self, id: &ObjectId, planned: &Planned) {
        let Some(live) = self.world.objects.remove(id) else {
            return;
        };
        self.deletes += 1;
        assert!(
            live.label("backplaneconfig.name").is_some(),
            "{id} was not ours"
        );
        assert!(live.annotation(KEEP).is_none(), "{id} was marked");
        let is_inside =
            |inner: &ObjectId| inner == id || inner.namespace.as_ref() == Some(&id.name);
        assert!(
            !planned.desired.objects.keys().any(is_inside),
            "{id} took a rendered object"
        );
        let is_spared = |(inner, fate): (_, &Fate)| {
            is_inside(inner) && matches!(fate, Fate::Hold(_) | Fate::Keep(_))
        };
        let mut fates = planned
            .schedule
            .orphans
            .iter()
            .map(|(id, orphan)| (id, &orphan.fate));
        assert!(!fates.any(is_spared), "{id} took a held or kept object");
        self.world.objects.retain(|inner, _| !is_inside(inner));
    }

    fn assert_nothing_leaked(&self) {
        for (id, live) in &self.world.objects {
            let mut records = self.world.records.values();
            let is_tracked = records.any(|record| record.contents.entries.contains_key(id));
            let is_settled = !self.applied.contains(&live.uid) || self.released.contains(&live.uid);
            assert!(is_tracked || is_settled, "{id} leaked");
        }
    }
}

#[test]
fn nothing_rendered_or_foreign_is_deleted_and_nothing_applied_is_lost_track_of() {
    let mut deletes = 0;
    for seed in 0..300 {
        let (mut rng, mut history) = (Rng::with_seed(seed), History::default());
        for _ in 0..12 {
            history.meddle(&mut rng);
            let spec = random_release(&mut rng);
            (history.world.adopt, history.world.approval) = (rng.bool(), Approval::None);
            let mut planned = history.world.plan(spec.clone()).expect("a plan");
            if rng.bool() {
                history.world.approval = Approval::Digest(planned.plan.prune_digest);
                planned = history.world.plan(spec).expect("a plan");
            }
            if planned.plan.count(Action::Conflict) == 0 {
                history.execute(&planned, rng.usize(0..30));
            }
            history.assert_nothing_leaked();
        }
        deletes += history.deletes;
    }
    assert!(deletes > 500, "only {deletes} deletes were tried");
}
