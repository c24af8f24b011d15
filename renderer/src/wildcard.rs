//! The wildcard patterns of other tools, which `glob` can match once they are spelt as Helm's.

use crate::Error;
use crate::glob::{Dialect, Glob};

/// A pattern with `*`, `?` and `[a-z]`. Matching never backtracks.
pub struct Wildcard(Glob);

impl Wildcard {
    /// As Go's `path.Match` reads it: `*` stops at a slash.
    pub fn of_name(pattern: &str) -> Result<Self, Error> {
        Self::new(pattern, pattern, Dialect::Path)
    }

    /// The same, with `{a,b}`, and with `**` for any number of folders.
    pub fn of_path(pattern: &str) -> Result<Self, Error> {
        Self::new(pattern, &pattern.replace("**/", "{,**/}"), Dialect::Files)
    }

    /// With `{a,b}`, and a `*` that matches slashes too.
    pub fn of_text(pattern: &str) -> Result<Self, Error> {
        Self::new(pattern, &pattern.replace('*', "**"), Dialect::Files)
    }

    fn new(given: &str, spelt: &str, dialect: Dialect) -> Result<Self, Error> {
        let invalid = || Error::Values(format!("the pattern `{given}` leaves a bracket open"));
        Glob::new(spelt, dialect).map(Self).ok_or_else(invalid)
    }

    /// Whether one of the patterns matches the text, and none that starts with `!`.
    pub fn permits(patterns: &[String], text: &str) -> Result<bool, Error> {
        let mut is_named = false;
        for pattern in patterns {
            match pattern.strip_prefix('!') {
                Some(denied) if Self::of_text(denied)?.matches(text) => return Ok(false),
                Some(_) => {}
                None => is_named |= Self::of_text(pattern)?.matches(text),
            }
        }
        Ok(is_named)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.matches(text)
    }
}
