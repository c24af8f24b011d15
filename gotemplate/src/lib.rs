//! Go's `text/template`, with Go's values. It knows nothing of Helm.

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
pub use model::evaluator::{Evaluator, Functions};
pub use model::function::{Call, Function, Param};
pub use model::tree::Parsed;
pub use model::value::{List, Map, Object, Type, Value};
pub use source::Location;
pub use text::{Blob, Str};
