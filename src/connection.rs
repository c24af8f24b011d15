//! A cluster, and the loader that reads from it.
//!
//! The engine crate has no Kubernetes client, yet loading may need live objects, such as those of
//! `valuesFrom`. A command opens a [`Connection`] for each context, which lends the loader its client.

use std::sync::{Arc, LazyLock};

use secateur_applier::{Cluster, Target};
use secateur_crds::Engine;
use secateur_engine::{ClusterRead, Loader, ObjectRef};
use secateur_source::{Fetcher, Mode, Options};

use crate::error::Result;

/// One cluster, with the user's own login.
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

impl Connection {
    pub(crate) async fn open(target: &Target) -> Result<Self> {
        Ok(Self {
            cluster: Cluster::connect(target).await?,
            is_impersonating: target.user.is_some(),
        })
    }

    /// Shares its fetches with [`offline_loader`], and reads live objects from this cluster.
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
