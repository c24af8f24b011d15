//! CEL expressions about one object, as in Flux's health checks: each of the object's top-level
//! fields is a variable.
//!
//! The loader parses them to refuse a bad one early, and the applier evaluates them. Tenants of a
//! controller write them, so `cost` bounds the work and the memory of each evaluation.

mod cost;

use std::sync::{Arc, LazyLock};
use std::thread;

use cel::{Context, Env, ExecutionError, IdedExpr, RuntimeOptions, Value};
use serde_json::Value as Json;

use cost::Meter;

const LONGEST: usize = 2000;
const DEEPEST_SYNTAX: u16 = 24;
const STACK_BYTES: usize = 64 << 20;

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    // It fails only on a name that is declared twice, and the tests use one of its functions.
    _ = environment.add_extension(cel::extensions::strings);
    environment.set_options(RuntimeOptions::default().with_max_iterations(cost::MOST_ITERATIONS));
    Arc::new(environment)
});

/// It quotes only the expression, and never the object, which may hold secret values.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is wrong for any object.
    #[error("{0}")]
    Invalid(String),
    /// It has no answer for the object as it is now.
    #[error("{0}")]
    Undecided(String),
    #[error("it is past the limit on an expression's cost")]
    TooCostly,
}

/// A parsed expression.
pub struct Expression<'a> {
    text: &'a str,
    metered: IdedExpr,
}

impl<'a> Expression<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        if text.len() > LONGEST {
            return Err(Error::Invalid(format!(
                "it is past the limit of {LONGEST} bytes"
            )));
        }
        on_large_stack(|| Self::parse_here(text))
    }

    pub fn holds(&self, object: &Json) -> Result<bool, Error> {
        on_large_stack(|| self.evaluate(object))
    }

    fn parse_here(text: &'a str) -> Result<Self, Error> {
        let parser = ENVIRONMENT.parser().max_recursion_depth(DEEPEST_SYNTAX);
        let mut metered = parser.parse(text).map_err(|failure| {
            let first = failure.errors.first();
            let first = first.map(|it| format!("at {}:{}, {:.200}", it.pos.0, it.pos.1, it.msg));
            Error::Invalid(first.unwrap_or_default().replace(char::is_control, " "))
        })?;
        cost::add_meters(&mut metered, 0).map_err(Error::Invalid)?;
        Ok(Self { text, metered })
    }

    fn evaluate(&self, object: &Json) -> Result<bool, Error> {
        let fields = object.as_object().into_iter().flatten();
        let fields = Vec::from_iter(fields.map(|(name, field)| (name.as_str(), convert(field))));
        let size = fields.iter().map(|(_, value)| cost::size(value, 0)).sum();
        let meter = Arc::new(Meter::new(size));
        let mut context = Context::with_env(ENVIRONMENT.clone());
        for (name, value) in fields {
            context.add_variable_from_value(name, value);
        }
        let charged = meter.clone();
        _ = context.add_function(cost::METER, move |value: Value| charged.charge(value));
        context.set_interrupt(&*meter);
        match context.resolve(&self.metered) {
            // `||` and `&&` may have absorbed the meter's error.
            _ if meter.is_spent() => Err(Error::TooCostly),
            Err(ExecutionError::IterationBudgetExceeded { .. }) => Err(Error::TooCostly),
            Ok(Value::Bool(answer)) => Ok(answer),
            Ok(_) => Err(Error::Undecided(
                "it gives neither true nor false".to_owned(),
            )),
            Err(ExecutionError::NoSuchKey(name) | ExecutionError::UndeclaredReference(name))
                if self.text.contains(name.as_str()) =>
            {
                Err(Error::Undecided(format!("`{name}` is not set")))
            }
            Err(_) => Err(Error::Undecided(
                "it does not fit the object's fields".to_owned(),
            )),
        }
    }
}

/// The library recurses with frames so large that the deepest expression can fill a usual stack.
fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work);
        let thread =
            thread.map_err(|why| Error::Undecided(format!("no thread can be started: {why}")))?;
        thread
            .join()
            .unwrap_or_else(|_| Err(Error::Invalid("the CEL library failed on it".to_owned())))
    })
}

/// Whole numbers are signed, as in Kubernetes, so that they can be added to literals.
fn convert(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => Value::Int(whole),
            None => Value::Float(number.as_f64().unwrap_or_default()),
        },
        Json::String(text) => Value::String(Arc::new(text.clone())),
        Json::Array(items) => Value::List(Arc::new(items.iter().map(convert).collect())),
        Json::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, it)| (key.clone().into(), convert(it)));
            Value::Map(cel::objects::Map {
                map: Arc::new(fields.collect()),
            })
        }
    }
}

#[cfg(test)]
mod tests;
