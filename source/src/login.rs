//! A name and a password, wherever they came from: a URL, a Secret or one of the user's tools.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// Has no `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub(crate) struct Login {
    pub(crate) username: String,
    pub(crate) password: String,
}

impl Login {
    /// The value of an `Authorization` header.
    pub(crate) fn basic(&self) -> String {
        let pair = format!("{}:{}", self.username, self.password);
        format!("Basic {}", BASE64_STANDARD.encode(pair))
    }
}
