//! Decides which commit an Engine with `dependsOn` may take. It does no I/O.
//!
//! Every Engine keeps a `trail` in its status: the revisions that it ran, and how long each was
//! ready. The `gate` of a dependant reads those trails. Since they are on the cluster, it makes no
//! difference which shard runs an Engine, where it installs, or when a controller restarted.

mod cycle;
mod gate;
mod trail;

pub(crate) use cycle::cycle_through;
pub(crate) use gate::{Decision, Gate, Turn};
pub(crate) use trail::{Trail, followed, reference_digest};
