//! The one gate that every delete passes.
//!
//! A DELETE request cannot be built without a [`Permit`], and only this module can make one. The
//! planner sets up a [`Gate`] with what is rendered and what is held, and [admits](Gate::admit)
//! each delete that its plan shows. The executor then [passes](Gate::pass) the object as it has
//! just read it. See rule 20 in docs/safety-rules.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::keeps::{self, Keep, Occasion};
use crate::{ENGINE_LABEL, Keeper, Metadata, ObjectId, Owner, kinds};

/// The reason for a delete, which decides the checks that it must pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Purpose {
    /// No component renders the object any more.
    Prune,
    /// A hook's delete policy asks for it.
    Hook,
    /// The object is created again at once, because an immutable field of it has to change.
    Replace,
}

/// What the plan knew when it admitted a delete.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Terms {
    /// Whether the object's component is being upgraded or removed.
    pub occasion: Occasion,
    /// The `namespace/name` of an adopted Helm release, whose marks count as ours.
    pub helm_release: Option<String>,
    /// The UID of someone else's object that the plan takes over.
    pub adopted_uid: Option<String>,
    /// Whether a person approved the delete, as a mark such as `Prune=confirm` requires.
    pub is_approved: bool,
    /// Whether something that the object owns has to stay. The delete then tells the garbage
    /// collector to leave the object's dependants.
    pub spares_dependants: bool,
}

/// Why the gate refuses a delete.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Denial {
    /// The plan did not show this delete.
    Unplanned,
    /// A component still renders the object as a manifest.
    Rendered,
    /// The plan holds the object back from deletion.
    Held,
    /// The object has this mark, which asks for a person's approval, and none was given.
    Unconfirmed(String),
    /// The object is not ours, is another object's child, or is marked to be kept.
    Kept(Keep),
}

/// Permission to delete one object, in exactly the state that was judged. It cannot be cloned, and
/// the delete consumes it.
#[derive(Debug)]
pub struct Permit {
    id: ObjectId,
    uid: String,
    resource_version: String,
    spares_dependants: bool,
}

/// The deletes of one plan. The default admits none.
#[derive(Debug, Default)]
pub struct Gate {
    manifests: BTreeSet<ObjectId>,
    held: BTreeSet<ObjectId>,
    admitted: BTreeMap<(Purpose, ObjectId), Terms>,
}

impl Gate {
    /// Makes a gate that admits nothing yet. `manifests` are the objects that any component renders
    /// other than as a hook, and `held` are those that the plan holds back.
    pub fn new(manifests: BTreeSet<ObjectId>, held: BTreeSet<ObjectId>) -> Self {
        Self {
            manifests,
            held,
            admitted: BTreeMap::new(),
        }
    }

    /// Makes a delete part of the plan. It is refused if the object is held, or if it is still
    /// rendered and the purpose is not to replace it.
    pub fn admit(&mut self, purpose: Purpose, id: &ObjectId, terms: Terms) -> Result<(), Denial> {
        self.check_plan(purpose, id)?;
        self.admitted.insert((purpose, id.clone()), terms);
        Ok(())
    }

    /// Judges an admitted delete against the object as it was just read, and issues the permit. The
    /// checks are repeated because the object may have changed owner or gained a keep mark since
    /// the plan was made.
    pub fn pass(
        &self,
        purpose: Purpose,
        id: &ObjectId,
        live: &Metadata,
        owner: &Owner,
    ) -> Result<Permit, Denial> {
        self.check_plan(purpose, id)?;
        let terms = self.admitted.get(&(purpose, id.clone()));
        let terms = terms.ok_or(Denial::Unplanned)?;
        let helm_release = terms.helm_release.as_deref();
        let is_adopted = terms.adopted_uid.as_ref() == Some(&live.uid);
        let not_ours = keeps::keep_if_not_ours(live, owner, helm_release).filter(|_| !is_adopted);
        // A Job or Pod can run again only by being deleted and recreated, so honouring a keep mark
        // on one would stop its hook for good.
        let ignores_marks = purpose == Purpose::Hook && kinds::runs_to_an_end(&id.kind);
        let keep = match purpose {
            Purpose::Prune => keeps::keep(live, owner, helm_release, terms.occasion),
            _ if ignores_marks => not_ours,
            _ => not_ours.or_else(|| keeps::keep_if_marked(live, terms.occasion)),
        };
        if let Some(keep) = keep {
            return Err(Denial::Kept(keep));
        }
        match keeps::asks_for_confirmation(live, terms.occasion) {
            Some(mark) if !terms.is_approved && !ignores_marks => Err(Denial::Unconfirmed(mark)),
            _ => Ok(Permit::new(id, live, terms.spares_dependants)),
        }
    }

    /// Issues a permit for an object that secateur stores for itself: a record, the Lease or one of
    /// its own Secrets. No plan lists these, so they need not be admitted. They must be this
    /// engine's, and in its namespace.
    pub fn pass_bookkeeping(
        &self,
        id: &ObjectId,
        live: &Metadata,
        owner: &Owner,
    ) -> Result<Permit, Denial> {
        self.check_plan(Purpose::Prune, id)?;
        let is_ours = match id.kind.pair() {
            kinds::RECORD => {
                matches!(Keeper::of(live, owner), Keeper::Us | Keeper::Operator)
            }
            kinds::SECRET | ("coordination.k8s.io", "Lease") => {
                id.name.starts_with("secateur-") && live.label(ENGINE_LABEL) == Some(&owner.name)
            }
            _ => false,
        };
        if is_ours && id.namespace.as_ref() == Some(&owner.namespace) {
            Ok(Permit::new(id, live, false))
        } else {
            Err(Denial::Kept(Keep::NotLabelled))
        }
    }

    fn check_plan(&self, purpose: Purpose, id: &ObjectId) -> Result<(), Denial> {
        if self.held.contains(id) {
            Err(Denial::Held)
        } else if purpose != Purpose::Replace && self.manifests.contains(id) {
            Err(Denial::Rendered)
        } else {
            Ok(())
        }
    }
}

impl Permit {
    fn new(id: &ObjectId, live: &Metadata, spares_dependants: bool) -> Self {
        Self {
            id: id.clone(),
            uid: live.uid.clone(),
            resource_version: live.resource_version.clone(),
            spares_dependants,
        }
    }

    /// The object that may be deleted.
    pub fn id(&self) -> &ObjectId {
        &self.id
    }

    /// The body of the DELETE request, which ties it to the state that was judged.
    pub fn delete_options(&self) -> serde_json::Value {
        serde_json::json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            // The policy is always given, since the default for a Job would leave its pods behind.
            "propagationPolicy": if self.spares_dependants { "Orphan" } else { "Background" },
            // The object can be recreated or relabelled after it was judged. The server must then
            // refuse the delete.
            "preconditions": {"uid": self.uid, "resourceVersion": self.resource_version},
        })
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unplanned => f.write_str("the plan did not show that"),
            Self::Rendered => f.write_str("a component renders it"),
            Self::Held => f.write_str("it is held"),
            Self::Unconfirmed(mark) => f.write_str(mark),
            Self::Kept(keep) => keep.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::GroupKind;
    use crate::owner::tests::owner;

    fn id(api_version: &str, kind: &str, name: &str) -> ObjectId {
        GroupKind::of(api_version, kind).object(Some("home"), name)
    }

    fn ours(options: &str) -> Metadata {
        let mut live = Metadata::default();
        live.labels.insert(owner().label, owner().name);
        let key = "argocd.argoproj.io/sync-options".to_owned();
        live.annotations.insert(key, options.to_owned());
        live
    }

    #[test]
    fn rule_20_every_purpose_meets_the_same_checks() {
        let [free, rendered, held] = ["free", "rendered", "held"].map(|n| id("v1", "Secret", n));
        for purpose in [Purpose::Prune, Purpose::Hook, Purpose::Replace] {
            let mut gate = Gate::new([rendered.clone()].into(), [held.clone()].into());
            let passes = |gate: &Gate, id, live| gate.pass(purpose, id, &live, &owner()).map(drop);
            assert_eq!(passes(&gate, &free, ours("")), Err(Denial::Unplanned));
            let admitted =
                [&free, &rendered, &held].map(|id| gate.admit(purpose, id, Terms::default()));
            let of_rendered = (purpose == Purpose::Replace)
                .then_some(())
                .ok_or(Denial::Rendered);
            assert_eq!(
                admitted,
                [Ok(()), of_rendered, Err(Denial::Held)],
                "{purpose:?}"
            );
            assert_eq!(passes(&gate, &free, ours("")), Ok(()));
            assert_eq!(passes(&gate, &held, ours("")), Err(Denial::Held));
            assert_eq!(
                passes(&gate, &free, Metadata::default()),
                Err(Denial::Kept(Keep::NotLabelled))
            );
            let marked =
                ["Prune=false", "Prune=confirm"].map(|mark| passes(&gate, &free, ours(mark)));
            assert!(matches!(
                marked,
                [Err(Denial::Kept(_)), Err(Denial::Unconfirmed(_))]
            ));
        }
    }

    #[test]
    fn rule_20_bookkeeping_is_only_what_this_engine_stored() {
        let mut labelled = Metadata::default();
        labelled.labels.insert(ENGINE_LABEL.into(), owner().name);
        for (id, live, expected) in [
            (id("v1", "Secret", "secateur-seed-mce"), &labelled, true),
            (id("v1", "Secret", "secateur-seed-mce"), &ours(""), false),
            (id("v1", "Secret", "login"), &labelled, false),
            (id("v1", "ConfigMap", "secateur-seed-mce"), &labelled, false),
        ] {
            let passed = Gate::default().pass_bookkeeping(&id, live, &owner());
            assert_eq!(passed.is_ok(), expected, "{id}");
        }
    }
}
