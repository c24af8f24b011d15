//! Reading single objects from a cluster, through whatever client the caller has.

use std::collections::BTreeMap;
use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use secateur_crds::{SecretRef, ValuesKind};
use secateur_source::{Credentials, Remote};
use serde::Deserialize;
use serde_json::Value;
use tokio::runtime::Handle;

use crate::{Error, names};

pub type ClusterError = Box<dyn std::error::Error + Send + Sync>;
pub type ClusterRead<'a> =
    Pin<Box<dyn Future<Output = Result<Option<Value>, ClusterError>> + Send + 'a>>;

/// Reads the ConfigMaps and Secrets that an Engine names, and the few objects that a
/// MultiClusterEngine takes its values from.
pub trait Cluster: Send + Sync {
    /// `None` only if the object or its kind does not exist.
    fn get<'a>(&'a self, object: &'a ObjectRef) -> ClusterRead<'a>;
}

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
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

pub(crate) type Data = BTreeMap<String, Vec<u8>>;

/// A [`Cluster`] for blocking code. It reads each object once, so all components see one version.
pub(crate) struct Reader {
    cluster: Arc<dyn Cluster>,
    runtime: Handle,
    seen: Mutex<BTreeMap<ObjectRef, Option<Value>>>,
}

impl Reader {
    pub(crate) fn new(cluster: Arc<dyn Cluster>, runtime: Handle) -> Self {
        Self {
            cluster,
            runtime,
            seen: Mutex::default(),
        }
    }

    pub(crate) fn get(&self, wanted: &ObjectRef) -> Result<Option<Value>, Error> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(object) = seen.get(wanted) {
            return Ok(object.clone());
        }
        let object = self.runtime.block_on(get(&*self.cluster, wanted))?;
        seen.insert(wanted.clone(), object.clone());
        Ok(object)
    }

    /// The decoded keys of a ConfigMap or Secret.
    pub(crate) fn data(
        &self,
        kind: ValuesKind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Data>, Error> {
        // Both go into a URL.
        if !names::is_label(namespace) || !names::is_subdomain(name) {
            return Err(Error::Invalid(format!(
                "`{namespace}/{name}` cannot be the name of a {}",
                kind.as_str()
            )));
        }
        let (encoded, plain) = match kind {
            ValuesKind::ConfigMap => ("binaryData", "data"),
            ValuesKind::Secret => ("data", "stringData"),
        };
        let object = self.get(&ObjectRef::new("v1", kind.as_str(), namespace, name))?;
        let Some(object) = object else {
            return Ok(None);
        };
        let mut data = Data::new();
        for (key, text) in strings(&object[encoded]) {
            let bytes = BASE64_STANDARD.decode(text).map_err(|_| {
                Error::Invalid(format!("key `{key}` of {namespace}/{name} is not base64"))
            })?;
            data.insert(key.to_owned(), bytes);
        }
        data.extend(strings(&object[plain]).map(|(key, text)| (key.to_owned(), text.into())));
        Ok(Some(data))
    }
}

pub(crate) async fn get(cluster: &dyn Cluster, wanted: &ObjectRef) -> Result<Option<Value>, Error> {
    cluster.get(wanted).await.map_err(|cause| Error::Cluster {
        object: wanted.clone(),
        cause,
    })
}

/// A repository with the credentials of its Secret. With no cluster, the user's own are tried.
pub(crate) fn remote(
    reader: Option<&Reader>,
    url: &str,
    namespace: &str,
    secret: Option<&SecretRef>,
) -> Result<Remote, Error> {
    let mut remote = Remote::new(url);
    if let (Some(reader), Some(SecretRef { name })) = (reader, secret) {
        let data = reader.data(ValuesKind::Secret, namespace, name)?;
        remote.credentials = Credentials::from_secret(data.ok_or_else(|| {
            Error::Missing(format!(
                "Secret {namespace}/{name} does not exist; create it, or remove the secretRef"
            ))
        })?)?;
    }
    Ok(remote)
}

pub(crate) fn strings(map: &Value) -> impl Iterator<Item = (&str, &str)> {
    let entries = map.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
}
