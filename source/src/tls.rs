//! Which certificate authorities to trust, and which client certificate to show. `credentials`
//! fills this in, and `http` uses it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};
use url::Url;

use crate::Error;

static SYSTEM_AUTHORITIES: LazyLock<Vec<CertificateDer<'static>>> =
    LazyLock::new(|| load_native_certs().certs);

#[derive(Clone, Default)]
pub(crate) struct Tls {
    /// Trusted as well as the system's.
    authorities: Vec<CertificateDer<'static>>,
    identity: Option<ClientCert>,
}

impl Tls {
    pub(crate) fn is_empty(&self) -> bool {
        self.authorities.is_empty() && self.identity.is_none()
    }

    pub(crate) fn trust_only(&self) -> Self {
        Self {
            authorities: self.authorities.clone(),
            identity: None,
        }
    }

    pub(crate) fn trust(&mut self, pem: &[u8], label: &str) -> Result<(), Error> {
        let found = certificates(pem);
        let none = || Error::invalid(format!("{label} holds no PEM certificate"));
        self.authorities.extend(found.ok_or_else(none)?);
        Ok(())
    }

    pub(crate) fn trust_file(&mut self, path: &Path) -> Result<(), Error> {
        self.trust(&read(path)?, &path.display().to_string())
    }

    pub(crate) fn trust_variables(&mut self, environment: &BTreeMap<String, String>) {
        let file = environment.get("SSL_CERT_FILE").map(Path::new);
        self.authorities
            .extend(load_certs_from_paths(file, None).certs);
        let folders = environment.get("SSL_CERT_DIR").into_iter();
        for folder in folders.flat_map(env::split_paths) {
            let found = load_certs_from_paths(None, Some(&folder));
            self.authorities.extend(found.certs);
        }
    }

    /// The first identity given is the one that stays.
    pub(crate) fn identify(&mut self, chain: &[u8], key: &[u8], label: &str) -> Result<(), Error> {
        let identity = client_certificate(chain, key).ok_or_else(|| {
            Error::invalid(format!(
                "{label} must be a PEM certificate and its own unencrypted key"
            ))
        })?;
        self.identity.get_or_insert(identity);
        Ok(())
    }

    pub(crate) fn identify_by_files(&mut self, chain: &Path, key: &Path) -> Result<(), Error> {
        let label = format!("{} and {}", chain.display(), key.display());
        self.identify(&read(chain)?, &read(key)?, &label)
    }

    pub(crate) fn config(&self, url: &Url) -> TlsConfig {
        // Reading the system's certificates takes milliseconds that plain HTTP need not spend.
        let system = (url.scheme() == "https").then(|| SYSTEM_AUTHORITIES.iter());
        let roots = system.into_iter().flatten().chain(&self.authorities);
        TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider()))
            .root_certs(RootCerts::Specific(Arc::new(roots.map(owned).collect())))
            .client_cert(self.identity.clone())
            .build()
    }
}

#[expect(deprecated, reason = "ring is the one provider of the whole binary")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn client_certificate(chain: &[u8], key: &[u8]) -> Option<ClientCert> {
    let chain = certificates(chain)?;
    let owned_chain: Vec<_> = chain.iter().map(owned).collect();
    // ureq panics on a pair that rustls refuses, so rustls is asked first.
    let der = PrivateKeyDer::from_pem_slice(key).ok()?;
    CertifiedKey::from_der(chain, der, &provider()).ok()?;
    let key = PrivateKey::from_pem(key).ok()?;
    Some(ClientCert::new_with_certs(&owned_chain, key))
}

fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    all.ok().filter(|all| !all.is_empty())
}

fn owned(der: &CertificateDer<'_>) -> Certificate<'static> {
    Certificate::from_der(der).to_owned()
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|error| Error::io(path, &error))
}
