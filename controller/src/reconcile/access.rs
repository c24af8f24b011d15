//! How an Engine reaches its target cluster, and the ConfigMaps and Secrets that it names.
//!
//! Both are done as the Engine's ServiceAccount, if it has one. ConfigMaps and Secrets in its
//! `targetNamespace` come from the controller's own cluster even when the target is remote, and
//! each is watched from the moment that it is read.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use secateur_applier::Cluster;
use secateur_crds::{EngineSpec, KubeConfigSecret, ValuesKind};
use secateur_engine::{ClusterRead, ObjectRef};
use serde_json::{Value, json};

use super::Context;
use super::subscriptions::Subscriptions;
use crate::error::{Error, Result};
use crate::lock;
use crate::watch::{Connection, Topic, WatchTarget, kubeconfig};

/// ConfigMaps and Secrets as one Engine read them. A poll reuses them, since they are watched.
pub(super) type CachedInputs = BTreeMap<(ValuesKind, String), Option<Value>>;

/// Where an Engine's objects go, and as whom.
pub(super) struct Access {
    pub(super) target: Arc<Connection>,
    /// The target, as the Engine's ServiceAccount.
    pub(super) cluster: Cluster,
    home: Arc<HomeNamespace>,
}

/// The Engine's `targetNamespace` on the controller's own cluster.
struct HomeNamespace {
    connection: Arc<Connection>,
    cluster: Cluster,
    namespace: String,
    subscriptions: Arc<Subscriptions>,
    copies: Mutex<CachedInputs>,
}

impl Access {
    pub(super) async fn open(
        context: &Context,
        spec: &EngineSpec,
        subscriptions: &Arc<Subscriptions>,
        copies: CachedInputs,
    ) -> Result<Arc<Self>> {
        if context.replica.options.require_service_account && spec.service_account_name.is_none() {
            return Err(Error::NoServiceAccount);
        }
        let home = Arc::new(HomeNamespace {
            connection: context.local.clone(),
            cluster: context.local.cluster.as_account_of(spec),
            namespace: spec.target_namespace.clone(),
            subscriptions: subscriptions.clone(),
            copies: Mutex::new(copies),
        });
        let target = match &spec.kube_config {
            Some(config) => home.connect(context, &config.secret_ref).await?,
            None => context.local.clone(),
        };
        Ok(Arc::new(Self {
            cluster: target.cluster.as_account_of(spec),
            target,
            home,
        }))
    }

    pub(super) fn copies(&self) -> CachedInputs {
        lock(&self.home.copies).clone()
    }

    async fn read(&self, object: &ObjectRef) -> Result<Option<Value>> {
        let ObjectRef {
            api_version,
            kind,
            namespace,
            name,
        } = object;
        let is_at_home = api_version == "v1" && *namespace == self.home.namespace;
        match kind.as_str() {
            "ConfigMap" if is_at_home => self.home.read(ValuesKind::ConfigMap, name).await,
            "Secret" if is_at_home => self.home.read(ValuesKind::Secret, name).await,
            _ => Ok(self.cluster.get(api_version, kind, namespace, name).await?),
        }
    }
}

impl secateur_engine::Cluster for Access {
    fn get<'a>(&'a self, object: &'a ObjectRef) -> ClusterRead<'a> {
        Box::pin(async move { Ok(self.read(object).await?) })
    }
}

impl HomeNamespace {
    async fn read(&self, kind: ValuesKind, name: &str) -> Result<Option<Value>> {
        // Subscribe before reading, or a change between the two would go unnoticed.
        let topic = Topic::Input(kind, self.namespace.clone(), name.to_owned());
        self.subscriptions.listen(&self.connection, topic);
        self.subscriptions
            .watch(&self.connection, WatchTarget::Inputs(kind));
        let key = (kind, name.to_owned());
        if let Some(copy) = lock(&self.copies).get(&key) {
            return Ok(copy.clone());
        }
        let object = self
            .cluster
            .get("v1", kind.as_str(), &self.namespace, name)
            .await?;
        let copy = object.map(|it| json!({"data": it["data"], "binaryData": it["binaryData"]}));
        lock(&self.copies).insert(key, copy.clone());
        Ok(copy)
    }

    async fn connect(
        &self,
        context: &Context,
        reference: &KubeConfigSecret,
    ) -> Result<Arc<Connection>> {
        let place = || format!("{}/{}", self.namespace, reference.name);
        let invalid = |problem| Error::Kubeconfig {
            secret: place(),
            problem,
        };
        let secret = self.read(ValuesKind::Secret, &reference.name).await?;
        let secret = secret.ok_or_else(|| Error::NoKubeconfig(place()))?;
        let text = kubeconfig::text_in(&secret, reference).map_err(invalid)?;
        let connection = context
            .remotes
            .connect(&text, &context.replica.metrics)
            .await;
        connection.map_err(invalid)
    }
}
