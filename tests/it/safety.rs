//! The safety rules on a real API server, reached through a proxy that injects faults.

mod applying;
mod asking_first;
mod client;
mod coming;
mod dropped_fields;
mod gate;
mod handing_back;
mod hidden;
mod hooks;
mod merging;
mod model;
mod order;
mod outcomes;
mod ownership;
mod platforms;
mod proxy;
mod readiness;
mod removal;
mod rig;
mod stored_releases;
mod sweep;
mod unknown;
