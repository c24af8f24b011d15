//! Chooses the cluster to talk to, in the way that kubectl does.
//!
//! A kubeconfig is used if there is one, and otherwise the service account of the pod that we run
//! in. The resulting configuration goes to `login`.

use std::env;
use std::path::PathBuf;

use super::kubeconfig::{self, ADVICE};
use super::oidc::Store;
use super::transport::Transport;
use super::{Connection, context};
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
        let (mut transport, store) = configuration(target)?;
        if let Some(user) = &target.user {
            transport.config.auth_info.impersonate = Some(user.clone());
        }
        Self::log_in(transport, store)
    }
}

fn configuration(target: &Target) -> Result<(Transport, Option<Store>)> {
    let (variable, home) = (env::var_os("KUBECONFIG"), env::home_dir());
    let files = kubeconfig::read(
        target.kubeconfig.as_deref(),
        variable.as_deref(),
        home.as_deref(),
    )?;
    let Some(mut files) = files else {
        // A pod's proxy variables are there for fetching charts. Its own cluster needs no proxy.
        let config = in_cluster(target)?;
        return Ok((
            Transport {
                config,
                proxy: None,
            },
            None,
        ));
    };
    let (transport, user) = context::select(&files.merged, target.context.as_deref())?;
    let origin = user.and_then(|user| files.origins.remove_entry(&user));
    Ok((transport, origin.map(|(user, path)| Store { path, user })))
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
