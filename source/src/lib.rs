//! Folders, git, OCI registries and Helm repositories, read as files.
//!
//! Everything here blocks: call it from a plain thread or `spawn_blocking`.

mod error;
mod git;
mod limits;
mod tree;

pub use error::{Class, Error};
pub use git::{Commit, Repository};
pub use tree::{ContentId, Kind, Tree};
