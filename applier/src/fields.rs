//! Works out, from manifests and `managedFields`, which fields differ and whose they are.
//!
//! Everything here is a pure function of one object. Observing, planning and executing all use it,
//! so that a dry run and the write that follows it send the same thing.

pub(crate) mod coverage;
pub(crate) mod hidden;
pub(crate) mod intent;
pub(crate) mod leftovers;
pub(crate) mod merge;
pub(crate) mod path;
pub(crate) mod platform;
pub(crate) mod set;
pub(crate) mod yields;
