//! Keeps a cluster at what its Engines say, with the planner and executor that the CLI uses.
//!
//! All that the controller remembers is a cache: after a restart it finds the same from the cluster.

mod backoff;
mod deadline;
mod error;
mod error_type;
mod http;
mod leader;
mod metrics;
mod options;
mod reconcile;
mod replica;
#[cfg(test)]
mod role;
mod run;
mod stored;
mod watch;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::StartError;
pub use options::{Options, Webhook};
pub use run::run;

/// What is behind these locks stays valid if a holder panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
