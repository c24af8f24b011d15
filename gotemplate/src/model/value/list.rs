//! Go's slices. Functions make new ones rather than change them, so they can be shared freely.

use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use super::{Type, Value, dropping};
use crate::memory;

/// A Go slice. It is shared and never changes.
#[derive(Clone)]
pub struct List(Rc<Inner>);

struct Inner {
    go_type: &'static Type,
    items: Vec<Value>,
    is_nil: bool,
}

impl List {
    /// The type of lists in values and in JSON.
    pub const ANY: &'static Type = &Type::named("[]interface {}");
    /// `[]string`. A parameter of type `[]interface {}` refuses it, as in Go.
    pub const STRINGS: &'static Type = &Type::named("[]string");
    /// `[]int`.
    pub const INTS: &'static Type = &Type::named("[]int");

    /// A `[]interface {}`.
    pub fn new(items: Vec<Value>) -> Self {
        Self::typed(Self::ANY, items)
    }

    /// A slice of another Go type. The items are not checked against it.
    pub fn typed(go_type: &'static Type, items: Vec<Value>) -> Self {
        Inner {
            go_type,
            items,
            is_nil: false,
        }
        .into()
    }

    /// A `[]string`.
    pub fn strings(items: impl IntoIterator<Item = impl Into<super::Str>>) -> Self {
        let items = items.into_iter().map(|item| Value::String(item.into()));
        Self::typed(Self::STRINGS, items.collect())
    }

    /// A nil slice: empty, but `null` in JSON.
    pub fn nil(go_type: &'static Type) -> Self {
        Inner {
            go_type,
            items: Vec::new(),
            is_nil: true,
        }
        .into()
    }

    /// Whether it was made by [`List::nil`], as opposed to being merely empty.
    pub fn is_nil(&self) -> bool {
        self.0.is_nil
    }

    /// Gives its name for `%T`, and its methods.
    pub fn go_type(&self) -> &'static Type {
        self.0.go_type
    }
}

impl Inner {
    fn size(&self) -> usize {
        size_of::<Self>() + self.items.capacity() * size_of::<Value>()
    }
}

impl From<Inner> for List {
    fn from(inner: Inner) -> Self {
        memory::allocated(inner.size());
        Self(Rc::new(inner))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        memory::freed(self.size());
        dropping::drop_children(self.items.drain(..));
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.items
    }
}

impl FromIterator<Value> for List {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::new(items.into_iter().collect())
    }
}

impl fmt::Debug for List {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.items.fmt(formatter)
    }
}
