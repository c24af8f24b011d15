//! Git repositories, fetched into the cache and read from the object database, with no checkout.
//!
//! `fetch` decides whether the server must be asked. `upload_pack` talks to it over a `transport`,
//! and `pack` and `store` put the result into the cache. `repository` and `folder` then read it,
//! and also read the user's own repositories. `signature` checks a commit against `signers`.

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
mod signature;
mod signers;
mod store;
mod submodule;
mod transport;
mod upload_pack;
mod work_tree;

use fetch::GitFetch;
use folder::Folder;
pub use repository::{Commit, Repository};
pub use signers::Signers;
pub use work_tree::WorkTree;
