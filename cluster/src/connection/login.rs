//! Builds the client that carries the user's credentials, and renews a plugin's token.
//!
//! Every failure to log in leaves this client as [`AuthError::AuthExec`] with a text of ours. So
//! whoever holds the client, the controller included, may show its errors as they are.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::{HeaderValue, Request, Response, header};
use jiff::{SignedDuration, Timestamp};
use kube::client::{AuthError, Body};
use kube::config::AuthInfo;
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use super::plugin::{Credential, Plugin, Problem};
use crate::error::{Error, Result};

/// A token is renewed this long before it expires, so that it outlasts the request.
const MARGIN: SignedDuration = SignedDuration::from_secs(60);

const BROKEN_LINE: &str = "the credential has a line break or control character; remove it";

struct Login {
    plugin: Plugin,
    /// Locked during a renewal, so that the plugin asks its questions once.
    credential: Mutex<Credential>,
}

/// Builds a kube client, running the credential plugin ourselves in place of kube.
pub(super) fn client(mut config: kube::Config) -> Result<kube::Client> {
    let url = config.cluster_url.to_string();
    let refused = |problem: String| {
        Error::Kubeconfig(format!(
            "cannot log in to {url}, so nothing was written: {problem}"
        ))
    };
    // kube panics on a token that is not a valid header value. That is an easy mistake to make,
    // since a YAML block scalar leaves a line break at the end of the token.
    let token = config.auth_info.token.as_ref();
    if token.is_some_and(|token| HeaderValue::from_str(token.expose_secret()).is_err()) {
        return Err(refused(BROKEN_LINE.to_owned()));
    }
    let (mut login, mut certifier) = (None, None);
    if let Some(plugin) = take_plugin(&mut config.auth_info) {
        let mut credential = plugin.run().map_err(|error| refused(error.to_string()))?;
        if let Some((certificate, key)) = credential.certificate.take() {
            config.auth_info.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            config.auth_info.client_key_data = Some(BASE64_STANDARD.encode(key).into());
            certifier = Some(plugin.clone());
        }
        // A certificate is fixed when the TLS client is built, so only a token can be renewed.
        login = credential.authorization.is_some().then(|| {
            let credential = Mutex::new(credential);
            Arc::new(Login { plugin, credential })
        });
    }
    let inner = kube::Client::try_from(config).map_err(|error| match (error, certifier) {
        (kube::Error::Auth(error), _) => refused(without_output(&error)),
        (kube::Error::RustlsTls(_), Some(plugin)) => {
            let problem = Problem::Gave("a certificate that cannot be used with the cluster's CA");
            refused(plugin.error(problem).to_string())
        }
        (error, _) => {
            Error::Kubeconfig(format!("the kubeconfig cannot be used for {url}: {error}"))
        }
    })?;
    let namespace = inner.default_namespace().to_owned();
    let service = tower::service_fn(move |request| send(inner.clone(), login.clone(), request));
    Ok(kube::Client::new(service, namespace))
}

async fn send(
    inner: kube::Client,
    login: Option<Arc<Login>>,
    mut request: Request<Body>,
) -> kube::Result<Response<Body>> {
    if let Some(login) = login {
        let value = login.authorization().await?;
        request.headers_mut().insert(header::AUTHORIZATION, value);
    }
    inner.send(request).await.map_err(|error| match error {
        // When kube fails to renew a credential itself, it wraps the error as a service error.
        kube::Error::Service(cause) => match cause.downcast::<AuthError>() {
            Ok(error) => failure(without_output(&error)),
            Err(other) => kube::Error::Service(other),
        },
        kube::Error::Auth(error) => failure(without_output(&error)),
        other => other,
    })
}

/// Removes the plugin from the configuration, so that kube never runs it. Returns it only if the
/// kubeconfig has no token, password or auth-provider, since those win over a plugin.
fn take_plugin(user: &mut AuthInfo) -> Option<Plugin> {
    let has_other = user.auth_provider.is_some()
        || user.token.is_some()
        || user.token_file.is_some()
        || (user.username.is_some() && user.password.is_some());
    user.exec.take().filter(|_| !has_other).map(Plugin)
}

impl Login {
    async fn authorization(&self) -> kube::Result<HeaderValue> {
        let mut credential = self.credential.lock().await;
        let is_expiring = |end: Timestamp| end.duration_since(Timestamp::now()) <= MARGIN;
        if credential.expires.is_some_and(is_expiring) {
            let plugin = self.plugin.clone();
            let renewed = tokio::task::spawn_blocking(move || plugin.run()).await;
            let renewed = renewed.map_err(|error| kube::Error::Service(error.into()))?;
            *credential = renewed.map_err(|error| failure(error.to_string()))?;
        }
        let tokenless = || failure(self.plugin.error(Problem::Gave("no new token")).to_string());
        credential.authorization.clone().ok_or_else(tokenless)
    }
}

fn failure(problem: String) -> kube::Error {
    kube::Error::Auth(AuthError::AuthExec(problem))
}

/// Describes a failure of a credential that kube handles itself. kube's own text is not used,
/// because an `auth-provider` may run a program and the text would quote its output.
fn without_output(error: &AuthError) -> String {
    const NEXT: &str = "log in again, or replace it with an `exec` plugin";
    match error {
        AuthError::ReadTokenFile(cause, path) => {
            format!(
                "cannot read the token in {}: {cause}; correct `tokenFile` in the kubeconfig",
                path.display()
            )
        }
        AuthError::InvalidBasicAuth(_) | AuthError::InvalidBearerToken(_) => BROKEN_LINE.to_owned(),
        AuthError::AuthExecRun { cmd, out } => {
            format!(
                "the kubeconfig's auth-provider `{cmd}` failed with {}; {NEXT}",
                out.status
            )
        }
        _ => format!("the kubeconfig's auth-provider gave no credential; {NEXT}"),
    }
}
