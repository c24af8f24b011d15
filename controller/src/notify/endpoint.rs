//! What a receiver's Secret holds. It has no `Debug`, so that it cannot be logged by accident.

use data_encoding::BASE64;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use url::Url;

use super::failure::Failure;

pub(super) struct Endpoint {
    pub(super) address: Url,
    pub(super) token: Option<String>,
    /// Trusted as well as the system's.
    pub(super) authorities: Vec<CertificateDer<'static>>,
}

impl Endpoint {
    pub(super) fn of(secret: &Value) -> Result<Self, Failure> {
        // A value that was made with `echo` or from a file ends in a line break.
        let text = |key: &str| {
            let bytes = BASE64
                .decode(secret["data"][key].as_str()?.as_bytes())
                .ok()?;
            Some(String::from_utf8_lossy(&bytes).trim().to_owned()).filter(|it| !it.is_empty())
        };
        let bad = |key, expected| Failure::BadKey { key, expected };
        let address = Url::parse(&text("address").ok_or(Failure::NoKey("address"))?).ok();
        let address = address.filter(|it| matches!(it.scheme(), "http" | "https"));
        let authorities = text("ca.crt").map_or(Some(Vec::new()), |pem| {
            let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
            all.ok().filter(|all| !all.is_empty())
        });
        Ok(Self {
            address: address.ok_or(bad("address", "an http or https URL"))?,
            token: text("token"),
            authorities: authorities.ok_or(bad("ca.crt", "a PEM certificate"))?,
        })
    }
}
