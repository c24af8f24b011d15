//! A throwaway Kubernetes control plane on loopback, with no Docker and no root.
//!
//! It has a real etcd and API server, and the controllers that let deletes finish. No pod runs,
//! unless it is started with [`Sandbox::start_with_pods`]: that adds the workload controllers and a
//! `simulation` of a node.
//!
//! `secateur rehearse`, `secateur sandbox` and the tests all use it. [`Sandbox::start`] finds or
//! installs the `programs`, makes an `identity`, and runs them with their `flags` under a
//! `supervisor`.

mod client;
mod error;
mod flags;
mod identity;
mod options;
mod programs;
mod sandbox;
mod simulation;
mod supervisor;

pub use error::Error;
pub use options::{Controllers, Options};
pub use sandbox::Sandbox;
