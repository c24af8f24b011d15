//! The functions that every Go template has, such as `len`, `eq` and `printf`. The host's own are
//! added to them in [`Functions::new`].

mod compare;
mod escape;
mod index;

use foldhash::{HashMap, HashMapExt};

use crate::Param::{Any, String};
use crate::model::tree::Callee;
use crate::{Call, Failure, Function, Functions, Value, format};

/// `slice` is left to the host, since Sprig replaces it.
static BUILTINS: &[Function] = &[
    Function::new("not", &[Any], |call| Ok((!call.arg(0).is_true()).into())),
    Function::new("len", &[Any], index::len),
    Function::variadic("index", &[Any], Any, index::index),
    Function::variadic("eq", &[Any, Any], Any, compare::eq),
    Function::new("ne", &[Any, Any], compare::ne),
    Function::new("lt", &[Any, Any], compare::lt),
    Function::new("le", &[Any, Any], compare::le),
    Function::new("gt", &[Any, Any], compare::gt),
    Function::new("ge", &[Any, Any], compare::ge),
    Function::variadic("html", &[], Any, escape::html),
    Function::variadic("js", &[], Any, escape::js),
    Function::variadic("urlquery", &[], Any, escape::urlquery),
    Function::variadic("print", &[], Any, |call| {
        format::sprint(call.args(), call.budget()).map(Value::from)
    }),
    Function::variadic("printf", &[String], Any, |call| {
        call.budget().reserve(call.bytes(0).len())?;
        format::sprintf(call.bytes(0), &call.args()[1..], call.budget()).map(Value::from)
    }),
    Function::variadic("println", &[], Any, println),
    // No value is a function, so there is nothing that it could call.
    Function::variadic("call", &[Any], Any, |call| {
        let go_type = call.arg(0).type_name();
        Err(Failure::new(format!("{go_type} is not a function")))
    }),
];

impl Functions {
    /// Go's builtins and the host's functions, which win.
    pub fn new(host: impl IntoIterator<Item = &'static Function>) -> Self {
        let mut table = HashMap::with_capacity(256);
        table.extend([(&b"and"[..], Callee::And), (b"or", Callee::Or)]);
        for function in BUILTINS {
            table.insert(function.name.as_bytes(), Callee::Builtin(function));
        }
        for function in host {
            table.insert(function.name.as_bytes(), Callee::Host(function));
        }
        Self(table)
    }

    pub(crate) fn find(&self, name: &[u8]) -> Option<Callee> {
        self.0.get(name).copied()
    }
}

fn println(call: &Call) -> Result<Value, Failure> {
    let mut out = Vec::new();
    for (index, value) in call.args().iter().enumerate() {
        if index > 0 {
            out.push(b' ');
        }
        format::write(&mut out, value, call.budget())?;
    }
    out.push(b'\n');
    Ok(out.into())
}
