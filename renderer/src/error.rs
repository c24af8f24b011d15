//! The one error type of this crate. Its variants tell a fault in the chart or its values from a
//! cluster that did not answer.

/// Why a chart could not be loaded or rendered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read or is not what it should be, or the chart does not suit the cluster.
    #[error("{0}")]
    Chart(String),
    /// The values cannot be read, or do not suit the chart.
    #[error("{0}")]
    Values(String),
    /// A template does not parse, fails, or writes something that is not a manifest.
    #[error("{0}")]
    Template(String),
    /// The cluster did not answer a `lookup`, so the same render may succeed later.
    #[error("{message}")]
    Lookup {
        message: String,
        source: Box<dyn std::error::Error + Send + Sync>,
    },
}
