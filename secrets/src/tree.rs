//! A document of any format. Keys keep their order, since the MAC depends on it.

use crate::error::Problem;

pub(crate) const DEEPEST: usize = 64;
pub(crate) const TOO_DEEP: Problem = Problem::TooLarge("64 levels");
const LONGEST_PATH: usize = 4096;
const MOST_VALUES: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    /// A string. That of a binary file need not be UTF-8.
    Text(Vec<u8>),
    /// A scalar with no quotes, whose spelling decides its type.
    Bare(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    pub(crate) fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(bytes) => str::from_utf8(bytes).ok(),
            Self::Bare(text) => Some(text),
            Self::List(_) | Self::Map(_) => None,
        }
    }

    pub(crate) fn entries(&self) -> &[(String, Self)] {
        match self {
            Self::Map(entries) => entries,
            _ => &[],
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let entry = self.entries().iter().find(|(name, _)| name == key);
        entry.map(|(_, value)| value)
    }

    pub(crate) fn take(&mut self, key: &str) -> Option<Self> {
        let Self::Map(entries) = self else {
            return None;
        };
        let at = entries.iter().position(|(name, _)| name == key)?;
        Some(entries.remove(at).1)
    }

    /// Visits each scalar in order, with its path as SOPS spells it: a colon after each key, and
    /// nothing for an index.
    pub(crate) fn each_value(
        &mut self,
        mut visit: impl FnMut(&str, &mut Self) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        self.walk(&mut String::new(), 0, &mut 0, &mut visit)
    }

    fn walk(
        &mut self,
        path: &mut String,
        depth: usize,
        seen: &mut usize,
        visit: &mut impl FnMut(&str, &mut Self) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        *seen += 1;
        if *seen > MOST_VALUES {
            return Err(Problem::TooLarge("100,000 values"));
        } else if path.len() > LONGEST_PATH {
            return Err(Problem::TooLarge("4 KiB for the keys that lead to a value"));
        } else if depth > DEEPEST {
            return Err(TOO_DEEP);
        }
        match self {
            Self::List(items) => {
                // SOPS stores a comment within a list as an item of it.
                items.retain(|item| !item.as_str().is_some_and(is_encrypted_comment));
                for item in items {
                    item.walk(path, depth + 1, seen, visit)?;
                }
            }
            Self::Map(entries) => {
                for (key, value) in entries {
                    let above = path.len();
                    path.extend([key, ":"]);
                    value.walk(path, depth + 1, seen, visit)?;
                    path.truncate(above);
                }
            }
            Self::Text(_) | Self::Bare(_) => visit(path, self)?,
        }
        Ok(())
    }
}

/// How every encrypted value starts.
pub(crate) const MARK: &str = "ENC[AES256_GCM,";

fn is_encrypted_comment(text: &str) -> bool {
    text.starts_with(MARK) && text.ends_with(",type:comment]")
}
