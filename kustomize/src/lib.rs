//! From a Kustomize folder to manifests, byte for byte as Kustomize 5.8.1 builds them.
//!
//! Give [`build`] a [`Host`], which reads files and fetches what is remote. `kustomization` parses
//! each folder's file into generators and transformers, and `build` walks the bases and runs them on
//! a `set` of objects. Once all are gathered, generated objects get their hashes, `references`
//! follows every rename, and `vars` fills in variables. Objects are trees of `node`s, which keep
//! each scalar as it was written.
//!
//! [`patches::apply`] is for a component's own `patches`, after any kind of render, and
//! [`post_render`] for its `kustomize`, `omit` and `commonMetadata`.
//!
//! Nothing here talks to a cluster or runs a program.

mod budget;
mod build;
mod config;
mod editing;
mod error;
mod field_spec;
mod fields;
mod generate;
mod host;
mod kustomization;
mod merge;
mod node;
mod operations;
mod order;
pub mod patches;
mod path;
mod post_render;
mod references;
mod remote;
mod resource;
mod schema;
mod selector;
mod set;
mod target;
mod transform;
mod vars;

pub use build::{Built, Document, FILE_NAMES, Options, build};
pub use editing::{as_yaml, lay_over};
pub use error::{Cause, Error};
pub use host::{Entry, Host};
pub use post_render::post_render;
pub use remote::RemoteBase;
