//! secateur's source crate.
