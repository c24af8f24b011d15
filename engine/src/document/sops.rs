//! Refuses an Engine or a values file that is encrypted with SOPS.
//!
//! Nothing here decrypts, so its ciphertext would be applied as if it were the values. The renderer
//! does the same for manifests.

use crate::Error;

pub(crate) fn refuse(label: &str, text: &str) -> Result<(), Error> {
    // Every SOPS file ends with a `sops` section, whose `mac` is itself encrypted.
    let encrypted = text.contains("ENC[AES256_GCM,")
        && (text.contains("\"sops\"") || text.lines().any(|line| line.trim_end() == "sops:"));
    if !encrypted {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{label} is encrypted with SOPS, which secateur does not decrypt; \
         decrypt it first, or keep its content in a Secret and use valuesFrom"
    )))
}
