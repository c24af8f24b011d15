//! Calls of functions and methods, with Go's checks on their arguments.

use super::Frame;
use crate::source::Span;
use crate::tree::{Callee, Number, Operand, Term};
use crate::{Call, Failure, Function, List, Map, Param, Value};

pub(super) struct Arguments<'a> {
    pub(super) written: &'a [Operand],
    /// The result of the command before, which goes last.
    pub(super) piped: Option<Value>,
}

impl Arguments<'_> {
    pub(super) const NONE: Self = Self {
        written: &[],
        piped: None,
    };

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn len(&self) -> usize {
        self.written.len() + usize::from(self.piped.is_some())
    }
}

impl Frame<'_> {
    pub(super) fn call_function(
        &mut self,
        callee: Callee,
        args: Arguments,
        dot: &Value,
        at: Span,
    ) -> Result<Value, Failure> {
        match callee {
            Callee::And => self.first_that_is(false, args, dot, at),
            Callee::Or => self.first_that_is(true, args, dot, at),
            Callee::Host(function) => self.call_method(function, &Value::Nil, args, dot, at),
            Callee::Builtin(function) => {
                let values = self.arguments(function, args, dot, at)?;
                self.run(function, &Value::Nil, &values, at)
            }
        }
    }

    pub(super) fn call_method(
        &mut self,
        method: &Function,
        receiver: &Value,
        args: Arguments,
        dot: &Value,
        at: Span,
    ) -> Result<Value, Failure> {
        let values = self.arguments(method, args, dot, at)?;
        self.pay(values.iter().map(weight).sum(), at)?;
        let result = self.run(method, receiver, &values, at)?;
        self.pay(weight(&result), at)?;
        Ok(result)
    }

    fn run(
        &self,
        function: &Function,
        receiver: &Value,
        args: &[Value],
        at: Span,
    ) -> Result<Value, Failure> {
        let call = Call {
            args,
            receiver,
            evaluator: self.evaluator,
            site: (self.source, at),
        };
        (function.body)(&call)
            .and_then(|result| self.budget.fits(0).map(|()| result))
            .map_err(|failure| self.place(failure.in_function(function.name), at))
    }

    /// `and` and `or`: evaluates no further than the first argument that decides.
    fn first_that_is(
        &mut self,
        truth: bool,
        args: Arguments,
        dot: &Value,
        at: Span,
    ) -> Result<Value, Failure> {
        let mut last = None;
        for operand in args.written {
            let value = self.argument(operand, Param::Any, dot)?;
            if value.is_true() == truth {
                return Ok(value);
            }
            last = Some(value);
        }
        let last = args.piped.or(last);
        last.ok_or_else(|| self.fail(at, "`and` and `or` need an argument"))
    }

    fn arguments(
        &mut self,
        function: &Function,
        args: Arguments,
        dot: &Value,
        at: Span,
    ) -> Result<Vec<Value>, Failure> {
        let (given, fixed) = (args.len(), function.params.len());
        if given < fixed || (given > fixed && function.rest.is_none()) {
            let least = function.rest.map_or("", |_| "at least ");
            let name = function.name;
            let message = format!("wrong number of arguments: {name} takes {least}{fixed}");
            return Err(self.fail(at, format!("{message} and was given {given}")));
        }
        let param = |index| {
            let fixed = function.params.get(index).copied();
            fixed.or(function.rest).unwrap_or(Param::Any)
        };
        let mut values = Vec::with_capacity(given);
        for (index, operand) in args.written.iter().enumerate() {
            values.push(self.argument(operand, param(index), dot)?);
        }
        if let Some(piped) = args.piped {
            values.push(self.assign(piped, param(given - 1), at)?);
        }
        Ok(values)
    }

    fn argument(&mut self, operand: &Operand, param: Param, dot: &Value) -> Result<Value, Failure> {
        let value = match &operand.term {
            Term::Nil => Value::Missing,
            Term::Number(number) if let Some(value) = convert(number, param) => return Ok(value),
            _ => self.operand(operand, Arguments::NONE, dot)?,
        };
        self.assign(value, param, operand.span)
    }

    fn assign(&self, value: Value, param: Param, at: Span) -> Result<Value, Failure> {
        let fits = match (param, &value) {
            (Param::Any, Value::Missing) => return Ok(Value::Nil),
            (Param::Map, Value::Missing) => return Ok(Map::nil(Map::ANY).into()),
            (Param::List, Value::Missing) => return Ok(List::nil(List::ANY).into()),
            (Param::Named(name), Value::Missing) if name.starts_with(['*', '[']) => {
                return Ok(Value::Nil);
            }
            (Param::Any, _)
            | (Param::Bool, Value::Bool(_))
            | (Param::Int, Value::Int(_))
            | (Param::Int64, Value::Int64(_))
            | (Param::Float, Value::Float(_))
            | (Param::String, Value::String(_)) => true,
            (Param::Map, Value::Map(map)) => matches!((map.go_type().zero)(), Value::Nil),
            (Param::List, Value::List(list)) => list.go_type().name == List::ANY.name,
            (Param::Named(name), _) => {
                value.type_name().trim_start_matches('*') == name.trim_start_matches('*')
            }
            _ => false,
        };
        if fits {
            return Ok(value);
        }
        let given = if value.is_nil() {
            "a value that is not set"
        } else {
            value.type_name()
        };
        let wanted = type_name(param);
        Err(self.fail(at, format!("expected {wanted}, but got {given}")))
    }
}

fn convert(number: &Number, param: Param) -> Option<Value> {
    match param {
        Param::Int => number.int.map(Value::Int),
        Param::Int64 | Param::Named("time.Duration") => number.int.map(Value::Int64),
        Param::Uint32 => {
            let unsigned = number.int.filter(|&int| int >= 0);
            unsigned.map(|int| Value::Int((int as u32).into()))
        }
        Param::Float => number.float.map(Value::Float),
        _ => None,
    }
}

fn type_name(param: Param) -> &'static str {
    match param {
        Param::Any => "interface {}",
        Param::Bool => "bool",
        Param::Int => "int",
        Param::Int64 => "int64",
        Param::Uint32 => "uint32",
        Param::Float => "float64",
        Param::String => "string",
        Param::Map => Map::ANY.name,
        Param::List => List::ANY.name,
        Param::Named(name) => name,
    }
}

/// The steps that it takes to read a value one level deep.
fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() / 32,
        Value::Bytes(bytes) => bytes.len() / 32,
        Value::List(list) => list.len() / 4,
        Value::Map(map) => map.len() / 4,
        _ => 0,
    }
}
