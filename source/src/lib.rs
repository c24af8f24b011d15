//! Folders, git, OCI registries and Helm repositories, read as files.
//!
//! This is the first step of the pipeline. A [`Fetcher`] gives a [`Tree`] for a git commit or an
//! artifact, or an [`Archive`] for a chart, through a cache on disk. The engine crate decides what to fetch, and
//! reads the result. Servers are not trusted, so sizes and times are limited.
//!
//! `git`, `oci` and `helm` are the three protocols, built on `http` and `ssh`. Each gets its cache,
//! credentials and deadline from a `fetch::Fetch`.
//!
//! Everything here blocks: call it from a plain thread or `spawn_blocking`.

mod address;
mod cache;
mod credentials;
mod deadline;
mod digest;
mod error;
mod fetch;
mod fetcher;
mod file;
mod git;
mod helm;
mod http;
mod limits;
mod login;
mod mirror;
mod oci;
mod options;
mod outages;
mod request;
mod ssh;
mod tcp;
mod tls;
mod tree;
mod wildcard;

pub use credentials::Credentials;
pub use error::{Class, Error};
pub use fetcher::Fetcher;
pub use git::{Commit, Repository, Signers, WorkTree};
pub use mirror::Mirror;
pub use oci::{Artifacts, CosignKeys};
pub use options::{Mode, Options};
pub use request::{Archive, Range, Reference, Remote, Version};
pub use tree::{ContentId, Kind, Tree};
