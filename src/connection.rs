//! A cluster, and the loader that reads from it.

use std::sync::{Arc, LazyLock};

use secateur_applier::{Cluster, Release, Target};
use secateur_crds::Engine;
use secateur_engine::{ClusterRead, Loader, ObjectRef, Precondition, Resolved};
use secateur_source::{Fetcher, Mode, Options};

use crate::error::Result;

#[derive(Clone)]
pub(crate) struct Connection {
    cluster: Cluster,
    /// `--as` was given, which wins over the Engine's ServiceAccount.
    is_impersonating: bool,
}

/// All loads of a command get the same commits and chart versions, so a fleet gets one release.
pub(crate) fn offline_loader() -> Loader {
    static LOADER: LazyLock<Loader> =
        LazyLock::new(|| Loader::new(Fetcher::new(Options::new(Mode::User))).with_fixed_answers());
    LOADER.clone()
}

pub(crate) fn release(resolved: Resolved) -> Release {
    Release::new(resolved.engine, resolved.revision, resolved.packages)
}

impl Connection {
    pub(crate) async fn open(target: &Target) -> Result<Self> {
        Ok(Self {
            cluster: Cluster::connect(target).await?,
            is_impersonating: target.user.is_some(),
        })
    }

    pub(crate) fn loader(&self) -> Loader {
        offline_loader().with_cluster(Arc::new(self.clone()))
    }

    /// The cluster as this engine's components are read and written.
    pub(crate) fn cluster_for(&self, engine: &Engine) -> Cluster {
        if self.is_impersonating {
            self.cluster.clone()
        } else {
            self.cluster.as_account_of(&engine.spec)
        }
    }

    /// Why `apply` would refuse, for each precondition that does not hold.
    pub(crate) async fn refusals(&self, preconditions: &[Precondition]) -> Result<Vec<String>> {
        let mut refusals = Vec::new();
        for precondition in preconditions {
            match precondition.check(self).await {
                Err(secateur_engine::Error::Refused(reason)) => refusals.push(reason),
                other => other?,
            }
        }
        Ok(refusals)
    }

    /// The UID of `kube-system`, which tells clusters apart. Not every user may read it.
    pub(crate) async fn identity(&self) -> Result<Option<String>> {
        Ok(self.cluster.identity().await?)
    }
}

impl secateur_engine::Cluster for Connection {
    fn get<'a>(&'a self, object: &'a ObjectRef) -> ClusterRead<'a> {
        let ObjectRef {
            api_version,
            kind,
            namespace,
            name,
        } = object;
        Box::pin(async move { Ok(self.cluster.get(api_version, kind, namespace, name).await?) })
    }
}
