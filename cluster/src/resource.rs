//! Describes a kind in one API version, and builds the URL paths that serve it.
//!
//! Each read and write of a [`Client`](crate::Client) takes a [`Resource`]. Most come from
//! discovery. The few kinds that secateur itself relies on have constructors here.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secateur_inventory::{GroupKind, ObjectId, kinds};
use serde_json::Value;

/// A kind in one API version, with what is needed to address its objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Resource {
    pub kind: GroupKind,
    pub version: String,
    /// The kind's name in URLs, such as `deployments`.
    pub plural: String,
    pub namespaced: bool,
    /// Whether it has a `status` subresource. The server then ignores `status` in an apply.
    pub has_status: bool,
    /// Whether it can be listed and deleted, unlike a TokenReview or a metric.
    pub is_stored: bool,
}

/// A kind in one version, as a run reports it to the controller so that it can be watched.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct ServedKind {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b':');

pub(crate) fn encode(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, RESERVED)
}

impl Resource {
    /// Describes a kind without asking discovery, from its group and kind. It is taken to be stored
    /// and served in `v1`, and to be namespaced unless it is known not to be.
    pub fn known(pair: (&str, &str), plural: &str) -> Self {
        let kind = kinds::kind(pair);
        Self {
            namespaced: kinds::is_namespaced(&kind).unwrap_or(true),
            kind,
            version: "v1".to_owned(),
            plural: plural.to_owned(),
            has_status: false,
            is_stored: true,
        }
    }

    /// The same kind in another version.
    pub fn in_version(self, version: &str) -> Self {
        let version = version.to_owned();
        Self { version, ..self }
    }

    pub fn secrets() -> Self {
        Self::known(kinds::SECRET, "secrets")
    }

    pub fn namespaces() -> Self {
        Self::known(kinds::NAMESPACE, "namespaces")
    }

    pub fn crds() -> Self {
        Self::known(kinds::CRD, "customresourcedefinitions")
    }

    /// The kind in which each component's list of objects is stored.
    pub fn records() -> Self {
        Self::known(kinds::RECORD, "internalenginecomponents")
    }

    pub fn storage_classes() -> Self {
        Self::known(("storage.k8s.io", "StorageClass"), "storageclasses")
    }

    pub fn leases() -> Self {
        Self::known(("coordination.k8s.io", "Lease"), "leases")
    }

    /// The resources that a CustomResourceDefinition serves, one for each served version.
    pub fn defined_by(crd: &Value) -> Vec<Self> {
        let spec = &crd["spec"];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let versions = spec["versions"].as_array().into_iter().flatten();
        let served = versions.filter(|version| version["served"] == true);
        let resource = |version: &Value| Self {
            kind: GroupKind {
                group: text(&spec["group"]),
                kind: text(&spec["names"]["kind"]),
            },
            version: text(&version["name"]),
            plural: text(&spec["names"]["plural"]),
            namespaced: spec["scope"] != "Cluster",
            has_status: version["subresources"]["status"].is_object(),
            is_stored: true,
        };
        served.map(resource).collect()
    }

    pub fn api_version(&self) -> String {
        self.kind.api_version(&self.version)
    }

    /// The name that a CRD for this kind has: `plural.group`.
    pub fn crd_name(&self) -> String {
        format!("{}.{}", self.plural, self.kind.group)
    }

    /// The identity of an object of this kind. For a cluster-scoped kind `namespace` is dropped, as
    /// the server drops it, or one object could have two identities and be pruned as its own orphan
    /// (rule 1 in docs/safety-rules.md).
    pub fn id(&self, namespace: &str, name: &str) -> ObjectId {
        self.kind.object(self.namespaced.then_some(namespace), name)
    }

    pub fn to_served_kind(&self) -> ServedKind {
        ServedKind {
            group: self.kind.group.clone(),
            version: self.version.clone(),
            kind: self.kind.kind.clone(),
            plural: self.plural.clone(),
            namespaced: self.namespaced,
        }
    }

    pub(crate) fn collection(&self, namespace: Option<&str>) -> String {
        let (version, plural) = (encode(&self.version), encode(&self.plural));
        let root = match self.kind.group.as_str() {
            "" => format!("/api/{version}"),
            group => format!("/apis/{}/{version}", encode(group)),
        };
        match namespace {
            Some(namespace) => format!("{root}/namespaces/{}/{plural}", encode(namespace)),
            None => format!("{root}/{plural}"),
        }
    }

    pub(crate) fn path(&self, id: &ObjectId) -> String {
        let collection = self.collection(id.namespace.as_deref());
        format!("{collection}/{}", encode(&id.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_change_the_path_or_the_query() {
        let secrets = Resource::secrets();
        let path = secrets.path(&secrets.id("a/b", "x:y/../z?dryRun=All#"));
        let expected = "/api/v1/namespaces/a%2Fb/secrets/x:y%2F..%2Fz%3FdryRun%3DAll%23";
        assert_eq!(path, expected);
    }
}
