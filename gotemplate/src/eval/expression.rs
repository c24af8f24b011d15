//! Evaluates what is inside an action to a value: pipelines, their operands, and chains of fields
//! such as `.Values.image.tag`.

use super::call::Arguments;
use super::{Frame, missing};
use crate::MissingKey;
use crate::model::tree::{Operand, Pipeline, Term};
use crate::parse::literal;
use crate::source::Span;
use crate::{Failure, Function, Value};

impl Frame<'_> {
    pub(super) fn pipeline(&mut self, pipeline: &Pipeline, dot: &Value) -> Result<Value, Failure> {
        let mut piped = None;
        for command in &pipeline.commands {
            let written = &command.args;
            // A nil that leaves a command is no value at all: `(.a).b` is safe where `.a.b` is not.
            piped = match self.operand(&command.head, Arguments { written, piped }, dot)? {
                Value::Nil => Some(Value::Missing),
                value => Some(value),
            };
        }
        let value = piped.unwrap_or(Value::Missing);
        for &target in &pipeline.targets {
            if pipeline.assigns {
                *self.variable(target, pipeline.span)? = value.clone();
            } else {
                self.variables.push((target, value.clone()));
            }
        }
        Ok(value)
    }

    /// The arguments go to the last field, or to the term if there is none.
    pub(super) fn operand(
        &mut self,
        operand: &Operand,
        args: Arguments,
        dot: &Value,
    ) -> Result<Value, Failure> {
        self.pay(1, operand.span)?;
        if operand.fields.is_empty() {
            return self.term(operand, args, dot);
        }
        let mut receiver = self.term(operand, Arguments::NONE, dot)?;
        let (mut fields, mut parent) = (operand.fields, None);
        loop {
            let name = fields.take_field(self.text);
            self.pay(1 + name.of(self.text).len() / 32, operand.span)?;
            if matches!(receiver, Value::Nil) {
                return Err(self.nil_receiver(operand.span, parent, name));
            }
            if fields.is_empty() {
                return self.field(&receiver, name, args, dot);
            }
            let field = self.field(&receiver, name, Arguments::NONE, dot)?;
            parent = Some((std::mem::replace(&mut receiver, field), name));
        }
    }

    fn term(&mut self, operand: &Operand, args: Arguments, dot: &Value) -> Result<Value, Failure> {
        let at = operand.span;
        match &operand.term {
            Term::Function(callee) => self.call_function(*callee, args, dot, at),
            _ if !args.is_empty() => Err(self.takes_no_arguments(at)),
            Term::Dot => Ok(dot.clone()),
            Term::Bool(truth) => Ok((*truth).into()),
            Term::String(value) => {
                let read = || literal::string(at.of(self.text)).unwrap_or_default();
                Ok(value.get_or_init(read).clone().into())
            }
            Term::Variable(variable) => self.variable(*variable, at).cloned(),
            Term::Nil => Err(self.fail(at, "nil can only be an argument")),
            Term::Number(number) => {
                let value = number.natural.clone();
                value.ok_or_else(|| self.fail(at, "this number overflows int"))
            }
            Term::Pipeline(pipeline) => {
                let checked = self.budget.check_stack();
                checked.map_err(|failure| self.place(failure, at))?;
                self.pipeline(pipeline, dot)
            }
        }
    }

    fn field(
        &mut self,
        receiver: &Value,
        at: Span,
        args: Arguments,
        dot: &Value,
    ) -> Result<Value, Failure> {
        let name = at.of(self.text);
        let is_named = |method: &&Function| method.name.as_bytes() == name;
        if let Some(method) = methods(receiver).iter().find(is_named) {
            return self.call_method(method, receiver, args, dot, at);
        }
        let found = match receiver {
            Value::Missing => return Ok(Value::Missing),
            Value::Map(map) => match map.get(name) {
                None => Some(self.missing_key(map.go_type().zero, at)?),
                found => found,
            },
            Value::Object(object) => object.field(&self.source.quote(at)),
            _ => None,
        };
        match found {
            Some(value) if args.is_empty() => Ok(value),
            Some(_) => Err(self.takes_no_arguments(at)),
            None => {
                let (name, go_type) = (self.source.quote(at), receiver.type_name());
                Err(self.fail(at, format!("type {go_type} has no field `{name}`")))
            }
        }
    }

    fn missing_key(&self, zero: fn() -> Value, at: Span) -> Result<Value, Failure> {
        match self.evaluator.missing_key {
            MissingKey::Zero => Ok(zero()),
            MissingKey::Invalid => Ok(Value::Missing),
            MissingKey::Error => {
                let key = self.source.quote(at);
                Err(self.fail(at, format!("the map has no key `{key}`")))
            }
        }
    }

    #[cold]
    fn takes_no_arguments(&self, at: Span) -> Failure {
        let name = self.source.quote(at);
        self.fail(at, format!("`{name}` is no function but has arguments"))
    }

    /// The field `wanted` was asked of nil, which `parent` has under a key.
    #[cold]
    fn nil_receiver(&self, at: Span, parent: Option<(Value, Span)>, wanted: Span) -> Failure {
        let wanted = self.source.quote(wanted);
        let Some((parent, key)) = parent else {
            return self.fail(at, format!("nil has no field `{wanted}`"));
        };
        let root = self.evaluator.root.borrow();
        let path = match (root.as_ref()).and_then(|root| missing::path_to(&parent, root)) {
            Some(path) => format!("{path}.{}", self.source.quote(key)),
            None => self.source.quote(at.to(key)).into(),
        };
        let message = format!("{path} is not set, so it has no field `{wanted}`");
        self.fail(at, message)
    }
}

fn methods(receiver: &Value) -> &'static [Function] {
    match receiver {
        Value::Map(map) => map.go_type().methods,
        Value::List(list) => list.go_type().methods,
        Value::Object(object) => object.methods(),
        _ => &[],
    }
}
