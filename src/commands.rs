//! One module for each command: its flags, its work and its report.
//!
//! `cli` calls a module's `run`. `execution` is not a command, but the part that those
//! which write share.

pub(crate) mod apply;
pub(crate) mod approve;
pub(crate) mod bridge;
pub(crate) mod build;
pub(crate) mod controller;
pub(crate) mod delete;
mod execution;
pub(crate) mod hand_back;
pub(crate) mod history;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod orphans;
pub(crate) mod plan;
pub(crate) mod rehearse;
pub(crate) mod rollback;
pub(crate) mod sandbox;
pub(crate) mod status;
pub(crate) mod steer;
pub(crate) mod sweep;
pub(crate) mod test;
pub(crate) mod why;
