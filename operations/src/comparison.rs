//! Says which two releases `--from` compared, so that a reviewer can tell if they are the right
//! ones.
//!
//! `plan` and `rehearse` keep this after the releases themselves are consumed. It is `compared` in
//! their JSON.

use secateur_engine::{Compared, Comparison};
use serde::Serialize;

/// The two releases of a comparison.
#[derive(Clone, Serialize)]
pub struct Sides {
    old: Side,
    new: Side,
}

#[derive(Clone, Serialize)]
struct Side {
    description: String,
    /// A commit's id, or `local`.
    revision: String,
}

impl Sides {
    pub fn of(comparison: &Comparison) -> Self {
        let side = |compared: &Compared| Side {
            description: compared.description.clone(),
            revision: compared.release.revision.clone(),
        };
        Self {
            old: side(&comparison.old),
            new: side(&comparison.new),
        }
    }

    /// The two descriptions, for a heading.
    pub fn described(&self) -> secateur_report::Compared<'_> {
        secateur_report::Compared::new(&self.old.description, &self.new.description)
    }
}
