//! Implements `encryptAES` and `decryptAES` in Sprig's format.
//!
//! The cipher is AES-256 in CBC mode. The key is the password itself, cut or padded with zeros to
//! 32 bytes. The encrypted text is the base64 of the initialisation vector and then the blocks.

use aes::Aes256;
use aes::cipher::block_padding::{NoPadding, Pkcs7};
use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use data_encoding::BASE64;
use secateur_gotemplate::{Call, Failure};

use crate::functions::Outcome;
use crate::functions::encodings::decode_base64;
use crate::functions::entropy::Entropy;

const BLOCK: usize = 16;

fn key(call: &Call) -> [u8; 32] {
    std::array::from_fn(|index| call.bytes(0).get(index).copied().unwrap_or(0))
}

pub(super) fn encrypt(call: &Call) -> Outcome {
    if call.bytes(1).is_empty() {
        return Ok("".into());
    }
    let vector: [u8; BLOCK] = Entropy::draw(call)?.array();
    let cipher = cbc::Encryptor::<Aes256>::new(&key(call).into(), &vector.into());
    Ok(BASE64
        .encode(
            &[
                &vector[..],
                &cipher.encrypt_padded_vec::<Pkcs7>(call.bytes(1)),
            ]
            .concat(),
        )
        .into())
}

pub(super) fn decrypt(call: &Call) -> Outcome {
    if call.bytes(1).is_empty() {
        return Ok("".into());
    }
    let data = decode_base64(call.bytes(1)).map_err(Failure::new)?;
    let decrypted = || {
        let (vector, blocks) = data.split_first_chunk::<BLOCK>()?;
        let cipher = cbc::Decryptor::<Aes256>::new(&key(call).into(), &(*vector).into());
        let mut text = cipher.decrypt_padded_vec::<NoPadding>(blocks).ok()?;
        // Sprig takes the last byte for the length of the padding, and does not check the rest.
        text.truncate(text.len().checked_sub(usize::from(*text.last()?))?);
        Some(text.into())
    };
    decrypted().ok_or_else(|| Failure::new("the data is damaged, or the password is wrong"))
}
