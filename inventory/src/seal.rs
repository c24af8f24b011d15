//! Encrypts the digests on a record, where they cover secret values.
//!
//! Whoever knows a component's chart and its other values could try passwords against a plain
//! digest. A salt beside the digest would not stop that, so the key comes from the engine's seed,
//! which is in a Secret. The seal can be opened again, because the plain digest is what random
//! values are drawn from, and those must not change.

use aes::Aes256;
use aes::cipher::block_padding::NoPadding;
use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use data_encoding::HEXLOWER;

use crate::{Facts, hex, sha256};

const PREFIX: &str = "sealed:";
const BLOCK_BYTES: usize = 16;
/// The initialisation vector is fixed, so that an unchanged digest is stored as unchanged text.
/// That reveals only whether digests are equal, since what is encrypted is itself a hash.
const VECTOR: [u8; BLOCK_BYTES] = [0; BLOCK_BYTES];

/// The key with which one engine's digests are encrypted.
#[derive(Clone, Copy)]
pub struct Seal([u8; 32]);

impl Seal {
    /// Derives the key from the engine's seed.
    pub fn of_seed(seed: &[u8; 32]) -> Self {
        Self(sha256([&seed[..], b"seal"]))
    }

    /// Whether a digest is in sealed form. One that was read stays so if the seed is lost.
    pub fn covers(digest: &str) -> bool {
        digest.starts_with(PREFIX)
    }

    /// Encrypts the digests in `facts` for storing, if [`Facts::is_sealed`] asks for that.
    pub fn close(&self, facts: &mut Facts) {
        if facts.is_sealed {
            facts
                .digests()
                .for_each(|digest| *digest = self.closed(digest));
        }
    }

    /// Decrypts the digests in `facts` that are sealed, and leaves the others.
    pub fn open(&self, facts: &mut Facts) {
        facts
            .digests()
            .for_each(|digest| *digest = self.opened(digest));
    }

    /// Decrypts one sealed digest. Any other text is returned as it is.
    pub fn opened(&self, digest: &str) -> String {
        let sealed = digest.strip_prefix(PREFIX).and_then(blocks);
        let cipher = cbc::Decryptor::<Aes256>::new(&self.0.into(), &VECTOR.into());
        match sealed.map(|sealed| cipher.decrypt_padded_vec::<NoPadding>(&sealed)) {
            Some(Ok(plain)) => hex(&plain),
            _ => digest.to_owned(),
        }
    }

    /// Encrypts one digest. Any other text, including a sealed digest, is returned as it is.
    pub fn closed(&self, digest: &str) -> String {
        let Some(plain) = blocks(digest) else {
            return digest.to_owned();
        };
        let cipher = cbc::Encryptor::<Aes256>::new(&self.0.into(), &VECTOR.into());
        PREFIX.to_owned() + &hex(&cipher.encrypt_padded_vec::<NoPadding>(&plain))
    }
}

/// Decodes hexadecimal text, if it fills whole AES blocks and so needs no padding.
fn blocks(text: &str) -> Option<Vec<u8>> {
    let bytes = HEXLOWER.decode(text.as_bytes()).ok()?;
    (!bytes.is_empty() && bytes.len() % BLOCK_BYTES == 0).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rule_23_no_digest_can_be_read_without_the_seed() {
        let digest = hex(&sha256(["password: hunter2"]));
        let plain = Facts {
            is_sealed: true,
            input_digest: digest.clone(),
            drawn_from: Some(digest.clone()),
            delete_hooks: Some(digest[..32].to_owned()),
            started_jobs: [("job".into(), digest.clone())].into(),
            install_hooks: [("hook".into(), digest.clone())].into(),
            ..Facts::default()
        };
        let (seal, mut stored) = (Seal::of_seed(&[1; 32]), plain.clone());
        seal.close(&mut stored);
        assert!(
            !serde_json::json!(stored)
                .to_string()
                .contains(&digest[..12])
        );
        let opened_by = |seal: Seal| {
            let mut facts = stored.clone();
            seal.close(&mut facts);
            seal.open(&mut facts);
            facts
        };
        assert_eq!(opened_by(seal), plain);
        assert_ne!(opened_by(Seal::of_seed(&[2; 32])).input_digest, digest);
    }
}
