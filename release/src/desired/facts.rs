//! Decides whether a component is at a new release, and works out that release's facts.
//!
//! Helm counts a new revision at each `helm upgrade`, but a controller renders at every event. So
//! the revision, the time and `.Release.IsInstall` stay as recorded until the chart or its values
//! change, and an unchanged component renders the same objects each time. `next` runs before the
//! render, and `settle` after it.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::Lifecycle;
use secateur_inventory::{Entries, Facts, ObjectId};

use super::{Phase, RenderedComponent, stored};
use crate::Particulars;

/// The past of each enabled component that has one, by name. The applier reads it from the cluster
/// and passes it to the render.
pub type History = BTreeMap<String, Past>;

/// What is known about a component's last release.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Past {
    /// The recorded facts. If the Go operator or Helm made the install, only `revision` is known.
    pub facts: Facts,
    /// The replicas that an autoscaler or a person set through the record's `/scale`.
    pub replicas: Option<i32>,
    /// The entries that were hooks.
    pub hooks: Entries,
    /// The input digest from a Secret's [`DRAWN_FROM`](crate::DRAWN_FROM) annotation, for when the
    /// record that held it is lost.
    pub drawn_from: Option<String>,
}

/// The facts to render with: the recorded ones if the inputs are unchanged, and otherwise those of
/// the next revision. Whatever follows a rollback is a new revision.
pub(crate) fn next(past: Option<&Facts>, input_digest: String, now: i64) -> Facts {
    let facts = past.cloned().unwrap_or_default();
    if facts.input_digest != input_digest {
        following(facts, input_digest, now)
    } else if facts.rollback {
        // The source has come back to what is running, so its passwords stay as they are.
        Facts {
            drawn_from: facts.drawn_from.clone(),
            ..following(facts, input_digest, now)
        }
    } else {
        unchanged(facts)
    }
}

/// The facts of a rollback to the render that had these `particulars`. A component that is at that
/// render already keeps its own.
pub(crate) fn restored(past: Option<&Facts>, particulars: &Particulars, now: i64) -> Facts {
    let facts = past.cloned().unwrap_or_default();
    if facts.input_digest == particulars.input_digest {
        return unchanged(facts);
    }
    Facts {
        rollback: true,
        seeded: Some(particulars.seeded),
        drawn_from: particulars.drawn_from.clone(),
        ..following(facts, particulars.input_digest.clone(), now)
    }
}

/// A removal may have begun and been called off. Its delete hooks are forgotten, so that they run
/// again at the next removal.
fn unchanged(mut facts: Facts) -> Facts {
    let is_for_delete = |done: &str| Phase::DELETE.iter().any(|it| done.starts_with(it.name()));
    facts.hooks_done.retain(|done| !is_for_delete(done));
    facts
}

fn following(mut facts: Facts, input_digest: String, now: i64) -> Facts {
    // New inputs for an unfinished install are still that install, and keep its random values. The
    // hooks that have succeeded may have put those values to use already.
    let corrects_install = facts.revision > 0 && facts.install && facts.pending;
    let first_try = facts.drawn_from.take().unwrap_or(facts.input_digest);
    if !corrects_install {
        facts.install_hooks.clear();
    }
    Facts {
        install: facts.revision == 0 || corrects_install,
        drawn_from: (corrects_install && facts.seeded != Some(false)).then_some(first_try),
        seeded: Some(false),
        rollback: false,
        failure: None,
        failed_hook: None,
        revision: facts.revision.saturating_add(1),
        input_digest,
        time: now,
        pending: true,
        hooks_done: Default::default(),
        ..facts
    }
}

/// Adds the facts that are known only after the render. `manifests` are the component's objects
/// other than hooks.
pub(super) fn settle(component: &mut RenderedComponent, manifests: &BTreeSet<ObjectId>) {
    let has_hooks = component
        .hooks
        .iter()
        .any(|hook| component.all_phases().any(|phase| hook.runs_in(phase)));
    let facts = &mut component.facts;
    facts.pending &= facts.install || has_hooks;
    facts.waves = component.settings.lifecycle() == Lifecycle::Argo;
    let hooks = component.hooks.iter().map(|hook| &hook.id);
    let hooks = hooks.chain(component.install_only.keys());
    facts.hooks = (hooks
        .filter(|id| !manifests.contains(id))
        .map(ObjectId::key))
    .collect();
    // `None` stays `None`, so that a record without this fact is not rewritten only to gain it.
    facts.seeded = facts.seeded.map(|seeded| seeded || component.used_seed);
    facts.delete_hooks = stored::digest(&component.hooks);
    facts.source_replicas = component
        .scaling
        .as_ref()
        .map(|scaling| scaling.source_replicas);
    let keys: Vec<_> = if facts.started_jobs.is_empty() {
        Vec::new()
    } else {
        component.entries.keys().map(|id| id.key()).collect()
    };
    facts.started_jobs.retain(|key, _| keys.contains(key));
    facts.ended_jobs.retain(|key, _| keys.contains(key));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_change_only_with_the_inputs() {
        let summary = |facts: &Facts| (facts.revision, facts.install, facts.time);
        let mut first = next(None, "a".into(), 10);
        assert_eq!(summary(&first), (1, true, 10));
        first.seeded = Some(true);
        let mut retried = next(Some(&first), "b".into(), 20);
        assert_eq!(
            summary(&retried),
            (2, true, 20),
            "an install that never finished"
        );
        retried.seeded = Some(true);
        let again = next(Some(&retried), "c".into(), 30);
        assert_eq!(again.drawn_from.as_deref(), Some("a"), "nothing is redrawn");
        first.pending = false;
        assert_eq!(next(Some(&first), "a".into(), 20), first);
        assert_eq!(summary(&next(Some(&first), "b".into(), 20)), (2, false, 20));
    }

    #[test]
    fn a_rollback_is_one_revision_and_the_source_that_follows_it_another() {
        let earlier = Particulars {
            input_digest: "a".into(),
            drawn_from: Some("first try".into()),
            ..Particulars::default()
        };
        let mut bad = next(None, "b".into(), 10);
        bad.pending = false;
        let back = restored(Some(&bad), &earlier, 20);
        assert_eq!((back.revision, back.rollback), (2, true));
        assert_eq!(restored(Some(&back), &earlier, 30), back);
        let reverted = next(Some(&back), "a".into(), 30);
        assert_eq!((reverted.revision, reverted.rollback), (3, false));
        assert_eq!(reverted.drawn_from, earlier.drawn_from);
        assert_eq!(restored(Some(&reverted), &earlier, 40), reverted);
    }
}
