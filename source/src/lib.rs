//! Folders, git, OCI registries and Helm repositories, read as files.
//!
//! Everything here blocks: call it from a plain thread or `spawn_blocking`.

mod address;
mod cache;
mod credentials;
mod deadline;
mod digest;
mod error;
mod fetcher;
mod git;
mod helm;
mod http;
mod job;
mod limits;
mod oci;
mod options;
mod request;
mod ssh;
mod tcp;
mod tree;
mod wildcard;

pub use credentials::Credentials;
pub use error::{Class, Error};
pub use fetcher::Fetcher;
pub use git::{Commit, Repository, WorkTree};
pub use options::{Mode, Options};
pub use request::{Archive, Range, Reference, Remote, Version};
pub use tree::{ContentId, Kind, Tree};
