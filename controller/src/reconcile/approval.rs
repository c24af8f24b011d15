//! The `secateur.dev/approve` annotation, with which a person lets held objects be deleted.
//!
//! Its value is the digest of those objects. The controller removes it once they are all gone. A
//! person who removes it sooner takes the approval back.

use std::collections::BTreeSet;

use secateur_applier::Approval;

/// The digest that was accepted, and the objects of it that are left. Pruning part of a set changes
/// its digest, so the annotation alone would turn stale halfway.
#[derive(Default)]
pub(super) struct Approvals(Option<(String, BTreeSet<String>)>);

impl Approvals {
    pub(super) fn of(&mut self, annotation: Option<&str>) -> Approval {
        self.0.take_if(|(digest, _)| annotation != Some(digest));
        match (&self.0, annotation) {
            (Some((_, left)), _) => Approval::Carried(left.clone()),
            (None, Some(digest)) => Approval::Digest(digest.to_owned()),
            (None, None) => Approval::None,
        }
    }

    /// Notes which of the objects that `digest` approved are still to be deleted.
    pub(super) fn leave(&mut self, digest: &str, left: BTreeSet<String>) {
        self.0 = Some((digest.to_owned(), left));
    }

    pub(super) fn is_spent(&self) -> bool {
        self.0.as_ref().is_some_and(|(_, left)| left.is_empty())
    }

    /// The same digest can be given again later, for the same objects.
    pub(super) fn clear(&mut self) {
        self.0 = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rest_of_an_approval_is_carried_only_while_its_annotation_stays() {
        let (mut approvals, left) = (Approvals::default(), BTreeSet::from(["a".to_owned()]));
        approvals.leave("d1", left.clone());
        assert_eq!(approvals.of(Some("d1")), Approval::Carried(left));
        assert_eq!(approvals.of(None), Approval::None);
        assert_eq!(approvals.of(Some("d1")), Approval::Digest("d1".into()));
    }
}
