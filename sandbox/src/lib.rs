//! secateur's sandbox crate.
