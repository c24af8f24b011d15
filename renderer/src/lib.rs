//! secateur's renderer crate.
