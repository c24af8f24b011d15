use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

/// Until when this run may write. The Lease's holder moves it on at each renewal.
#[derive(Debug, Default)]
pub struct Fence {
    until: Mutex<Option<Instant>>,
    is_closed: AtomicBool,
}

impl Fence {
    pub fn open_until(&self, until: Instant) {
        *self.until.lock().unwrap_or_else(PoisonError::into_inner) = Some(until);
    }

    /// For good.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_open(&self) -> bool {
        let until = *self.until.lock().unwrap_or_else(PoisonError::into_inner);
        !self.is_closed.load(Ordering::Relaxed) && until.is_some_and(|until| Instant::now() < until)
    }
}
