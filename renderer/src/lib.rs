//! From a chart and values to manifests, as Helm 4.2 renders them.
//!
//! Load a [`Chart`], and render it with a [`Context`] in one of two ways. A [`Package`] gives
//! parsed objects, for the applier. A [`Listing`] gives the text that `helm template` prints. The
//! clock, randomness and the cluster all come from the context, so equal inputs give equal
//! manifests.
//!
//! `render` drives one render: `values` works out each chart's values, `context` builds the `.`
//! that templates see, and the gotemplate crate runs them with `functions`.

mod chart;
mod context;
mod convert;
mod error;
mod functions;
mod glob;
mod host;
mod limits;
mod listing;
mod manifest;
mod package;
mod render;
mod runes;
mod texts;
mod values;
mod values_file;
mod version;
mod weight;
mod wildcard;
pub mod yaml;

pub use chart::{Chart, Dependency, Files, manifest_files};
pub use context::{Capabilities, Context};
pub use error::Error;
pub use functions::{Shape, Writable, write_yaml};
pub use host::{ApiQuestions, Lookup};
pub use listing::{Listing, ListingOptions};
pub use manifest::Manifest;
pub use package::{Package, Rendered};
pub use render::tera::isolation::{isolate_tera, serve_tera};
pub use secateur_gotemplate::MissingKey;
pub use texts::{dns_name, render_texts};
pub use values::Overrides;
pub use values_file::merge_values;
pub use version::{VersionError, VersionRange};
pub use weight::Weight;
pub use wildcard::Wildcard;
