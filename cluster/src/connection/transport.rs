//! Opens connections: TCP, then the proxy if there is one, then TLS.
//!
//! kube can assemble these itself, but then it refuses X.509 v1 client certificates and sends no
//! password to a SOCKS proxy. So the same parts are put together here.

use std::sync::Arc;

use http::Uri;
use hyper_rustls::{
    FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream,
};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::{Body, ConfigExt};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use super::proxy::Proxy;
use crate::failure::root_cause;

/// Gives a stream of bytes to the server, which is inside TLS already if the proxy speaks HTTPS.
type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

type Http = hyper_util::client::legacy::Client<TimeoutConnector<HttpsConnector<Dialer>>, Body>;

/// The way to one server.
pub(super) struct Transport {
    pub(super) config: kube::Config,
    pub(super) proxy: Option<Proxy>,
}

impl Transport {
    /// A client for the Kubernetes API. It sends the token or password that `config` holds, if any.
    pub(super) fn client(
        &self,
        certificate: Option<Arc<CertifiedKey>>,
    ) -> kube::Result<kube::Client> {
        let service = ServiceBuilder::new()
            .layer(self.config.base_uri_layer())
            .option_layer(self.config.auth_layer()?)
            .layer(self.config.extra_headers_layer()?)
            .map_err(BoxError::from)
            .service(self.http(certificate)?);
        Ok(kube::Client::new(service, &self.config.default_namespace))
    }

    /// A plain HTTP client, which adds nothing to a request.
    pub(super) fn http(&self, certificate: Option<Arc<CertifiedKey>>) -> kube::Result<Http> {
        // kube is asked only whom to trust. With no user, it does not look at the certificate.
        let mut config = self.config.clone();
        config.auth_info = Default::default();
        let mut tls = config.rustls_client_config()?;
        if let Some(certificate) = certificate {
            tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certificate));
        }
        let name = config.tls_server_name.filter(|name| !name.is_empty());
        let name = name.map(ServerName::try_from).transpose().map_err(|_| {
            kube::Error::Service("`tls-server-name` is not a host name; correct it".into())
        })?;
        let tls = Tls { config: tls, name };
        let mut connector = TimeoutConnector::new(tls.over(dialer(self.proxy.clone(), &tls)));
        connector.set_connect_timeout(config.connect_timeout);
        connector.set_read_timeout(config.read_timeout);
        connector.set_write_timeout(config.write_timeout);
        connector.set_reset_reader_on_write(config.reset_reader_on_write);
        let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        Ok(builder.pool_timer(TokioTimer::new()).build(connector))
    }
}

struct Tls {
    config: ClientConfig,
    /// The name to expect in the server's certificate, if not the host's.
    name: Option<ServerName<'static>>,
}

impl Tls {
    fn over<C>(&self, connector: C) -> HttpsConnector<C> {
        let builder = HttpsConnectorBuilder::new().with_tls_config(self.config.clone());
        let mut builder = builder.https_or_http();
        if let Some(name) = self.name.clone() {
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        builder.enable_http1().wrap_connector(connector)
    }
}

fn dialer(proxy: Option<Proxy>, tls: &Tls) -> Dialer {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let Some(Proxy {
        setting, address, ..
    }) = proxy
    else {
        return Dialer::new(
            tcp.map_response(MaybeHttpsStream::Http)
                .map_err(BoxError::from),
        );
    };
    let uri = address.uri().clone();
    let dialer = if matches!(uri.scheme_str(), Some("http" | "https")) {
        let mut tunnel = Tunnel::new(uri.clone(), tls.over(tcp));
        if let Some(login) = address.basic_auth() {
            tunnel = tunnel.with_auth(login.clone());
        }
        Dialer::new(tunnel.map_err(BoxError::from))
    } else {
        let mut socks = SocksV5::new(uri.clone(), tcp);
        if let Some((user, password)) = address.raw_auth() {
            socks = socks.with_auth(user.to_owned(), password.to_owned());
        }
        Dialer::new(
            socks
                .map_response(MaybeHttpsStream::Http)
                .map_err(BoxError::from),
        )
    };
    // Without this, a proxy that is down would read as a cluster that is down.
    Dialer::new(dialer.map_err(move |error: BoxError| {
        let cause = root_cause(&*error);
        BoxError::from(format!(
            "the proxy {uri}, which {setting} names, failed: {cause}"
        ))
    }))
}
