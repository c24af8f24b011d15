//! Talks to a Kubernetes API server: login, discovery, requests and watches.
//!
//! The applier reads and writes the cluster through this crate, and the release crate uses it to
//! answer a chart's `lookup`. It knows nothing of charts or plans.
//!
//! - A [`Connection`] lasts as long as the process. It holds the credentials and caches the
//!   [`Discovery`], which maps each kind to the [`Resource`] that serves it.
//! - A [`Client`] lasts for one run, that is, one plan or apply of one engine. It limits and
//!   retries requests, and stops writing once its [`Fence`] closes.
//! - A [`Feed`] watches objects while a run waits for them.
//! - A [`Failure`] says why a request failed. The client's [`Redactor`] keeps the Secret values
//!   that the run has seen out of its text.
//!
//! Objects are plain JSON, since a chart can render any kind. [`Client::delete`] needs a permit
//! from [`secateur_inventory::gate`], so no caller can delete without passing the ownership checks.

mod class;
mod client;
mod connection;
mod discovery;
mod error;
mod failure;
mod feed;
mod fence;
mod lookup;
mod read;
mod resource;
mod warnings;
mod write;

pub use class::Class;
pub use client::Client;
pub use connection::{Connection, Target, current_config};
pub use discovery::{Discovery, Served};
pub use error::Error;
pub use failure::Failure;
pub use feed::{Feed, View};
pub use fence::Fence;
pub use read::{Form, Listing, Live, Selector};
pub use resource::{Resource, ServedKind};
pub use secateur_secrets::{Finder, Redactor};
pub use write::{Deleted, MANAGER, Mode};
