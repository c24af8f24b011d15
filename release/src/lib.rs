//! Turns an engine's components into the objects that are applied. It writes to no cluster.
//!
//! 1. [`load`] reads an Engine with its charts and values, and gives a [`Release`].
//! 2. [`render`] runs each enabled component's chart and patches, given what its record remembers.
//! 3. [`Desired::assemble`] identifies each manifest, adds our labels and hash, and sets hooks apart.
//!
//! The applier then compares that [`Desired`] with the cluster.

mod desired;
pub mod diff;
mod error;
mod hash;
mod loading;
mod manifest;
mod release;
mod render;

pub use desired::{
    DRAWN_FROM, Desired, History, Moment, Object, Output, Part, Past, Phase, Scaling, stored,
};
pub use error::Error;
pub use hash::hash;
pub use loading::{Loaded, load};
pub use manifest::kind_of;
pub use release::Release;
pub use render::{Lookups, Seed, Setting, render, render_pair};
