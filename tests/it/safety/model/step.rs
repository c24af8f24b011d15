//! One step of a history: a plan, then the run, in whatever weather the seed gives.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::History;
use super::checks::Evidence;
use super::release::GROUP;
use crate::safety::proxy::{Fault, Request};
use crate::safety::rig::{discovery_without, finish, play_controllers};
use crate::support::{Api, Run};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Command {
    Apply,
    Delete,
    /// To the release of this number, which the history has made its own again.
    Rollback(u64),
}

/// What befalls one run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weather {
    /// The write, counted from 0, after which the process is killed.
    kill_after: Option<usize>,
    group_is_down: bool,
    jobs_fail: bool,
    waits: bool,
    pub(super) approves: bool,
}

impl Weather {
    pub(super) const CALM: Self = Self {
        kill_after: None,
        group_is_down: false,
        jobs_fail: false,
        waits: true,
        approves: true,
    };

    pub(super) fn random(rng: &mut Rng) -> Self {
        Self {
            kill_after: (rng.u8(..3) == 0).then(|| rng.usize(..12) * rng.usize(1..4)),
            group_is_down: rng.u8(..6) == 0,
            jobs_fail: rng.u8(..6) == 0,
            waits: rng.bool(),
            approves: rng.u8(..3) == 0,
        }
    }

    /// Whether this explains a run that ended with `error`.
    fn explains(self, error: &str) -> bool {
        (self.group_is_down && error.contains("is unreachable"))
            || error.contains("deleted and made again, and that is held")
    }
}

impl History {
    pub(super) fn step(&mut self, command: Command, weather: Weather) -> Run {
        println!(
            "{}: {command:?} {weather:?} {}",
            self.rig.name, self.release.prune
        );
        self.rig.set_spec(self.release.spec());
        let killed = self.bring(weather);
        let before = self.settled_objects();
        let line = match command {
            Command::Apply => "apply engine.yaml".to_owned(),
            Command::Delete => "delete engine.yaml".to_owned(),
            Command::Rollback(number) => format!("rollback engine.yaml --to {number}"),
        };
        let preview = self.rig.run(&match command {
            Command::Apply => "plan engine.yaml -o json".to_owned(),
            _ => format!("{line} --dry-run -o json"),
        });
        let mut line = line + " --timeout 100s";
        let mut plan = json!({"changes": [], "notes": []});
        if preview.code == Some(0) {
            plan = preview.json();
            if weather.approves {
                line += &format!(" --approve {}", plan["pruneDigest"].as_str().unwrap());
            }
        }
        self.rig.proxy.requests();
        let run = self.run_until(
            &killed,
            &(line + if weather.waits { "" } else { " --no-wait" }),
        );
        println!(
            "{}: exit {:?}\n{}{}",
            self.rig.name, run.code, run.stdout, run.stderr
        );

        let is_for_the_seed =
            self.memory.has_lost_a_seed && run.stderr.contains("were drawn from it");
        self.memory.has_failed_jobs |= weather.jobs_fail;
        let is_for_a_job = self.memory.has_failed_jobs && run.stderr.contains("hook Job");
        let is_explained =
            run.code != Some(1) || is_for_the_seed || is_for_a_job || weather.explains(&run.stderr);
        assert!(is_explained, "{}: {}", self.rig.name, run.stderr);
        let requests = self.rig.proxy.requests().into_iter();
        self.check(&Evidence {
            command,
            weather,
            has_succeeded: run.code == Some(0),
            writes: requests.filter(Request::writes).collect(),
            after: self.settled_objects(),
            before,
            plan,
        });
        run
    }

    /// Hands the install back, in a run that may be killed and then in one that is not.
    pub(super) fn hand_back(&mut self) {
        let kill_after = Some(self.rng.usize(..12));
        for weather in [
            Weather {
                kill_after,
                ..Weather::CALM
            },
            Weather::CALM,
        ] {
            let killed = self.bring(weather);
            let run = self.run_until(&killed, "hand-back engine.yaml");
            assert!(
                run.code == Some(0) || weather.kill_after.is_some() && run.code.is_none(),
                "{}: {}",
                self.rig.name,
                run.stderr
            );
        }
    }

    fn run_until(&self, killed: &mpsc::Receiver<()>, line: &str) -> Run {
        let mut child = self.rig.start(line);
        while child.try_wait().unwrap().is_none() {
            if killed.recv_timeout(Duration::from_millis(10)).is_ok() {
                child.kill().unwrap();
            }
        }
        let run = finish(child);
        self.rig.proxy.heal();
        self.rig.age_lease();
        run
    }

    /// Sets the proxy up for this weather. The receiver says when the process is to be killed.
    fn bring(&self, weather: Weather) -> mpsc::Receiver<()> {
        let (api, writes, (kill, killed)) = (self.rig.api, AtomicUsize::new(0), mpsc::channel());
        let discovery = weather.group_is_down.then(|| discovery_without(api, GROUP));
        self.rig.proxy.inject(move |request| match &discovery {
            Some(discovery) if request.path == "/apis" => Fault::Answer(discovery.clone()),
            Some(_) if request.path.contains(GROUP) => Fault::Status(503),
            _ if !request.writes() => Fault::None,
            _ if weather
                .kill_after
                .is_some_and(|last| writes.fetch_add(1, SeqCst) > last) =>
            {
                let _ = kill.send(());
                Fault::DropRequest
            }
            _ if request.method != "PATCH" => Fault::None,
            _ => {
                let path = request.path.clone();
                Fault::After(Arc::new(move || {
                    play_controllers(api, &path, weather.jobs_fail)
                }))
            }
        });
        killed
    }
}

/// The items of a list, or none if its kind is not served.
pub(super) fn items(api: &Api, path: &str) -> Vec<Value> {
    let list = api.get(path).unwrap_or_default();
    list["items"].as_array().cloned().unwrap_or_default()
}
