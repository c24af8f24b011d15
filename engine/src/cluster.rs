//! How the loader reads single objects from a cluster.
//!
//! The caller supplies the client, so this crate needs none, and the controller can read with each
//! Engine's own rights.

use std::fmt;
use std::pin::Pin;

use serde::Deserialize;
use serde_json::Value;

/// Whatever the caller's client failed with. It comes back in
/// [`Error::Cluster`](crate::Error::Cluster), where the caller can downcast it.
pub type ClusterError = Box<dyn std::error::Error + Send + Sync>;
/// The answer of [`Cluster::get`]. It is boxed so that the trait can be used as `dyn Cluster`.
pub type ClusterRead<'a> =
    Pin<Box<dyn Future<Output = Result<Option<Value>, ClusterError>> + Send + 'a>>;

/// Reads the ConfigMaps and Secrets that an Engine names, and the few objects that a
/// MultiClusterEngine takes its values from.
pub trait Cluster: Send + Sync {
    /// `None` only if the object or its kind does not exist. An empty name asks for the list of all
    /// objects of the kind.
    fn get<'a>(&'a self, object: &'a ObjectRef) -> ClusterRead<'a>;
}

/// Names one object to read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ObjectRef {
    pub api_version: String,
    pub kind: String,
    /// Empty for a cluster-scoped object.
    #[serde(default)]
    pub namespace: String,
    pub name: String,
}

impl ObjectRef {
    pub(crate) fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" if self.name.is_empty() => write!(f, "every {}", self.kind),
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// The entries of a JSON map whose values are strings, such as annotations or a ConfigMap's data.
pub(crate) fn strings(map: &Value) -> impl Iterator<Item = (&str, &str)> {
    let entries = map.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
}
