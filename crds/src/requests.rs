//! The annotations with which a person asks an Engine's controller for something.
//!
//! The controller reads them, and the command line and the web page write them.

/// A new value asks for a run. `status.lastHandledReconcile` repeats it once that has ended.
pub const RECONCILE_ANNOTATION: &str = "secateur.dev/reconcile";

/// Its value is the digest of the held objects that may be deleted.
pub const APPROVE_ANNOTATION: &str = "secateur.dev/approve";
