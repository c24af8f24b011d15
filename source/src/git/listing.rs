//! Caches the parsed entries of git's trees. libgit2 keeps no tree past 4 KiB, and would parse a
//! large one again for each name that is looked up in it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use git2::Oid;

use crate::limits::{self, MIB};

const KEPT_BYTES: usize = 32 * MIB as usize;
/// Roughly what an entry takes besides its name.
const ENTRY_BYTES: usize = 100;

pub(super) type Listing = BTreeMap<Vec<u8>, Entry>;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) id: Oid,
    pub(super) mode: i32,
}

#[derive(Default)]
pub(super) struct Listings {
    kept: HashMap<Oid, Arc<Listing>>,
    bytes: usize,
}

impl Listings {
    /// `None` for a tree with more entries than the limit.
    pub(super) fn get(
        &mut self,
        git: &git2::Repository,
        id: Oid,
    ) -> Result<Option<Arc<Listing>>, git2::Error> {
        if let Some(listing) = self.kept.get(&id) {
            return Ok(Some(Arc::clone(listing)));
        }
        let tree = git.find_tree(id)?;
        if tree.len() > limits::FOLDER_ENTRIES {
            return Ok(None);
        }
        let entries = tree.iter().map(|entry| {
            let (id, mode) = (entry.id(), entry.filemode());
            (entry.name_bytes().to_vec(), Entry { id, mode })
        });
        let listing: Arc<Listing> = Arc::new(entries.collect());
        if self.bytes > KEPT_BYTES {
            *self = Self::default();
        }
        self.bytes += listing
            .keys()
            .map(|name| name.len() + ENTRY_BYTES)
            .sum::<usize>();
        self.kept.insert(id, Arc::clone(&listing));
        Ok(Some(listing))
    }
}
