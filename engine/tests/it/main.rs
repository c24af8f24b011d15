#![cfg(test)]

mod builds;
mod charts;
mod folder;
mod including;
mod limits;
mod mce;
mod reading;
mod repositories;
mod revisions;
mod validating;
mod variables;
