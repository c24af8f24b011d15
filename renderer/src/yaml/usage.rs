//! Counts the memory that parsed YAML takes, since a few lines of aliases can expand to gigabytes.

use super::builder::Problem;
use crate::limits::{MIB, YAML_ALIAS_BYTES, YAML_BYTES};

/// Texts that belong together share one, so that many small bombs count as one large.
#[derive(Default)]
pub(crate) struct Usage {
    written: usize,
    copied: usize,
}

impl Usage {
    pub(crate) fn bytes(&self) -> usize {
        self.written + self.copied
    }

    #[inline]
    pub(super) fn add_written(&mut self, bytes: usize) -> Result<(), Problem> {
        self.written += bytes;
        within(self.written, YAML_BYTES, "its nodes take")
    }

    pub(super) fn add_copied(&mut self, bytes: usize) -> Result<(), Problem> {
        self.copied += bytes;
        within(self.copied, YAML_ALIAS_BYTES, "aliases expand to")
    }
}

#[inline]
fn within(bytes: usize, limit: usize, what: &str) -> Result<(), Problem> {
    if bytes > limit {
        return Err(format!(
            "{what} more than {} MiB, which is the limit",
            limit / MIB
        ));
    }
    Ok(())
}
