//! `secateur controller`, installed from its chart and run with that chart's role alone.

mod availability;
mod chart;
mod drifting;
mod failing;
mod following;
mod including;
mod moving;
mod notifying;
mod promoting;
mod pruning;
pub(crate) mod rig;
mod rolling_back;
mod scaling;
mod sources;
mod steering;
mod sweeping;
mod syncing;
mod tenancy;
