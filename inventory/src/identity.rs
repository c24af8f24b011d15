//! Defines what makes two objects the same object.
//!
//! Records, plans and the delete gate all key objects by [`ObjectId`]. It leaves out the API
//! version, because one object can be read through several. If the version counted, a chart that
//! moved to a new one would see its own object pruned (rule 1 in docs/safety-rules.md).

use std::fmt;

/// A kind, in any of its versions. The core group is `""`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind {
    pub group: String,
    pub kind: String,
}

/// One object, through whichever `apiVersion` it is read. Cluster-scoped kinds have no namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub kind: GroupKind,
    pub namespace: Option<String>,
    pub name: String,
}

/// Splits an `apiVersion` into group and version. A bare `v1` has the core group, `""`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

impl GroupKind {
    /// Reads a manifest's `apiVersion` and `kind`, and drops the version.
    pub fn of(api_version: &str, kind: &str) -> Self {
        Self {
            group: split_api_version(api_version).0.to_owned(),
            kind: kind.to_owned(),
        }
    }

    /// The `apiVersion` of this kind in the given version, such as `apps/v1`.
    pub fn api_version(&self, version: &str) -> String {
        match self.group.as_str() {
            "" => version.to_owned(),
            group => format!("{group}/{version}"),
        }
    }

    /// The group and kind, for matching against the constants in [`kinds`](crate::kinds).
    pub fn pair(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }

    /// The identity of an object of this kind. Pass no namespace for a cluster-scoped kind.
    pub fn object(&self, namespace: Option<&str>, name: &str) -> ObjectId {
        ObjectId {
            kind: self.clone(),
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
        }
    }
}

impl ObjectId {
    /// The identity as `group/kind/namespace/name`. Unlike the displayed form, it is unambiguous.
    /// Records store it, so the format must not change.
    pub fn key(&self) -> String {
        let (group, kind) = self.kind.pair();
        let namespace = self.namespace.as_deref().unwrap_or_default();
        format!("{group}/{kind}/{namespace}/{}", self.name)
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pair() {
            ("", kind) => f.write_str(kind),
            (group, kind) => write!(f, "{kind}.{group}"),
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind.kind, self.name),
            None => write!(f, "{} {}", self.kind.kind, self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rule_01_identity_has_the_group_and_not_the_version() {
        let id = |api_version| GroupKind::of(api_version, "Route").object(Some("a"), "web");
        assert_eq!(id("one.example.com/v1"), id("one.example.com/v2"));
        assert_ne!(id("one.example.com/v1"), id("two.example.com/v1"));
        assert_eq!(id("v1").key(), "/Route/a/web");
    }
}
