//! Keeping the cache within its size. What cannot be removed now is left for the next run.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Cache;
use crate::digest::Digest;

/// Covers the moment between making a staged folder and locking it.
const STAGING_GRACE: Duration = Duration::from_secs(60);
/// Even a tiny file takes up a block.
const BLOCK_BYTES: u64 = 4096;

impl Cache {
    pub(crate) fn evict(&self) {
        self.remove_what_killed_runs_left();
        let entries = by_last_use(&self.entries).into_iter();
        let entries: Vec<_> = entries.map(|(_, path)| (size(&path), path)).collect();
        let mut total: u64 = entries.iter().map(|(size, _)| size).sum();
        for (size, path) in entries {
            if total <= self.capacity {
                break;
            }
            if self.remove_unless_held(&path).is_some() {
                total -= size;
            }
        }
    }

    /// Makes way for a good copy of a damaged folder.
    pub(crate) fn discard_folder(&self, key: &Digest) {
        self.remove_unless_held(&self.path("folder", key));
    }

    fn remove_what_killed_runs_left(&self) {
        for (used, path) in by_last_use(&self.staging) {
            if used.elapsed().is_ok_and(|age| age > STAGING_GRACE) {
                self.remove_unless_held(&path);
            }
        }
    }

    fn remove_unless_held(&self, path: &Path) -> Option<()> {
        let lock = File::open(path).ok()?;
        lock.try_lock().ok()?;
        // Moved away first, so that a kill cannot leave half a folder under a good name.
        let bin = self.stage().ok()?;
        fs::rename(path, bin.path().join("evicted")).ok()
    }
}

fn by_last_use(folder: &Path) -> Vec<(SystemTime, PathBuf)> {
    let mut entries: Vec<_> = children(folder)
        .filter_map(|path| Some((path.symlink_metadata().ok()?.modified().ok()?, path)))
        .collect();
    entries.sort_unstable();
    entries
}

fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => children(path).map(|child| size(&child)).sum(),
        Ok(metadata) => metadata.len().max(BLOCK_BYTES),
        Err(_) => 0,
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}
