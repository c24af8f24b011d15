//! secateur's gotemplate crate.
