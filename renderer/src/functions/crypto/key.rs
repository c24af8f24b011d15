//! Reads and writes private keys in PEM, and signs with them.
//!
//! `certificate` uses this both for the keys that `generate` makes and for those that a chart
//! passes in.

use p256::ecdsa::signature::Signer;
use ring::signature::{Ed25519KeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use secateur_gotemplate::Failure;
use yasna::Tag;
use yasna::tags::TAG_OCTETSTRING;

use super::der::{self, NULL, oid, sequence};

const RSA: &[u64] = &[1, 2, 840, 113_549, 1, 1, 1];
const RSA_WITH_SHA256: &[u64] = &[1, 2, 840, 113_549, 1, 1, 11];
const ELLIPTIC: &[u64] = &[1, 2, 840, 10_045, 2, 1];
const ECDSA_WITH_SHA256: &[u64] = &[1, 2, 840, 10_045, 4, 3, 2];
const ECDSA_WITH_SHA384: &[u64] = &[1, 2, 840, 10_045, 4, 3, 3];
const ED25519: &[u64] = &[1, 3, 101, 112];

pub(super) enum Key {
    /// The key in PKCS #1 encoding.
    Rsa(Vec<u8>),
    /// The key in OpenSSL's encoding. Go cannot sign a certificate with DSA, so neither do we.
    Dsa(Vec<u8>),
    /// The curve and the secret scalar.
    Ecdsa(Curve, Vec<u8>),
    /// The 32-byte seed that the key is derived from.
    Ed25519(Vec<u8>),
}

#[derive(Clone, Copy)]
pub(super) enum Curve {
    P256,
    P384,
    /// Can be read and passed on, but not used.
    P521,
}

impl Curve {
    fn identifier(self) -> Vec<u8> {
        match self {
            Self::P256 => oid(&[1, 2, 840, 10_045, 3, 1, 7]),
            Self::P384 => oid(&[1, 3, 132, 0, 34]),
            Self::P521 => oid(&[1, 3, 132, 0, 35]),
        }
    }
}

fn unusable(reason: impl std::fmt::Display) -> Failure {
    Failure::new(format!(
        "the private key cannot be used ({reason}); give an RSA key of 2048, 3072 or 4096 bits, or a P-256, P-384 or Ed25519 key"
    ))
}

impl Key {
    pub(super) fn from_pem(text: &[u8]) -> Result<Self, Failure> {
        let block = pem::parse(text).map_err(|_| Failure::new("the private key is not in PEM"))?;
        let encoded = block.contents();
        match block.tag() {
            "PRIVATE KEY" => Self::from_pkcs8(encoded),
            "RSA PRIVATE KEY" => Self::from_pkcs1(encoded),
            "EC PRIVATE KEY" => Self::from_sec1(encoded, None),
            "DSA PRIVATE KEY" => der::items(encoded)
                .filter(|items| items.len() == 6)
                .map(|_| Self::Dsa(encoded.to_vec())),
            _ => None,
        }
        .ok_or_else(|| {
            Failure::new(format!(
                "the PEM block {:?} holds no private key that can be read",
                block.tag()
            ))
        })
    }

    fn from_pkcs8(encoded: &[u8]) -> Option<Self> {
        let items = der::items(encoded)?;
        let inner = der::content(items.get(2)?, TAG_OCTETSTRING)?;
        match der::items(items.get(1)?)?.as_slice() {
            [algorithm, ..] if *algorithm == oid(RSA) => Self::from_pkcs1(&inner),
            [algorithm, curve] if *algorithm == oid(ELLIPTIC) => {
                Self::from_sec1(&inner, Some(curve.clone()))
            }
            [algorithm] if *algorithm == oid(ED25519) => {
                der::content(&inner, TAG_OCTETSTRING).map(Self::Ed25519)
            }
            _ => None,
        }
    }

    fn from_pkcs1(encoded: &[u8]) -> Option<Self> {
        (der::items(encoded)?.len() >= 9).then(|| Self::Rsa(encoded.to_vec()))
    }

    fn from_sec1(encoded: &[u8], curve: Option<Vec<u8>>) -> Option<Self> {
        let items = der::items(encoded)?;
        let named = curve.or_else(|| der::content(items.get(2)?, Tag::context(0)))?;
        let curve = [Curve::P256, Curve::P384, Curve::P521]
            .into_iter()
            .find(|curve| curve.identifier() == named)?;
        Some(Self::Ecdsa(
            curve,
            der::content(items.get(1)?, TAG_OCTETSTRING)?,
        ))
    }

    pub(super) fn to_pem(&self) -> Result<String, Failure> {
        let version = |number: u8| der::integer(&number.into());
        Ok(match self {
            Self::Rsa(encoded) => der::to_pem("RSA PRIVATE KEY", encoded),
            Self::Dsa(encoded) => der::to_pem("DSA PRIVATE KEY", encoded),
            Self::Ecdsa(curve, secret) => {
                let (curve, public) = (
                    der::explicit(0, &curve.identifier()),
                    der::explicit(1, &der::bits(&self.public()?)),
                );
                der::to_pem(
                    "EC PRIVATE KEY",
                    &sequence(&[&version(1), &der::octets(secret), &curve, &public]),
                )
            }
            Self::Ed25519(seed) => {
                let secret = der::octets(&der::octets(seed));
                der::to_pem(
                    "PRIVATE KEY",
                    &sequence(&[&version(0), &sequence(&[&oid(ED25519)]), &secret]),
                )
            }
        })
    }

    pub(super) fn public(&self) -> Result<Vec<u8>, Failure> {
        Ok(match self {
            Self::Rsa(encoded) => sequence(&[&der::items(encoded)
                .unwrap_or_default()
                .get(1..3)
                .unwrap_or_default()
                .concat()]),
            Self::Ecdsa(Curve::P256, secret) => p256::SecretKey::from_slice(secret)
                .map_err(unusable)?
                .public_key()
                .to_sec1_bytes()
                .into(),
            Self::Ecdsa(Curve::P384, secret) => p384::SecretKey::from_slice(secret)
                .map_err(unusable)?
                .public_key()
                .to_sec1_bytes()
                .into(),
            Self::Ed25519(seed) => Ed25519KeyPair::from_seed_unchecked(seed)
                .map_err(unusable)?
                .public_key()
                .as_ref()
                .to_vec(),
            Self::Dsa(_) | Self::Ecdsa(Curve::P521, _) => return Err(unusable("its type")),
        })
    }

    /// The `SubjectPublicKeyInfo` of a certificate.
    pub(super) fn public_info(&self) -> Result<Vec<u8>, Failure> {
        let algorithm = match self {
            Self::Ecdsa(curve, _) => sequence(&[&oid(ELLIPTIC), &curve.identifier()]),
            Self::Ed25519(_) => sequence(&[&oid(ED25519)]),
            Self::Rsa(_) | Self::Dsa(_) => sequence(&[&oid(RSA), NULL]),
        };
        Ok(sequence(&[&algorithm, &der::bits(&self.public()?)]))
    }

    pub(super) fn signature_algorithm(&self) -> Vec<u8> {
        match self {
            Self::Ecdsa(Curve::P256, _) => sequence(&[&oid(ECDSA_WITH_SHA256)]),
            Self::Ecdsa(..) => sequence(&[&oid(ECDSA_WITH_SHA384)]),
            Self::Ed25519(_) => sequence(&[&oid(ED25519)]),
            Self::Rsa(_) | Self::Dsa(_) => sequence(&[&oid(RSA_WITH_SHA256), NULL]),
        }
    }

    /// Signs a message, always with the same result, so that a certificate does not change between
    /// renders. PKCS #1 v1.5 and Ed25519 use no randomness, and ECDSA follows RFC 6979.
    pub(super) fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Failure> {
        Ok(match self {
            Self::Rsa(encoded) => {
                let pair = RsaKeyPair::from_der(encoded).map_err(unusable)?;
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(
                    &RSA_PKCS1_SHA256,
                    &ring::rand::SystemRandom::new(),
                    message,
                    &mut signature,
                )
                .map_err(unusable)?;
                signature
            }
            Self::Ecdsa(Curve::P256, secret) => {
                let key = p256::ecdsa::SigningKey::from_slice(secret).map_err(unusable)?;
                Signer::<p256::ecdsa::DerSignature>::try_sign(&key, message)
                    .map_err(unusable)?
                    .as_bytes()
                    .to_vec()
            }
            Self::Ecdsa(Curve::P384, secret) => {
                let key = p384::ecdsa::SigningKey::from_slice(secret).map_err(unusable)?;
                Signer::<p384::ecdsa::DerSignature>::try_sign(&key, message)
                    .map_err(unusable)?
                    .as_bytes()
                    .to_vec()
            }
            Self::Ed25519(seed) => Ed25519KeyPair::from_seed_unchecked(seed)
                .map_err(unusable)?
                .sign(message)
                .as_ref()
                .to_vec(),
            Self::Dsa(_) | Self::Ecdsa(Curve::P521, _) => return Err(unusable("its type")),
        })
    }
}
