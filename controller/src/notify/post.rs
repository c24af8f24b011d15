//! Sends one request to a receiver. It blocks.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use secateur_proxy::{first_set, is_direct, variables_for};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};
use url::Url;

use super::endpoint::Endpoint;
use super::failure::Failure;
use super::payload::Post;

const DEADLINE: Duration = Duration::from_secs(15);
const LONGEST_REPLY: u64 = 16 << 10;

static SYSTEM_AUTHORITIES: LazyLock<Vec<CertificateDer<'static>>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

pub(super) fn send(post: &Post, endpoint: &Endpoint) -> Result<(), Failure> {
    let config = Agent::config_builder()
        .http_status_as_error(false)
        // A redirect could lead the token to another server.
        .max_redirects(0)
        .user_agent(concat!("secateur/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(DEADLINE))
        .proxy(proxy(&post.url)?)
        .tls_config(tls(endpoint));
    let mut request = config.build().new_agent().post(post.url.as_str());
    for (name, value) in &post.headers {
        request = request.header(*name, value);
    }
    let mut reply = request
        .content_type("application/json")
        .send(&post.body)
        .map_err(explain)?;
    if reply.status().is_success() {
        return Ok(());
    }
    let text = reply
        .body_mut()
        .with_config()
        .limit(LONGEST_REPLY)
        .read_to_string()
        .unwrap_or_default();
    if post.means_known.is_some_and(|it| text.contains(it)) {
        return Ok(());
    }
    let seconds = reply
        .headers()
        .get("retry-after")
        .and_then(|it| it.to_str().ok()?.parse().ok());
    Err(Failure::Answer {
        status: reply.status().as_u16(),
        retry_after: seconds.map(Duration::from_secs),
    })
}

fn proxy(url: &Url) -> Result<Option<Proxy>, Failure> {
    let variable = |name: &str| std::env::var(name).ok();
    let (host, port) = (
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default(),
    );
    let chosen = first_set(variables_for(url.scheme()), variable)
        .filter(|_| !is_direct(host, port, variable));
    let unusable = Failure::Unreachable("the proxy in HTTPS_PROXY or HTTP_PROXY is not a URL");
    chosen
        .map(|(_, proxy)| Proxy::new(&proxy).or(Err(unusable)))
        .transpose()
}

fn tls(endpoint: &Endpoint) -> TlsConfig {
    let system = (endpoint.address.scheme() == "https").then(|| SYSTEM_AUTHORITIES.iter());
    let roots = system.into_iter().flatten().chain(&endpoint.authorities);
    let roots = roots.map(|der| Certificate::from_der(der).to_owned());
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(provider()))
        .root_certs(RootCerts::Specific(Arc::new(roots.collect())))
        .build()
}

#[expect(deprecated, reason = "ring is the one provider of the whole binary")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// In our own words, since the library's can quote the host or the whole address.
fn explain(error: ureq::Error) -> Failure {
    use ureq::Error::{BadUri, HostNotFound, Http, Io, Rustls, Timeout};
    const TLS: &str = "TLS failed; if it has a private CA, put that in its Secret's `ca.crt`";
    Failure::Unreachable(match error {
        Timeout(_) => "it did not answer in time",
        HostNotFound => "its host was not found",
        Rustls(_) => TLS,
        Io(error) if error.get_ref().is_some_and(|it| it.is::<rustls::Error>()) => TLS,
        BadUri(_) | Http(_) => "the address or the token has a character that HTTP forbids",
        _ => "it cannot be reached",
    })
}
