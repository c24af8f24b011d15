//! The result of a load, which the CLI and the controller pass on to the applier.

use std::collections::BTreeMap;

use secateur_crds::{Engine, ValuesFrom};
use secateur_renderer::Package;

use crate::Precondition;

/// One release, ready to render.
#[derive(Clone)]
#[non_exhaustive]
pub struct Resolved {
    /// Validated, with its `include` or MultiClusterEngine worked in.
    pub engine: Engine,
    /// The id of the commit or the digest of the artifact that the Engine's own source has, or `local`.
    pub revision: String,
    /// One for each enabled component, by its name.
    pub packages: BTreeMap<String, Package>,
    /// What was assumed, left out or ambiguous, for the user.
    pub notes: Vec<String>,
    /// What must hold before this release is applied to a real cluster.
    pub preconditions: Vec<Precondition>,
    /// The components that wait for a `valuesFrom` object, each with that object. They have no
    /// package, and `engine` has them as externally managed.
    pub awaited: Vec<(String, ValuesFrom)>,
    /// With [`Request::keep_going`](crate::Request::keep_going), the components that could not be
    /// loaded, each with its error. They too have no package, and are externally managed.
    pub failed: Vec<(String, String)>,
}
