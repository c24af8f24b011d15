//! From an `Engine` or `MultiClusterEngine` to components with their charts and final values.
//!
//! Build a [`Request`], and give it to a [`Loader`] inside a tokio runtime.

mod answers;
mod charts;
mod cluster;
mod comparison;
mod definition;
mod document;
mod error;
mod fault;
mod history;
mod include;
mod inputs;
mod job;
mod loader;
mod locate;
mod manifests;
mod mce;
mod names;
mod notes;
mod outline;
mod overlay;
mod packages;
mod precondition;
mod reader;
mod request;
mod sops;
mod text;
mod validate;
mod values;
mod versions;

pub use cluster::{Cluster, ClusterError, ClusterRead, ObjectRef};
pub use comparison::{Compared, Comparison};
pub use error::Error;
pub use history::{History, PastRelease};
pub use loader::{Loader, Resolved};
pub use precondition::Precondition;
pub use request::Request;
