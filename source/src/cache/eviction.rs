//! Keeping the cache within its size. What cannot be removed now is left for the next run.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Cache;
use crate::Error;
use crate::digest::Digest;
use crate::error::Symptom;

/// Covers the moment between making a staged folder and locking it.
const STAGING_GRACE: Duration = Duration::from_secs(60);
/// Even a tiny file takes up a block.
const BLOCK_BYTES: u64 = 4096;

impl Cache {
    pub(crate) fn evict(&self) {
        self.shrink_to(self.capacity);
    }

    /// Runs a fetch, and if the disk fills up, evicts and runs it again.
    ///
    /// A disk can be full long before the cache reaches its capacity. Nothing would then be evicted,
    /// and every later fetch would fail. The older half goes first, and then all that is not in use.
    pub(crate) fn making_room<T>(
        &self,
        mut fetch: impl FnMut() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let is_full = |error: &Error| error.shows(Symptom::DiskFull);
        let mut fetched = fetch();
        for halves_kept in [1, 0] {
            if fetched.as_ref().is_err_and(is_full) {
                let before = size(&self.entries) + size(&self.staging);
                self.shrink_to(size(&self.entries) / 2 * halves_kept);
                if size(&self.entries) + size(&self.staging) < before {
                    tracing::warn!("the cache's disk was full, so older entries were removed");
                    fetched = fetch();
                }
            }
        }
        fetched
    }

    fn shrink_to(&self, bytes: u64) {
        self.remove_what_killed_runs_left();
        let entries = by_last_use(&self.entries).into_iter();
        let entries: Vec<_> = entries.map(|(_, path)| (size(&path), path)).collect();
        let mut total: u64 = entries.iter().map(|(size, _)| size).sum();
        for (size, path) in entries {
            if total <= bytes {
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
        // A full disk may have no room for a new folder to move it into, so it only gets a new name.
        let bin = self
            .staging
            .join(format!("evicted-{:x}", fastrand::u128(..)));
        fs::create_dir_all(&self.staging).ok()?;
        fs::rename(path, &bin).ok()?;
        fs::remove_file(&bin)
            .or_else(|_| fs::remove_dir_all(&bin))
            .ok()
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

#[cfg(test)]
mod tests {
    use std::io::ErrorKind::{PermissionDenied, StorageFull};

    use super::*;

    #[test]
    fn an_entry_that_grows_evicts_as_a_new_one_does() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::new(root.path(), 3 * BLOCK_BYTES);
        let answer = cache.path("answer", &Digest::of(b"refs"));
        cache.keep_content(b"chart").unwrap();
        for blocks in [1, 3] {
            let bytes = vec![0; blocks * BLOCK_BYTES as usize];
            cache.write(&answer, &bytes).unwrap();
            assert!(size(&cache.entries) <= cache.capacity, "{blocks}");
        }
    }

    #[test]
    fn a_full_disk_evicts_what_is_not_in_use_and_the_fetch_runs_again() {
        // The fetch fails until no more than `room` entries are left. One of four is in use.
        for (cause, room, expected) in [
            (StorageFull, 4, (true, 1, 4)),
            (StorageFull, 3, (true, 2, 2)),
            (StorageFull, 1, (true, 3, 1)),
            (StorageFull, 0, (false, 3, 1)),
            (PermissionDenied, 3, (false, 1, 4)),
        ] {
            let root = tempfile::tempdir().unwrap();
            let cache = Cache::new(root.path(), u64::MAX);
            let staged = cache.stage().unwrap();
            fs::write(staged.path().join("file"), "in use").unwrap();
            let held = cache.keep_folder(&Digest::of(b""), staged).unwrap();
            for content in [b"a", b"b", b"c"] {
                cache.keep_content(content).unwrap();
            }
            let (mut runs, count) = (0, || children(&cache.entries).count());
            let fetched = cache.making_room(|| {
                runs += 1;
                let fits = count() <= room;
                fits.then_some(()).ok_or(cache.unwritable(&cause.into()))
            });
            assert_eq!((fetched.is_ok(), runs, count()), expected, "{cause} {room}");
            assert!(held.path.exists());
        }
    }
}
