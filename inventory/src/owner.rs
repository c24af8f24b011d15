//! Defines the labels that mark an object as an engine's, and reads ownership back from them.
//!
//! The release crate puts [`Owner::labels`] on each rendered object. The applier and the delete
//! gate ask [`Owner::ownership`] before they overwrite or delete one.

use secateur_crds::Engine;

use crate::{Metadata, OwnerReference, hex, sha256};

/// The label that tells apart two engines with the same name and different target namespaces.
pub const OWNER_ID_LABEL: &str = "secateur.dev/owner-id";
/// The annotation that holds the SHA-256 of the manifest that was last applied.
pub const HASH_ANNOTATION: &str = "secateur.dev/hash";

/// The owner label of a MultiClusterHub's objects.
pub const HUB_LABEL: &str = "installer.name";
/// The second label of a hub's objects. A hub is namespaced, so its name alone does not identify it.
pub const HUB_NAMESPACE_LABEL: &str = "installer.namespace";
/// The owner label of the multicluster engine's objects.
const OPERATOR_LABEL: &str = "backplaneconfig.name";

/// An engine, as the labels on its objects name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    /// The key of the owner label, which the Engine can choose.
    pub label: String,
    /// The Engine's name, which is the value of the owner label.
    pub name: String,
    /// The Engine's `targetNamespace`, where its records are stored.
    pub namespace: String,
    /// The value of [`OWNER_ID_LABEL`]: a digest of the namespace and the name.
    pub id: String,
}

/// Whose a live object is, going by its labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// It has our owner label, and either our owner-id or none.
    Ours,
    /// It lacks the owner label, and has no other engine's owner-id.
    Nobodys,
    /// The owner label has this other name.
    OtherEngine(String),
    /// It has this other owner-id: our name in another namespace, or another owner label.
    OtherInstall(String),
}

impl Owner {
    /// The owner that this Engine's objects are labelled with.
    pub fn of(engine: &Engine) -> Self {
        let name = engine.metadata.name.clone().unwrap_or_default();
        let namespace = engine.spec.target_namespace.clone();
        Self {
            label: engine.spec.owner_label().to_owned(),
            id: hex(&sha256([&namespace, &name])[..10]),
            name,
            namespace,
        }
    }

    /// The owner label and the owner-id, as the keys and values to put on an object.
    pub fn labels(&self) -> [(&str, &str); 2] {
        [(&self.label, &self.name), (OWNER_ID_LABEL, &self.id)]
    }

    /// A label selector for this engine's objects. It leaves out the owner-id, which objects that
    /// the Go operator made do not have, so check each match with [`owns`](Self::owns).
    pub fn selector(&self) -> String {
        format!("{}={}", self.label, self.name)
    }

    /// Judges whose an object is. It is ours if it has our owner label and no other engine's
    /// owner-id. A missing owner-id is accepted, so that the objects of the Go operator, which
    /// secateur replaces, count as ours (rule 3 in docs/safety-rules.md).
    pub fn ownership(&self, live: &Metadata) -> Ownership {
        let other_id = live.label(OWNER_ID_LABEL).filter(|id| *id != self.id);
        match (live.label(&self.label), other_id) {
            (Some(name), _) if name != self.name => Ownership::OtherEngine(name.to_owned()),
            (_, Some(id)) => Ownership::OtherInstall(id.to_owned()),
            (Some(_), None) if self.label == HUB_LABEL => self.ownership_under_hub(live),
            (Some(_), None) => Ownership::Ours,
            (None, None) => Ownership::Nobodys,
        }
    }

    /// A hub's object needs both of its labels. One that moved to the multicluster engine keeps them
    /// and gains the engine's, so that label wins.
    fn ownership_under_hub(&self, live: &Metadata) -> Ownership {
        let is_here = live.label(HUB_NAMESPACE_LABEL) == Some(&self.namespace);
        match live.label(OPERATOR_LABEL) {
            Some(engine) => Ownership::OtherEngine(engine.to_owned()),
            None if is_here || live.label(OWNER_ID_LABEL).is_some() => Ownership::Ours,
            None => Ownership::Nobodys,
        }
    }

    /// Whether the object is [`Ownership::Ours`].
    pub fn owns(&self, live: &Metadata) -> bool {
        self.ownership(live) == Ownership::Ours
    }

    /// The object's controller, unless that is this Engine or the MultiClusterEngine of its name.
    ///
    /// Controllers copy labels to what they create, so an object with such a parent may carry our
    /// label without being ours to prune (rule 17 in docs/safety-rules.md).
    pub fn parent_of<'a>(&self, live: &'a Metadata) -> Option<&'a OwnerReference> {
        let is_us = |reference: &OwnerReference| {
            reference.name == self.name
                && (reference.is_engine() || reference.is_multicluster_engine())
        };
        live.controller().filter(|reference| !is_us(reference))
    }

    /// Whether the object has an owner reference to the Go operator's MultiClusterEngine of our
    /// name. Deleting that resource could then make the garbage collector delete the object.
    pub fn is_tied_to_operator(&self, live: &Metadata) -> bool {
        self.references_without_operator(live).len() < live.owner_references.len()
    }

    /// The object's owner references, without any to the MultiClusterEngine of our name.
    pub fn references_without_operator<'a>(&self, live: &'a Metadata) -> Vec<&'a OwnerReference> {
        let references = live.owner_references.iter();
        references
            .filter(|reference| !reference.is_multicluster_engine() || reference.name != self.name)
            .collect()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use secateur_crds::EngineSpec;
    use serde_json::{Value, json};

    use super::*;

    pub(crate) fn owner() -> Owner {
        let spec = EngineSpec {
            target_namespace: "home".into(),
            ..EngineSpec::default()
        };
        Owner::of(&Engine::new("mce", spec))
    }

    fn metadata(value: Value) -> Metadata {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn owner_id_is_a_stored_format() {
        assert_eq!(owner().id, "c8de5e53556162e6efee");
    }

    #[test]
    fn rule_03_ours_needs_our_label_and_no_other_owner_id() {
        use Ownership::*;
        let owner = owner();
        for (name, id, expected) in [
            (Some("mce"), Some(owner.id.as_str()), Ours),
            (Some("mce"), None, Ours),
            (None, Some(&owner.id), Nobodys),
            (None, None, Nobodys),
            (Some("hub"), None, OtherEngine("hub".into())),
            (Some("mce"), Some("b2"), OtherInstall("b2".into())),
            (None, Some("b2"), OtherInstall("b2".into())),
        ] {
            let mut live = Metadata::default();
            for (key, value) in [(owner.label.as_str(), name), (OWNER_ID_LABEL, id)] {
                live.labels.extend(value.map(|v| (key.into(), v.into())));
            }
            assert_eq!(owner.ownership(&live), expected, "{name:?} {id:?}");
        }
    }

    #[test]
    fn rule_03_a_hubs_object_has_both_labels_and_not_the_engines() {
        use Ownership::*;
        let hub = Owner {
            label: HUB_LABEL.into(),
            ..owner()
        };
        let (name, home) = (HUB_LABEL, HUB_NAMESPACE_LABEL);
        for (labels, expected) in [
            (json!({name: "mce", home: "home"}), Ours),
            (json!({name: "mce", OWNER_ID_LABEL: hub.id}), Ours),
            (json!({name: "mce"}), Nobodys),
            (json!({home: "home"}), Nobodys),
            (json!({name: "mce", home: "other"}), Nobodys),
            (json!({name: "b", home: "home"}), OtherEngine("b".into())),
            (
                json!({name: "mce", home: "home", OPERATOR_LABEL: "engine"}),
                OtherEngine("engine".into()),
            ),
        ] {
            let live = metadata(json!({"labels": labels}));
            assert_eq!(hub.ownership(&live), expected, "{labels}");
        }
    }

    #[test]
    fn rule_17_child_needs_a_controller_that_is_not_the_engine() {
        let mce = "multicluster.openshift.io/v1";
        for (api_version, kind, name, controller, is_child) in [
            ("apps/v1", "Deployment", "web", true, true),
            ("apps/v1", "Deployment", "web", false, false),
            (mce, "MultiClusterEngine", "mce", true, false),
            (mce, "MultiClusterEngine", "other", true, true),
            ("secateur.dev/v1alpha1", "Engine", "mce", true, false),
            ("storage.example.com/v1", "Engine", "mce", true, true),
        ] {
            let live = metadata(json!({"ownerReferences": [
                {"apiVersion": api_version, "kind": kind, "name": name, "controller": controller},
            ]}));
            let found = owner().parent_of(&live).is_some();
            assert_eq!(found, is_child, "{api_version} {kind} {name} {controller}");
        }
    }
}
