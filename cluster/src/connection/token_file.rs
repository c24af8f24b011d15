//! Reads the token of a kubeconfig's `tokenFile`, or of the pod's service account.
//!
//! kube can do this too, but it keeps the line break that `echo` leaves after a token, and then
//! cannot send it.

use std::{fs, io};

use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};

use super::plugin::{Credential, bearer};

/// The kubelet replaces a pod's token well before it expires, and tells nobody.
const REREAD_AFTER: SignedDuration = SignedDuration::from_secs(50);

pub(super) struct TokenFile {
    path: String,
    token: HeaderValue,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read the token in {path}: {cause}; correct `tokenFile` in the kubeconfig")]
pub(super) struct TokenFileError {
    path: String,
    cause: io::Error,
}

impl TokenFile {
    pub(super) fn open(path: String) -> Result<Self, TokenFileError> {
        match read(&path) {
            Ok(token) => Ok(Self { path, token }),
            Err(cause) => Err(TokenFileError { path, cause }),
        }
    }

    /// The last token stays in use if the file is gone, since some remove it once we have started.
    pub(super) fn credential(&mut self) -> Credential {
        if let Ok(token) = read(&self.path) {
            self.token = token;
        }
        Credential {
            authorization: Some(self.token.clone()),
            certificate: None,
            expires: Timestamp::now().checked_add(REREAD_AFTER).ok(),
        }
    }
}

fn read(path: &str) -> io::Result<HeaderValue> {
    let text = fs::read_to_string(path)?;
    let token = Some(text.trim()).filter(|token| !token.is_empty());
    token
        .and_then(bearer)
        .ok_or_else(|| io::Error::other("it must hold one line of text"))
}
