//! Chooses the cluster to talk to, in the way that kubectl does.
//!
//! A kubeconfig is used if there is one, and otherwise the service account of the pod that we run
//! in. The resulting configuration goes to `login`.

use std::env;
use std::path::PathBuf;

use kube::config::{KubeConfigOptions, KubeconfigError};

use super::Connection;
use super::kubeconfig::{self, ADVICE};
use crate::error::{Error, Result};

/// Which cluster to connect to, and as whom: kubectl's `--kubeconfig`, `--context` and `--as`.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// The user to impersonate.
    pub user: Option<String>,
}

impl Connection {
    /// Reads the configuration and runs its credential plugin, if it has one. No request is sent to
    /// the cluster yet.
    pub async fn connect(target: &Target) -> Result<Self> {
        let mut config = configuration(target).await?;
        if let Some(user) = &target.user {
            config.auth_info.impersonate = Some(user.clone());
        }
        Self::from_config(config)
    }
}

async fn configuration(target: &Target) -> Result<kube::Config> {
    let (variable, home) = (env::var_os("KUBECONFIG"), env::home_dir());
    let file = kubeconfig::read(
        target.kubeconfig.as_deref(),
        variable.as_deref(),
        home.as_deref(),
    )?;
    let Some(file) = file else {
        return in_cluster(target);
    };
    let contexts: Vec<_> = file.contexts.iter().map(|c| c.name.clone()).collect();
    let options = KubeConfigOptions {
        context: target.context.clone(),
        ..KubeConfigOptions::default()
    };
    let config = kube::Config::from_custom_kubeconfig(file, &options).await;
    config.map_err(|error| explain(error, &contexts))
}

fn in_cluster(target: &Target) -> Result<kube::Config> {
    // A context is a name in a kubeconfig, so it never means the pod's own cluster.
    if target.context.is_some() || env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
        return Err(Error::Kubeconfig(format!(
            "there is no kubeconfig; {ADVICE}"
        )));
    }
    kube::Config::incluster().map_err(|error| {
        let problem = "there is no kubeconfig, and the pod's service account cannot be used";
        Error::Kubeconfig(format!("{problem}: {error}; mount its token, or {ADVICE}"))
    })
}

fn explain(error: KubeconfigError, contexts: &[String]) -> Error {
    let choice = match contexts {
        [] => format!("it has no contexts; {ADVICE}"),
        _ => format!("pass --context with one of: {}", contexts.join(", ")),
    };
    Error::Kubeconfig(match error {
        KubeconfigError::CurrentContextNotSet => {
            format!("the kubeconfig has no current context; {choice}")
        }
        KubeconfigError::LoadContext(name) => {
            format!("the kubeconfig has no context `{name}`; {choice}")
        }
        other => format!("the kubeconfig cannot be used: {other}"),
    })
}
