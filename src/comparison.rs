//! Says which two releases `--from` compared, so that a reviewer can tell if they are the right ones.

use secateur_engine::{Compared, Comparison};
use serde::Serialize;

#[derive(Clone, Serialize)]
pub(crate) struct Sides {
    pub(crate) old: Side,
    pub(crate) new: Side,
}

#[derive(Clone, Serialize)]
pub(crate) struct Side {
    pub(crate) description: String,
    /// A commit's id, or `local`.
    revision: String,
}

impl Sides {
    pub(crate) fn of(comparison: &Comparison) -> Self {
        let side = |compared: &Compared| Side {
            description: compared.description.clone(),
            revision: compared.release.revision.clone(),
        };
        Self {
            old: side(&comparison.old),
            new: side(&comparison.new),
        }
    }

    /// `quote` makes a description safe where the sentence goes.
    pub(crate) fn sentence(&self, quote: fn(&str) -> String) -> String {
        let (old, new) = (quote(&self.old.description), quote(&self.new.description));
        format!("from {old} to {new}")
    }
}
