//! Which release of a component this is. The facts are frozen for as long as its inputs are.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::{Entries, Facts, ObjectId};

use super::{Part, Phase, stored};

/// What came before, for each enabled component that has a past.
pub type History = BTreeMap<String, Past>;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Past {
    /// Of the operator's install or of a Helm release, only `revision` is known.
    pub facts: Facts,
    /// As an autoscaler or a person set them through `/scale`.
    pub replicas: Option<i32>,
    /// The entries that were hooks.
    pub hooks: Entries,
    /// What a Secret says that its values were drawn from, where the record that said so is lost.
    pub drawn_from: Option<String>,
}

pub(crate) fn next(past: Option<&Facts>, input_digest: String, now: i64) -> Facts {
    let mut facts = past.cloned().unwrap_or_default();
    if facts.input_digest == input_digest {
        // A removal may have begun and been called off.
        facts
            .hooks_done
            .retain(|done| !Phase::DELETE.iter().any(|p| done.starts_with(p.name())));
        return facts;
    }
    // The hooks that have succeeded may have put the values of the first try to use already.
    let corrects_install = facts.revision > 0 && facts.install && facts.pending;
    let first_try = facts.drawn_from.take().unwrap_or(facts.input_digest);
    if !corrects_install {
        facts.install_hooks.clear();
    }
    Facts {
        install: facts.revision == 0 || corrects_install,
        drawn_from: (corrects_install && facts.seeded != Some(false)).then_some(first_try),
        seeded: Some(false),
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

/// Adds what is known only once the component is rendered. `manifests` are its objects but hooks.
pub(super) fn settle(part: &mut Part, manifests: &BTreeSet<ObjectId>) {
    let has_hooks = part
        .hooks
        .iter()
        .any(|hook| part.phases().iter().any(|p| hook.runs_in(*p)));
    let facts = &mut part.facts;
    facts.pending &= facts.install || has_hooks;
    let hooks = part.hooks.iter().map(|hook| &hook.id);
    let hooks = hooks.chain(part.install_only.keys());
    facts.hooks = (hooks
        .filter(|id| !manifests.contains(id))
        .map(ObjectId::key))
    .collect();
    // A record from before this fact is not rewritten only to gain it.
    facts.seeded = facts.seeded.map(|seeded| seeded || part.used_seed);
    facts.delete_hooks = stored::digest(&part.hooks);
    facts.source_replicas = part.scaling.as_ref().map(|scaling| scaling.source_replicas);
    let keys: Vec<_> = match facts.started_jobs.is_empty() {
        true => Vec::new(),
        false => part.entries.keys().map(|id| id.key()).collect(),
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
}
