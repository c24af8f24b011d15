#![cfg(test)]

mod charts;
mod folder;
mod including;
mod mce;
mod reading;
mod revisions;
mod validating;
