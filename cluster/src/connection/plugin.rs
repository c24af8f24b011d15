//! Runs a kubeconfig's credential plugin (`exec`), and reads the credential that it prints.
//!
//! kube can do this too, but its errors quote the plugin's stdout, it swallows the stderr of one
//! that is not interactive, and it goes on anonymously when there is no credential. Here stdout
//! reaches only the parser, and no error holds any of it. See rule 23 in docs/safety-rules.md.

use std::io::{self, IsTerminal};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;

use http::HeaderValue;
use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use rustls::sign::CertifiedKey;
use serde::Deserialize;
use serde_json::json;

use super::certificate;

pub(super) struct Plugin(pub(super) ExecConfig);

/// What a plugin or issuer gave: a token, a certificate, or both. It has no `Debug`, so that it cannot be
/// logged by accident.
pub(super) struct Credential {
    pub(super) authorization: Option<HeaderValue>,
    pub(super) certificate: Option<Arc<CertifiedKey>>,
    pub(super) expires: Option<Timestamp>,
}

#[derive(Debug, thiserror::Error)]
#[error("the credential plugin `{command}` {problem}")]
pub(super) struct PluginError {
    command: String,
    problem: Problem,
}

const NEXT: &str = "(what it printed is withheld, since it may hold a credential); \
                    log in again, or run it by hand with the kubeconfig's `args` to see why";

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("cannot be started: {cause}; {advice}")]
    Unstarted { cause: io::Error, advice: String },
    #[error(
        "has `interactiveMode: Always`, but stdin is not a terminal; run secateur in one, or use a \
         login that asks no questions"
    )]
    NoTerminal,
    #[error("failed with {0} {NEXT}")]
    Failed(ExitStatus),
    #[error("gave {0} {NEXT}")]
    Gave(&'static str),
}

#[derive(Deserialize)]
struct Printed {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

impl Plugin {
    /// Blocks until the plugin ends, which may be after a person has answered it.
    pub(super) fn run(&self) -> Result<Credential, PluginError> {
        // In a pipeline nobody would answer, and the plugin could eat input meant for us.
        let is_interactive = match (&self.0.interactive_mode, io::stdin().is_terminal()) {
            (Some(ExecInteractiveMode::Never), _) => false,
            (Some(ExecInteractiveMode::Always), false) => {
                return Err(self.error(Problem::NoTerminal));
            }
            (_, has_terminal) => has_terminal,
        };
        let output = self.command(is_interactive).output().map_err(|cause| {
            let usual = "install it, or correct `exec.command` in the kubeconfig";
            let advice = self
                .0
                .install_hint
                .as_deref()
                .unwrap_or(usual)
                .trim()
                .to_owned();
            self.error(Problem::Unstarted { cause, advice })
        })?;
        if !output.status.success() {
            return Err(self.error(Problem::Failed(output.status)));
        }
        read(&output.stdout).map_err(|what| self.error(Problem::Gave(what)))
    }

    /// Names only the program: its arguments and variables can hold credentials too.
    fn error(&self, problem: Problem) -> PluginError {
        let command = self.0.command.clone().unwrap_or_default();
        PluginError { command, problem }
    }

    fn command(&self, is_interactive: bool) -> Command {
        let exec = &self.0;
        let mut spec = json!({"interactive": is_interactive});
        if let Some(cluster) = exec.cluster.as_ref().filter(|_| exec.provide_cluster_info) {
            spec["cluster"] = json!(cluster);
        }
        let question =
            json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": spec});
        let variables = exec.env.iter().flatten();
        let mut command = Command::new(exec.command.as_deref().unwrap_or_default());
        command
            .args(exec.args.iter().flatten())
            .envs(variables.filter_map(|it| it.get("name").zip(it.get("value"))))
            .env("KUBERNETES_EXEC_INFO", question.to_string())
            .stdin(if is_interactive {
                Stdio::inherit()
            } else {
                Stdio::null()
            })
            // stderr always reaches the user. Even a plugin that reads no input may ask for a
            // browser to be opened or a security key to be touched.
            .stderr(Stdio::inherit());
        for name in exec.drop_env.iter().flatten() {
            command.env_remove(name);
        }
        command
    }
}

/// The `Authorization` header for a token, or `None` if a header cannot hold it.
pub(super) fn bearer(token: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Parses a plugin's output. The parsers' own errors are dropped, since they quote their input.
fn read(stdout: &[u8]) -> Result<Credential, &'static str> {
    // kubectl takes YAML too, and some plugins rely on that.
    let Printed { status } = serde_json::from_slice(stdout)
        .or_else(|_| serde_yaml::from_slice(stdout))
        .or(Err("no ExecCredential with a `status`"))?;
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let header =
        |token: String| bearer(&token).ok_or("a token with a line break or control character");
    let authorization = given(status.token).map(header).transpose()?;
    let certificate = match (
        given(status.client_certificate_data),
        given(status.client_key_data),
    ) {
        (Some(certificate), Some(key)) => {
            Some(certificate::parse(certificate.as_bytes(), key.as_bytes())?)
        }
        (None, None) if authorization.is_some() => None,
        (None, None) => return Err("neither a token nor a certificate"),
        _ => return Err("only one of a certificate and its key"),
    };
    let expires = status
        .expiration_timestamp
        .map(|time| time.parse())
        .transpose();
    Ok(Credential {
        authorization,
        certificate,
        expires: expires.or(Err("an `expirationTimestamp` that is not a time"))?,
    })
}
