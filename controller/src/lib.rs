//! Keeps a cluster at what its Engines say, with the planner and executor that the CLI uses.
//!
//! [`run()`] starts one replica, which has six parts. Each imports only those listed after it:
//! - `leader` wins the election, and keeps a task for each Engine for as long as it leads.
//! - `reconcile` decides whether an Engine is due, then loads it, applies it and writes its status.
//! - `promotion` decides which commit an Engine may take, from what its dependencies have run.
//! - `notify` tells webhooks, chats and forges what happened.
//! - `http` serves metrics, health checks and the webhook for git pushes.
//! - `watch` wakes an Engine when one of its objects, its inputs or its repository changes.
//!
//! All that the controller remembers is a cache. After a restart it rebuilds it from the cluster.

mod backoff;
mod deadline;
mod error;
mod error_type;
mod http;
mod leader;
mod metrics;
mod notify;
mod options;
mod promotion;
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
pub use watch::open_remote;

/// Ignores poisoning: what is behind these locks stays valid if a holder panics, and one Engine's
/// panic must not stop the others.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
