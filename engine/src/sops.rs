//! Encrypted files would be applied as their ciphertext, so they are refused.

use crate::Error;

pub(crate) fn refuse(label: impl FnOnce() -> String, bytes: &[u8]) -> Result<(), Error> {
    let text = String::from_utf8_lossy(bytes);
    // Every SOPS file ends with a `sops` section, whose `mac` is itself encrypted.
    let encrypted = text.contains("ENC[AES256_GCM,")
        && (text.contains("\"sops\"") || text.lines().any(|line| line.trim_end() == "sops:"));
    if !encrypted {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{} is encrypted with SOPS, which secateur does not decrypt; \
         decrypt it first, or keep its content in a Secret and use valuesFrom",
        label()
    )))
}
