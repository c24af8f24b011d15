//! A mistake in one field, with advice. Validation works on parsed values, so it gives the field's
//! path, and `Document` turns that into a line of the file.

use crate::Error;

/// Something wrong at one place in a document.
#[derive(Debug)]
pub(crate) struct FieldError {
    /// Keys and list indexes from the top of the document.
    pub(crate) path: Vec<String>,
    pub(crate) problem: String,
    pub(crate) advice: String,
}

impl FieldError {
    /// `path` is dotted, such as `spec.components.0.name`.
    pub(crate) fn new(path: &str, problem: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            path: path.split('.').map(str::to_owned).collect(),
            problem: problem.into(),
            advice: advice.into(),
        }
    }
}

/// For an Engine that has no file to point into, such as one from the cluster.
impl From<FieldError> for Error {
    fn from(fault: FieldError) -> Self {
        Self::Invalid(format!("{}; {}", fault.problem, fault.advice))
    }
}
