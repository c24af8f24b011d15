//! Picks a context out of a kubeconfig, with its cluster, user and proxy.
//!
//! kube can do this too, but it applies the proxy variables by rules of its own on the way, and
//! fails on values that kubectl accepts.

use http::Uri;
use kube::config::{ExecAuthCluster, Kubeconfig};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::kubeconfig::ADVICE;
use super::proxy::{self, Proxy};
use super::transport::Transport;
use crate::error::{Error, Result};

/// The current context of a kubeconfig that is not in a file, with the proxy that kubectl would use.
/// Pass it to [`Connection::from_config`](super::Connection::from_config).
pub fn current_config(kubeconfig: &Kubeconfig) -> Result<kube::Config> {
    let (Transport { mut config, proxy }, _) = select(kubeconfig, None)?;
    config.proxy_url = proxy.map(|proxy| proxy.url);
    Ok(config)
}

/// Also returns the name of the context's user. `name` is that of `--context`.
pub(super) fn select(file: &Kubeconfig, name: Option<&str>) -> Result<(Transport, Option<String>)> {
    let Some(name) = name.or(file.current_context.as_deref()) else {
        return Err(no_context(file, "no current context"));
    };
    let context = file.contexts.iter().find(|it| it.name == name);
    let context = context.and_then(|it| it.context.as_ref());
    let context = context.ok_or_else(|| no_context(file, &format!("no context `{name}`")))?;
    let unusable = |problem: &str| {
        let cluster = &context.cluster;
        Error::Kubeconfig(format!(
            "the kubeconfig cannot be used: cluster `{cluster}` {problem}"
        ))
    };
    let cluster = file.clusters.iter().find(|it| it.name == context.cluster);
    let cluster = cluster.and_then(|it| it.cluster.as_ref());
    let cluster = cluster.ok_or_else(|| unusable("is not defined; add it, or pass --context"))?;
    let url = cluster.server.as_ref().and_then(|url| url.parse().ok());
    let url = url.filter(|url: &Uri| url.scheme().is_some());
    let url =
        url.ok_or_else(|| unusable("has no valid `server`; write it as https://HOST:PORT"))?;
    // This reads the authority's file, if it is in one.
    let details = ExecAuthCluster::try_from(cluster).map_err(|error| {
        unusable(&format!(
            "needs a readable `certificate-authority`: {error}"
        ))
    })?;

    let mut config = kube::Config::new(url);
    if let Some(pem) = &details.certificate_authority_data {
        let invalid = || unusable("has a `certificate-authority` that is not PEM; correct it");
        config.root_cert = Some(authorities(pem).ok_or_else(invalid)?);
    }
    if let Some(namespace) = &context.namespace {
        config.default_namespace.clone_from(namespace);
    }
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    // As with kubectl, a context whose user is not defined is anonymous.
    let user = file
        .auth_infos
        .iter()
        .find(|it| Some(&it.name) == context.user.as_ref());
    config.auth_info = user.and_then(|it| it.auth_info.clone()).unwrap_or_default();
    if let Some(plugin) = &mut config.auth_info.exec {
        plugin.cluster = Some(details);
    }
    let proxy = match cluster.proxy_url.as_deref().filter(|url| !url.is_empty()) {
        Some(url) => Proxy::parse(proxy::FIELD, url).map(Some),
        None => Proxy::from_environment(&config.cluster_url),
    };
    let proxy = proxy.map_err(|error| Error::Kubeconfig(error.to_string()))?;
    Ok((Transport { config, proxy }, context.user.clone()))
}

/// Each certificate of a PEM bundle, in DER.
pub(super) fn authorities(pem: &[u8]) -> Option<Vec<Vec<u8>>> {
    let each = CertificateDer::pem_slice_iter(pem);
    each.map(|der| Some(der.ok()?.to_vec())).collect()
}

fn no_context(file: &Kubeconfig, lack: &str) -> Error {
    let names: Vec<_> = file.contexts.iter().map(|it| it.name.as_str()).collect();
    let choice = match names[..] {
        [] => format!("it has no contexts; {ADVICE}"),
        _ => format!("pass --context with one of: {}", names.join(", ")),
    };
    Error::Kubeconfig(format!("the kubeconfig has {lack}; {choice}"))
}
