//! What the controller's caches of builds and of renders are made of: a map of bounded size, and
//! values that are kept compressed.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::Read;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Manifests compress to about a tenth.
const MOST_BYTES: usize = 32 << 20;

/// The values that were used last, up to 32 MiB of them. Clones share them.
#[non_exhaustive]
pub struct Recent<K, V>(Arc<Mutex<Generations<K, V>>>);

/// When `recent` is full it becomes `older`, and what was not used since the last time is dropped.
struct Generations<K, V> {
    recent: HashMap<K, (Arc<V>, usize)>,
    recent_bytes: usize,
    older: HashMap<K, (Arc<V>, usize)>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Generations {
            recent: HashMap::new(),
            recent_bytes: 0,
            older: HashMap::new(),
        })))
    }
}

impl<K, V> Clone for Recent<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Eq + Hash, V> Recent<K, V> {
    /// This counts as a use.
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        let mut all = self.generations();
        if let Some((key, (value, bytes))) = all.older.remove_entry(key) {
            all.insert(key, value, bytes);
        }
        all.recent.get(key).map(|(value, _)| value.clone())
    }

    /// `bytes` is about how much memory the value takes.
    pub fn insert(&self, key: K, value: V, bytes: usize) {
        self.generations().insert(key, Arc::new(value), bytes);
    }

    fn generations(&self) -> MutexGuard<'_, Generations<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Eq + Hash, V> Generations<K, V> {
    fn insert(&mut self, key: K, value: Arc<V>, bytes: usize) {
        if self.recent_bytes > MOST_BYTES / 2 {
            (self.older, self.recent_bytes) = (std::mem::take(&mut self.recent), 0);
        }
        self.older.remove(&key);
        self.recent_bytes += bytes;
        let replaced = self.recent.insert(key, (value, bytes));
        self.recent_bytes -= replaced.map_or(0, |(_, bytes)| bytes);
    }
}

/// A value as compressed JSON.
#[non_exhaustive]
pub struct Packed(Box<[u8]>);

impl Packed {
    /// `None` if the value has no form in JSON.
    pub fn of(value: &impl Serialize) -> Option<Self> {
        let (json, mut packed) = (serde_json::to_vec(value).ok()?, Vec::new());
        let mut encoder = DeflateEncoder::new(&json[..], Compression::fast());
        encoder.read_to_end(&mut packed).ok()?;
        Some(Self(packed.into()))
    }

    /// `None` if it cannot be read as a `T`.
    pub fn unpack<T: DeserializeOwned>(&self) -> Option<T> {
        let mut json = Vec::new();
        let mut decoder = DeflateDecoder::new(&self.0[..]);
        decoder.read_to_end(&mut json).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// How much memory it takes.
    pub fn bytes(&self) -> usize {
        self.0.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_use_stays_and_the_rest_is_dropped() {
        let recent = Recent::default();
        recent.insert(0, "in use", 1 << 20);
        for key in 1..100 {
            recent.insert(key, "used once", 1 << 20);
            assert_eq!(recent.get(&0).as_deref(), Some(&"in use"));
        }
        assert!(recent.get(&1).is_none() && recent.get(&99).is_some());
        let all = recent.generations();
        assert!(all.recent.len() + all.older.len() <= 34);
    }
}
