//! Writes a component's `prune: false` and `onRemoval` onto its objects.
//!
//! They matter most once the component is gone from the Engine, and by then only the objects can say
//! what it had asked for.

use secateur_crds::{Component, OnRemoval};
use secateur_inventory::keeps::{NO_PRUNE, ON_REMOVAL};

use super::{Object, Phase};
use crate::hash;

/// Returns `false` for a delete hook that is to be left out. It would clean up after objects that stay.
pub(super) fn apply(object: &mut Object, component: &Component) -> bool {
    let (key, word) = match component.on_removal {
        _ if !component.prune() => NO_PRUNE,
        Some(OnRemoval::Keep) => (ON_REMOVAL, "keep"),
        Some(OnRemoval::Hold) => (ON_REMOVAL, "hold"),
        _ => return true,
    };
    if let Some(hook) = &mut object.hook {
        let before = hook.phases.len();
        (hook.phases).retain(|it| !matches!(it, Phase::PreDelete | Phase::PostDelete));
        return before == 0 || !hook.phases.is_empty();
    }
    object.body["metadata"]["annotations"][key] = word.into();
    object.hash = hash(&object.body, &[]);
    true
}
