//! Runs templates by walking their syntax trees.
//!
//! This file has the methods of [`Evaluator`], which holds templates by name. Each running template
//! is a [`Frame`], whose methods are in the submodules.

mod call;
mod control;
mod expression;
mod missing;
mod signature;

use std::any::Any;
use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use crate::memory;
use crate::model::tree::{Callee, Parsed, Template, Variable};
use crate::source::{Source, Span};
use crate::{Blob, Budget, Call, Evaluator, Failure, Functions, MissingKey, Str, Value};

/// Enough for a name or a few labels, which is what most templates write.
const FIRST_OUTPUT_BYTES: usize = 256;

impl<'a> Evaluator<'a> {
    /// Functions get `state` from [`Call::state`](crate::Call::state).
    pub fn new(functions: &'a Functions, budget: &'a Budget, state: &'a dyn Any) -> Self {
        Self {
            functions,
            budget,
            state,
            templates: RefCell::default(),
            root: RefCell::default(),
            missing_key: MissingKey::Zero,
        }
    }

    pub fn with_missing_key(mut self, missing_key: MissingKey) -> Self {
        self.missing_key = missing_key;
        self
    }

    /// Parses a source without adding its templates. `name` is what errors call it, and the name of
    /// its body.
    pub fn parse(&self, name: impl Into<Str>, text: Blob) -> Result<Parsed, Failure> {
        crate::parse::parse(name.into(), text, self.functions, self.budget)
    }

    /// Adds a source's templates. Of two with one name the later wins, unless it is blank.
    pub fn add(&self, parsed: &Parsed) {
        for template in &parsed.defined {
            self.replace(template);
        }
    }

    /// Lets a source's body be run under one more name.
    pub fn add_alias(&self, name: impl Into<Str>, parsed: &Parsed) {
        let mut templates = self.templates.borrow_mut();
        templates.insert(name.into(), parsed.body.clone());
    }

    /// Returns what had the name before.
    fn replace(&self, template: &Rc<Template>) -> Option<Rc<Template>> {
        let mut templates = self.templates.borrow_mut();
        match templates.get(&template.name) {
            Some(old) if template.is_blank() => Some(old.clone()),
            _ => templates.insert(template.name.clone(), template.clone()),
        }
    }

    /// Runs a template that was added.
    pub fn run(&self, name: &[u8], data: &Value) -> Result<Vec<u8>, Failure> {
        self.capture(&*self.find(name)?, data)
    }

    /// Runs a source without adding it: what it defines is seen only while it runs.
    pub fn run_once(&self, parsed: &Parsed, data: &Value) -> Result<Vec<u8>, Failure> {
        self.budget.step(parsed.defined.len())?;
        let hidden: Vec<_> = parsed.defined.iter().map(|new| self.replace(new)).collect();
        let output = self.capture(&parsed.body, data);
        let mut templates = self.templates.borrow_mut();
        for (new, old) in parsed.defined.iter().zip(hidden) {
            match old {
                Some(old) => templates.insert(new.name.clone(), old),
                None => templates.remove(&new.name),
            };
        }
        output
    }

    /// Calls a function as a template would.
    pub fn call(&self, name: &str, args: &[Value]) -> Result<Value, Failure> {
        let Some(Callee::Builtin(function) | Callee::Host(function)) =
            self.functions.find(name.as_bytes())
        else {
            return Err(Failure::new(format!("function `{name}` is not defined")));
        };
        function.check_count(args.len())?;
        let checked = |(index, value): (_, &Value)| function.param(index).accept(value.clone());
        let args: Vec<_> = args
            .iter()
            .enumerate()
            .map(checked)
            .collect::<Result<_, _>>()?;
        (function.body)(&Call {
            args: &args,
            receiver: &Value::Nil,
            evaluator: self,
            site: (&Str::default(), 0),
        })
    }

    fn find(&self, name: &[u8]) -> Result<Rc<Template>, Failure> {
        let template = self.templates.borrow().get(name).cloned();
        template.ok_or_else(|| Failure::new(format!("no template is named {:?}", Str::from(name))))
    }

    fn capture(&self, template: &Template, data: &Value) -> Result<Vec<u8>, Failure> {
        let is_outermost = self.root.borrow().is_none();
        if is_outermost {
            self.root.replace(Some(data.clone()));
        }
        // Data that arrives as a nil `interface {}` is no value at all.
        let data = if data.is_nil() { &Value::Missing } else { data };
        let mut out = Vec::with_capacity(FIRST_OUTPUT_BYTES);
        let result = self.execute(template, data, &mut out);
        memory::freed(out.len());
        if is_outermost {
            self.root.take();
        }
        result.map(|()| out)
    }

    fn execute(&self, template: &Template, data: &Value, out: &mut Vec<u8>) -> Result<(), Failure> {
        let mut frame = Frame {
            evaluator: self,
            budget: self.budget,
            source: &template.source,
            text: &template.source.text,
            data: data.clone(),
            variables: Vec::new(),
        };
        self.budget
            .descend(|| frame.nodes(&template.nodes, data, out).map(drop))
    }
}

/// One running template.
struct Frame<'a> {
    evaluator: &'a Evaluator<'a>,
    budget: &'a Budget,
    source: &'a Rc<Source>,
    text: &'a [u8],
    /// `$`, kept apart so that a template without variables allocates nothing for them.
    data: Value,
    variables: Vec<(Variable, Value)>,
}

impl Frame<'_> {
    fn variable(&mut self, variable: Variable, at: Span) -> Result<&mut Value, Failure> {
        self.pay(self.variables.len() / 32, at)?;
        let mut names = self.variables.iter();
        match names.rposition(|(name, _)| *name == variable) {
            Some(index) => Ok(&mut self.variables[index].1),
            None if variable == Variable::ROOT => Ok(&mut self.data),
            None => Err(self.fail(at, "this variable was not declared with `:=`")),
        }
    }

    #[inline]
    fn pay(&self, steps: usize, at: Span) -> Result<(), Failure> {
        let paid = self.budget.step(steps);
        paid.map_err(|failure| self.place(failure, at))
    }

    #[cold]
    fn fail(&self, at: Span, message: impl Display) -> Failure {
        self.place(Failure::new(message), at)
    }

    #[cold]
    fn place(&self, failure: Failure, at: Span) -> Failure {
        failure.at(self.source, at)
    }
}
