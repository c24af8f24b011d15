//! Go's checks on the number and the types of arguments. They run before a function's body, so a
//! call that Go refuses is refused here too.

use crate::{Failure, Function, List, Map, Param, Value};

impl Function {
    pub(super) fn check_count(&self, given: usize) -> Result<(), Failure> {
        let (name, fixed) = (self.name, self.params.len());
        if given == fixed || (given > fixed && self.rest.is_some()) {
            return Ok(());
        }
        let least = self.rest.map_or("", |_| "at least ");
        Err(Failure::new(format!(
            "wrong number of arguments: {name} takes {least}{fixed} and was given {given}"
        )))
    }

    pub(super) fn param(&self, index: usize) -> Param {
        let fixed = self.params.get(index).copied();
        fixed.or(self.rest).unwrap_or(Param::Any)
    }
}

impl Param {
    /// The value as the function gets it.
    #[inline]
    pub(super) fn accept(self, value: Value) -> Result<Value, Failure> {
        let fits = match (self, &value) {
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
        let wanted = type_name(self);
        Err(Failure::new(format!("expected {wanted}, but got {given}")))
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
