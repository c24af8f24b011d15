//! The syntax tree that `parse` builds and `eval` walks. Nodes hold spans of the source rather than
//! copies of it.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::memory;
use crate::source::{Source, Span};
use crate::{Function, Str, Value};

/// One parsed source: its own body and the templates that it defines.
#[derive(Debug)]
pub struct Parsed {
    pub(crate) body: Rc<Template>,
    pub(crate) defined: Vec<Rc<Template>>,
}

#[derive(Debug)]
pub(crate) struct Template {
    pub(crate) name: Str,
    pub(crate) source: Rc<Source>,
    pub(crate) nodes: Box<[Node]>,
    /// What it has been charged against the memory limit.
    pub(crate) size: usize,
}

impl Template {
    /// A blank template never replaces another of the same name.
    pub(crate) fn is_blank(&self) -> bool {
        self.nodes.iter().all(|node| match node {
            Node::Text(span) => self.source.quote(*span).trim().is_empty(),
            _ => false,
        })
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        memory::freed(self.size);
    }
}

#[derive(Debug)]
pub(crate) enum Node {
    Text(Span),
    Action(Pipeline),
    If(Choice),
    With(Choice),
    Range(Box<Branch>, Box<[Node]>),
    Template(Box<Invocation>),
    Break,
    Continue,
}

/// An `if` or a `with`, with all of its `else if` or `else with` branches.
#[derive(Debug)]
pub(crate) struct Choice {
    pub(crate) branches: Box<[Branch]>,
    pub(crate) otherwise: Box<[Node]>,
}

#[derive(Debug)]
pub(crate) struct Branch {
    pub(crate) pipeline: Pipeline,
    pub(crate) body: Box<[Node]>,
}

#[derive(Debug)]
pub(crate) struct Invocation {
    pub(crate) name: Str,
    pub(crate) data: Option<Pipeline>,
    pub(crate) span: Span,
}

/// A variable's name, numbered within its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variable(pub(crate) u32);

impl Variable {
    /// `$`.
    pub(crate) const ROOT: Self = Self(0);
}

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub(crate) targets: Box<[Variable]>,
    /// `=` rather than `:=`.
    pub(crate) assigns: bool,
    pub(crate) commands: Box<[Command]>,
    pub(crate) span: Span,
}

#[derive(Debug)]
pub(crate) struct Command {
    pub(crate) head: Operand,
    pub(crate) args: Box<[Operand]>,
}

/// A term and the fields that follow it. `.a.b` is the dot and two fields.
#[derive(Debug)]
pub(crate) struct Operand {
    pub(crate) term: Term,
    /// All of them as written, each after its dot.
    pub(crate) fields: Span,
    pub(crate) span: Span,
}

/// The start of an operand, before any fields: the `$x` of `$x.a.b`.
#[derive(Debug)]
pub(crate) enum Term {
    Dot,
    Nil,
    Bool(bool),
    /// Filled from the source when it is first needed, which most never are.
    String(OnceCell<Str>),
    Number(Box<Number>),
    Variable(Variable),
    Function(Callee),
    Pipeline(Box<Pipeline>),
}

impl Term {
    pub(crate) fn is_constant(&self) -> bool {
        matches!(
            self,
            Self::Nil | Self::Bool(_) | Self::String(_) | Self::Number(_)
        )
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Callee {
    And,
    Or,
    /// Pays for its own work, so that `len` and `index` stay cheap on large values.
    Builtin(&'static Function),
    Host(&'static Function),
}

/// An untyped constant: it takes the type of the parameter that it is passed to, if it fits.
#[derive(Debug)]
pub(crate) struct Number {
    /// What it is when no type is asked for. `None` if it overflows `int`.
    pub(crate) natural: Option<Value>,
    pub(crate) int: Option<i64>,
    pub(crate) float: Option<f64>,
}
