//! Go's `text/template`, with Go's values. It knows nothing of Helm.
//!
//! The host, which is the renderer, lists its [`Function`]s in [`Functions`], makes an
//! [`Evaluator`], and has it parse and run templates on a [`Value`]. Charts rely on details such as
//! how Go prints a float or compares two integers, so values keep their Go types. Charts are not
//! trusted, so all work is paid for from a [`Budget`].
//!
//! `model` defines the data, `parse` builds a syntax tree, `eval` runs it, and `builtins` and
//! [`format`](mod@format) are the parts of Go's standard library that templates reach.

mod budget;
mod builtins;
mod eval;
mod failure;
pub mod format;
mod memory;
mod model;
mod parse;
mod source;
mod text;

pub use budget::{Budget, Limits};
pub use failure::Failure;
pub use model::evaluator::{Evaluator, Functions, MissingKey};
pub use model::function::{Call, Function, Param};
pub use model::tree::Parsed;
pub use model::value::{List, Map, Object, Type, Value};
pub use source::Location;
pub use text::{Blob, Str};
