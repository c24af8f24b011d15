//! Fetches from real servers on loopback. `scripts/test` installs the programs that they need.
#![expect(
    clippy::unwrap_used,
    reason = "a fixture that cannot be made fails its test"
)]

mod artifacts;
mod busy;
mod cache;
mod fixtures;
mod git;
mod git_http;
mod git_settings;
mod git_ssh;
mod helm_repository;
mod image_index;
mod limits;
mod oci;
mod secret;
mod signed_git;
mod tree;
