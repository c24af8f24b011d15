//! Turns an engine's components into the objects that should be on the cluster.
//!
//! An Engine lists components, each with a Helm chart and values. A [`Release`] is the whole engine
//! at one revision, so it is wider than a Helm release, which matches one component.
//!
//! - First, [`load`] has the engine crate read an Engine with its charts and values, and gives a
//!   [`Release`].
//! - Then [`render()`] runs each enabled component's chart and patches, given what its record
//!   remembers ([`History`]) and what the cluster serves.
//! - Last, [`Desired::assemble`] identifies each manifest, adds our labels and hash, and sets hooks
//!   apart.
//!
//! The applier then compares that [`Desired`] with the cluster, and plans and makes the changes.
//! This crate may read from a cluster, as for a template's `lookup`, but it never writes to one.
//!
//! A controller renders again and again, so the same inputs must give the same objects. That is why
//! the time and revision come from the record, and random values from a stored [`Seed`].

mod awaited;
mod deferral;
mod desired;
pub mod diff;
mod error;
mod hash;
mod loading;
mod manifest;
mod narrowing;
mod release;
mod render;
mod replay;
mod scope;
mod sweep;

pub use awaited::Awaited;
pub use desired::scale::selector;
pub use desired::{
    DRAWN_FROM, Desired, History, Moment, Object, Output, Past, Phase, RenderedComponent, Scaling,
    Skipped, stored,
};
pub use error::Error;
pub use hash::hash;
pub use loading::{Loaded, load, load_to_apply};
pub use manifest::{kind_of, normalised};
pub use release::{Release, Sweep};
pub use render::{Lookups, Memo, RenderCache, Seed, Setting, render, render_pair};
pub use replay::{Particulars, Rejected, Replay, Replayed, Rollback};
pub use scope::Scope;
pub use secateur_engine::Operator;
pub use sweep::load_sweep;
