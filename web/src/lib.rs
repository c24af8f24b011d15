//! The pages of `secateur ui`: a web server on loopback that acts with the user's own kubeconfig.
//!
//! It has no rules of its own for planning or approving. Those are `secateur_operations`', and plans
//! are drawn by `secateur_report`. A request passes through these modules in order:
//!
//! - `server` listens, and `door` decides who gets in.
//! - `actions` carries out a POST, and leads back to a page.
//! - `live` keeps a page up to date: it draws it again whenever one of its `watches` rings, and the
//!   browser gets each new drawing over a stream of events.
//! - `pages` reads what one page shows, and draws it from `parts`. `shell` is the document around it.
//!
//! `app` has what all of them share, such as a `site` for each context.

mod actions;
mod address;
mod app;
mod door;
mod files;
mod live;
mod options;
mod pages;
mod parts;
mod problem;
mod server;
mod shelf;
mod shell;
mod site;
mod watches;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use options::{Context, Options, PlanOf};
pub use server::Server;

/// Ignores poisoning: what is behind these locks stays valid if a holder panics, and one page's panic
/// must not take the others down.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A name that nobody can guess.
fn random_name() -> String {
    secateur_inventory::hex(&rand::random::<[u8; 24]>())
}
