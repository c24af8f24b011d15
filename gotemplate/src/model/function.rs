//! How the host defines functions and methods: a [`Function`] has a Go signature and a body, and
//! the body gets its arguments and its budget from a [`Call`].

use std::any::Any;

use crate::{Budget, Evaluator, Failure, List, Map, Object, Str, Value};

/// A function, or a method of an [`Object`] or a [`Type`](crate::Type).
///
/// The evaluator checks the number and the types of the arguments as Go does, before `body` runs.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub(crate) name: &'static str,
    pub(crate) params: &'static [Param],
    pub(crate) rest: Option<Param>,
    pub(crate) body: fn(&Call) -> Result<Value, Failure>,
}

/// The Go type of a parameter. Only literals are converted: an `int64` result is no `int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    /// `interface {}`.
    Any,
    Bool,
    Int,
    Int64,
    /// No value has this type, so only a literal will do. Read it with [`Call::int`].
    Uint32,
    Float,
    String,
    /// `map[string]interface {}`, a type defined as that, or nil.
    Map,
    /// `[]interface {}` or nil.
    List,
    /// The type that `%T` prints this way.
    Named(&'static str),
}

impl Function {
    /// Takes exactly `params`. It is `const` so that tables of functions can be statics.
    pub const fn new(
        name: &'static str,
        params: &'static [Param],
        body: fn(&Call) -> Result<Value, Failure>,
    ) -> Self {
        Self {
            name,
            params,
            rest: None,
            body,
        }
    }

    /// Takes any number of `rest` after `params`.
    pub const fn variadic(
        name: &'static str,
        params: &'static [Param],
        rest: Param,
        body: fn(&Call) -> Result<Value, Failure>,
    ) -> Self {
        Self {
            name,
            params,
            rest: Some(rest),
            body,
        }
    }
}

/// One call of a [`Function`].
///
/// The typed getters give the zero value for an argument that the signature does not promise.
pub struct Call<'a> {
    pub(crate) args: &'a [Value],
    pub(crate) receiver: &'a Value,
    pub(crate) evaluator: &'a Evaluator<'a>,
    pub(crate) site: (&'a Str, u32),
}

impl<'a> Call<'a> {
    /// All the arguments. A piped value is the last.
    pub fn args(&self) -> &'a [Value] {
        self.args
    }

    /// Nil past the last argument, so that an optional one needs no check.
    pub fn arg(&self, index: usize) -> &'a Value {
        self.args.get(index).unwrap_or(&Value::Nil)
    }

    /// For a [`Param::Bool`].
    pub fn bool(&self, index: usize) -> bool {
        matches!(self.arg(index), Value::Bool(true))
    }

    /// For a [`Param::Int`], [`Param::Int64`] or [`Param::Uint32`].
    pub fn int(&self, index: usize) -> i64 {
        if let Value::Int(value) | Value::Int64(value) = self.arg(index) {
            *value
        } else {
            0
        }
    }

    /// For a [`Param::Float`].
    pub fn float(&self, index: usize) -> f64 {
        if let Value::Float(value) = self.arg(index) {
            *value
        } else {
            0.0
        }
    }

    /// The bytes of a string.
    pub fn bytes(&self, index: usize) -> &'a [u8] {
        self.arg(index).as_string().map_or(&[], Str::as_bytes)
    }

    /// A string, with U+FFFD for what is not UTF-8.
    pub fn text(&self, index: usize) -> std::borrow::Cow<'a, str> {
        self.arg(index)
            .as_string()
            .map(Str::to_text)
            .unwrap_or_default()
    }

    /// A string that shares its bytes with the argument, for keeping or returning.
    pub fn string(&self, index: usize) -> Str {
        self.arg(index).as_string().cloned().unwrap_or_default()
    }

    /// The caller's own map, so a change to it is seen by the template.
    pub fn map(&self, index: usize) -> Map {
        self.arg(index)
            .as_map()
            .cloned()
            .unwrap_or_else(|| Map::nil(Map::ANY))
    }

    /// For a [`Param::List`].
    pub fn list(&self, index: usize) -> List {
        self.arg(index)
            .as_list()
            .cloned()
            .unwrap_or_else(|| List::nil(List::ANY))
    }

    /// The value whose method this is.
    pub fn this(&self) -> &'a Value {
        self.receiver
    }

    /// The object whose method this is.
    pub fn receiver<T: Object>(&self) -> Result<&'a T, Failure> {
        self.receiver
            .as_object()
            .ok_or_else(|| Failure::new("method called on another type"))
    }

    /// The evaluator pays for reading the arguments and for the result, one level deep. A function
    /// pays first for whatever can be much larger or slower than that.
    pub fn budget(&self) -> &'a Budget {
        self.evaluator.budget
    }

    /// For functions that run templates.
    pub fn evaluator(&self) -> &'a Evaluator<'a> {
        self.evaluator
    }

    /// The name of the source that makes this call, and the call's offset in it.
    pub fn site(&self) -> (&'a Str, u32) {
        self.site
    }

    /// What the host gave the evaluator.
    pub fn state<T: Any>(&self) -> Result<&'a T, Failure> {
        self.evaluator
            .state
            .downcast_ref()
            .ok_or_else(|| Failure::new("function called by another host"))
    }
}
