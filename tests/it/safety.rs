//! The safety rules on a real API server, reached through a proxy that injects faults.

mod applying;
mod client;
mod hooks;
mod order;
mod ownership;
mod proxy;
mod readiness;
mod rig;
mod sweep;
