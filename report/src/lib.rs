//! Turns a plan, or the changes that a run carried out, into text or Markdown.
//!
//! This is the last step of a command. The applier decides what happens, this crate words it, and the
//! binary prints it: every function here returns a `String` and does no I/O. Start at [`changes`] for
//! a terminal, and at [`markdown`] for a pull request. Text for a terminal always has its colour
//! codes, and whoever prints it strips them where they are not wanted.

pub mod changes;
mod compared;
mod diff;
pub mod markdown;
pub mod text;

pub use compared::Compared;
