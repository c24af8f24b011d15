//! From an `Engine`, a `MultiClusterEngine`, or a Flux or Argo CD repository, to components with
//! their charts and final values.
//!
//! Build a [`Request`], and give it to a [`Loader`] inside a tokio runtime. The result, a
//! [`Resolved`], is what the applier renders and plans from. Nothing here renders a chart or writes
//! to a cluster.
//!
//! The crate has three main parts:
//! - `formats` turns each kind of input document into an Engine.
//! - `load` finds that document and its source, and reads each component's chart and values.
//! - `validate` refuses an Engine that is well-formed but cannot be meant.
//!
//! Below them, `document` parses YAML so that an error can point at its line.

mod cluster;
mod document;
mod error;
mod formats;
mod glob;
mod load;
mod notes;
mod parallel;
mod precondition;
mod reader;
mod recent;
mod resolved;
mod selection;
mod supplied;
mod validate;

pub use cluster::{Cluster, ClusterError, ClusterRead, ObjectRef};
pub use error::Error;
pub use formats::mce::site::Operator;
pub use formats::mce::upgrade_values;
pub use load::{
    BuildCache, Compared, Comparison, Edition, History, Imported, Lineage, Loader, PastRelease,
    READ_FROM, Request, build_kustomization, with_chart_version,
};
pub use precondition::Precondition;
pub use recent::{Packed, Recent};
pub use resolved::Resolved;
