//! What happens to a cluster between two runs.

use serde_json::{Value, json};

use super::History;
use super::step::items;
use crate::safety::rig::{object, secret};

impl History {
    pub(super) fn have_an_accident(&mut self) {
        // A history that stayed without its seed would try little else.
        if self.rng.bool() {
            self.mend_seed();
        }
        let target = self.rng.choice(self.release.manifests());
        let target = target.filter(|it| it["kind"] == "ConfigMap" && self.rig.uid(it).is_some());
        let accident = self.rng.u8(..16);
        println!(
            "{}: accident {accident} on {:?}",
            self.rig.name,
            target.as_ref().map(|it| &it["metadata"]["name"])
        );
        match (accident, target) {
            (0..=1, _) => self.lose_a_record(),
            (2, _) => self.lose_the_seed(),
            (3, _) => self.lose_the_namespace(),
            (4, _) => self.delete_space(&format!("{}-data", self.rig.name)),
            (5, Some(target)) => self.rig.remove(&target),
            (6, Some(target)) if target["immutable"].is_null() => {
                self.rig.edit(&target, json!({"data": {"key": "edited"}}));
            }
            (7, Some(target)) if target["immutable"].is_null() => {
                let mark = json!({"kapp.k14s.io/delete-strategy": "orphan"});
                self.rig
                    .edit(&target, json!({"metadata": {"annotations": mark}}));
            }
            _ => {}
        }
    }

    pub(super) fn records(&self) -> Vec<Value> {
        items(self.rig.api, self.rig.record("").trim_end_matches('/'))
    }

    fn lose_a_record(&mut self) {
        if let Some(record) = self.rng.choice(self.records()) {
            self.memory.forget(&record);
            let path = self
                .rig
                .record(record["metadata"]["name"].as_str().unwrap());
            self.rig
                .api
                .call("DELETE", &path, "application/json", String::new());
        }
    }

    fn seed(&self) -> Value {
        secret(&format!("secateur-seed-{}", self.rig.name))
    }

    fn lose_the_seed(&mut self) {
        if let Some(mut seed) = self.rig.api.get(&self.rig.url(&self.seed())) {
            self.rig.remove(&seed);
            let metadata = &seed["metadata"];
            seed["metadata"] = json!({"name": metadata["name"], "labels": metadata["labels"]});
            (self.lost_seed, self.memory.has_lost_a_seed) = (Some(seed), true);
        }
    }

    /// Restores it from its backup, unless a run that needed none of its values has made another.
    pub(super) fn mend_seed(&mut self) {
        if let Some(seed) = self.lost_seed.take()
            && self.rig.uid(&seed).is_none()
        {
            self.rig
                .create(&object("v1", "Namespace", &self.rig.name, json!({})));
            self.rig.create(&seed);
        }
    }

    fn lose_the_namespace(&mut self) {
        self.lose_the_seed();
        self.records().iter().for_each(|it| self.memory.forget(it));
        self.delete_space(&self.rig.name);
        self.settled_objects();
    }

    fn delete_space(&self, name: &str) {
        self.rig.remove(&object("v1", "Namespace", name, json!({})));
    }
}
