//! Keeps the ID token of a kubeconfig's `oidc` auth-provider fresh.
//!
//! The token is used until it expires. Then `issuer` trades the refresh token for a new one, and
//! `store` writes the result back. Many issuers accept a refresh token only once, so without that
//! last step one run of ours would log the user out of kubectl.

mod issuer;
mod lock;
mod store;

use std::collections::HashMap;
use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

pub(super) use store::Store;

use super::plugin::{Credential, bearer};

/// Allows for clocks that differ, and for the time that a request takes to arrive.
const MARGIN: SignedDuration = SignedDuration::from_secs(10);

const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";

/// The provider's `config`. It has no `Debug`, so that it cannot be logged by accident.
pub(super) struct Settings(pub(super) HashMap<String, String>);

pub(super) struct Oidc {
    pub(super) settings: Settings,
    /// `None` if the configuration did not come from a file.
    pub(super) store: Option<Store>,
}

/// Holds nothing that the issuer answered, since that may be a token.
#[derive(Debug, thiserror::Error)]
pub(super) enum OidcError {
    #[error("the kubeconfig's `oidc` auth-provider has no usable `{0}`; set it, or log in again")]
    Setting(&'static str),
    #[error(
        "cannot reach the OIDC issuer {host}: {cause}; check `idp-issuer-url` and `idp-certificate-authority` in the kubeconfig"
    )]
    Unreachable { host: String, cause: String },
    #[error(
        "the OIDC issuer names no token endpoint that is safe to use (HTTP {0}); check `idp-issuer-url` in the kubeconfig"
    )]
    NoEndpoint(u16),
    #[error("the OIDC issuer refused the kubeconfig's `refresh-token` (HTTP {0}); log in again")]
    Refused(u16),
    #[error("the OIDC issuer gave no ID token; log in again, with the scope `openid`")]
    NoToken,
    #[error("cannot save new OIDC tokens in {}: {cause}; make the file and its folder writable", path.display())]
    Unsaved {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error("cannot save new OIDC tokens while {} exists; remove it if no kubectl is running", .0.display())]
    Locked(PathBuf),
}

impl Settings {
    fn get(&self, key: &'static str) -> Result<&str, OidcError> {
        let value = self.0.get(key).filter(|value| !value.is_empty());
        value.map(String::as_str).ok_or(OidcError::Setting(key))
    }

    /// When the ID token is due to be replaced. Its signature is the API server's to check.
    fn due(&self) -> Option<Timestamp> {
        let claims = self.get(ID_TOKEN).ok()?.split('.').nth(1)?;
        let claims = BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?;
        let seconds = serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()?;
        let expires = Timestamp::from_second(seconds as i64).ok()?;
        expires.checked_sub(MARGIN).ok()
    }

    /// With no refresh token, the ID token is sent whatever its age, for the server to judge.
    fn needs_refresh(&self) -> bool {
        let is_due = self.due().is_some_and(|due| due <= Timestamp::now());
        (is_due || self.get(ID_TOKEN).is_err()) && self.get(REFRESH_TOKEN).is_ok()
    }
}

impl Oidc {
    pub(super) async fn credential(&mut self) -> Result<Credential, OidcError> {
        // kubectl may have used up our refresh token since we read the file.
        if self.settings.needs_refresh()
            && let Some(store) = &self.store
        {
            self.settings.0.extend(store.tokens());
        }
        if self.settings.needs_refresh() {
            // This comes first, so that a refresh token is not spent if its successor would be lost.
            let draft = match &self.store {
                Some(store) => Some(store.prepare().await?),
                None => None,
            };
            let tokens = issuer::refresh(&self.settings).await?;
            self.settings.0.extend(tokens.clone());
            if let Some(draft) = draft {
                draft.save(&tokens).await?;
            }
        }
        let token = bearer(self.settings.get(ID_TOKEN)?).ok_or(OidcError::Setting(ID_TOKEN))?;
        Ok(Credential {
            authorization: Some(token),
            certificate: None,
            expires: self.settings.due(),
        })
    }
}
