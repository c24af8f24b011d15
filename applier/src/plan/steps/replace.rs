//! Decides whether an object with an immutable field is deleted and made again.
//!
//! `steps` comes here when a dry run says that a field cannot change. That is an error unless the
//! manifest opts in, because deleting an object can lose more than its author expects. A replace is
//! a delete, so it passes the same holds and gate as a prune (rules 13 and 20 in
//! docs/safety-rules.md).

use secateur_inventory::gate::{Purpose, Terms};
use secateur_inventory::keeps::{Occasion, keep_if_marked};
use secateur_inventory::{Metadata, kinds};
use secateur_release::Object;

use super::{Decider, Step};
use crate::Action;
use crate::error::{Fault, Result};
use crate::observe::deletes_claims;
use crate::plan::{StepReason, deletes, holds};

/// Whether the manifest permits deleting the object to change an immutable field.
pub(crate) fn asks_for_replace(object: &Object) -> bool {
    object.annotation("secateur.dev/recreate") == Some("true")
        || object.has_sync_option("Force=true")
}

impl Decider<'_> {
    /// Turns `step` into a replace or a hold, or fails. `fields` are those that the server will not
    /// change.
    pub(super) fn replace(
        &mut self,
        object: &Object,
        live: &Metadata,
        step: Step,
        fields: &str,
    ) -> Result<Step> {
        let may_replace = asks_for_replace(object)
            && !kinds::holds_data(&object.id.kind)
            && step.action != Action::Adopt
            && keep_if_marked(live, Occasion::Upgrade).is_none();
        if !may_replace {
            return Err(immutable(object, fields.to_owned()).into());
        }
        let hold = self.schedule.held_replaces.get(&object.id).cloned();
        let mut terms = self.terms_of_remaking(object);
        // `Some(None)` means that the replace was held and has been approved.
        terms.is_approved = hold == Some(None);
        if terms.spares_dependants && object.id.kind.pair() == kinds::STATEFUL_SET {
            self.schedule.notes.push(format!(
                "{} is replaced without its pods, so that its claims stay. The new one takes over \
                 the pods that its selector matches; delete any others by hand.",
                object.id
            ));
        }
        let reason = StepReason::Immutable {
            fields: fields.to_owned(),
            spares_dependants: terms.spares_dependants,
            hold: hold.flatten(),
        };
        Ok(
            match self
                .schedule
                .gate
                .admit(Purpose::Replace, &object.id, terms)
            {
                Ok(()) => Step {
                    action: Action::Replace,
                    reason,
                    ..step
                },
                Err(_) => Step::new(Action::Hold, reason),
            },
        )
    }

    /// The terms for deleting an object that is still rendered, in a replace or by a hook's policy.
    /// Nobody asked to lose data by that, so it takes no claim along, and nothing else that has to
    /// stay.
    pub(super) fn terms_of_remaking(&mut self, object: &Object) -> Terms {
        let live = self.inputs.observed.live(&object.id);
        let contents = holds::taken_along(self.inputs, &object.id, &mut self.schedule.questions);
        let mut terms = deletes::terms(self.inputs, &object.component);
        terms.spares_dependants = contents.is_some_and(|contents| contents.takes_claims)
            || deletes_claims(&object.id, &object.body)
            || live.is_some_and(|live| self.owners.contains(live.metadata.uid.as_str()));
        terms
    }
}

/// The error for a change to immutable fields, with the advice that fits this object.
pub(crate) fn immutable(object: &Object, fields: String) -> Fault {
    let advice = if kinds::holds_data(&object.id.kind) {
        "this kind is never replaced, so undo that change or give the object a new name"
    } else if asks_for_replace(object) {
        "it is replaced only if it is already ours and carries no keep mark"
    } else {
        "undo that change, or annotate it `secateur.dev/recreate: \"true\"` to have it replaced"
    };
    Fault::Immutable {
        id: object.id.clone(),
        fields,
        advice,
    }
}
