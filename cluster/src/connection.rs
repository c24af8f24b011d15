//! Holds a logged-in connection to a cluster, and caches which kinds the cluster serves.
//!
//! The command line and the controller make one [`Connection`] when they start, and each run takes
//! a [`Client`] from it. The submodules find the kubeconfig and log in.
//!
//! Discovery is remembered between runs, since a controller would otherwise repeat it at every
//! event. A run that is about to base a delete on it asks the server again.

mod certificate;
mod connect;
mod context;
mod identity;
mod kubeconfig;
mod login;
mod oidc;
mod plugin;
mod proxy;
mod renewal;
mod tls;
mod token_file;
mod transport;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use secateur_crds::EngineSpec;
use serde_json::Value;

pub use connect::Target;
pub use context::current_config;

use self::proxy::Proxy;
use self::transport::Transport;
use crate::error::{Error, Result};
use crate::{Client, Discovery};

/// A connection to a cluster, with what it has said about its kinds. Cheap to clone.
#[derive(Clone)]
pub struct Connection {
    kube: kube::Client,
    url: Arc<str>,
    user: Option<Arc<str>>,
    discovery: Arc<Mutex<Option<Arc<Discovery>>>>,
}

impl Connection {
    /// Logs in with a configuration that is already loaded. Call it inside a tokio runtime.
    pub fn from_config(config: kube::Config) -> Result<Self> {
        let url = config.proxy_url.as_ref().map(ToString::to_string);
        let proxy = url.map(|url| Proxy::parse(proxy::EITHER, &url)).transpose();
        let proxy = proxy.map_err(|error| Error::Kubeconfig(error.to_string()))?;
        Self::log_in(Transport { config, proxy }, None)
    }

    /// The client has none of kube's retries. Ours know which requests may be repeated, and stop
    /// when the Lease is lost.
    fn log_in(transport: Transport, store: Option<oidc::Store>) -> Result<Self> {
        tls::prefer_x25519();
        let url = transport.config.cluster_url.to_string();
        let kube = login::client(transport, store)?;
        Ok(Self {
            kube,
            url: url.trim_end_matches('/').into(),
            user: None,
            discovery: Arc::default(),
        })
    }

    /// The same cluster, with every request made as the Engine's ServiceAccount if it has one.
    pub fn as_account_of(&self, spec: &EngineSpec) -> Self {
        let namespace = &spec.target_namespace;
        let user = |name| format!("system:serviceaccount:{namespace}:{name}").into();
        let account = spec.service_account_name.as_ref().map(user);
        Self {
            user: account.or_else(|| self.user.clone()),
            ..self.clone()
        }
    }

    /// The underlying kube client. It does not impersonate the ServiceAccount that
    /// [`as_account_of`](Self::as_account_of) chose.
    pub fn client(&self) -> kube::Client {
        self.kube.clone()
    }

    /// Makes the next run ask again which kinds are served.
    pub fn forget_discovery(&self) {
        *self.remembered() = None;
    }

    /// Reads one object, or a list if `name` is empty, as [`Client::look_up`] does. Returns `None`
    /// if the object or its kind does not exist.
    pub async fn get(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>> {
        let client = self.session();
        let discovery = match (api_version, kind) {
            // Every cluster serves these two, so reading values needs no discovery.
            ("v1", "Secret" | "ConfigMap") => Arc::new(Discovery::of_values()),
            _ => self.discovery(&client).await?.0,
        };
        client
            .look_up(&discovery, [api_version, kind, namespace, name])
            .await
    }

    /// Makes a client for one run, with its own limit on concurrent requests and its own
    /// [`Redactor`](crate::Redactor).
    pub fn session(&self) -> Client {
        Client::new(self.kube.clone(), self.url.clone(), self.user.clone())
    }

    /// The kinds that the cluster serves. The flag is true if the answer came from the cache, and
    /// so may be out of date.
    pub async fn discovery(&self, client: &Client) -> Result<(Arc<Discovery>, bool)> {
        if let Some(discovery) = self.remembered().clone() {
            return Ok((discovery, true));
        }
        Ok((self.rediscover(client).await?, false))
    }

    /// Asks the server which kinds it serves, and replaces the cached answer.
    pub async fn rediscover(&self, client: &Client) -> Result<Arc<Discovery>> {
        let discovery = Arc::new(Discovery::fetch(client).await?);
        *self.remembered() = Some(discovery.clone());
        Ok(discovery)
    }

    fn remembered(&self) -> MutexGuard<'_, Option<Arc<Discovery>>> {
        self.discovery
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
