//! Weighs an Engine's `dependsOn` against the status of the Engines that it names.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::{Timestamp, ToSpan};
use secateur_crds::{Dependency, Engine, RevisionStatus};

/// What one Engine's next release depends on.
pub(crate) struct Gate<'a> {
    /// Each with its Engine, unless that does not exist or cannot be read.
    pub(crate) dependencies: Vec<(&'a Dependency, Option<&'a Engine>)>,
    /// The [digest](super::reference_digest) of what the Engine follows.
    pub(crate) reference: String,
    pub(crate) generation: Option<i64>,
    /// What the Engine runs now.
    pub(crate) current: Option<RevisionStatus>,
    pub(crate) now: Timestamp,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Turn {
    /// Whatever the source has.
    Latest,
    /// This revision, which may be the one that the Engine runs already.
    Take(String),
    /// Nothing may be applied.
    Wait,
    /// It depends on which commit the Engine's own reference is at.
    AskSource,
}

#[derive(Debug)]
pub(crate) struct Decision {
    pub(crate) turn: Turn,
    /// What stands in the way of anything newer. It stays the same while time passes.
    pub(crate) waits_for: Option<String>,
    /// When a `readyFor` will be over.
    pub(crate) changes_at: Option<Timestamp>,
}

/// Why a dependency is not satisfied.
struct Obstacle {
    text: String,
    ends_at: Option<Timestamp>,
}

impl Gate<'_> {
    /// `head` is the commit of the Engine's own reference, once [`Turn::AskSource`] asked for it.
    pub(crate) fn decide(&self, head: Option<&str>) -> Decision {
        let mut plain = self
            .dependencies
            .iter()
            .filter(|(it, _)| !it.same_revision());
        if let Some(obstacle) = plain.find_map(|(wanted, engine)| self.unready(wanted, *engine)) {
            // A changed spec is a new release too.
            let is_unchanged = self
                .current
                .as_ref()
                .is_some_and(|it| it.generation == self.generation);
            return Decision::blocked(
                if is_unchanged {
                    self.stay()
                } else {
                    Turn::Wait
                },
                obstacle,
            );
        }
        let Some((_, first)) = self.provers().next() else {
            return Decision::free(Turn::Latest);
        };
        let ran = trail(first)
            .iter()
            .filter(|it| it.reference == self.reference);
        let (candidates, is_complete) = self.newer(ran.collect());
        let mut obstacles = Vec::new();
        let head = head.filter(|_| !is_complete);
        for revision in head.into_iter().chain(candidates) {
            if self.running() == Some(revision) {
                return self.remain(obstacles);
            }
            match self.unproved(revision) {
                None => return Decision::after(Turn::Take(revision.to_owned()), obstacles),
                Some(obstacle) => obstacles.push(obstacle),
            }
        }
        if !is_complete && head.is_none() {
            return Decision::free(Turn::AskSource);
        }
        self.remain(obstacles)
    }

    /// A dependency that is suspended, or refuses its latest commit, lists nothing newer. It is
    /// still the reason why nothing comes.
    fn remain(&self, mut obstacles: Vec<Obstacle>) -> Decision {
        let idle = self
            .provers()
            .find(|(_, engine)| engine.and_then(ready_condition).is_none());
        obstacles.extend(idle.map(|(wanted, _)| Obstacle::unready(wanted)));
        Decision::after(self.stay(), obstacles)
    }

    /// Those of the dependency's revisions that are known to be newer than the current one, newest
    /// first, and whether that leaves nothing to ask the source. Going back would prune what the
    /// current release added, so an order is never guessed.
    fn newer<'a>(&self, ran: Vec<&'a RevisionStatus>) -> (Vec<&'a str>, bool) {
        let own = ran
            .iter()
            .position(|it| self.running() == Some(&it.revision));
        let is_later = |it: &&&RevisionStatus| {
            self.current
                .as_ref()
                .is_none_or(|own| it.started_at > own.started_at)
        };
        let count = own.unwrap_or_else(|| ran.iter().take_while(is_later).count());
        let is_followed = self
            .provers()
            .next()
            .and_then(|(_, first)| trail(first).first())
            .is_some_and(|it| it.reference == self.reference);
        let names = ran[..count].iter().map(|it| &*it.revision);
        (names.collect(), is_followed && (own.is_some() || count > 0))
    }

    fn provers(&self) -> impl Iterator<Item = (&Dependency, Option<&Engine>)> {
        self.dependencies
            .iter()
            .copied()
            .filter(|(it, _)| it.same_revision())
    }

    /// The current revision, unless the Engine has been given another reference to follow.
    fn running(&self) -> Option<&str> {
        let current = self
            .current
            .as_ref()
            .filter(|it| it.reference == self.reference);
        current.map(|it| &*it.revision)
    }

    fn stay(&self) -> Turn {
        self.running()
            .map_or(Turn::Wait, |it| Turn::Take(it.to_owned()))
    }

    /// For a dependency without `sameRevision`.
    fn unready(&self, wanted: &Dependency, engine: Option<&Engine>) -> Option<Obstacle> {
        let Some(engine) = engine else {
            return Some(Obstacle::absent(wanted));
        };
        let Some(ready) = ready_condition(engine) else {
            return Some(Obstacle::unready(wanted));
        };
        // A condition's time is cut to the second, which must not cut the wait short.
        let since = ready.last_transition_time.0;
        let end = soaked(wanted, since.checked_add(1.second()).unwrap_or(since));
        let has_to_soak = wanted.ready_for().is_none_or(|it| !it.is_zero());
        (has_to_soak && end > self.now).then(|| Obstacle::soaking(wanted, "", end))
    }

    /// What keeps a revision from having passed in every dependency with `sameRevision`.
    fn unproved(&self, revision: &str) -> Option<Obstacle> {
        let at = format!(" at {}", revision.get(..12).unwrap_or(revision));
        self.provers().find_map(|(wanted, engine)| {
            if engine.is_none() {
                return Some(Obstacle::absent(wanted));
            }
            let entries = trail(engine).iter().filter(|it| it.revision == revision);
            // What was ready once and then was not has to prove itself again.
            let stays = entries.map_while(|it| Some((it.ready_since.as_ref()?.0, &it.ready_until)));
            let mut obstacle = None;
            for (since, until) in stays {
                let end = soaked(wanted, since);
                match until {
                    Some(until) if until.0 >= end => return None,
                    Some(_) => {}
                    // Another shard's clock may be ahead of ours.
                    None if end <= self.now.max(since) => return None,
                    None => obstacle = Some(Obstacle::soaking(wanted, &at, end)),
                }
            }
            obstacle.or_else(|| {
                Some(Obstacle::new(format!(
                    "Engine {} to be ready{at}{}",
                    wanted.name,
                    how_long(wanted)
                )))
            })
        })
    }
}

/// The `Ready` condition, if it is true and about the Engine as it is now.
fn ready_condition(engine: &Engine) -> Option<&Condition> {
    let (metadata, mut conditions) = (&engine.metadata, engine.status.as_ref()?.conditions.iter());
    let ready = conditions.find(|it| it.type_ == "Ready" && it.status == "True")?;
    (ready.observed_generation == metadata.generation && metadata.deletion_timestamp.is_none())
        .then_some(ready)
}

fn trail(engine: Option<&Engine>) -> &[RevisionStatus] {
    engine
        .and_then(|it| it.status.as_ref())
        .map_or(&[], |it| &it.revisions)
}

/// When `readyFor` is over. One that cannot be read never is.
fn soaked(wanted: &Dependency, since: Timestamp) -> Timestamp {
    let end = wanted.ready_for().and_then(|it| since.checked_add(it).ok());
    end.unwrap_or(Timestamp::MAX)
}

fn how_long(wanted: &Dependency) -> String {
    wanted
        .ready_for
        .as_ref()
        .map(|it| format!(" for {it}"))
        .unwrap_or_default()
}

impl Obstacle {
    fn new(text: String) -> Self {
        Self {
            text,
            ends_at: None,
        }
    }

    fn unready(wanted: &Dependency) -> Self {
        Self::new(format!("Engine {} to be ready", wanted.name))
    }

    fn absent(wanted: &Dependency) -> Self {
        Self::new(format!(
            "Engine {}, which does not exist or cannot be read",
            wanted.name
        ))
    }

    fn soaking(wanted: &Dependency, at: &str, end: Timestamp) -> Self {
        let text = format!(
            "Engine {} to stay ready{at}{}, until {end:.0}",
            wanted.name,
            how_long(wanted)
        );
        Self {
            text,
            ends_at: Some(end),
        }
    }
}

impl Decision {
    fn free(turn: Turn) -> Self {
        Self::after(turn, Vec::new())
    }

    fn blocked(turn: Turn, obstacle: Obstacle) -> Self {
        Self::after(turn, vec![obstacle])
    }

    /// `obstacles` are those of the newer revisions, newest first.
    fn after(turn: Turn, obstacles: Vec<Obstacle>) -> Self {
        Self {
            turn,
            changes_at: obstacles.iter().filter_map(|it| it.ends_at).min(),
            waits_for: obstacles.into_iter().next().map(|it| it.text),
        }
    }
}

#[cfg(test)]
mod tests {
    use secateur_crds::{EngineSpec, EngineStatus};
    use serde_json::json;

    use super::*;
    use crate::promotion::Trail;

    fn minute(count: i64) -> Timestamp {
        Timestamp::from_second(count * 60).unwrap()
    }

    /// `a+0` says that `a` was found ready at minute 0, and `a-5` that it was not at minute 5. `_+9`
    /// is a suspension. A capital is a commit of another branch.
    fn ran(runs: &str) -> Trail {
        let mut trail = Trail::default();
        for run in runs.split_whitespace() {
            let (revision, time) = (&run[..1], minute(run[2..].parse().unwrap()));
            let branch = if revision == revision.to_lowercase() {
                "main"
            } else {
                "other"
            };
            match revision {
                "_" => trail.look_away(time),
                _ => trail.note(revision, branch.into(), Some(1), &run[1..2] == "+", time),
            }
        }
        trail
    }

    /// At minute 100, with `readyFor: 30m`.
    fn decide(own: &str, others: &str, head: Option<&str>) -> Decision {
        let wanted = json!({"name": "staging", "sameRevision": true, "readyFor": "30m"});
        let wanted: Dependency = serde_json::from_value(wanted).unwrap();
        let engines = Vec::from_iter(others.split('|').map(|runs| {
            let mut engine = Engine::new("staging", EngineSpec::default());
            engine.status = Some(EngineStatus {
                revisions: ran(runs).0,
                ..EngineStatus::default()
            });
            engine
        }));
        let gate = Gate {
            dependencies: engines.iter().map(|it| (&wanted, Some(it))).collect(),
            reference: "main".into(),
            generation: Some(1),
            current: ran(own).0.into_iter().next(),
            now: minute(100),
        };
        gate.decide(head)
    }

    #[test]
    fn newest_commit_that_passed_is_taken_and_never_an_older_one() {
        let take = |it: &str| Turn::Take(it.into());
        for (case, own, others, head, expected) in [
            ("passed", "", "a+0", None, take("a")),
            ("still soaking", "", "a+80", None, Turn::Wait),
            ("never ready", "a+40", "a+0 b-50", None, take("a")),
            (
                "the branch moved on",
                "a+40",
                "a+0 b+50 c+85 d-90",
                None,
                take("b"),
            ),
            (
                "replaced too soon",
                "a+40",
                "a+0 b+50 c-60",
                None,
                take("a"),
            ),
            (
                "a break starts the time again",
                "a+40",
                "a+0 b+41 b-80 b+81",
                None,
                take("a"),
            ),
            (
                "failed after it had passed",
                "a+40",
                "a+0 b+41 b-90",
                None,
                take("a"),
            ),
            (
                "failed after we took it",
                "b+80",
                "a+0 b+41 b-90",
                None,
                take("b"),
            ),
            (
                "suspended too soon",
                "a+40",
                "a+0 b+50 _+60",
                None,
                take("a"),
            ),
            (
                "suspended after it passed",
                "a+40",
                "a+0 b+50 _+85 b+90",
                None,
                take("b"),
            ),
            (
                "the branch was reset",
                "b+61",
                "a+0 b+30 a+65",
                None,
                take("a"),
            ),
            (
                "every dependency",
                "",
                "a+0 b+30 c+60|a+0 b+35 c-70",
                None,
                take("b"),
            ),
            (
                "ahead of the dependency",
                "c+90",
                "a+0 b+40",
                None,
                Turn::AskSource,
            ),
            (
                "ahead, and at the head",
                "c+90",
                "a+0 b+40",
                Some("c"),
                take("c"),
            ),
            (
                "ahead, and behind the head",
                "c+90",
                "a+0 b+40",
                Some("d"),
                take("c"),
            ),
            (
                "our own is forgotten there",
                "a+10",
                "b+20 c-90",
                None,
                take("b"),
            ),
            ("new to the branch", "X+90", "a+0", Some("a"), take("a")),
            (
                "it tried another branch",
                "a+35",
                "a+0 X+40 a+90",
                None,
                take("a"),
            ),
            (
                "it follows another branch",
                "",
                "X+0 Y+40",
                None,
                Turn::AskSource,
            ),
            (
                "our head passed there",
                "",
                "X+0 Y+40",
                Some("X"),
                take("X"),
            ),
            (
                "our head never ran there",
                "",
                "X+0 Y+40",
                Some("z"),
                Turn::Wait,
            ),
        ] {
            assert_eq!(decide(own, others, head).turn, expected, "{case}");
        }
    }

    #[test]
    fn wait_is_explained_and_has_an_end() {
        let decision = decide("a+40", "a+0 b+80", None);
        let text = "Engine staging to stay ready at b for 30m, until 1970-01-01T01:50:00Z";
        assert_eq!(decision.waits_for.as_deref(), Some(text));
        assert_eq!(decision.changes_at, Some(minute(110)));
        let idle = decide("a+40", "a+0 _+50", None).waits_for;
        assert_eq!(idle.as_deref(), Some("Engine staging to be ready"));
    }
}
