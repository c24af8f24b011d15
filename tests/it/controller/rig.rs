//! Start with [`Tenant::new`]. Each tenant is a shard of its own, so the tests share a sandbox and
//! each has its own controller.

mod git;
mod hub;
mod listener;
mod replica;
mod tenant;

pub(crate) use git::GitServer;
pub(super) use hub::Hub;
pub(super) use listener::Listener;
pub(super) use replica::Replica;
pub(super) use tenant::Tenant;
