//! Settles an object that two Kustomizations render differently, such as a Namespace that each gives
//! its own labels.
//!
//! Under Flux they overwrite each other in turn. An Engine refuses that, so the first one keeps it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use secateur_inventory::split_api_version;

use super::remarks::Remarks;
use super::resource::{is_flux, text};
use super::walk::{Built, Walk};
use super::{Part, exactly};

pub(super) fn settle(parts: &mut [Part<'_>], walk: &Walk, remarks: &mut Remarks) {
    let mut owners = BTreeMap::new();
    for (index, node) in walk.nodes.iter().enumerate() {
        let objects = node.built().into_iter().flat_map(Built::objects);
        // What is never applied must not take an object from what is.
        let is_applied = parts[index].restriction.is_none();
        for object in objects.filter(|it| !is_flux(it)) {
            let (group, metadata) = (text(&object["apiVersion"]), &object["metadata"]);
            let (group, kind) = (split_api_version(group).0, text(&object["kind"]));
            let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));
            let (owner, first) = match owners.entry((group, kind, namespace, name)) {
                Entry::Vacant(_) if !is_applied => continue,
                Entry::Vacant(entry) => *entry.insert((index, object)),
                Entry::Occupied(entry) => *entry.get(),
            };
            let marks = |index: usize| {
                let own = &parts[index].component;
                (&own.common_metadata, own.prune, own.on_removal)
            };
            if owner == index || (first == object && marks(owner) == marks(index)) {
                continue;
            }
            let omitted = exactly(group, kind, namespace, name);
            parts[index].component.omit.push(omitted);
            remarks.note(format!(
                "{} and {} both render {kind} {name}. Flux would let each overwrite the other, and \
                 here the first has it.",
                parts[owner].resource, parts[index].resource
            ));
        }
    }
}
