//! secateur's engine crate.
