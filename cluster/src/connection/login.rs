//! Builds the client that carries the user's credentials.
//!
//! Every failure to log in leaves this client as [`AuthError::AuthExec`] with a text of ours. So
//! whoever holds the client, the controller included, may show its errors as they are.

use std::sync::Arc;

use http::{HeaderValue, Request, Response, StatusCode, header};
use jiff::Timestamp;
use kube::client::{AuthError, Body};
use kube::config::AuthInfo;
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use super::certificate;
use super::oidc::{Oidc, Settings, Store};
use super::plugin::Plugin;
use super::renewal::{self, Pass, Renewal, Source};
use super::token_file::TokenFile;
use super::transport::Transport;
use crate::error::{Error, Result};

const BROKEN_LINE: &str = "the credential has a line break or control character; remove it";

/// Builds a kube client. We run the credential plugin and refresh OIDC tokens in place of kube.
pub(super) fn client(mut transport: Transport, store: Option<Store>) -> Result<kube::Client> {
    let url = transport.config.cluster_url.to_string();
    let refused = |problem: String| {
        Error::Kubeconfig(format!(
            "cannot log in to {url}, so nothing was written: {problem}"
        ))
    };
    let user = &mut transport.config.auth_info;
    // kube panics on a token that is not a valid header value. That is an easy mistake to make,
    // since a YAML block scalar leaves a line break at the end of the token.
    let token = user.token.as_ref();
    if token.is_some_and(|token| HeaderValue::from_str(token.expose_secret()).is_err()) {
        return Err(refused(BROKEN_LINE.to_owned()));
    }
    let source = take_plugin(user).map(Arc::new).map(Source::Plugin);
    let source = source.or_else(|| take_oidc(user, store).map(Source::Oidc));
    let file = take_token_file(user).map(TokenFile::open).transpose();
    let file = file.map_err(|error| refused(error.to_string()))?;
    let source = source.or(file.map(Source::File));
    let (authorization, certificate, due) = match &source {
        Some(Source::Plugin(plugin)) => {
            let given = plugin.run().map_err(|error| refused(error.to_string()))?;
            (
                given.authorization,
                given.certificate,
                renewal::due(given.expires),
            )
        }
        // These count as expired, so the first request fetches their token.
        Some(Source::Oidc(_) | Source::File(_)) => (None, None, Some(Timestamp::MIN)),
        None => (None, None, None),
    };
    let certificate = match certificate {
        Some(given) => Some(given),
        None => certificate::of_user(user).map_err(|error| refused(error.to_string()))?,
    };
    let inner = transport.client(certificate).map_err(|error| match error {
        kube::Error::Auth(error) => refused(without_output(&error)),
        _ => Error::Kubeconfig(format!("the kubeconfig cannot be used for {url}: {error}")),
    })?;
    let namespace = inner.default_namespace().to_owned();
    let first = Pass::new(inner, authorization, due);
    let Some(source) = source else {
        let service = tower::service_fn(move |request| send(first.clone(), request));
        return Ok(kube::Client::new(service, namespace));
    };
    let renewal = Arc::new(Mutex::new(Renewal {
        transport,
        source,
        pass: first,
    }));
    let service = tower::service_fn(move |request| {
        let pass = renewal::current(renewal.clone());
        async move { send(pass.await.map_err(failure)?, request).await }
    });
    Ok(kube::Client::new(service, namespace))
}

async fn send(pass: Arc<Pass>, mut request: Request<Body>) -> kube::Result<Response<Body>> {
    if let Some(value) = pass.authorization.clone() {
        request.headers_mut().insert(header::AUTHORIZATION, value);
    }
    let response = pass
        .client
        .send(request)
        .await
        .map_err(|error| match error {
            // When kube fails to renew a credential itself, it wraps the error as a service error.
            kube::Error::Service(cause) => match cause.downcast::<AuthError>() {
                Ok(error) => failure(without_output(&error)),
                Err(other) => kube::Error::Service(other),
            },
            kube::Error::Auth(error) => failure(without_output(&error)),
            other => other,
        })?;
    if response.status() == StatusCode::UNAUTHORIZED {
        pass.refuse();
    }
    Ok(response)
}

/// Removes the plugin from the configuration, so that kube never runs it. Returns it only if the
/// kubeconfig has no token, password or auth-provider, since those win over a plugin.
fn take_plugin(user: &mut AuthInfo) -> Option<Plugin> {
    let has_other = has_inline_credential(user) || user.token_file.is_some();
    user.exec.take().filter(|_| !has_other).map(Plugin)
}

/// Removes an `oidc` auth-provider from the configuration. It wins over a token or password, which
/// are removed too so that kube does not send them in its place.
fn take_oidc(user: &mut AuthInfo, store: Option<Store>) -> Option<Oidc> {
    let provider = user.auth_provider.take_if(|it| it.name == "oidc")?;
    (user.token, user.token_file, user.password) = (None, None, None);
    let settings = Settings(provider.config);
    Some(Oidc { settings, store })
}

/// Removes `tokenFile` from the configuration. Returns it only if nothing else wins over it.
fn take_token_file(user: &mut AuthInfo) -> Option<String> {
    let path = user.token_file.take();
    path.filter(|_| !has_inline_credential(user))
}

fn has_inline_credential(user: &AuthInfo) -> bool {
    let has_password = user.username.is_some() && user.password.is_some();
    user.auth_provider.is_some() || user.token.is_some() || has_password
}

fn failure(problem: String) -> kube::Error {
    kube::Error::Auth(AuthError::AuthExec(problem))
}

/// Describes a failure of a credential that kube handles itself. kube's own text is not used,
/// because an `auth-provider` may run a program and the text would quote its output.
fn without_output(error: &AuthError) -> String {
    const NEXT: &str = "log in again, or replace it with an `exec` plugin";
    match error {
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
