//! Turns a plan, or the changes that a run carried out, into text, Markdown or HTML.
//!
//! This is the last step of a command. The applier decides what happens, this crate words it, and the
//! binary prints it: every function here returns text and does no I/O. Start at [`changes`] and
//! [`review`] for a terminal, at [`markdown`] for a pull request, and at [`html`] for a browser. All
//! views of a plan take their order and their folding from `outline`. Text for a terminal always has
//! its colour codes, and whoever prints it strips them where they are not wanted.

pub mod changes;
mod compared;
mod diff;
pub mod html;
pub mod markdown;
mod outline;
pub mod review;
mod section;
pub mod text;
pub mod yaml;

pub use compared::Compared;
pub use section::Section;
