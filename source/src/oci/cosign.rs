//! Checks that one of some public keys has signed a digest with `cosign sign --key`.
//!
//! Cosign 2 keeps signatures under the tag `sha256-HEX.sig`. Cosign 3 attaches a Sigstore bundle as
//! a referrer, which a registry without that API keeps in an index under the tag `sha256-HEX`.
//! No transparency log is asked: the key is the whole proof.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use ring::signature::{self as algorithms, UnparsedPublicKey, VerificationAlgorithm};
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};

use super::Pull;
use super::manifest::{Layer, Manifest};
use super::name::Pin;
use crate::digest::Digest;
use crate::error::Symptom;
use crate::fetch::or_last_known;
use crate::{Class, Error, limits};

const SIMPLE_LAYER: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const SIMPLE_SIGNATURE: &str = "dev.cosignproject.cosign/signature";
const SIMPLE_CLAIM: &str = "cosign container image signature";
/// A version follows.
const BUNDLE_LAYER: &str = "application/vnd.dev.sigstore.bundle";
const STATEMENT: &str = "application/vnd.in-toto+json";
/// Any other predicate makes it an attestation, such as a scan's report, which approves nothing.
const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

/// The public keys that may sign artifacts and charts.
pub struct CosignKeys(Vec<Key>);

struct Key {
    bytes: Vec<u8>,
    algorithms: Vec<&'static dyn VerificationAlgorithm>,
}

/// A text that says that its signer approves of the digest, and a signature that may be of it.
struct Claim {
    signed: Vec<u8>,
    signature: Vec<u8>,
}

struct Search<'a, 'b> {
    pull: &'a mut Pull<'b>,
    keys: &'a CosignKeys,
    digest: &'a Digest,
    parts_left: usize,
    has_seen_claim: bool,
    /// The first failure that may have hidden a signature.
    failure: Option<Error>,
}

impl CosignKeys {
    /// Reads those keys of a Secret whose names end in `.pub`. `label` names the Secret.
    pub fn from_secret(
        label: &str,
        data: impl IntoIterator<Item = (String, Vec<u8>)>,
    ) -> Result<Self, Error> {
        let mut keys = Vec::new();
        for (name, pem) in data.into_iter().filter(|(name, _)| name.ends_with(".pub")) {
            let read =
                SubjectPublicKeyInfoDer::pem_slice_iter(&pem).map(|it| Key::parse(&it.ok()?));
            let read = read.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
            keys.extend(read.ok_or_else(|| {
                Error::invalid(format!(
                    "key `{name}` of {label} is no P-256, P-384, RSA or Ed25519 public key in PEM; \
                     give it the cosign.pub that cosign wrote"
                ))
            })?);
        }
        if keys.is_empty() {
            return Err(Error::invalid(format!(
                "{label} has no key whose name ends in `.pub`; add the cosign.pub that cosign wrote"
            )));
        }
        Ok(Self(keys))
    }

    /// What the cache keeps is which key had signed, so it is of no use once that key is withdrawn.
    pub(super) fn verify(&self, pull: &mut Pull<'_>, digest: &Digest) -> Result<(), Error> {
        let fetch = pull.fetch;
        let name = pull.name.to_string();
        let question = |key: &Key| {
            fetch.key(&[
                "signed by",
                &name,
                digest.hex(),
                Digest::of(&key.bytes).hex(),
            ])
        };
        if self
            .0
            .iter()
            .any(|key| fetch.fresh_answer(&question(key)) == Some(true))
        {
            return Ok(());
        }
        let search = Search {
            pull,
            keys: self,
            digest,
            parts_left: limits::SIGNATURE_PARTS,
            has_seen_claim: false,
            failure: None,
        };
        let found = search.run().and_then(|verdict| {
            // A signature that was removed must not come back when the registry is down.
            for (index, key) in self.0.iter().enumerate() {
                fetch.remember(&question(key), verdict == Ok(index))?;
            }
            verdict.map(drop).map_err(Error::invalid)
        });
        let had_signed = |key| fetch.any_answer(&question(key)) == Some(true);
        or_last_known(found, || self.0.iter().any(had_signed).then_some(()))
    }
}

impl Key {
    fn parse(der: &[u8]) -> Option<Self> {
        let (_, info) = SubjectPublicKeyInfo::from_der(der).ok()?;
        let bytes = info.subject_public_key.data.to_vec();
        let algorithms: Vec<&'static dyn VerificationAlgorithm> =
            match (&*info.algorithm.algorithm.to_id_string(), bytes.len()) {
                ("1.2.840.10045.2.1", 65) => vec![&algorithms::ECDSA_P256_SHA256_ASN1],
                // Which hash goes with this curve depends on the version of cosign.
                ("1.2.840.10045.2.1", 97) => vec![
                    &algorithms::ECDSA_P384_SHA384_ASN1,
                    &algorithms::ECDSA_P384_SHA256_ASN1,
                ],
                ("1.2.840.113549.1.1.1", _) => vec![&algorithms::RSA_PKCS1_2048_8192_SHA256],
                // Cosign 3 hashes first with such a key, which ring cannot check.
                ("1.3.101.112", _) => vec![&algorithms::ED25519],
                _ => return None,
            };
        Some(Self { bytes, algorithms })
    }

    fn made(&self, claim: &Claim) -> bool {
        let mut keys = self
            .algorithms
            .iter()
            .map(|it| UnparsedPublicKey::new(*it, &self.bytes));
        keys.any(|key| key.verify(&claim.signed, &claim.signature).is_ok())
    }
}

impl Search<'_, '_> {
    /// The index of a key that has signed, or why there is none.
    fn run(mut self) -> Result<Result<usize, &'static str>, Error> {
        let tag = format!("sha256-{}", self.digest.hex());
        for tag in [Some(format!("{tag}.sig")), None, Some(tag)] {
            let json = match tag {
                Some(tag) => self.pull.registry.manifest(&Pin::Tag(tag)),
                // A registry that lacks this API may say so with any status.
                None => match self.pull.registry.referrers(self.digest) {
                    Err(error) if error.class() == Class::Forbidden => continue,
                    json => json,
                },
            };
            let manifest = self.tolerating(json.and_then(|json| Manifest::parse(&json)))?;
            if let Some(key) = self.among(manifest.unwrap_or_default())? {
                return Ok(Ok(key));
            }
        }
        self.failure.map_or(Ok(()), Err)?;
        Ok(Err(if self.parts_left == 0 {
            "too much is attached to it to find its signature; remove what is not needed"
        } else if self.has_seen_claim {
            "none of the Secret's keys made its signatures; sign it with one of them"
        } else {
            "it has no cosign signature; sign it with `cosign sign --key`, or copy its signature along with it"
        }))
    }

    /// A manifest of signatures, or an index of such.
    fn among(&mut self, mut manifest: Manifest) -> Result<Option<usize>, Error> {
        if let Some(key) = self.in_layers(&manifest.layers)? {
            return Ok(Some(key));
        }
        // The type in an index is often only that of an empty config, so it rules nothing out.
        let says_signature = |it: &str| it.contains("sigstore") || it.contains("cosign");
        (manifest.manifests)
            .sort_by_key(|it| !it.artifact_type.as_deref().is_some_and(says_signature));
        for listed in &manifest.manifests {
            let read = |pull: &mut Pull<'_>| pull.manifest(&Digest::parse(&listed.digest)?);
            let layers = self.part(read)?.unwrap_or_default().layers;
            if let Some(key) = self.in_layers(&layers)? {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    /// The newest signature is the last.
    fn in_layers(&mut self, layers: &[Layer]) -> Result<Option<usize>, Error> {
        let is_signature =
            |it: &&Layer| it.media_type == SIMPLE_LAYER || it.media_type.starts_with(BUNDLE_LAYER);
        for layer in layers.iter().rev().filter(is_signature) {
            let limit = limits::REGISTRY_ANSWER_BYTES;
            let read = |pull: &mut Pull<'_>| {
                pull.blob(&Digest::parse(&layer.digest)?, "a signature", limit)
            };
            let Some(bytes) = self.part(read)? else {
                continue;
            };
            let claim = match layer.annotation(SIMPLE_SIGNATURE) {
                Some(signature) => Claim::simple(&bytes, signature, self.digest),
                None => Claim::bundled(&bytes, self.digest),
            };
            self.has_seen_claim |= claim.is_some();
            if let Some(key) = claim.and_then(|it| self.keys.0.iter().position(|key| key.made(&it)))
            {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    fn part<T>(
        &mut self,
        read: impl FnOnce(&mut Pull<'_>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        if self.parts_left == 0 {
            return Ok(None);
        }
        self.parts_left -= 1;
        let read = read(self.pull);
        self.tolerating(read)
    }

    /// One absent or broken part does not rule out a good signature beside it.
    fn tolerating<T>(&mut self, read: Result<T, Error>) -> Result<Option<T>, Error> {
        let error = match read {
            Ok(part) => return Ok(Some(part)),
            Err(error) => error,
        };
        match error.class() {
            Class::NotFound | Class::Invalid => {}
            Class::Forbidden | Class::Unavailable if !error.shows(Symptom::Offline) => {
                self.failure.get_or_insert(error);
            }
            _ => return Err(error),
        }
        Ok(None)
    }
}

impl Claim {
    fn simple(payload: &[u8], signature: &str, digest: &Digest) -> Option<Self> {
        let critical = &serde_json::from_slice::<Value>(payload).ok()?["critical"];
        let is_about_it = critical["type"] == SIMPLE_CLAIM
            && critical["image"]["docker-manifest-digest"] == digest.to_string();
        is_about_it.then_some(Self {
            signed: payload.to_vec(),
            signature: BASE64_STANDARD.decode(signature).ok()?,
        })
    }

    /// A bundle has one signature, over its statement in the encoding that DSSE prescribes.
    fn bundled(bundle: &[u8], digest: &Digest) -> Option<Self> {
        let envelope = &serde_json::from_slice::<Value>(bundle).ok()?["dsseEnvelope"];
        let decoded = |field: &Value| BASE64_STANDARD.decode(field.as_str()?).ok();
        let payload = decoded(&envelope["payload"])?;
        let statement: Value = serde_json::from_slice(&payload).ok()?;
        let mut subjects = statement["subject"].as_array()?.iter();
        let is_about_it = statement["predicateType"] == SIGNATURE_PREDICATE
            && subjects.any(|it| it["digest"]["sha256"] == digest.hex());
        let head = format!("DSSEv1 {} {STATEMENT} {} ", STATEMENT.len(), payload.len());
        is_about_it.then_some(Self {
            signed: [head.as_bytes(), &payload].concat(),
            signature: decoded(&envelope["signatures"][0]["sig"])?,
        })
    }
}
