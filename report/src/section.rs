//! What a comment or a page is made of: one plan for each cluster.

use secateur_applier::Plan;

use crate::Compared;

/// One cluster's plan, or why it has none.
#[derive(Debug)]
#[non_exhaustive]
pub struct Section<'a> {
    pub(crate) context: &'a str,
    pub(crate) compared: Option<Compared<'a>>,
    pub(crate) plan: Result<&'a Plan, String>,
}

impl<'a> Section<'a> {
    /// An empty `context` leaves the cluster out of the heading. `compared` is for a plan between two
    /// releases.
    pub fn new(
        context: &'a str,
        compared: Option<Compared<'a>>,
        plan: Result<&'a Plan, String>,
    ) -> Self {
        Self {
            context,
            compared,
            plan,
        }
    }
}
