//! Go's maps. Templates change them in place with functions such as `set`, and charts rely on
//! seeing the change through every other reference.

use std::cell::{Cell, RefCell};

use std::fmt;
use std::rc::{Rc, Weak};

use super::entries::Entries;
use super::{Str, Type, Value, dropping};
use crate::memory;

/// What one entry and an empty map take, near enough for the memory limit.
const ENTRY_SIZE: usize = 64;
const MAP_SIZE: usize = 256;

/// A Go map with string keys. Clones share it, so each sees the others' changes.
#[derive(Clone)]
pub struct Map(Rc<Inner>, &'static Type);

pub(super) struct WeakMap(Weak<Inner>);

struct Inner {
    entries: RefCell<Entries>,
    is_nil: bool,
    may_hold_itself: Cell<bool>,
}

impl Map {
    /// The type of maps in values and in JSON. A key that it lacks gives nil.
    pub const ANY: &'static Type = &Type::named("map[string]interface {}");
    /// `map[string]string`. A key that it lacks gives the empty string.
    pub const STRINGS: &'static Type = &Type {
        name: "map[string]string",
        zero: || "".into(),
        methods: &[],
    };

    /// An empty `map[string]interface {}`.
    pub fn new() -> Self {
        Self::typed(Self::ANY)
    }

    /// An empty map of another Go type. Its entries are not checked against it.
    pub fn typed(go_type: &'static Type) -> Self {
        Self::build(go_type, Entries::default(), false)
    }

    /// A nil map: empty, but `null` in JSON. Go refuses to write to one; that check is the caller's.
    pub fn nil(go_type: &'static Type) -> Self {
        Self::build(go_type, Entries::default(), true)
    }

    fn build(go_type: &'static Type, entries: Entries, is_nil: bool) -> Self {
        memory::allocated(MAP_SIZE + entries.len() * ENTRY_SIZE);
        let (entries, may_hold_itself) = (RefCell::new(entries), Cell::new(false));
        let inner = Inner {
            entries,
            is_nil,
            may_hold_itself,
        };
        Self(Rc::new(inner), go_type)
    }

    /// The same map under another type, as a conversion gives in Go.
    pub fn as_type(&self, go_type: &'static Type) -> Self {
        Self(self.0.clone(), go_type)
    }

    /// A new map with the same entries.
    pub fn shallow_copy(&self, go_type: &'static Type) -> Self {
        Self::build(go_type, self.0.entries.borrow().clone(), false)
    }

    /// Gives its name for `%T`, its methods, and the value of a key that it lacks.
    pub fn go_type(&self) -> &'static Type {
        self.1
    }

    /// Whether it was made by [`Map::nil`] and is still empty.
    pub fn is_nil(&self) -> bool {
        self.0.is_nil && self.is_empty()
    }

    /// Whether both are the same map, not merely equal.
    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.entries.borrow().len()
    }

    /// True for a nil map too.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// `None` for a key that it lacks, where a template would get the type's zero value.
    #[inline]
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.0.entries.borrow().get(key.as_ref()).cloned()
    }

    /// True even if the key's value is nil.
    pub fn contains_key(&self, key: impl AsRef<[u8]>) -> bool {
        self.0.entries.borrow().get(key.as_ref()).is_some()
    }

    /// Sets a key, for every holder of this map.
    pub fn insert(&self, key: impl Into<Str>, value: impl Into<Value>) {
        let value = value.into();
        let may_close_cycle = value.is_container() && Rc::strong_count(&self.0) > 1;
        if may_close_cycle && !self.0.may_hold_itself.replace(true) {
            dropping::suspect_cycle(WeakMap(Rc::downgrade(&self.0)));
        }
        let replaced = self.0.entries.borrow_mut().insert(key.into(), value);
        if replaced.is_none() {
            memory::allocated(ENTRY_SIZE);
        }
    }

    /// Removes a key, for every holder of this map, and returns its value.
    pub fn remove(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        let removed = self.0.entries.borrow_mut().remove(key.as_ref());
        removed.inspect(|_| memory::freed(ENTRY_SIZE))
    }

    /// A snapshot sorted by key, so the map may change while it is walked.
    pub fn entries(&self) -> Vec<(Str, Value)> {
        self.0.entries.borrow().to_vec()
    }

    /// Sorted.
    pub fn keys(&self) -> Vec<Str> {
        self.0.entries.borrow().keys()
    }

    /// Frees this thread's maps that hold themselves, by emptying every map that might.
    /// Call it once none of the thread's values is needed any more.
    pub fn break_cycles() {
        dropping::break_cycles();
    }

    pub(super) fn clear(&self) {
        self.0.clear();
    }
}

impl Inner {
    fn clear(&self) {
        let entries = self.entries.take();
        memory::freed(entries.len() * ENTRY_SIZE);
        dropping::drop_children(entries.into_vec().into_iter().map(|(_, value)| value));
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        memory::freed(MAP_SIZE);
        self.clear();
    }
}

impl WeakMap {
    pub(super) fn upgrade(&self) -> Option<Map> {
        self.0.upgrade().map(|inner| Map(inner, Map::ANY))
    }
}

impl Default for Map {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Into<Str>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value));
        Self::build(Self::ANY, Entries::new(entries.collect()), false)
    }
}

/// Shows the keys only, because a map may hold itself.
impl fmt::Debug for Map {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.keys()).finish()
    }
}
