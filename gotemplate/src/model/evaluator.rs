//! The state of an evaluator, and its table of functions. Their methods are in `eval` and
//! `builtins`.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::tree::{Callee, Template};
use crate::{Budget, Str, Value};

/// Runs templates. Functions may call back into it.
pub struct Evaluator<'a> {
    pub(crate) functions: &'a Functions,
    pub(crate) budget: &'a Budget,
    pub(crate) state: &'a dyn Any,
    pub(crate) templates: RefCell<HashMap<Str, Rc<Template>>>,
    /// The data of the outermost running template, where the path in an error message starts.
    pub(crate) root: RefCell<Option<Value>>,
    pub(crate) missing_key: MissingKey,
}

/// Go's option `missingkey`: what a template gets for a key that a map lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MissingKey {
    /// No value, whose own fields are no value either. This is Go's default.
    Invalid,
    /// The zero value of the map's elements. This is Helm's choice, and an evaluator's at first.
    Zero,
    Error,
}

/// The functions that templates may name.
#[derive(Debug)]
pub struct Functions(pub(crate) HashMap<&'static [u8], Callee>);
