//! Writes another crate's tree as `toYaml` would write it. Kustomize prints with the same Go library.

use std::borrow::Cow;

use secateur_gotemplate::{Budget, Failure, Limits};

use super::emitter::Emitter;
use super::{Dialect, key_order, nodes, through_json};
use crate::functions::time::is_yaml_timestamp;
use crate::limits::TEMPLATES;
use crate::yaml::Meaning;

// This is here and not beside its type because the parser of times is among the functions.
impl Meaning {
    /// The meaning of `text` if it has no quotes.
    pub fn of(text: &str) -> Self {
        match Self::apart_from_times(text) {
            Self::String if is_yaml_timestamp(text) => Self::Time,
            meaning => meaning,
        }
    }
}

/// What one node of a tree is.
pub enum Shape<'a, T> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    String(Cow<'a, str>),
    List(&'a [T]),
    /// In any order.
    Map(Vec<(&'a [u8], &'a T)>),
}

/// A tree that [`write_yaml`] can write. Its owner bounds its depth.
pub trait Writable: Sized {
    /// An error says why this node has no form in JSON.
    fn shape(&self) -> Result<Shape<'_, Self>, String>;
}

/// One document, without its last line break. An error names the field.
pub fn write_yaml<T: Writable>(tree: &T) -> Result<String, String> {
    let budget = Budget::new(Limits {
        steps: u64::MAX,
        ..TEMPLATES
    });
    let mut out = Emitter::new(Dialect::Kubernetes, &budget);
    match node(&mut out, tree, 0) {
        Ok(()) => Ok(out.finish()),
        Err(Fault(path, problem)) if path.is_empty() => Err(problem),
        Err(Fault(path, problem)) => Err(format!("`{}`: {problem}", &path[1..])),
    }
}

/// A path in which each part follows a dot, and what is wrong there.
struct Fault(String, String);

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self(String::new(), failure.to_string())
    }
}

impl Fault {
    fn under(self, part: impl std::fmt::Display) -> Self {
        Self(format!(".{part}{}", self.0), self.1)
    }
}

fn node<T: Writable>(out: &mut Emitter, tree: &T, column: usize) -> Result<(), Fault> {
    match tree.shape().map_err(|why| Fault(String::new(), why))? {
        Shape::Null => out.word("null"),
        Shape::Bool(truth) => out.word(if truth { "true" } else { "false" }),
        Shape::Integer(number) => out.word(&number.to_string()),
        Shape::Float(number) => out.word(&through_json::float(number)?),
        Shape::String(text) => nodes::string(out, text.as_bytes(), column)?,
        Shape::List([]) => out.word("[]"),
        Shape::List(items) => {
            let column = column - if out.is_at_block_start() { 0 } else { 2 };
            for (index, item) in items.iter().enumerate() {
                out.mark('-', column)?;
                node(out, item, column + 2).map_err(|fault| fault.under(index))?;
            }
        }
        Shape::Map(entries) if entries.is_empty() => out.word("{}"),
        Shape::Map(mut entries) => {
            // Byte order is nearly Go's, which leaves the slower sort nothing to do.
            entries.sort_unstable_by_key(|(key, _)| *key);
            if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                let problem = "it is given twice; keep one, or put `---` between two manifests";
                let fault = Fault(String::new(), problem.to_owned());
                return Err(fault.under(String::from_utf8_lossy(pair[0].0)));
            }
            key_order::sort(&mut entries, out.dialect, out.budget)?;
            for (key, value) in entries {
                nodes::key(out, key, column)?;
                node(out, value, column + 2)
                    .map_err(|fault| fault.under(String::from_utf8_lossy(key)))?;
            }
        }
    }
    Ok(())
}
