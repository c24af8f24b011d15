//! Who we are to a server: what a Secret gives, or what the user already has.

mod docker;
mod git_config;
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
