//! The one folder that holds everything fetched.
//!
//! An entry is built under `staging/` and renamed into `entries/`, so it is whole or absent
//! whenever a run is killed. A shared lock on an entry keeps other runs from evicting it.

mod eviction;
mod key_locks;

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::digest::Digest;
use crate::error::Symptom;
use crate::{Class, Error};
pub(crate) use key_locks::{KeyGuard, KeyLocks};

const RENAME_TRIES: usize = 5;

pub(crate) struct Cache {
    entries: PathBuf,
    staging: PathBuf,
    capacity: u64,
}

/// What a server said, and when it was asked.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer<T> {
    pub(crate) asked: SystemTime,
    pub(crate) value: T,
}

/// A folder of the cache, which stays for as long as this lives.
pub(crate) struct LockedFolder {
    pub(crate) path: PathBuf,
    _lock: File,
}

/// A folder being filled, removed when dropped.
pub(crate) struct StagedFolder {
    folder: TempDir,
    lock: File,
}

impl Cache {
    pub(crate) fn new(root: &Path, capacity: u64) -> Self {
        Self {
            entries: root.join("entries"),
            staging: root.join("staging"),
            capacity,
        }
    }

    /// A damaged entry counts as absent, and so is fetched again.
    pub(crate) fn content(&self, digest: &Digest) -> Option<Bytes> {
        let bytes = read(&self.path("content", digest))?;
        (Digest::of(&bytes) == *digest).then(|| bytes.into())
    }

    pub(crate) fn keep_content(&self, bytes: &[u8]) -> Result<Digest, Error> {
        let digest = Digest::of(bytes);
        self.write(&self.path("content", &digest), bytes)?;
        Ok(digest)
    }

    pub(crate) fn answer<T: DeserializeOwned>(&self, question: &Digest) -> Option<Answer<T>> {
        serde_json::from_slice(&read(&self.path("answer", question))?).ok()
    }

    pub(crate) fn keep_answer<T: Serialize>(
        &self,
        question: &Digest,
        answer: &Answer<T>,
    ) -> Result<(), Error> {
        let json = serde_json::to_vec(answer).map_err(|e| self.unwritable(&e.into()))?;
        self.write(&self.path("answer", question), &json)
    }

    pub(crate) fn folder(&self, key: &Digest) -> Option<LockedFolder> {
        let path = self.path("folder", key);
        let lock = File::open(&path).ok()?;
        lock.lock_shared().ok()?;
        // It may have been evicted between the opening and the locking.
        if lock.metadata().ok()?.ino() != fs::metadata(&path).ok()?.ino() {
            return None;
        }
        mark_used(&lock);
        Some(LockedFolder { path, _lock: lock })
    }

    pub(crate) fn stage(&self) -> Result<StagedFolder, Error> {
        let stage = || {
            // Private sources end up here.
            let mut private = DirBuilder::new();
            private.recursive(true).mode(0o700);
            private.create(&self.entries)?;
            private.create(&self.staging)?;
            let folder = TempDir::new_in(&self.staging)?;
            let lock = File::open(folder.path())?;
            lock.lock_shared()?;
            Ok(StagedFolder { folder, lock })
        };
        stage().map_err(|error| self.unwritable(&error))
    }

    /// When another run has just kept a folder under this key, gives that one.
    pub(crate) fn keep_folder(
        &self,
        key: &Digest,
        mut staged: StagedFolder,
    ) -> Result<LockedFolder, Error> {
        let path = self.path("folder", key);
        let mut tries = 0;
        while let Err(error) = fs::rename(staged.path(), &path) {
            tries += 1;
            match self.folder(key) {
                Some(theirs) => return Ok(theirs),
                // Theirs may have been evicted since it was in our way.
                None if tries < RENAME_TRIES => {}
                None => return Err(self.unwritable(&error)),
            }
        }
        staged.folder.disable_cleanup(true);
        self.evict();
        let _lock = staged.lock;
        Ok(LockedFolder { path, _lock })
    }

    /// Replaces a file of the cache in one step.
    pub(crate) fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let staged = self.stage()?;
        let draft = staged.path().join("file");
        let old = fs::metadata(path).ok();
        let has_grown = old.is_none_or(|old| old.len() < bytes.len() as u64);
        fs::write(&draft, bytes)
            .and_then(|()| fs::rename(&draft, path))
            .map_err(|error| self.unwritable(&error))?;
        if has_grown {
            self.evict();
        }
        Ok(())
    }

    pub(crate) fn unwritable(&self, error: &io::Error) -> Error {
        let root = self.entries.parent().unwrap_or(&self.entries).display();
        let fix = "make room there, or set XDG_CACHE_HOME to a folder that can be written";
        let message = format!("cannot write to the cache at {root}: {error}; {fix}");
        let unwritable = Error::new(Class::Internal, message);
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => unwritable.with(Symptom::DiskFull),
            _ => unwritable,
        }
    }

    fn path(&self, kind: &str, key: &Digest) -> PathBuf {
        self.entries.join(format!("{kind}-{}", key.hex()))
    }
}

impl StagedFolder {
    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    mark_used(&file);
    file.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn mark_used(entry: &File) {
    // A cache mounted read-only can still be read.
    let _ = entry.set_modified(SystemTime::now());
}
