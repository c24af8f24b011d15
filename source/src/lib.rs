//! Folders, git, OCI registries and Helm repositories, read as files.
//!
//! Everything here blocks: call it from a plain thread or `spawn_blocking`.

mod error;
mod fetcher;
mod git;
mod limits;
mod options;
mod request;
mod tree;

pub use error::{Class, Error};
pub use fetcher::{Credentials, Fetcher};
pub use git::{Commit, Repository};
pub use options::{Mode, Options};
pub use request::{Archive, Range, Reference, Remote, Version};
pub use tree::{ContentId, Kind, Tree};
