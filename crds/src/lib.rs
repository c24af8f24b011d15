//! secateur's crds crate.
