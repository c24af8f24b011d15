//! Finds what a release lets someone do that the one before did not: through RBAC, or in a pod.

pub(crate) mod pods;
pub(crate) mod rbac;
mod rules;
