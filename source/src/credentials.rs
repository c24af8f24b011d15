//! Who we are to a server: what a Secret gives, or what the user already has.

mod docker;
mod git_config;
mod git_helper;
mod helm;
mod netrc;
mod program;
mod secret;
mod user;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

pub(crate) use docker::RegistryLogin;
pub(crate) use git_config::GitConfig;
pub use secret::Credentials;
pub(crate) use user::{User, read_settings};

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
