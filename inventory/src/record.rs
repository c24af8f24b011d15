//! Reads and writes records: the objects in which each component's inventory is stored.
//!
//! A record lists what its component has applied, and so what may be pruned later. The applier
//! reads the records before it plans, and adds to one before it applies anything new. A record is
//! an `InternalEngineComponent`, a kind shared with the Go operator that secateur replaces.

use secateur_crds::{RecordSpec, RecordStatus};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Entries, Facts, Metadata, OWNER_ID_LABEL, Owner, entries};

/// The label that names the engine on its records and other bookkeeping. Its key is fixed, so they
/// can be found even if the Engine's choice of owner label has changed.
pub const ENGINE_LABEL: &str = "secateur.dev/engine";
/// Our finalizer. It keeps a deleted record, and so its list, until its objects are pruned.
pub const FINALIZER: &str = "secateur.dev/prune";

const FORMAT: &str = "1";
const FORMAT_ANNOTATION: &str = "secateur.dev/format";
const OWNER_LABEL_ANNOTATION: &str = "secateur.dev/owner-label";
const COMPONENT_ANNOTATION: &str = "secateur.dev/component";
const FACTS_ANNOTATION: &str = "secateur.dev/release";

/// A record as it was read from the cluster, whether we or the Go operator made it.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub metadata: Metadata,
    pub contents: Contents,
    /// `spec.replicas`, which an autoscaler or a person can set through `/scale`.
    pub replicas: Option<i32>,
    pub status: RecordStatus,
}

/// The part of a record that only secateur writes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    /// The component that the entries belong to. It differs from the record's name after a rename,
    /// and on a spare record, which holds the entries while the usual one is being deleted.
    pub component: String,
    pub entries: Entries,
    /// `None` if no release is recorded, as on the Go operator's records.
    pub facts: Option<Facts>,
}

/// Whose record it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keeper {
    Us,
    /// It has no engine's label, so it is taken for the Go operator's and matched by its name.
    Operator,
    /// It is this engine's, but was written when the engine used this other owner label.
    UsUnder(String),
    /// It belongs to the engine of this name.
    OtherEngine(String),
}

/// Why a record cannot be trusted. Each variant holds the record's `namespace/name` first.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// It has our format annotation but no list, as when a CRD without that field replaces ours.
    /// Reading that as an empty list would forget all of the component's objects.
    #[error(
        "record {0} has lost its list of objects, so what it owned is unknown and nothing was \
         written. If its CRD was overwritten, `secateur crds | kubectl apply --server-side \
         --force-conflicts -f -` may bring the list back. Otherwise restore \
         spec.managedResources, or set it to [] and find leftovers with `secateur orphans`"
    )]
    LostList(String),
    /// Its format, the second field, is not one that this version knows.
    #[error("record {0} is in format {1}, which a newer secateur wrote; upgrade secateur")]
    NewerFormat(String, String),
    /// Its spec or its facts cannot be parsed.
    #[error("record {0} cannot be read: {1}; correct it with `kubectl edit`")]
    Malformed(String, serde_json::Error),
}

impl Keeper {
    /// Judges a record by its labels, or by its controller if it has none of ours.
    pub fn of(record: &Metadata, owner: &Owner) -> Self {
        let label = record.annotation(OWNER_LABEL_ANNOTATION);
        let engine = record.label(&owner.label).or(record.label(ENGINE_LABEL));
        let operator = record.controller().filter(|c| c.is_multicluster_engine());
        match (engine, label, operator) {
            (Some(name), _, _) if name != owner.name => Self::OtherEngine(name.to_owned()),
            (Some(_), Some(label), _) if label != owner.label => Self::UsUnder(label.to_owned()),
            (Some(_), _, _) => Self::Us,
            (None, _, Some(other)) if other.name != owner.name => {
                Self::OtherEngine(other.name.clone())
            }
            (None, _, _) => Self::Operator,
        }
    }
}

impl Record {
    /// Reads a record from the whole object and its metadata, which is parsed already.
    pub fn parse(metadata: Metadata, object: &Value) -> Result<Self, RecordError> {
        let namespace = metadata.namespace.as_deref().unwrap_or_default();
        let name = || format!("{namespace}/{}", metadata.name);
        let malformed = |cause| RecordError::Malformed(name(), cause);
        let spec = RecordSpec::deserialize(&object["spec"]).map_err(malformed)?;
        match (
            metadata.annotation(FORMAT_ANNOTATION),
            &spec.managed_resources,
        ) {
            (None, _) | (Some(FORMAT), Some(_)) => {}
            (Some(FORMAT), None) => return Err(RecordError::LostList(name())),
            (Some(other), _) => return Err(RecordError::NewerFormat(name(), other.to_owned())),
        }
        let facts = metadata.annotation(FACTS_ANNOTATION);
        let component = metadata.annotation(COMPONENT_ANNOTATION);
        let contents = Contents {
            component: component.unwrap_or(&metadata.name).to_owned(),
            entries: entries::from_list(spec.managed_resources.unwrap_or_default()),
            facts: (facts.map(serde_json::from_str).transpose()).map_err(malformed)?,
        };
        Ok(Self {
            contents,
            replicas: spec.replicas,
            // No decision to delete rests on the status, so an unreadable one counts as empty.
            status: RecordStatus::deserialize(&object["status"]).unwrap_or_default(),
            metadata,
        })
    }

    /// The key of the owner label that its engine used when it was written.
    pub fn owner_label(&self) -> Option<&str> {
        self.metadata.annotation(OWNER_LABEL_ANNOTATION)
    }

    /// Whether it has all of our marks, and no owner reference to the Go operator's resource.
    pub fn is_marked(&self, owner: &Owner) -> bool {
        self.metadata.annotation(FORMAT_ANNOTATION) == Some(FORMAT)
            && self.metadata.label(ENGINE_LABEL) == Some(&owner.name)
            && self.metadata.label(OWNER_ID_LABEL).is_some()
            && owner.owns(&self.metadata)
            && !owner.is_tied_to_operator(&self.metadata)
    }

    pub fn has_our_finalizer(&self) -> bool {
        self.metadata.finalizers.iter().any(|f| f == FINALIZER)
    }

    /// The finalizers other than ours. Software that a component installs adds one to ask for time
    /// to clean up before the component is pruned.
    pub fn foreign_finalizers(&self) -> Vec<&str> {
        let finalizers = self.metadata.finalizers.iter().map(String::as_str);
        finalizers.filter(|f| *f != FINALIZER).collect()
    }
}

impl Contents {
    /// Builds a whole record called `name`. It also serves as a merge patch to an existing one.
    pub fn to_object(&self, name: &str, owner: &Owner) -> Value {
        let facts = self.facts.as_ref().map(|facts| json!(facts).to_string());
        let mut object = json!({
            "apiVersion": "multicluster.openshift.io/v1",
            "kind": "InternalEngineComponent",
            "metadata": {
                "name": name,
                "namespace": owner.namespace,
                "labels": {
                    &owner.label: owner.name,
                    OWNER_ID_LABEL: owner.id,
                    ENGINE_LABEL: owner.name,
                },
                "annotations": {
                    FORMAT_ANNOTATION: FORMAT,
                    OWNER_LABEL_ANNOTATION: owner.label,
                    COMPONENT_ANNOTATION: self.component,
                },
            },
            "spec": {"managedResources": entries::to_list(&self.entries)},
        });
        if let Some(facts) = facts {
            object["metadata"]["annotations"][FACTS_ANNOTATION] = facts.into();
        }
        object
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::GroupKind;
    use crate::owner::tests::owner;

    fn parse(object: &Value) -> Result<Record, RecordError> {
        Record::parse(Metadata::deserialize(&object["metadata"]).unwrap(), object)
    }

    fn contents() -> Contents {
        let config = GroupKind::of("v1", "ConfigMap").object(Some("home"), "one");
        let role = GroupKind::of("rbac.authorization.k8s.io/v1", "ClusterRole").object(None, "a:b");
        Contents {
            component: "web".into(),
            entries: [(config, "v1".into()), (role, "v1".into())].into(),
            facts: Some(Facts {
                revision: 2,
                input_digest: "ab".into(),
                time: 1_700_000_000,
                pending: true,
                hooks_done: ["pre-upgrade".into()].into(),
                ..Facts::default()
            }),
        }
    }

    #[test]
    fn format_1_keeps_opening() {
        let stored: Value = serde_json::from_str(include_str!("record-format-1.json")).unwrap();
        let record = parse(&stored).unwrap();
        assert_eq!(record.contents, contents());
        assert!(record.is_marked(&owner()));
    }

    #[test]
    fn written_record_reads_back_with_its_list_sorted() {
        let object = contents().to_object("web", &owner());
        assert_eq!(parse(&object).unwrap().contents, contents());
        assert_eq!(object["spec"]["managedResources"][0]["kind"], "ClusterRole");
    }

    #[test]
    fn rule_05_lost_list_is_not_an_empty_history() {
        let mut object = contents().to_object("web", &owner());
        object["spec"] = json!({});
        assert!(matches!(parse(&object), Err(RecordError::LostList(_))));
        object["metadata"]["annotations"][FORMAT_ANNOTATION] = "2".into();
        assert!(matches!(parse(&object), Err(RecordError::NewerFormat(..))));
    }

    #[test]
    fn operators_record_is_read_as_it_is() {
        let record = parse(&json!({"metadata": {"name": "hive"}})).unwrap();
        assert_eq!(Keeper::of(&record.metadata, &owner()), Keeper::Operator);
        assert_eq!(record.contents.component, "hive");
        assert!(record.contents.entries.is_empty() && !record.is_marked(&owner()));
    }

    #[test]
    fn keeper_follows_the_marks() {
        let record = parse(&contents().to_object("web", &owner())).unwrap();
        let with = |name: &str, label: &str| {
            let (name, label) = (name.to_owned(), label.to_owned());
            let reader = Owner {
                name,
                label,
                ..owner()
            };
            Keeper::of(&record.metadata, &reader)
        };
        let default = owner().label;
        assert_eq!(with("mce", &default), Keeper::Us);
        assert_eq!(with("mce", "team"), Keeper::UsUnder(default.clone()));
        assert_eq!(with("hub", &default), Keeper::OtherEngine("mce".into()));
        assert_eq!(with("hub", "team"), Keeper::OtherEngine("mce".into()));
    }
}
