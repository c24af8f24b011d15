//! Notices when a file is saved.
//!
//! A chart or a Kustomize base can be anywhere in the checkout, so all of that is looked at. It is
//! polled: that works on every file system, and however an editor saves.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

const PAUSE: Duration = Duration::from_millis(250);
/// The pause is at least this many times as long as a look, so a large checkout costs little.
const RESTS: u32 = 20;
/// For each root. An Engine's file may lie in a home folder.
const MOST_ENTRIES: usize = 50_000;

/// The file's folder, and the checkout around it with the log that a new commit adds to.
pub(crate) fn around(file: &Path) -> Vec<PathBuf> {
    // A spelling such as `flux:PATH` has its path after the colon.
    let spelt = file.to_str().and_then(|it| it.split_once(':'));
    let path = spelt
        .filter(|_| !file.exists())
        .map_or(file, |it| Path::new(it.1));
    let Ok(file) = path.canonicalize() else {
        return vec![file.to_owned()];
    };
    let checkout = file.ancestors().find(|it| it.join(".git").exists());
    let folder = checkout.or(file.parent()).map(Path::to_owned);
    let commits = checkout.map(|it| it.join(".git/logs"));
    [Some(file.clone()), folder, commits]
        .into_iter()
        .flatten()
        .collect()
}

/// Changes whenever a file under one of the roots does. It blocks.
fn stamp(roots: &BTreeSet<PathBuf>) -> u64 {
    let mut sum = 0_u64;
    for root in roots {
        let (mut left, mut seen) = (vec![root.clone()], 0);
        while let Some(path) = left.pop().filter(|_| seen < MOST_ENTRIES) {
            seen += 1;
            let Ok(metadata) = fs::metadata(&path) else {
                continue;
            };
            if metadata.is_file() {
                let mut hasher = DefaultHasher::new();
                (&path, metadata.len(), metadata.modified().ok()).hash(&mut hasher);
                // A sum, since a folder lists its entries in no fixed order.
                sum = sum.wrapping_add(hasher.finish());
            } else if path == *root || !is_passed_over(&path) {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                left.extend(entries.map(|it| it.path()));
            }
        }
    }
    sum
}

/// Folders of tools, which are large and busy, and links, which may lead in a circle.
fn is_passed_over(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.')
        || name == "node_modules"
        || folder.is_symlink()
        || folder.join("CACHEDIR.TAG").exists()
}

pub(crate) async fn look(roots: &BTreeSet<PathBuf>) -> u64 {
    let roots = roots.clone();
    tokio::task::spawn_blocking(move || stamp(&roots))
        .await
        .unwrap_or_default()
}

/// Rings whenever the files are no longer as they were at the last [`look`].
pub(crate) async fn follow(roots: BTreeSet<PathBuf>, mut last: u64, bell: &Notify) {
    let mut pause = PAUSE;
    loop {
        tokio::time::sleep(pause).await;
        let began = Instant::now();
        let now = look(&roots).await;
        pause = PAUSE.max(began.elapsed() * RESTS);
        if std::mem::replace(&mut last, now) != now {
            bell.notify_one();
        }
    }
}
