//! Tests of the planner, which need no cluster.
//!
//! `world` stands in for one, `rules` checks the safety rules one at a time, and `histories` checks
//! that they hold through random sequences of releases.

mod histories;
mod rules;
mod world;
