//! secateur's inventory crate.
