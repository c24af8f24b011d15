//! From an `Engine` or `MultiClusterEngine` to components with their charts and final values.
//!
//! Build a [`Request`], and give it to a [`Loader`] inside a tokio runtime.

mod cluster;
mod document;
mod error;
mod formats;
mod load;
mod notes;
mod precondition;
mod reader;
mod resolved;
mod validate;

pub use cluster::{Cluster, ClusterError, ClusterRead, ObjectRef};
pub use error::Error;
pub use load::{Compared, Comparison, History, Loader, PastRelease, Request, with_chart_version};
pub use precondition::Precondition;
pub use resolved::Resolved;
