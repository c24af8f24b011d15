//! How a map stores its entries. They are kept sorted, since `range` and printing visit keys in
//! order.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::{Str, Value};

/// Up to this many entries, moving them aside for a new one is cheap.
const FEW: usize = 256;

/// Most maps have two or three entries, for which the node of a tree is mostly empty.
#[derive(Clone)]
pub(super) enum Entries {
    Few(Vec<(Str, Value)>),
    Many(BTreeMap<Str, Value>),
}

impl Entries {
    /// Of two equal keys the later wins.
    pub(super) fn new(entries: Vec<(Str, Value)>) -> Self {
        if entries.len() > FEW {
            return Self::Many(entries.into_iter().collect());
        }
        if entries.is_sorted_by(|a, b| compare(&a.0, &b.0).is_lt()) {
            return Self::Few(entries);
        }
        let mut sorted = Self::Few(Vec::with_capacity(entries.len()));
        for (key, value) in entries {
            sorted.insert(key, value);
        }
        sorted
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Few(list) => list.len(),
            Self::Many(tree) => tree.len(),
        }
    }

    pub(super) fn get(&self, key: &[u8]) -> Option<&Value> {
        match self {
            Self::Few(list) => Some(&list[search(list, key).ok()?].1),
            Self::Many(tree) => tree.get(key),
        }
    }

    pub(super) fn insert(&mut self, key: Str, value: Value) -> Option<Value> {
        let list = match self {
            Self::Few(list) => list,
            Self::Many(tree) => return tree.insert(key, value),
        };
        match search(list, &key) {
            Ok(at) => return Some(std::mem::replace(&mut list[at].1, value)),
            Err(at) => list.insert(at, (key, value)),
        }
        if list.len() > FEW {
            *self = Self::new(std::mem::take(list));
        }
        None
    }

    pub(super) fn remove(&mut self, key: &[u8]) -> Option<Value> {
        match self {
            Self::Few(list) => Some(list.remove(search(list, key).ok()?).1),
            Self::Many(tree) => tree.remove(key),
        }
    }

    pub(super) fn keys(&self) -> Vec<Str> {
        match self {
            Self::Few(list) => list.iter().map(|(key, _)| key.clone()).collect(),
            Self::Many(tree) => tree.keys().cloned().collect(),
        }
    }

    pub(super) fn into_vec(self) -> Vec<(Str, Value)> {
        match self {
            Self::Few(list) => list,
            Self::Many(tree) => tree.into_iter().collect(),
        }
    }

    pub(super) fn to_vec(&self) -> Vec<(Str, Value)> {
        match self {
            Self::Few(list) => list.clone(),
            Self::Many(tree) => tree
                .iter()
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        }
    }
}

impl Default for Entries {
    fn default() -> Self {
        Self::Few(Vec::new())
    }
}

fn search(list: &[(Str, Value)], key: &[u8]) -> Result<usize, usize> {
    list.binary_search_by(|(other, _)| compare(other, key))
}

/// The first bytes mostly decide, which saves a call to `memcmp`.
#[inline]
fn compare(left: &[u8], right: &[u8]) -> Ordering {
    left.first()
        .cmp(&right.first())
        .then_with(|| left.cmp(right))
}
