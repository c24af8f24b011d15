//! Finding a cluster as kubectl does.

use std::path::PathBuf;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::Cluster;
use crate::error::{Fault, Result};

/// kubectl's `--kubeconfig`, `--context` and `--as`.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub user: Option<String>,
}

impl Cluster {
    /// Reads the configuration. Nothing is sent yet.
    pub async fn connect(target: &Target) -> Result<Self> {
        let mut config = configuration(target).await?;
        if let Some(user) = &target.user {
            config.auth_info.impersonate = Some(user.clone());
        }
        Self::from_config(config)
    }
}

async fn configuration(target: &Target) -> Result<kube::Config, Fault> {
    let file = match &target.kubeconfig {
        Some(path) => Kubeconfig::read_from(path),
        None => Kubeconfig::read(),
    };
    let is_default = target.kubeconfig.is_none() && target.context.is_none();
    let is_absent = matches!(
        file,
        Err(KubeconfigError::ReadConfig(..) | KubeconfigError::FindPath)
    );
    if is_default
        && is_absent
        && let Ok(config) = kube::Config::incluster()
    {
        return Ok(config);
    }
    let file = file.map_err(|error| explain(error, &[]))?;
    let contexts: Vec<_> = file.contexts.iter().map(|c| c.name.clone()).collect();
    let options = KubeConfigOptions {
        context: target.context.clone(),
        ..KubeConfigOptions::default()
    };
    let config = kube::Config::from_custom_kubeconfig(file, &options).await;
    config.map_err(|error| explain(error, &contexts))
}

fn explain(error: KubeconfigError, contexts: &[String]) -> Fault {
    const ADVICE: &str = "pass --kubeconfig or set KUBECONFIG";
    let choice = match contexts {
        [] => format!("it has no contexts; {ADVICE}"),
        _ => format!("pass --context with one of: {}", contexts.join(", ")),
    };
    Fault::Kubeconfig(match error {
        KubeconfigError::ReadConfig(cause, path) => {
            format!(
                "cannot read the kubeconfig {}: {cause}; {ADVICE}",
                path.display()
            )
        }
        KubeconfigError::FindPath => format!("there is no kubeconfig; {ADVICE}"),
        // The parser's own message quotes the file, credentials and all.
        KubeconfigError::Parse(_) => {
            "the kubeconfig is not valid; `kubectl config view` shows where".to_owned()
        }
        KubeconfigError::CurrentContextNotSet => {
            format!("the kubeconfig has no current context; {choice}")
        }
        KubeconfigError::LoadContext(name) => {
            format!("the kubeconfig has no context `{name}`; {choice}")
        }
        other => format!("the kubeconfig cannot be used: {other}"),
    })
}
