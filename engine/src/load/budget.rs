//! Bounds the memory that the charts and values of one release take together.
//!
//! Each file has a limit of its own, but an Engine multiplies them: every component gets a copy of
//! the Engine's values, and may name the same large file again. A small Engine could thus take all
//! the memory of a controller that others share.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Error;

const MOST_MIB: usize = 256;

/// Counts all that was read, even values that a later file replaced, so it bounds the time too.
#[derive(Default)]
pub(crate) struct Budget(AtomicUsize);

impl Budget {
    pub(crate) fn charge(&self, bytes: usize) -> Result<(), Error> {
        self.0.fetch_add(bytes, Ordering::Relaxed);
        self.check()
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.0.load(Ordering::Relaxed) <= MOST_MIB << 20 {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "the charts and values of all components take more than the limit of {MOST_MIB} MiB of \
             memory; each component gets a copy of the Engine's own values, so move large ones to \
             the components that use them, or split the Engine"
        )))
    }
}
