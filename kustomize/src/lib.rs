//! Changes rendered manifests in the ways that Kustomize and Flux define. It knows no cluster.
//!
//! The release crate calls [`patches::apply`] on what a component's chart has rendered.

pub mod patches;
