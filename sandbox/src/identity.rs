//! Makes the keys, certificates and token of one sandbox. They are new each time and readable only
//! by the user, since anyone on this machine can reach its port.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose,
    PKCS_ECDSA_P256_SHA256,
};
use serde_json::json;

use crate::Error;

pub(crate) const KUBECONFIG: &str = "kubeconfig";
pub(crate) const SERVING_CERTIFICATE: &str = "serving.crt";
pub(crate) const SERVING_KEY: &str = "serving.key";
pub(crate) const SIGNING_KEY: &str = "signing.key";
pub(crate) const VERIFYING_KEY: &str = "signing.pub";
pub(crate) const TOKENS: &str = "tokens.csv";

pub(crate) struct Identity {
    pub(crate) token: String,
    /// In PEM.
    pub(crate) authority: String,
}

impl Identity {
    /// Writes the files that the API server reads.
    pub(crate) fn create(folder: &Path) -> Result<Self, Error> {
        let (authority, files) =
            keys().map_err(|cause| Error::system("make its keys", io::Error::other(cause)))?;
        for (name, text) in files {
            write_private(&folder.join(name), &text)?;
        }
        let token = BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 24]>());
        let user = format!("{token},admin,admin,system:masters\n");
        write_private(&folder.join(TOKENS), &user)?;
        Ok(Self { token, authority })
    }

    pub(crate) fn write_kubeconfig(&self, path: &Path, url: &str) -> Result<(), Error> {
        let authority = BASE64_STANDARD.encode(&self.authority);
        let cluster = json!({"server": url, "certificate-authority-data": authority});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "admin"}}],
        });
        write_private(path, &format!("{config:#}\n"))
    }
}

type KeyFiles = [(&'static str, String); 4];

// P-256 keys are made at once and keep handshakes cheap; the server's own would be RSA.
fn keys() -> Result<(String, KeyFiles), rcgen::Error> {
    let key = || KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256);
    let mut issuer = CertificateParams::default();
    let name = &mut issuer.distinguished_name;
    name.push(DnType::CommonName, "secateur sandbox");
    issuer.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    issuer.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let issuer = CertifiedIssuer::self_signed(issuer, key()?)?;

    let (serving_key, signing_key) = (key()?, key()?);
    let mut serving = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
    serving.use_authority_key_identifier_extension = true;
    let serving = serving.signed_by(&serving_key, &issuer)?;
    let files = [
        (SERVING_CERTIFICATE, serving.pem()),
        (SERVING_KEY, serving_key.serialize_pem()),
        (SIGNING_KEY, signing_key.serialize_pem()),
        (VERIFYING_KEY, signing_key.public_key_pem()),
    ];
    Ok((issuer.pem(), files))
}

fn write_private(path: &Path, text: &str) -> Result<(), Error> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true).mode(0o600);
    let written = options
        .open(path)
        .and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|cause| Error::write(path, cause))
}
