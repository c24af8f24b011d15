//! A cluster, and the loader that reads from it.
//!
//! The engine crate has no Kubernetes client, yet loading may need live objects, such as those of
//! `valuesFrom`. A command opens a [`Connection`] for each context, which lends the loader its client.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use secateur_applier::{Class, Cluster, Target};
use secateur_crds::{Engine, KubeConfigSecret};
use secateur_engine::{ClusterRead, Loader, ObjectRef, Request};
use secateur_source::{Fetcher, Mode, Options};

use crate::engines;
use crate::error::{Error, Result};

/// How long a program that keeps running trusts what a source said of a branch, tag or index.
const FRESH: Duration = Duration::from_secs(30);

/// The ENGINE of a command line, with the flags that override its source.
pub trait Subject: Send + Sync {
    /// The name of an Engine on the cluster, if it is one.
    fn name(&self) -> Option<&str>;
    /// What to ask the loader for. `stored` is the Engine that [`name`](Self::name) stands for.
    fn request(&self, stored: Option<Engine>) -> Request;
}

/// One cluster, with the user's own login.
#[derive(Clone)]
pub struct Connection {
    /// The cluster of the kubeconfig, where Engines are stored.
    pub home: Cluster,
    /// Where the engine's objects are. That is another cluster only for a stored Engine with
    /// `kubeConfig`, whose ConfigMaps and Secrets are still at `home`.
    cluster: Cluster,
    /// The Engine that ENGINE named, if it named one on the cluster.
    pub stored: Option<Arc<Engine>>,
    /// The user's own identity, or that of `--as`, wins over the Engine's ServiceAccount.
    keeps_identity: bool,
    loader: Loader,
}

/// What to ask the loader for, in a command that uses no cluster unless ENGINE names an Engine on one.
pub async fn offline_request(engine: &dyn Subject) -> Result<Request> {
    let Some(name) = engine.name() else {
        return Ok(engine.request(None));
    };
    let (_, stored) = Connection::open_with(name, &Target::default()).await?;
    Ok(engine.request(Some(stored)))
}

/// All loads of a command get the same commits and chart versions, so a fleet gets one release.
pub fn offline_loader() -> Loader {
    static LOADER: LazyLock<Loader> =
        LazyLock::new(|| Loader::new(Fetcher::new(Options::new(Mode::User))).with_fixed_answers());
    LOADER.clone()
}

/// For a program that keeps running, and so has to see new commits and saved files.
pub fn fresh_loader() -> Loader {
    static LOADER: LazyLock<Loader> =
        LazyLock::new(|| Loader::new(Fetcher::new(Options::new(Mode::User))).with_max_age(FRESH));
    LOADER.clone()
}

impl Connection {
    /// Logs in. Nothing is sent yet.
    pub async fn open(target: &Target) -> Result<Self> {
        let home = Cluster::connect(target).await?;
        Ok(Self {
            cluster: home.clone(),
            home,
            stored: None,
            keeps_identity: target.user.is_some(),
            loader: offline_loader(),
        })
    }

    /// The same connection, with the [`fresh_loader`].
    pub fn lasting(self) -> Self {
        let loader = fresh_loader();
        Self { loader, ..self }
    }

    /// Connects to where ENGINE is installed, and says what to ask the loader for.
    pub async fn open_for(engine: &dyn Subject, target: &Target) -> Result<(Self, Request)> {
        let Some(name) = engine.name() else {
            return Ok((Self::open(target).await?, engine.request(None)));
        };
        let (connection, stored) = Self::open_with(name, target).await?;
        Ok((connection.to(&stored).await?, engine.request(Some(stored))))
    }

    /// A connection to where this Engine of the cluster is installed.
    pub async fn to(&self, stored: &Engine) -> Result<Self> {
        let mut connection = self.clone();
        if let Some(config) = &stored.spec.kube_config {
            connection.cluster = self.remote(stored, &config.secret_ref).await?;
            connection.keeps_identity = false;
        }
        connection.stored = Some(Arc::new(stored.clone()));
        Ok(connection)
    }

    /// The same connection, which never takes on an Engine's ServiceAccount.
    pub fn as_the_user(self) -> Self {
        Self {
            keeps_identity: true,
            ..self
        }
    }

    /// A name that is not found may be a mistyped file, so the error tells of both.
    pub async fn open_with(name: &str, target: &Target) -> Result<(Self, Engine)> {
        let find = async {
            let connection = Self::open(target).await?;
            Ok(engines::find(&connection.home, name)
                .await?
                .map(|it| (connection, it)))
        };
        let as_file = if Path::new(name).is_dir() {
            format!(
                "{name} is a folder; give the Engine's file, or write one with `secateur init {name}`"
            )
        } else {
            format!("there is no file {name}")
        };
        let found: Result<_> = find.await;
        Err(Error::Message(match found {
            Ok(Some(found)) => return Ok(found),
            Ok(None) => format!(
                "{as_file}\nthe cluster has no Engine of that name; `secateur status` lists those that it has"
            ),
            Err(error) => {
                format!("{as_file}\nan Engine of that name cannot be read either: {error}")
            }
        }))
    }

    /// The same limits hold as in the controller, since someone else wrote that kubeconfig.
    async fn remote(&self, engine: &Engine, reference: &KubeConfigSecret) -> Result<Cluster> {
        let (namespace, name) = (&engine.spec.target_namespace, &reference.name);
        let secret = self.home.get("v1", "Secret", namespace, name).await?;
        let cluster = secateur_controller::open_remote(&secret.unwrap_or_default(), reference);
        cluster.map_err(|problem| {
            Error::Message(format!(
                "the kubeconfig in Secret {namespace}/{name} {problem}"
            ))
        })
    }

    /// The Engine, for a command that has to work while its source is down. If its `include` cannot
    /// be read, it is returned as it is written, with a note.
    pub async fn engine_as_known(&self, request: &Request) -> Result<(Engine, Option<String>)> {
        let error = match self.loader().engine(request).await {
            Ok(engine) => return Ok((engine, None)),
            Err(error) => error,
        };
        match self.loader().outline(request).await {
            Some(engine) => Ok((
                engine,
                Some(format!(
                    "The included Engine cannot be read, so what is stored on the cluster stands in for it: {error}"
                )),
            )),
            None => Err(error.into()),
        }
    }

    /// The Engine on the cluster that stands for the same install, which a controller may be running.
    pub async fn controlled(&self, engine: &Engine) -> Result<Option<Engine>> {
        if let Some(stored) = &self.stored {
            return Ok(Some(Engine::clone(stored)));
        }
        let name = engine.metadata.name.as_deref().unwrap_or_default();
        let found = match engines::find(&self.home, name).await {
            // Someone who deploys from files need not be allowed to read Engines.
            Err(Error::Applier(error)) if error.class() == Class::Forbidden => None,
            // No controller runs one that cannot be read.
            Err(Error::Message(_)) => None,
            found => found?,
        };
        let is_same = |it: &Engine| {
            it.spec.target_namespace == engine.spec.target_namespace
                && it.spec.kube_config.is_none()
        };
        Ok(found.filter(is_same))
    }

    /// Shares its fetches with all others, and reads live objects from this cluster.
    pub fn loader(&self) -> Loader {
        self.loader.clone().with_cluster(Arc::new(self.clone()))
    }

    /// The cluster as this engine's components are read and written.
    pub fn cluster_for(&self, engine: &Engine) -> Cluster {
        if self.keeps_identity {
            self.cluster.clone()
        } else {
            self.cluster.as_account_of(&engine.spec)
        }
    }

    /// The UID of `kube-system`, which tells clusters apart. Not every user may read it.
    pub async fn identity(&self) -> Result<Option<String>> {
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
        let is_input = |engine: &Arc<Engine>| {
            *namespace == engine.spec.target_namespace
                && matches!(kind.as_str(), "ConfigMap" | "Secret")
        };
        let cluster = if self.stored.as_ref().is_some_and(is_input) {
            &self.home
        } else {
            &self.cluster
        };
        Box::pin(async move { Ok(cluster.get(api_version, kind, namespace, name).await?) })
    }
}
