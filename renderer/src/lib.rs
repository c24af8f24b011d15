//! secateur's renderer crate.

mod version;

pub use version::{VersionError, VersionRange};
