//! The cluster that a caller hands to [`plan`](crate::plan) and [`apply`](crate::apply).
//!
//! It is the cluster crate's [`Connection`], with this crate's [`Error`](crate::Error), so that a
//! caller has one error type from connecting to the end of a run.

use secateur_cluster::{Connection, Target};
use secateur_crds::EngineSpec;
use serde_json::Value;

use crate::error::Result;

/// A connection to a cluster, with what it has said about its kinds. Cheap to clone.
#[derive(Clone)]
pub struct Cluster(pub(crate) Connection);

impl Cluster {
    /// Reads the kubeconfig and runs its credential plugin. Nothing is sent yet.
    pub async fn connect(target: &Target) -> Result<Self> {
        Ok(Self(Connection::connect(target).await?))
    }

    /// Connects with a configuration that the caller has built. It must be called inside a tokio
    /// runtime.
    pub fn from_config(config: kube::Config) -> Result<Self> {
        Ok(Self(Connection::from_config(config)?))
    }

    /// The same cluster, with every request made as the Engine's ServiceAccount if it has one.
    pub fn as_account_of(&self, spec: &EngineSpec) -> Self {
        Self(self.0.as_account_of(spec))
    }

    /// The underlying client. Its requests use the connection's own identity, even after
    /// [`as_account_of`](Self::as_account_of).
    pub fn client(&self) -> kube::Client {
        self.0.client()
    }

    /// The connection itself, for watches. Its sessions are impersonated as this cluster's runs are.
    pub fn connection(&self) -> &Connection {
        &self.0
    }

    /// Makes the next run ask again which kinds are served.
    pub fn forget_discovery(&self) {
        self.0.forget_discovery();
    }

    /// One object, or with an empty `name` a list. `None` if it or its kind does not exist.
    pub async fn get(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>> {
        Ok(self.0.get(api_version, kind, namespace, name).await?)
    }

    /// Tells one cluster from another, by the UID of its `kube-system` Namespace. `None` only if
    /// there is no such Namespace, or this user may not read it.
    pub async fn identity(&self) -> Result<Option<String>> {
        Ok(self.0.identity().await?)
    }
}
