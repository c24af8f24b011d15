//! Git repositories, fetched into the cache and read from the object database.

mod fetch;
mod folder;
mod gitmodules;
mod identity;
mod listing;
mod location;
mod pack;
mod packet;
mod refs;
mod repository;
mod store;
mod submodule;
mod transport;
mod upload_pack;
mod work_tree;

pub(crate) use fetch::Fetch;
pub(crate) use folder::{Blob, Folder};
pub use repository::{Commit, Repository};
pub use work_tree::WorkTree;
