//! JSON 6902 patches, with the leniency that kustomizations rely on: `replace` adds a field that is
//! absent, and a negative position counts from the end of a list.

use serde_json::Value;

use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::node::{Node, Scalar, Tag};

pub(crate) struct Operation {
    verb: String,
    path: String,
    from: String,
    value: Node,
}

/// `None` if the text is no list, and so may be a merge patch.
pub(crate) fn parse(label: &str, text: &[u8]) -> Result<Option<Vec<Operation>>> {
    let document = if text.starts_with(b"[") {
        let invalid = |error: serde_json::Error| {
            format!(
                "{label} starts with `[`, so it must be JSON; see line {}",
                error.line()
            )
        };
        serde_json::from_slice(text).map_err(invalid)?
    } else {
        // A merge patch's faults are for its own parser to report.
        let documents = secateur_renderer::yaml::documents(label, text).unwrap_or_default();
        documents.into_iter().next().unwrap_or_default()
    };
    let operation = |item: &Value| {
        let text = |name: &str| item[name].as_str().unwrap_or_default().to_owned();
        Operation {
            verb: text("op"),
            path: text("path"),
            from: text("from"),
            value: Node::from_json(&item["value"]),
        }
    };
    Ok(document
        .as_array()
        .map(|items| items.iter().map(operation).collect()))
}

pub(crate) fn apply(operations: &[Operation], object: &mut Node, budget: &Budget) -> Result<()> {
    budget.steps(object.pass_through_json()?)?;
    for (index, operation) in operations.iter().enumerate() {
        let place = || format!("operation {index} ({} {})", operation.verb, operation.path);
        operation
            .apply(object, budget)
            .map_err(|error| error.within(place()))?;
    }
    Ok(())
}

impl Operation {
    fn apply(&self, object: &mut Node, budget: &Budget) -> Result<()> {
        let value = match self.verb.as_str() {
            "add" | "replace" => self.value.clone(),
            "remove" => return Slot::find(object, &self.path)?.take().map(drop),
            "move" => Slot::find(object, &self.from)?.take()?,
            "copy" => Slot::find(object, &self.from)?.get()?,
            "test"
                if Slot::find(object, &self.path)?.get()?.to_json()? == self.value.to_json()? =>
            {
                return Ok(());
            }
            "test" => return Err("the value is another".into()),
            _ => return Err("`op` must be add, remove, replace, move, copy or test".into()),
        };
        budget.write(&value, self.path.matches('/').count())?;
        if self.path.is_empty() && self.verb == "replace" && value.is_map() {
            *object = value;
            return Ok(());
        }
        let slot = Slot::find(object, &self.path)?;
        budget.steps(slot.parent.entries().len() + slot.parent.items().len())?;
        slot.put(value, self.verb != "replace")
    }
}

/// A place in a list or a map, which may be empty.
struct Slot<'a> {
    parent: &'a mut Node,
    name: String,
}

/// A position among `count`.
fn position(name: &str, count: usize) -> Option<usize> {
    let number: isize = name.parse().ok()?;
    let at = usize::try_from(number)
        .ok()
        .or(count.checked_add_signed(number));
    at.filter(|at| *at < count)
}

impl<'a> Slot<'a> {
    fn find(object: &'a mut Node, pointer: &str) -> Result<Self> {
        let mut names = pointer
            .split('/')
            .skip(1)
            .map(|it| it.replace("~1", "/").replace("~0", "~"));
        let name = names.next().ok_or("a path must start with `/`")?;
        names.try_fold(
            Self {
                parent: object,
                name,
            },
            |slot, name| {
                let absent = slot.absent();
                let parent = match position(&slot.name, slot.parent.items().len()) {
                    Some(at) => slot.parent.items_mut().map(|items| &mut items[at]),
                    None => slot.parent.get_mut(&slot.name),
                };
                let parent = parent
                    .filter(|it| !matches!(it, Node::Scalar(_)))
                    .ok_or(absent)?;
                Ok(Self { parent, name })
            },
        )
    }

    fn absent(&self) -> Error {
        format!("there is no `{}`", self.name).into()
    }

    /// An absent field reads as null.
    fn get(&self) -> Result<Node> {
        let Node::List(items) = &*self.parent else {
            return Ok(self
                .parent
                .get(&self.name)
                .cloned()
                .unwrap_or_else(Node::null));
        };
        Ok(items[position(&self.name, items.len()).ok_or_else(|| self.absent())?].clone())
    }

    fn take(self) -> Result<Node> {
        let taken = match position(&self.name, self.parent.items().len()) {
            Some(at) => self.parent.items_mut().map(|items| items.remove(at)),
            None => self.parent.remove(&self.name),
        };
        taken.ok_or_else(|| self.absent())
    }

    fn put(self, value: Node, inserts: bool) -> Result<()> {
        let absent = self.absent();
        if let Some(items) = self.parent.items_mut() {
            if inserts {
                let name = if self.name == "-" { "-1" } else { &self.name };
                items.insert(position(name, items.len() + 1).ok_or(absent)?, value);
            } else {
                let at = position(&self.name, items.len()).ok_or(absent)?;
                items[at] = value;
            }
        } else if let Some(field) = self.parent.get_mut(&self.name) {
            *field = value;
        } else if let Some(entries) = self.parent.entries_mut() {
            entries.push((Scalar::new(self.name, Tag::String), value));
        }
        Ok(())
    }
}
