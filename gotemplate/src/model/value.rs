//! The values that templates compute with.
//!
//! They keep Go's distinctions, such as `int` from `int64` and a nil map from an empty one, because
//! templates can see them.

mod dropping;
mod entries;
mod list;
mod map;

use std::any::Any;
use std::fmt;
use std::rc::Rc;

pub use list::List;
pub use map::Map;

use crate::{Blob, Function, Str};

/// A Go value. Cloning shares it, as assigning does in Go.
#[derive(Clone, Debug, Default)]
pub enum Value {
    /// No value at all. A field of it is missing too, where a field of `Nil` is an error.
    /// Functions never see it: they get `Nil`.
    Missing,
    /// A nil `interface {}`.
    #[default]
    Nil,
    Bool(bool),
    /// `int`, the type of literals and of `len`.
    Int(i64),
    Int64(i64),
    Uint8(u8),
    Uint64(u64),
    Float(f64),
    String(Str),
    /// `[]uint8`.
    Bytes(Blob),
    List(List),
    Map(Map),
    Object(Rc<dyn Object>),
}

/// The Go type of a [`List`] or a [`Map`].
#[derive(Debug)]
pub struct Type {
    /// As `%T` prints it.
    pub name: &'static str,
    /// What a map gives for a key that it lacks.
    pub zero: fn() -> Value,
    /// What a template can call on it, such as `.Files.Get`.
    pub methods: &'static [Function],
}

impl Type {
    /// A type without methods, whose elements may be nil.
    pub const fn named(name: &'static str) -> Self {
        Self {
            name,
            zero: Value::default,
            methods: &[],
        }
    }
}

/// A struct, a pointer to one, or a named scalar such as `time.Duration`.
pub trait Object: Any + fmt::Debug {
    /// As `%T` prints it. A leading `*` makes it a pointer.
    fn type_name(&self) -> &'static str;

    /// The exported fields, in the order of their declaration.
    fn fields(&self) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// One field by name. Override it where building all the fields is costly or has an effect.
    fn field(&self, name: &str) -> Option<Value> {
        let mut fields = self.fields().into_iter();
        fields.find_map(|(field, value)| (field == name).then_some(value))
    }

    /// Each finds this object with [`Call::receiver`](crate::Call::receiver).
    fn methods(&self) -> &'static [Function] {
        &[]
    }

    /// The result of its `String` method, which printing prefers to the fields.
    fn text(&self) -> Option<String> {
        None
    }

    /// The result of a `String` method that needs a pointer: an action finds it, `print` does not.
    fn pointer_text(&self) -> Option<String> {
        None
    }

    /// What a named scalar is underneath, for comparisons and numeric verbs.
    fn scalar(&self) -> Option<Value> {
        None
    }

    /// What `encoding/json` makes of it, as maps, lists and scalars.
    fn marshal(&self) -> Value {
        self.scalar()
            .unwrap_or_else(|| Value::Map(self.fields().into_iter().collect()))
    }
}

impl Value {
    /// Wraps one of the host's own types.
    pub fn object(object: impl Object) -> Self {
        Self::Object(Rc::new(object))
    }

    /// Whether there is no value. A nil map or slice is a value: ask [`Map::is_nil`] or
    /// [`List::is_nil`].
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Missing | Self::Nil)
    }

    /// What `if` makes of it.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Missing | Self::Nil => false,
            Self::Bool(value) => *value,
            Self::Int(value) | Self::Int64(value) => *value != 0,
            Self::Uint8(value) => *value != 0,
            Self::Uint64(value) => *value != 0,
            Self::Float(value) => *value != 0.0,
            Self::String(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Object(object) => object.scalar().is_none_or(|scalar| scalar.is_true()),
        }
    }

    /// As `%T` prints it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "<nil>",
            Self::Bytes(_) => "[]uint8",
            Self::List(list) => list.go_type().name,
            Self::Map(map) => map.go_type().name,
            Self::Object(object) => object.type_name(),
            scalar => scalar.kind(),
        }
    }

    /// The name of its `reflect.Kind`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Int64(_) => "int64",
            Self::Uint8(_) => "uint8",
            Self::Uint64(_) => "uint64",
            Self::Float(_) => "float64",
            Self::String(_) => "string",
            Self::Bytes(_) | Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Object(object) if object.type_name().starts_with('*') => "ptr",
            Self::Object(object) => object.scalar().map_or("struct", |scalar| scalar.kind()),
        }
    }

    /// The string, if it is one. Nothing is converted.
    pub fn as_string(&self) -> Option<&Str> {
        if let Self::String(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// The list, if it is one.
    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) = self {
            Some(list)
        } else {
            None
        }
    }

    /// The map, if it is one.
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self {
            Some(map)
        } else {
            None
        }
    }

    /// The host's object, if it is one of type `T`.
    pub fn as_object<T: Object>(&self) -> Option<&T> {
        let Self::Object(object) = self else {
            return None;
        };
        (&**object as &dyn Any).downcast_ref()
    }

    fn is_container(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(_))
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

value_from!(bool => Bool, f64 => Float, List => List, Map => Map, Blob => Bytes);
value_from!(Str => String, &str => String, String => String, &[u8] => String, Vec<u8> => String);
