//! Keeps a few things from one request to a later one, such as the plan that a button stands for.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::{lock, random_name};

/// Holds the `MOST` newest values, by name.
pub(crate) struct Shelf<T, const MOST: usize>(Mutex<VecDeque<(String, T)>>);

impl<T, const MOST: usize> Default for Shelf<T, MOST> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone, const MOST: usize> Shelf<T, MOST> {
    pub(crate) fn put(&self, name: String, value: T) {
        let mut values = lock(&self.0);
        values.retain(|it| it.0 != name);
        values.push_front((name, value));
        values.truncate(MOST);
    }

    /// Returns the new name that it is kept under.
    pub(crate) fn add(&self, value: T) -> String {
        let name = random_name();
        self.put(name.clone(), value);
        name
    }

    pub(crate) fn get(&self, name: &str) -> Option<T> {
        let values = lock(&self.0);
        values.iter().find(|it| it.0 == name).map(|it| it.1.clone())
    }

    pub(crate) fn take(&self, name: &str) -> Option<T> {
        let mut values = lock(&self.0);
        let index = values.iter().position(|it| it.0 == name)?;
        values.remove(index).map(|it| it.1)
    }
}
