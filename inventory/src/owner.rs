use secateur_crds::Engine;

use crate::{Metadata, OwnerReference, hex, sha256};

/// Tells apart two engines of one name in different namespaces.
pub const OWNER_ID_LABEL: &str = "secateur.dev/owner-id";
/// The SHA-256 of the manifest that was last applied.
pub const HASH_ANNOTATION: &str = "secateur.dev/hash";

/// An engine, as its marks name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub label: String,
    pub name: String,
    pub namespace: String,
    pub id: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ownership {
    Ours,
    Nobodys,
    /// The owner label has this other name.
    OtherEngine(String),
    /// It has this other owner-id: our name in another namespace, or another owner label.
    OtherInstall(String),
}

impl Owner {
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

    pub fn labels(&self) -> [(&str, &str); 2] {
        [(&self.label, &self.name), (OWNER_ID_LABEL, &self.id)]
    }

    /// Leaves out the owner-id, which objects from before tracking lack.
    pub fn selector(&self) -> String {
        format!("{}={}", self.label, self.name)
    }

    /// Rule 3.
    pub fn ownership(&self, live: &Metadata) -> Ownership {
        let other_id = live.label(OWNER_ID_LABEL).filter(|id| *id != self.id);
        match (live.label(&self.label), other_id) {
            (Some(name), _) if name != self.name => Ownership::OtherEngine(name.to_owned()),
            (_, Some(id)) => Ownership::OtherInstall(id.to_owned()),
            (Some(_), None) => Ownership::Ours,
            (None, None) => Ownership::Nobodys,
        }
    }

    pub fn owns(&self, live: &Metadata) -> bool {
        self.ownership(live) == Ownership::Ours
    }

    /// Rule 17: the controller of an object that merely inherited the label.
    pub fn parent_of<'a>(&self, live: &'a Metadata) -> Option<&'a OwnerReference> {
        let is_us = |reference: &OwnerReference| {
            reference.name == self.name
                && (reference.is_engine() || reference.is_multicluster_engine())
        };
        live.controller().filter(|reference| !is_us(reference))
    }

    /// Whether deleting the MultiClusterEngine of our name would collect the object.
    pub fn is_tied_to_operator(&self, live: &Metadata) -> bool {
        self.references_without_operator(live).len() < live.owner_references.len()
    }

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
