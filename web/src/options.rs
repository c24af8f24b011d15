//! The settings of the server, which the binary fills from the flags of `secateur ui`.

use std::path::PathBuf;
use std::sync::Arc;

use secateur_applier::{Stop, Target};
use secateur_operations::Subject;

/// Start from [`Options::default`], and change what should differ.
#[derive(Default)]
#[non_exhaustive]
pub struct Options {
    /// The clusters to show. With none, there is only the plan.
    pub contexts: Vec<Context>,
    /// The Engine whose plan is the first page.
    pub plan: Option<PlanOf>,
    /// The Engine on the cluster whose page comes first, where there is no plan.
    pub engine: Option<String>,
    /// Hides and refuses every action.
    pub is_read_only: bool,
    /// With 0, any that is free.
    pub port: u16,
    /// Ends the server, and any rollback that is under way.
    pub stop: Stop,
}

/// One cluster.
#[non_exhaustive]
pub struct Context {
    pub(crate) name: String,
    pub(crate) target: Target,
}

impl Context {
    /// `name` is what the pages and their addresses call it.
    pub fn new(name: String, target: Target) -> Self {
        Self { name, target }
    }
}

/// What to plan.
#[non_exhaustive]
pub struct PlanOf {
    pub(crate) subject: Arc<dyn Subject>,
    pub(crate) file: PathBuf,
    pub(crate) from: Option<String>,
}

impl PlanOf {
    /// `file` is ENGINE as it was typed. With `from`, the plan is against that revision or file
    /// instead of the clusters.
    pub fn new(subject: Arc<dyn Subject>, file: PathBuf, from: Option<String>) -> Self {
        Self {
            subject,
            file,
            from,
        }
    }
}
