//! Counts the bytes that values, syntax trees and unfinished output hold, for the budget's limit.
//!
//! Values cannot leave the thread that made them, so the count is kept per thread, and renders that
//! run side by side do not share a limit.

use std::cell::Cell;

thread_local! {
    static LIVE_BYTES: Cell<usize> = const { Cell::new(0) };
}

#[inline]
pub(crate) fn live_bytes() -> usize {
    LIVE_BYTES.get()
}

#[inline]
pub(crate) fn allocated(bytes: usize) {
    LIVE_BYTES.set(LIVE_BYTES.get() + bytes);
}

#[inline]
pub(crate) fn freed(bytes: usize) {
    LIVE_BYTES.set(LIVE_BYTES.get().saturating_sub(bytes));
}
