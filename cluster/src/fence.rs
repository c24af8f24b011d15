//! Stops a run from writing once it can no longer be sure that it holds the engine's Lease.
//!
//! Only one run may write for an engine at a time, and the applier takes a Lease to ensure that.
//! But a run that stalls can lose the Lease without noticing. So permission to write expires by
//! itself unless it is renewed, and a fenced [`Client`](crate::Client) checks it before each write.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

/// The time until which a run may write. A new fence allows no writes.
#[derive(Debug, Default)]
pub struct Fence {
    until: Mutex<Option<Instant>>,
    is_closed: AtomicBool,
}

impl Fence {
    /// Allows writes until this time. The Lease's holder calls it after each renewal.
    pub fn open_until(&self, until: Instant) {
        *self.until.lock().unwrap_or_else(PoisonError::into_inner) = Some(until);
    }

    /// Forbids writes for good. A later [`open_until`](Self::open_until) has no effect.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_open(&self) -> bool {
        let until = *self.until.lock().unwrap_or_else(PoisonError::into_inner);
        !self.is_closed.load(Ordering::Relaxed) && until.is_some_and(|until| Instant::now() < until)
    }
}
