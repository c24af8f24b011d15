//! Refuses what is encrypted with SOPS in a place where nothing is decrypted: an Engine, a chart's
//! own values, or those in a ConfigMap or Secret.
//!
//! Its ciphertext would be applied as if it were the values. The renderer does the same for a
//! chart's manifests.

use crate::Error;

pub(crate) fn refuse(label: &str, text: &str) -> Result<(), Error> {
    // Every SOPS file ends with a `sops` section, whose `mac` is itself encrypted.
    let encrypted = text.contains("ENC[AES256_GCM,")
        && (text.contains("\"sops\"") || text.lines().any(|line| line.trim_end() == "sops:"));
    if !encrypted {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{label} is encrypted with SOPS, but only plain manifests, Kustomize folders and valuesFiles are decrypted; \
         move its secret values to one of those"
    )))
}
