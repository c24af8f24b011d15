//! The state of an evaluator, and its table of functions. Their methods are in `eval` and
//! `builtins`.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::tree::{Callee, Template};
use crate::{Budget, Str, Value};

/// Runs templates with Go's option `missingkey=zero`. Functions may call back into it.
pub struct Evaluator<'a> {
    pub(crate) functions: &'a Functions,
    pub(crate) budget: &'a Budget,
    pub(crate) state: &'a dyn Any,
    pub(crate) templates: RefCell<HashMap<Str, Rc<Template>>>,
    /// The data of the outermost running template, where the path in an error message starts.
    pub(crate) root: RefCell<Option<Value>>,
}

/// The functions that templates may name.
#[derive(Debug)]
pub struct Functions(pub(crate) HashMap<&'static [u8], Callee>);
