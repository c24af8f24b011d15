//! Go's `text/template`, with Go's values. It knows nothing of Helm.

mod budget;
pub mod format;
mod function;
mod value;

pub use budget::{Budget, Limits};
pub use function::{Call, Failure, Function, Param};
pub use value::{Blob, List, Map, Object, Str, Type, Value};
