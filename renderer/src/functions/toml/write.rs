//! Writes TOML for `toToml`, in the layout of the Go encoder that Helm uses.
//!
//! Plain keys come first, and then the tables, indented by their depth.

use secateur_gotemplate::{Budget, Failure, Str, Value, format};

use super::read::LOCAL_ZONES;
use crate::functions::lists::as_list;
use crate::functions::time::Time;

type Written = Result<(), Failure>;

pub(super) fn to_toml(value: &Value, budget: &Budget) -> Result<Vec<u8>, Failure> {
    let mut writer = Writer {
        out: Vec::new(),
        path: Vec::new(),
        budget,
    };
    match writer.kind(value)? {
        Kind::Nil if value.is_nil() => return Err(Failure::new("toml: cannot encode nil")),
        Kind::Nil if value.as_map().is_some() => {}
        Kind::Nil | Kind::Inline => writer.inline(value)?,
        Kind::Table => writer.body(value)?,
        Kind::Tables => {
            return Err(Failure::new(
                "toml: top-level values must be Go maps or structs",
            ));
        }
    }
    Ok(writer.out)
}

/// How a value is written: not at all, after `key =`, under `[key]`, or under repeated `[[key]]`.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Nil,
    Inline,
    Table,
    Tables,
}

struct Writer<'a> {
    out: Vec<u8>,
    path: Vec<Str>,
    budget: &'a Budget,
}

impl Writer<'_> {
    fn kind(&self, value: &Value) -> Result<Kind, Failure> {
        self.budget.step(1)?;
        Ok(match value {
            Value::Missing | Value::Nil => Kind::Nil,
            Value::List(list) if list.is_nil() => Kind::Nil,
            Value::Map(map) if map.is_nil() => Kind::Nil,
            Value::Map(_) => Kind::Table,
            Value::Object(object) if object.marshal().as_map().is_some() => Kind::Table,
            Value::List(list) if !list.is_empty() => self.budget.descend(|| {
                list.iter()
                    .try_fold(Kind::Tables, |so_far, item| match self.kind(item)? {
                        Kind::Nil => {
                            Err(Failure::new("toml: cannot encode array with nil element"))
                        }
                        Kind::Table => Ok(so_far),
                        Kind::Inline | Kind::Tables => Ok(Kind::Inline),
                    })
            })?,
            _ => Kind::Inline,
        })
    }

    fn entries(&self, table: &Value) -> Result<Vec<(Str, Value, Kind)>, Failure> {
        let entries = match table {
            Value::Map(map) => map.entries(),
            Value::Object(object) => object
                .fields()
                .into_iter()
                .map(|(name, value)| (name.into(), value))
                .collect(),
            _ => Vec::new(),
        };
        let entries = entries
            .into_iter()
            .map(|(key, value)| self.kind(&value).map(|kind| (key, value, kind)));
        let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
        // Plain keys must come first. After a table's header they would belong to that table.
        entries.sort_by_key(|(.., kind)| matches!(kind, Kind::Table | Kind::Tables));
        Ok(entries)
    }

    fn put(&mut self, text: impl AsRef<[u8]>) -> Written {
        self.out.extend_from_slice(text.as_ref());
        self.budget.step(1 + text.as_ref().len() / 32)?;
        self.budget.fits(self.out.len())
    }

    fn body(&mut self, table: &Value) -> Written {
        self.budget.descend(|| {
            for (key, value, kind) in self.entries(table)? {
                self.path.push(key.clone());
                match kind {
                    Kind::Nil => {}
                    Kind::Inline => {
                        self.put("  ".repeat(self.path.len() - 1))?;
                        self.assignment(&key, &value)?;
                        self.put("\n")?;
                    }
                    Kind::Table => self.section(&value, 1)?,
                    Kind::Tables => value
                        .as_list()
                        .into_iter()
                        .flat_map(|list| list.iter())
                        .try_for_each(|item| self.section(item, 2))?,
                }
                self.path.pop();
            }
            Ok(())
        })
    }

    fn section(&mut self, table: &Value, brackets: usize) -> Written {
        if !self.out.is_empty() && (brackets == 2 || self.path.len() == 1) {
            self.put("\n")?;
        }
        self.put("  ".repeat(self.path.len() - 1) + &"[".repeat(brackets))?;
        for (index, key) in self.path.clone().iter().enumerate() {
            self.put(if index > 0 { "." } else { "" })?;
            self.key(key)?;
        }
        self.put("]".repeat(brackets) + "\n")?;
        self.body(table)
    }

    fn key(&mut self, key: &[u8]) -> Written {
        let is_bare = !key.is_empty()
            && key
                .iter()
                .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
        if is_bare {
            self.put(key)
        } else {
            self.string(key)
        }
    }

    fn assignment(&mut self, key: &[u8], value: &Value) -> Written {
        self.key(key)?;
        self.put(" = ")?;
        self.inline(value)
    }

    fn inline(&mut self, value: &Value) -> Written {
        if let Some(items) = as_list(value, self.budget)? {
            return self.budget.descend(|| self.array(&items));
        }
        match value {
            Value::String(text) => self.string(text),
            Value::Float(number) => self.put(float(*number)),
            Value::Map(_) => self.budget.descend(|| self.inline_table(value)),
            Value::Object(object) => match (value.as_object::<Time>(), object.marshal()) {
                (Some(time), marshalled) => {
                    match LOCAL_ZONES.iter().find(|(name, _)| *name == time.zone.name) {
                        Some((_, layout)) => self.put(time.format(layout)),
                        None => self.put(format::to_string(&marshalled, self.budget)?),
                    }
                }
                (None, Value::Map(_)) => self.budget.descend(|| self.inline_table(value)),
                _ if object.type_name() == "time.Duration" => {
                    self.string(object.text().unwrap_or_default().as_bytes())
                }
                (None, scalar) => self.inline(&scalar),
            },
            other => self.put(format::to_string(other, self.budget)?),
        }
    }

    fn array(&mut self, items: &[Value]) -> Written {
        self.put("[")?;
        for (index, item) in items.iter().enumerate() {
            self.put(if index > 0 { ", " } else { "" })?;
            self.inline(item)?;
        }
        self.put("]")
    }

    fn inline_table(&mut self, table: &Value) -> Written {
        let entries = self.entries(table)?;
        self.put("{")?;
        for (index, (key, value, kind)) in entries.iter().enumerate() {
            if *kind != Kind::Nil {
                self.assignment(key, value)?;
                // As in Go, the comma stays even if only nils follow.
                self.put(if index + 1 < entries.len() { ", " } else { "" })?;
            }
        }
        self.put("}")
    }

    fn string(&mut self, text: &[u8]) -> Written {
        self.budget.reserve(text.len().saturating_mul(2))?;
        self.out.push(b'"');
        for &byte in text {
            match byte {
                b'"' | b'\\' => self.out.extend([b'\\', byte]),
                8..=10 | 12 | 13 => self.out.extend([b'\\', b"btn fr"[usize::from(byte) - 8]]),
                ..b' ' | 0x7f => self.put(format!("\\u{byte:04x}"))?,
                _ => self.out.push(byte),
            }
        }
        self.put("\"")
    }
}

fn float(number: f64) -> String {
    match format::float(number, 'g', None) {
        text if !number.is_finite() => text.trim_start_matches('+').to_lowercase(),
        text if text.contains(['.', 'e']) => text,
        text => text + ".0",
    }
}
