//! The one error type, for the parser, the evaluator and the host's functions. It gathers the
//! places that it passes through, from which the host shows a trace.

use std::fmt;
use std::rc::Rc;

use crate::source::{Location, Source, Span};

/// Endless recursion would otherwise be reported once for each level.
const MAX_TRACE: usize = 12;

/// Why a template could not be parsed or run, or why a function failed.
#[derive(Debug)]
pub struct Failure(Box<Cause>);

#[derive(Debug)]
struct Cause {
    message: String,
    is_limit: bool,
    /// Not yet located, which takes a pass over the source, since most are dropped on the way up.
    trace: Vec<(Rc<Source>, Span)>,
}

impl Failure {
    /// A failure with no place yet. The evaluator adds that of the call when a function returns it.
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Cause {
            message: message.to_string(),
            is_limit: false,
            trace: Vec::new(),
        }))
    }

    pub(crate) fn limit(message: String) -> Self {
        let mut failure = Self::new(message);
        failure.0.is_limit = true;
        failure
    }

    /// A function that swallows its errors must still pass this kind on.
    pub fn is_limit(&self) -> bool {
        self.0.is_limit
    }

    /// The place of the fault, then the calls that led there. A long trace loses its middle.
    pub fn trace(&self) -> Vec<Location> {
        let places = self.0.trace.iter();
        places.map(|(source, span)| source.locate(*span)).collect()
    }

    #[cold]
    pub(crate) fn at(mut self, source: &Rc<Source>, span: Span) -> Self {
        let is_repeat = |last: &(_, _)| Rc::ptr_eq(&last.0, source) && last.1 == span;
        if !self.0.trace.last().is_some_and(is_repeat) {
            self.0.trace.truncate(MAX_TRACE - 1);
            self.0.trace.push((source.clone(), span));
        }
        self
    }

    /// Names the function at fault, unless it only passes on the failure of a template that it ran.
    pub(crate) fn in_function(mut self, name: &str) -> Self {
        if self.0.trace.is_empty() {
            self.0.message = format!("{name}: {}", self.0.message);
        }
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Failure {}
