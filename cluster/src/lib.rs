//! Talks to a Kubernetes API server: login, discovery, requests and watches.
//!
//! A [`Connection`] lasts as long as the process. Each run takes a [`Client`] from it, which bounds
//! and repeats requests, stops writing once its [`Fence`] closes, and keeps the Secret values that it
//! has read out of every error. This crate knows nothing of charts or plans.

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
mod redact;
mod resource;
mod write;

pub use class::Class;
pub use client::Client;
pub use connection::{Connection, Target};
pub use discovery::{Discovery, Served};
pub use error::Error;
pub use failure::Failure;
pub use feed::{Feed, View};
pub use fence::Fence;
pub use read::{Form, Listing, Live, Selector};
pub use redact::{Finder, Redactor};
pub use resource::{Resource, ServedKind};
pub use write::{Deleted, MANAGER, Mode};
