//! secateur's applier crate.
