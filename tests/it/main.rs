//! The binary, run as a user runs it, against a real API server.
#![cfg(test)]

mod applying;
mod bridging;
mod building;
mod command_line;
mod comparing;
mod controller;
mod file_forms;
mod fleets;
mod hub;
mod kustomizing;
mod large_engines;
mod layout;
mod logging_in;
mod mce;
mod operator;
mod page;
mod pipelines;
mod pods;
mod pull_requests;
mod readme;
mod registries;
mod rehearsing;
mod released_items;
mod risks;
mod safety;
mod saved_plans;
mod snapshots;
mod stored_formats;
mod stored_keys;
mod support;
mod templating;
mod terminal;
mod values;
mod warnings;
