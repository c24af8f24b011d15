//! An Engine's way to its target cluster and to the objects that it is loaded from, with its own
//! rights.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use data_encoding::BASE64;
use secateur_applier::Cluster;
use secateur_crds::{EngineSpec, KubeConfigSecret, ValuesKind};
use secateur_engine::{ClusterRead, ObjectRef};
use serde_json::{Value, json};

use super::interests::Interests;
use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::lock;
use crate::term::Term;
use crate::watch::{Address, Subject};

/// ConfigMaps and Secrets as one Engine read them. A poll reuses them, since they are watched.
pub(super) type Copies = BTreeMap<(ValuesKind, String), Option<Value>>;

/// Where an Engine's objects go, and as whom.
pub(super) struct Access {
    pub(super) target: Arc<Connection>,
    /// The target, as the Engine's ServiceAccount.
    pub(super) cluster: Cluster,
    home: Arc<Home>,
}

/// The Engine's `targetNamespace` on the controller's own cluster.
struct Home {
    connection: Arc<Connection>,
    cluster: Cluster,
    namespace: String,
    interests: Arc<Interests>,
    copies: Mutex<Copies>,
}

impl Access {
    pub(super) async fn open(
        term: &Term,
        spec: &EngineSpec,
        interests: &Arc<Interests>,
        copies: Copies,
    ) -> Result<Arc<Self>> {
        if term.service.options.require_service_account && spec.service_account_name.is_none() {
            return Err(Error::NoServiceAccount);
        }
        let home = Arc::new(Home {
            connection: term.local.clone(),
            cluster: term.local.cluster.as_account_of(spec),
            namespace: spec.target_namespace.clone(),
            interests: interests.clone(),
            copies: Mutex::new(copies),
        });
        let target = match &spec.kube_config {
            Some(config) => home.connect(term, &config.secret_ref).await?,
            None => term.local.clone(),
        };
        Ok(Arc::new(Self {
            cluster: target.cluster.as_account_of(spec),
            target,
            home,
        }))
    }

    pub(super) fn copies(&self) -> Copies {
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

impl Home {
    async fn read(&self, kind: ValuesKind, name: &str) -> Result<Option<Value>> {
        // Before the read, so that no change falls in between.
        let address = Address::Input(kind, self.namespace.clone(), name.to_owned());
        self.interests.listen(&self.connection, address);
        self.interests
            .watch(&self.connection, Subject::Inputs(kind));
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

    async fn connect(&self, term: &Term, reference: &KubeConfigSecret) -> Result<Arc<Connection>> {
        let place = || format!("{}/{}", self.namespace, reference.name);
        let invalid = |problem| Error::Kubeconfig {
            secret: place(),
            problem,
        };
        let secret = self.read(ValuesKind::Secret, &reference.name).await?;
        let secret = secret.ok_or_else(|| Error::NoKubeconfig(place()))?;
        let keys = (reference.key.as_deref()).map_or(vec!["value", "value.yaml"], |key| vec![key]);
        let encoded = keys.iter().find_map(|key| secret["data"][key].as_str());
        let bytes = encoded.and_then(|text| BASE64.decode(text.as_bytes()).ok());
        let missing = || invalid(format!("is missing; put it under the key `{}`", keys[0]));
        let text = String::from_utf8_lossy(&bytes.ok_or_else(missing)?).into_owned();
        let connection = term.remotes.connect(&text, &term.service.metrics).await;
        connection.map_err(invalid)
    }
}
