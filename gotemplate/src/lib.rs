//! Go's `text/template`, with Go's values. It knows nothing of Helm.

mod budget;
mod builtins;
mod eval;
mod failure;
pub mod format;
mod function;
mod parse;
mod source;
mod tree;
mod value;

pub use budget::{Budget, Limits};
pub use builtins::Functions;
pub use eval::Evaluator;
pub use failure::{Failure, Location};
pub use function::{Call, Function, Param};
pub use tree::Parsed;
pub use value::{Blob, List, Map, Object, Str, Type, Value};
