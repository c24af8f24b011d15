//! Calls a function or a method: evaluates its arguments, checks them against its signature, and
//! pays for the call.

use super::Frame;
use crate::model::tree::{Callee, Number, Operand, Term};
use crate::source::Span;
use crate::{Call, Failure, Function, Param, Value};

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
            site: (&self.source.name, at.start()),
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
        let given = args.len();
        function
            .check_count(given)
            .map_err(|failure| self.place(failure, at))?;
        let mut values = Vec::with_capacity(given);
        for (index, operand) in args.written.iter().enumerate() {
            values.push(self.argument(operand, function.param(index), dot)?);
        }
        if let Some(piped) = args.piped {
            values.push(self.assign(piped, function.param(given - 1), at)?);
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
        param
            .accept(value)
            .map_err(|failure| self.place(failure, at))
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
