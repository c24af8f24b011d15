pub(crate) mod evaluator;
pub(crate) mod function;
pub(crate) mod tree;
pub(crate) mod value;
