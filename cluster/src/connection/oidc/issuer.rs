//! Trades a refresh token for new tokens: OpenID Connect discovery, then section 6 of RFC 6749.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::{Request, StatusCode, Uri, header};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tower::BoxError;

use super::{ID_TOKEN, OidcError, REFRESH_TOKEN, Settings};
use crate::connection::context::authorities;
use crate::connection::proxy::Proxy;
use crate::connection::transport::Transport;
use crate::failure::root_cause;

const TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_ANSWER: usize = 1 << 20;
const URL: &str = "idp-issuer-url";

/// Returns the settings that have changed.
pub(super) async fn refresh(settings: &Settings) -> Result<Vec<(String, String)>, OidcError> {
    let id = escape(settings.get("client-id")?);
    let secret = settings
        .get("client-secret")
        .map(escape)
        .unwrap_or_default();
    let endpoint = token_endpoint(settings).await?;
    let post = || {
        let form = "application/x-www-form-urlencoded";
        Request::post(&endpoint).header(header::CONTENT_TYPE, form)
    };
    let token = escape(settings.get(REFRESH_TOKEN)?);
    let mut form = format!("grant_type=refresh_token&refresh_token={token}");
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")));
    let request = post().header(header::AUTHORIZATION, basic);
    let (mut status, mut answer) = send(settings, request.body(form.clone())).await?;
    // Some issuers want the client's name in the form, and say so only by refusing the header.
    if status.is_client_error() {
        form += &format!("&client_id={id}");
        if !secret.is_empty() {
            form += &format!("&client_secret={secret}");
        }
        (status, answer) = send(settings, post().body(form)).await?;
    }
    if !status.is_success() {
        return Err(OidcError::Refused(status.as_u16()));
    }
    let given = |key: &str, field: &str| {
        let token = answer[field].as_str().filter(|token| !token.is_empty())?;
        Some((key.to_owned(), token.to_owned()))
    };
    let mut tokens = vec![given(ID_TOKEN, "id_token").ok_or(OidcError::NoToken)?];
    tokens.extend(given(REFRESH_TOKEN, "refresh_token"));
    Ok(tokens)
}

async fn token_endpoint(settings: &Settings) -> Result<Uri, OidcError> {
    let issuer = settings.get(URL)?.trim_end_matches('/');
    let request = Request::get(format!("{issuer}/.well-known/openid-configuration"));
    let (status, answer) = send(settings, request.body(String::new())).await?;
    let endpoint = answer["token_endpoint"]
        .as_str()
        .and_then(|url| url.parse().ok());
    // The refresh token travels unencrypted only if the user chose an issuer with no TLS.
    let is_safe = |url: &Uri| url.scheme_str() == Some("https") || issuer.starts_with("http://");
    endpoint
        .filter(is_safe)
        .ok_or(OidcError::NoEndpoint(status.as_u16()))
}

/// An answer that is not JSON is returned as `null`.
async fn send(
    settings: &Settings,
    request: http::Result<Request<String>>,
) -> Result<(StatusCode, Value), OidcError> {
    let request = request.or(Err(OidcError::Setting(URL)))?;
    let host = request
        .uri()
        .host()
        .ok_or(OidcError::Setting(URL))?
        .to_owned();
    let mut config = kube::Config::new(request.uri().clone());
    config.root_cert = trusted(settings)?;
    let exchange = async {
        let proxy = Proxy::from_environment(&config.cluster_url)?;
        let http = Transport { config, proxy }.http(None)?;
        let request = request.map(|text| Body::from(text.into_bytes()));
        let (head, body) = http.request(request).await?.into_parts();
        let body = Limited::new(body, LARGEST_ANSWER)
            .collect()
            .await?
            .to_bytes();
        Ok::<_, BoxError>((
            head.status,
            serde_json::from_slice(&body).unwrap_or_default(),
        ))
    };
    let cause = match tokio::time::timeout(TIMEOUT, exchange).await {
        Ok(Ok(answer)) => return Ok(answer),
        Ok(Err(error)) => root_cause(&*error),
        Err(_) => format!("no answer in {TIMEOUT:?}"),
    };
    Err(OidcError::Unreachable { host, cause })
}

/// The issuer's own certificate authorities. `None` means the system's.
fn trusted(settings: &Settings) -> Result<Option<Vec<Vec<u8>>>, OidcError> {
    const DATA: &str = "idp-certificate-authority-data";
    const FILE: &str = "idp-certificate-authority";
    let (key, pem) = match (settings.get(DATA), settings.get(FILE)) {
        (Ok(data), _) => (DATA, BASE64_STANDARD.decode(data).ok()),
        (_, Ok(path)) => (FILE, std::fs::read(path).ok()),
        _ => return Ok(None),
    };
    let found = pem.and_then(|pem| authorities(&pem));
    found.map(Some).ok_or(OidcError::Setting(key))
}

fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
