//! The plan is the whole truth, tried on random histories.
//!
//! A seed gives a series of releases and of accidents, then a rollback, and a delete or a hand-back.
//! Each step is planned, then applied through the
//! recording proxy, and judged from the outside by `checks`. `MODEL_SEEDS=100..400` runs other seeds.

mod accidents;
mod checks;
mod release;
mod step;

use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::Mutex;

use fastrand::Rng;
use serde_json::Value;

use super::rig::{Rig, widget_crd};
use crate::support::{Api, eventually};
use checks::Memory;
use release::{GROUP, Release};
use step::{Command, Weather};

const STEPS: usize = 8;
/// A history spends much of its time waiting for Namespaces to go.
const AT_ONCE: usize = 6;

/// One seed's engine, and what the test knows of it.
struct History {
    rig: Rig,
    rng: Rng,
    release: Release,
    memory: Memory,
    /// The seed's Secret, while an accident keeps it off the cluster.
    lost_seed: Option<Value>,
}

impl History {
    fn live_through(seed: u64) {
        let (rig, mut rng) = (Rig::new(&format!("model-{seed}")), Rng::with_seed(seed));
        let mut history = Self {
            release: Release::random(&rig.name, &mut rng),
            memory: Memory::default(),
            lost_seed: None,
            rig,
            rng,
        };
        for _ in 0..STEPS {
            let weather = Weather::random(&mut history.rng);
            history.step(Command::Apply, weather);
            history.have_an_accident();
            history.release.change(&mut history.rng);
        }
        history.converge();
        history.stray_and_roll_back();
        if seed % 3 == 2 {
            let before = history.settled_objects();
            history.hand_back();
            history.check_handed_back(&before);
        } else {
            history.have_an_accident();
            history.uninstall();
        }
    }

    /// From a release that is in place to another, and back.
    fn stray_and_roll_back(&mut self) {
        let listed = self.rig.succeeds("history engine.yaml -o json").json();
        let newest = listed["releases"].as_array().unwrap().last().unwrap();
        let (back, good) = (
            Command::Rollback(newest["number"].as_u64().unwrap()),
            self.release.clone(),
        );
        (0..3).for_each(|_| self.release.change(&mut self.rng));
        let weather = Weather::random(&mut self.rng);
        self.step(Command::Apply, weather);
        self.release = good;
        let weather = Weather::random(&mut self.rng);
        self.step(back, weather);
        self.step(back, Weather::CALM).exits(0);
        self.check_converged();
    }

    fn converge(&mut self) {
        self.mend_seed();
        // Under `Never`, a replace is refused for good.
        self.release.let_deletes_be_approved();
        self.step(Command::Apply, Weather::CALM).exits(0);
        self.check_converged();
        self.rig.assert_quiet();
    }

    fn uninstall(&mut self) {
        self.step(Command::Delete, Weather::CALM).exits(0);
        self.check_uninstalled();
    }
}

fn seeds() -> Range<u64> {
    let given = std::env::var("MODEL_SEEDS").unwrap_or_else(|_| "0..6".to_owned());
    let (first, end) = given.split_once("..").expect("MODEL_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn rule_20_no_history_writes_or_loses_what_its_plan_did_not_show() {
    let (api, crd) = (Api::shared(), widget_crd(GROUP, &["v1"]));
    let crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    api.apply(&format!("{crds}/widgets.{GROUP}"), "test", crd);
    eventually("widgets are served", || {
        api.get(&format!("/apis/{GROUP}/v1")).is_some()
    });

    let (left, failed) = (Mutex::new(seeds()), Mutex::new(Vec::new()));
    let next = || left.lock().unwrap().next();
    let work = || {
        while let Some(seed) = next() {
            if catch_unwind(|| History::live_through(seed)).is_err() {
                failed.lock().unwrap().push(seed);
            }
        }
    };
    std::thread::scope(|scope| (0..AT_ONCE).for_each(|_| drop(scope.spawn(work))));
    assert_eq!(*failed.lock().unwrap(), [0; 0], "these seeds failed");
}
