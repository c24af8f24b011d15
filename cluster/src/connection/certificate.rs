//! Loads a client certificate and its key, from a kubeconfig or from what a plugin printed.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use kube::config::AuthInfo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use secrecy::ExposeSecret;

use super::tls;

/// Holds none of the parsers' own errors, since they quote their input.
#[derive(Debug, thiserror::Error)]
pub(super) enum CertificateError {
    #[error("cannot read {}: {cause}; correct `{field}` in the kubeconfig", path.display())]
    Unreadable {
        field: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("`{0}-data` is not base64; correct it in the kubeconfig")]
    NotBase64(&'static str),
    #[error("the kubeconfig has only one of `client-certificate` and `client-key`; add the other")]
    Half,
    #[error("`client-certificate` and `client-key` hold {0}; correct them in the kubeconfig")]
    Unusable(&'static str),
}

pub(super) fn of_user(user: &AuthInfo) -> Result<Option<Arc<CertifiedKey>>, CertificateError> {
    let data = user.client_certificate_data.as_deref();
    let chain = load(
        "client-certificate",
        data,
        user.client_certificate.as_deref(),
    )?;
    let data = user.client_key_data.as_ref().map(|key| key.expose_secret());
    match (chain, load("client-key", data, user.client_key.as_deref())?) {
        (Some(chain), Some(key)) => parse(&chain, &key)
            .map(Some)
            .map_err(CertificateError::Unusable),
        (None, None) => Ok(None),
        _ => Err(CertificateError::Half),
    }
}

fn load(
    field: &'static str,
    data: Option<&str>,
    path: Option<&str>,
) -> Result<Option<Vec<u8>>, CertificateError> {
    if let Some(data) = data.filter(|data| !data.is_empty()) {
        let bytes = BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""));
        return bytes.map(Some).or(Err(CertificateError::NotBase64(field)));
    }
    let read = |path: &str| {
        fs::read(path).map_err(|cause| CertificateError::Unreadable {
            field,
            path: path.into(),
            cause,
        })
    };
    path.filter(|path| !path.is_empty()).map(read).transpose()
}

/// Both are in PEM. The error completes the sentence "it holds ...".
pub(super) fn parse(chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>, &'static str> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain).collect();
    let chain = chain.unwrap_or_default();
    let leaf = chain.first().ok_or("no certificate in PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key).or(Err("no unencrypted key in PEM"))?;
    let key = tls::provider().key_provider.load_private_key(key);
    let key = key.or(Err(
        "a key that is not RSA of 2048 bits or more, P-256, P-384 or Ed25519",
    ))?;
    // rustls compares the two by parsing the certificate, and parses only version 3. Before
    // version 3.2, `openssl x509 -req` wrote version 1, which the API server accepts. A certificate
    // of any version holds its public key byte for byte, so we look for that.
    let is_in_leaf = |public: &[u8]| leaf.windows(public.len()).any(|part| part == public);
    if key.public_key().is_some_and(|public| !is_in_leaf(&public)) {
        return Err("a key that belongs to another certificate");
    }
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}
