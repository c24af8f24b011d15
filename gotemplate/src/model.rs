//! The data that the parser, the evaluator and the host's functions share.
//!
//! These types refer to each other by nature: a value can have methods, a method can call back into
//! the evaluator, and the evaluator holds trees that hold values. So they are defined together
//! here, and the code that parses and runs them is in the modules above.

pub(crate) mod evaluator;
pub(crate) mod function;
pub(crate) mod tree;
pub(crate) mod value;
