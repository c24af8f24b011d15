//! Reads from the caller's [`Cluster`] on a blocking thread, and decodes ConfigMaps and Secrets.
//! Values, credentials and the operator's settings all come this way.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use secateur_crds::{SecretRef, ValuesKind};
use secateur_source::{Credentials, Remote};
use serde_json::Value;
use tokio::runtime::Handle;

use crate::Error;
use crate::cluster::{Cluster, ObjectRef, strings};
use crate::validate::names;

pub(crate) type Data = BTreeMap<String, Vec<u8>>;

/// A [`Cluster`] for blocking code. It reads each object once, so all components see one version.
pub(crate) struct ClusterReader {
    cluster: Arc<dyn Cluster>,
    runtime: Handle,
    seen: Mutex<BTreeMap<ObjectRef, Option<Value>>>,
}

impl ClusterReader {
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
        // Both go into the request's path, where a `/` or `..` could reach another object.
        if !names::is_label(namespace) || !names::is_subdomain(name) {
            return Err(Error::Invalid(format!(
                "`{namespace}/{name}` cannot be the name of a {}",
                kind.as_str()
            )));
        }
        let object = self.get(&ObjectRef::new("v1", kind.as_str(), namespace, name))?;
        (object.map(|it| decode(kind, namespace, name, &it))).transpose()
    }
}

/// The keys of a ConfigMap or Secret. What stands for an encrypted value stays as it is.
pub(crate) fn decode(
    kind: ValuesKind,
    namespace: &str,
    name: &str,
    object: &Value,
) -> Result<Data, Error> {
    let (encoded, plain) = match kind {
        ValuesKind::ConfigMap => ("binaryData", "data"),
        ValuesKind::Secret => ("data", "stringData"),
    };
    let mut data = Data::new();
    for (key, text) in strings(&object[encoded]) {
        let bytes = if secateur_secrets::is_placeholder(text.as_bytes()) {
            text.into()
        } else {
            // Kustomize breaks a long value into lines.
            let text = text.replace(['\n', '\r'], "");
            BASE64_STANDARD.decode(text).map_err(|_| {
                Error::Invalid(format!("key `{key}` of {namespace}/{name} is not base64"))
            })?
        };
        data.insert(key.to_owned(), bytes);
    }
    data.extend(strings(&object[plain]).map(|(key, text)| (key.to_owned(), text.into())));
    Ok(data)
}

/// A repository with the credentials of its Secret. With no cluster, the user's own are tried.
pub(crate) fn remote(
    reader: Option<&ClusterReader>,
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

pub(crate) async fn get(cluster: &dyn Cluster, wanted: &ObjectRef) -> Result<Option<Value>, Error> {
    cluster.get(wanted).await.map_err(|cause| Error::Cluster {
        object: wanted.clone(),
        cause,
    })
}
