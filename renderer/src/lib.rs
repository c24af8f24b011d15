//! secateur's renderer crate.

mod api;
mod host;
mod version;

pub use api::*;
pub use version::{VersionError, VersionRange};
