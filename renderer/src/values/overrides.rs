//! The values given to `secateur template`, with Helm's `--values`, `--set` and related flags.

use serde_json::Value;

use super::assignments::{self, Syntax};
use crate::convert::JsonMap;
use crate::yaml::Usage;
use crate::{Error, values_file};

/// Each method is one of Helm's flags, and overrides what came before it.
///
/// Templates can tell an `int64` from `--set` from the `float64` that every other number is.
#[derive(Clone, Default)]
pub struct Overrides(pub(crate) JsonMap);

impl From<JsonMap> for Overrides {
    fn from(values: JsonMap) -> Self {
        Self(values)
    }
}

impl Overrides {
    /// The values as they now stand.
    pub fn into_values(self) -> JsonMap {
        self.0
    }

    /// `--values`. `label` names the file in errors.
    pub fn merge_file(&mut self, label: &str, bytes: &[u8]) -> Result<(), Error> {
        self.merge(values_file::read(label, bytes, &mut Usage::default())?);
        Ok(())
    }

    /// `--set a.b=1,c[0]=x`.
    pub fn set(&mut self, text: &str) -> Result<(), Error> {
        self.assign("--set", text, Syntax::Text(&mut |text| Ok(typed(text))))
    }

    /// `--set-string`: as [`Overrides::set`], but `1` and `true` stay strings.
    pub fn set_string(&mut self, text: &str) -> Result<(), Error> {
        self.assign(
            "--set-string",
            text,
            Syntax::Text(&mut |text| Ok(text.into())),
        )
    }

    /// `read` gives the contents of each file that is named.
    pub fn set_file(
        &mut self,
        text: &str,
        mut read: impl FnMut(&str) -> std::io::Result<Vec<u8>>,
    ) -> Result<(), Error> {
        let mut contents = |path: String| match read(&path) {
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into()),
            Err(error) => Err(format!("cannot read {path}: {error}")),
        };
        self.assign("--set-file", text, Syntax::Text(&mut contents))
    }

    /// `--set-json a=[1]`, or a whole object.
    pub fn set_json(&mut self, text: &str) -> Result<(), Error> {
        if !text.trim_start().starts_with('{') {
            return self.assign("--set-json", text, Syntax::Json);
        }
        let values = serde_json::from_str(text);
        self.merge(values.map_err(|error| Error::Values(format!("--set-json: {error}")))?);
        Ok(())
    }

    /// `--set-literal`: one string, in which commas and backslashes mean nothing.
    pub fn set_literal(&mut self, text: &str) -> Result<(), Error> {
        self.assign("--set-literal", text, Syntax::Literal)
    }

    /// As `--values` does with a file that holds these.
    pub fn merge(&mut self, mut values: JsonMap) {
        values
            .values_mut()
            .for_each(assignments::make_numbers_floats);
        values_file::merge_values(&mut self.0, values);
    }

    fn assign(&mut self, flag: &str, text: &str, syntax: Syntax) -> Result<(), Error> {
        assignments::apply(&mut self.0, text, syntax)
            .map_err(|problem| Error::Values(format!("{flag}: {problem}")))
    }
}

fn typed(text: String) -> Value {
    let is = |word| text.eq_ignore_ascii_case(word);
    match text.parse::<i64>() {
        Ok(number) if text == "0" || !text.starts_with('0') => number.into(),
        _ if is("true") || is("false") => is("true").into(),
        _ if is("null") => Value::Null,
        _ => text.into(),
    }
}
