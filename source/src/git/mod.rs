//! Git repositories, read from the object database.

mod folder;
mod repository;
mod submodule;

pub(crate) use folder::{Blob, Folder};
pub use repository::{Commit, Repository};
