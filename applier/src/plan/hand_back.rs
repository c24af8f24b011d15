//! Works out how each object changes when an install is handed back.
//!
//! An object loses our marks and our entries in `managedFields`, and nothing else. If it goes back to
//! an operator or to Helm, it also gets what they would have given it when they created it.

use std::collections::BTreeMap;

use secateur_cluster::MANAGER;
use secateur_inventory::{FINALIZER, ManagedFields, Metadata, ObjectId, Owner, kinds};
use secateur_release::Operator;
use serde_json::{Value, json};

use crate::fields::set;

const OUR_PREFIX: &str = "secateur.dev/";
/// A chart's author sets this one.
const RECREATE: &str = "secateur.dev/recreate";

/// Helm's field manager, which is the name of its program.
pub(crate) const HELM: &str = "helm";

/// Who gets the objects.
#[derive(Clone, Copy)]
pub(crate) struct Heir<'a> {
    pub(crate) owner: &'a Owner,
    pub(crate) operator: Option<&'a Operator>,
    /// Set for an object that goes to Helm.
    pub(crate) helm: Option<HelmShare<'a>>,
}

/// How an object belongs to a Helm release.
#[derive(Clone, Copy)]
pub(crate) enum HelmShare<'a> {
    /// The release's manifest has it, so Helm updates and deletes it.
    Listed { namespace: &'a str, name: &'a str },
    /// A hook's object or a CRD from `crds/`, which Helm writes but does not mark.
    Unlisted,
}

fn removals<'a>(keys: impl Iterator<Item = &'a String>) -> BTreeMap<&'a str, Value> {
    keys.map(|key| (key.as_str(), Value::Null)).collect()
}

impl<'a> Heir<'a> {
    /// The field manager that gets our fields, so that its next release can change and drop them.
    pub(crate) fn manager(self) -> Option<&'a str> {
        let operators = self.operator.map(|it| it.manager.as_str());
        operators.or(self.helm.map(|_| HELM))
    }

    /// The merge patch for an object, unless it needs none. `is_recorded` says that a record lists
    /// it. Anything else with our labels may only have inherited them.
    pub(crate) fn patch(self, id: &ObjectId, live: &Metadata, is_recorded: bool) -> Option<Value> {
        let is_crd = id.kind.pair() == kinds::CRD;
        // The operator labels all that it makes, except its CRDs and its records.
        let keeps_label = self.operator.is_some() && !is_crd && id.kind.pair() != kinds::RECORD;
        let guard = self.operator.filter(|_| is_crd).map(|it| &it.crd_guard);
        let is_ours = |key: &&String| key.starts_with(OUR_PREFIX) && *key != RECREATE;
        let labels = live.labels.keys();
        let mut labels = removals(
            labels.filter(|key| is_ours(key) || (**key == self.owner.label && !keeps_label)),
        );
        let mut annotations = removals(
            live.annotations
                .keys()
                .filter(|key| is_ours(key) || Some(*key) == guard),
        );
        if let Some(HelmShare::Listed { namespace, name }) = self.helm {
            labels.insert("app.kubernetes.io/managed-by", "Helm".into());
            annotations.insert("meta.helm.sh/release-name", name.into());
            annotations.insert("meta.helm.sh/release-namespace", namespace.into());
        }
        let mut metadata = serde_json::Map::new();
        for (name, removed) in [("labels", labels), ("annotations", annotations)] {
            metadata.extend((!removed.is_empty()).then(|| (name.to_owned(), json!(removed))));
        }
        if live.finalizers.iter().any(|it| it == FINALIZER) {
            let others = live.finalizers.iter().filter(|it| *it != FINALIZER);
            metadata.insert("finalizers".to_owned(), json!(Vec::from_iter(others)));
        }
        metadata.extend(
            self.references(id, live)
                .filter(|_| is_recorded)
                .map(|it| ("ownerReferences".to_owned(), it)),
        );
        metadata.extend(
            self.entries(live)
                .map(|it| ("managedFields".to_owned(), it)),
        );
        (!metadata.is_empty()).then(|| json!({"metadata": metadata}))
    }

    /// The ownerReferences with the operator's added, if it is missing. An object can have only one
    /// controller, and the operator's own Namespace is not the operator's to delete.
    fn references(self, id: &ObjectId, live: &Metadata) -> Option<Value> {
        let names = [
            id.kind.kind.clone(),
            format!("{}/{}", id.kind.kind, id.name),
        ];
        let operator = self
            .operator
            .filter(|it| !names.iter().any(|name| it.unowned.contains(name)))?;
        let has_controller = live
            .owner_references
            .iter()
            .any(|it| it.controller == Some(true));
        let is_home = id.kind.pair() == kinds::NAMESPACE && id.name == self.owner.namespace;
        if has_controller || is_home || self.owner.is_tied_to_operator(live) {
            return None;
        }
        let others = live.owner_references.iter().map(|it| json!(it));
        Some(others.chain([operator.reference.clone()]).collect())
    }

    /// `managedFields` without our entries, if it has any. Our fields pass to the heir.
    fn entries(self, live: &Metadata) -> Option<Value> {
        let first = live
            .managed_fields
            .iter()
            .find(|it| it.manager == MANAGER)?;
        let manager = self.manager();
        let is_merged = |it: &&ManagedFields| {
            it.manager == MANAGER
                || (Some(&*it.manager) == manager
                    && it.operation == "Apply"
                    && it.subresource.is_none())
        };
        let (merged, others): (Vec<_>, Vec<_>) = live.managed_fields.iter().partition(is_merged);
        let mut entries = Vec::from_iter(others.iter().map(|it| json!(it)));
        entries.extend(manager.map(|manager| {
            json!({
                "manager": manager, "operation": "Apply", "apiVersion": first.api_version, "time": first.time,
                "fieldsType": "FieldsV1", "fieldsV1": set::union(merged.into_iter().filter(|it| it.operation == "Apply")),
            })
        }));
        // The server takes an empty list to mean no change, and one empty entry to mean none.
        Some(if entries.is_empty() {
            json!([{}])
        } else {
            entries.into()
        })
    }
}
