//! Finds the login for a server.
//!
//! [`Credentials`] come from a Secret that the Engine names. A [`User`] has what git, Docker, Helm
//! and ssh already store on this machine, and exists only for the CLI: the controller's tenants
//! must never get the machine's own logins.

mod docker;
mod git_askpass;
mod git_config;
mod git_headers;
mod git_helper;
mod helm;
mod netrc;
mod program;
mod secret;
mod user;

pub(crate) use docker::RegistryLogin;
pub(crate) use git_config::GitConfig;
pub use secret::Credentials;
pub(crate) use user::{User, read_settings};
