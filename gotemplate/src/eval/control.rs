//! Runs a template's nodes: writes text and the results of actions, and follows `if`, `with`,
//! `range` and `template`.

use super::Frame;
use crate::memory;
use crate::model::tree::{Branch, Choice, Invocation, Node, Pipeline};
use crate::source::Span;
use crate::{Failure, Value, format};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    Break,
    Continue,
}

type Ran = Result<Flow, Failure>;

/// An index or a key, and what is there.
type Items<'a> = Box<dyn Iterator<Item = (Value, Value)> + 'a>;

impl Frame<'_> {
    pub(super) fn nodes(&mut self, nodes: &[Node], dot: &Value, out: &mut Vec<u8>) -> Ran {
        for node in nodes {
            let flow = match node {
                Node::Text(span) => self.write(span.of(self.text), *span, out)?,
                Node::Action(pipeline) => self.action(pipeline, dot, out)?,
                Node::If(choice) => self.choose(choice, dot, out, |dot, _| dot)?,
                Node::With(choice) => self.choose(choice, dot, out, |_, value| value)?,
                Node::Range(each, otherwise) => self.range(each, otherwise, dot, out)?,
                Node::Template(invocation) => self.invoke(invocation, dot, out)?,
                Node::Break => Flow::Break,
                Node::Continue => Flow::Continue,
            };
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    /// A nested list of nodes. The depth of one template is bounded, but templates call each other.
    fn block(&mut self, nodes: &[Node], dot: &Value, out: &mut Vec<u8>, at: Span) -> Ran {
        let checked = self.budget.check_stack();
        checked.map_err(|failure| self.place(failure, at))?;
        self.nodes(nodes, dot, out)
    }

    fn write(&self, bytes: &[u8], at: Span, out: &mut Vec<u8>) -> Ran {
        let reserved = self.budget.reserve(bytes.len());
        reserved.map_err(|failure| self.place(failure, at))?;
        memory::allocated(bytes.len());
        out.extend_from_slice(bytes);
        Ok(Flow::Next)
    }

    fn action(&mut self, pipeline: &Pipeline, dot: &Value, out: &mut Vec<u8>) -> Ran {
        let (value, at) = (self.pipeline(pipeline, dot)?, pipeline.span);
        match &value {
            _ if !pipeline.targets.is_empty() => Ok(Flow::Next),
            Value::String(text) => self.write(text, at, out),
            Value::Missing => self.write(b"<no value>", at, out),
            Value::Object(object) if let Some(text) = object.pointer_text() => {
                self.write(text.as_bytes(), at, out)
            }
            _ => {
                let mut text = Vec::new();
                format::write(&mut text, &value, self.budget)
                    .map_err(|failure| self.place(failure, at))?;
                // An action follows a pointer, where `print` would show that it is one.
                let pointee = text.strip_prefix(b"&").filter(|_| value.kind() == "ptr");
                self.write(pointee.unwrap_or(&text), at, out)
            }
        }
    }

    fn choose(
        &mut self,
        choice: &Choice,
        dot: &Value,
        out: &mut Vec<u8>,
        inner_dot: impl for<'v> Fn(&'v Value, &'v Value) -> &'v Value,
    ) -> Ran {
        let mark = self.variables.len();
        let flow = 'chosen: {
            let mut at = Span::default();
            for Branch { pipeline, body } in &choice.branches {
                let value = self.pipeline(pipeline, dot)?;
                at = pipeline.span;
                if value.is_true() {
                    break 'chosen self.block(body, inner_dot(dot, &value), out, at);
                }
            }
            self.block(&choice.otherwise, dot, out, at)
        };
        self.variables.truncate(mark);
        flow
    }

    fn range(&mut self, each: &Branch, otherwise: &[Node], dot: &Value, out: &mut Vec<u8>) -> Ran {
        let (Branch { pipeline, body }, outer_mark) = (each, self.variables.len());
        let collection = self.pipeline(pipeline, dot)?;
        let (mark, at) = (self.variables.len(), pipeline.span);
        let mut items = self.items(&collection, pipeline)?.peekable();
        let mut flow = Flow::Next;
        if items.peek().is_none() {
            // As in Go, a `break` in the `else` leaves this range, and a `continue` the one around it.
            if self.block(otherwise, dot, out, at)? == Flow::Continue {
                flow = Flow::Continue;
            }
        }
        for (key, item) in items {
            self.pay(2, at)?;
            if let [key_target, _] = *pipeline.targets {
                *self.variable(key_target, at)? = key;
            }
            if let Some(&item_target) = pipeline.targets.last() {
                *self.variable(item_target, at)? = item.clone();
            }
            if self.block(body, &item, out, at)? == Flow::Break {
                break;
            }
            self.variables.truncate(mark);
        }
        self.variables.truncate(outer_mark);
        Ok(flow)
    }

    fn items<'v>(&self, collection: &'v Value, pipeline: &Pipeline) -> Result<Items<'v>, Failure> {
        let indexes = (0..).map(Value::Int);
        let counts = pipeline.targets.len() < 2;
        Ok(match collection {
            Value::Missing => Box::new(std::iter::empty()),
            Value::List(list) => Box::new(indexes.zip(list.iter().cloned())),
            Value::Bytes(bytes) => Box::new(indexes.zip(bytes.iter().copied().map(Value::Uint8))),
            Value::Map(map) => {
                self.pay(map.len(), pipeline.span)?;
                let entries = map.entries().into_iter();
                Box::new(entries.map(|(key, item)| (key.into(), item)))
            }
            Value::Int(end) if counts => Box::new(indexes.zip((0..*end).map(Value::Int))),
            Value::Int64(end) if counts => Box::new(indexes.zip((0..*end).map(Value::Int64))),
            Value::Uint8(end) if counts => Box::new(indexes.zip((0..*end).map(Value::Uint8))),
            Value::Uint64(end) if counts => Box::new(indexes.zip((0..*end).map(Value::Uint64))),
            other => {
                let how = if counts { "" } else { " with two variables" };
                let message = format!("cannot range over {}{how}", other.type_name());
                return Err(self.fail(pipeline.span, message));
            }
        })
    }

    fn invoke(&mut self, invocation: &Invocation, dot: &Value, out: &mut Vec<u8>) -> Ran {
        let data = match &invocation.data {
            Some(pipeline) => self.pipeline(pipeline, dot)?,
            None => Value::Missing,
        };
        self.pay(2 + invocation.name.len() / 32, invocation.span)?;
        self.evaluator
            .find(&invocation.name)
            .and_then(|template| self.evaluator.execute(&template, &data, out))
            .map_err(|failure| self.place(failure, invocation.span))?;
        Ok(Flow::Next)
    }
}
