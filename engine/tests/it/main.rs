#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod charts;
mod folder;
mod including;
mod mce;
mod reading;
mod revisions;
mod validating;
