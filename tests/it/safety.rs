//! The safety rules on a real API server, reached through a proxy that injects faults.

mod applying;
mod asking_first;
mod client;
mod coming;
mod dropped_fields;
mod explaining;
mod gate;
mod handing_back;
mod hidden;
mod hooks;
mod merging;
mod model;
mod narrowing;
mod order;
mod outcomes;
mod ownership;
mod platforms;
mod proxy;
mod readiness;
mod removal;
mod rig;
mod rolling_back;
mod stored_releases;
mod sweep;
mod taking_over;
mod unknown;
