//! The safety rules on a real API server, reached through a proxy that injects faults.

mod applying;
mod client;
mod gate;
mod hidden;
mod hooks;
mod model;
mod order;
mod outcomes;
mod ownership;
mod platforms;
mod proxy;
mod readiness;
mod removal;
mod rig;
mod sweep;
mod unknown;
