//! Changes rendered manifests in the ways that Kustomize and Flux define.
//!
//! Patches let a user adjust what a chart renders without forking the chart. The release crate
//! calls [`patches::apply`] on a component's manifests straight after rendering, before they get
//! their labels and hashes. Nothing here talks to a cluster, so the merge keys of built-in kinds
//! come from a table and not from the server's schema.

pub mod patches;
