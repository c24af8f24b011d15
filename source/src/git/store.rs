//! Writing what a server sends into a bare repository of the cache.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use git2::{ObjectType, Oid};

use super::pack;
use super::refs::{Refs, Tip};
use super::upload_pack::{UploadPack, Wanted};
use crate::cache::{LockedFolder, StagedFolder};
use crate::deadline::Deadline;
use crate::digest::Digest;
use crate::fetch::Fetch;
use crate::{Error, limits};

/// One commit and its files. It never changes, so each can be evicted on its own.
pub(super) fn snapshot(
    fetch: &Fetch<'_>,
    key: &Digest,
    server: &mut UploadPack,
    tip: Tip,
) -> Result<LockedFolder, Error> {
    let staged = empty_repository(fetch)?;
    receive(fetch, server, Wanted::Snapshot(tip.object), staged.path())?;
    let git = git2::Repository::open_bare(staged.path()).map_err(damaged)?;
    check_whole(&git, tip.commit, fetch.deadline)?;
    fetch.cache().discard_folder(key);
    fetch.cache().keep_folder(key, staged)
}

/// Every branch and tag. Only what the cache lacks is fetched.
pub(super) fn history(
    fetch: &Fetch<'_>,
    key: &Digest,
    mut server: UploadPack,
) -> Result<LockedFolder, Error> {
    server.refs.keep_branches_and_tags();
    let opens = |held: &LockedFolder| git2::Repository::open_bare(&held.path).is_ok();
    if let Some(held) = fetch.cache().folder(key).filter(opens) {
        catch_up(fetch, &mut server, &held.path)?;
        fetch.cache().evict();
        return Ok(held);
    }
    let staged = empty_repository(fetch)?;
    catch_up(fetch, &mut server, staged.path())?;
    fetch.cache().discard_folder(key);
    fetch.cache().keep_folder(key, staged)
}

fn empty_repository(fetch: &Fetch<'_>) -> Result<StagedFolder, Error> {
    let staged = fetch.cache().stage()?;
    fs::create_dir_all(staged.path().join("objects/pack"))
        .and_then(|()| fs::create_dir(staged.path().join("refs")))
        .and_then(|()| fs::write(staged.path().join("HEAD"), head(&Refs::default())))
        .map_err(|error| fetch.cache().unwritable(&error))?;
    Ok(staged)
}

/// Objects go in before the refs that name them, so a kill or a second writer does no harm.
fn catch_up(fetch: &Fetch<'_>, server: &mut UploadPack, folder: &Path) -> Result<(), Error> {
    let git = git2::Repository::open_bare(folder).map_err(damaged)?;
    let objects = git.odb().map_err(damaged)?;
    let tips: HashSet<_> = server.refs.0.values().map(|tip| tip.object).collect();
    let tips: Vec<_> = tips.into_iter().filter(|id| !objects.exists(*id)).collect();
    if !tips.is_empty() {
        let old = Refs::of(&git).map_err(damaged)?;
        // Branches sort before tags, and are the likelier to be close to what is new.
        let held: Vec<_> = old.0.values().map(|tip| tip.commit).collect();
        let (tips, held) = (&tips[..], &held[..]);
        receive(fetch, server, Wanted::History { tips, held }, folder)?;
        objects.refresh().map_err(damaged)?;
        for tip in tips {
            objects.read_header(*tip).map_err(damaged)?;
        }
    }
    let named = server.refs.0.iter().filter(|(name, _)| *name != "HEAD");
    let lines: String = named
        .map(|(name, tip)| format!("{} {name}\n", tip.object))
        .collect();
    fetch
        .cache()
        .write(&folder.join("packed-refs"), lines.as_bytes())?;
    fetch
        .cache()
        .write(&folder.join("HEAD"), head(&server.refs).as_bytes())
}

fn head(refs: &Refs) -> String {
    match refs.0.get("HEAD") {
        Some(tip) => format!("{}\n", tip.commit),
        None => "ref: refs/unborn\n".to_owned(),
    }
}

fn receive(
    fetch: &Fetch<'_>,
    server: &mut UploadPack,
    wanted: Wanted<'_>,
    repository: &Path,
) -> Result<(), Error> {
    let staged = fetch.cache().stage()?;
    let pieces = server.fetch(wanted)?;
    let name = pack::index(pieces, staged.path(), limits::FILE_BYTES, fetch.deadline);
    let name = name.map_err(|error| {
        // libgit2 gives the system's error only as words within its own.
        if error.to_string().contains("No space left on device") {
            fetch.cache().unwritable(&io::ErrorKind::StorageFull.into())
        } else if error.to_string().contains("quota exceeded") {
            fetch
                .cache()
                .unwritable(&io::ErrorKind::QuotaExceeded.into())
        } else {
            error
        }
    })?;
    // A pack is not looked at until its index is beside it.
    for file in ["pack", "idx"].map(|extension| format!("pack-{name}.{extension}")) {
        let to = repository.join("objects/pack").join(&file);
        install(&staged.path().join(file), &to).map_err(|e| fetch.cache().unwritable(&e))?;
    }
    Ok(())
}

fn install(from: &Path, to: &Path) -> io::Result<()> {
    // Unlike other entries a pack is not hashed when read, so it has to survive a power cut.
    File::open(from)?.sync_all()?;
    fs::rename(from, to)
}

fn check_whole(git: &git2::Repository, commit: Oid, deadline: Deadline) -> Result<(), Error> {
    let objects = git.odb().map_err(damaged)?;
    let top = git.find_commit(commit).map_err(damaged)?.tree_id();
    let (mut trees, mut seen) = (vec![top], HashSet::new());
    while let Some(tree) = trees.pop() {
        deadline.left()?;
        for entry in &git.find_tree(tree).map_err(damaged)? {
            match entry.kind() {
                Some(ObjectType::Tree | ObjectType::Blob) if !objects.exists(entry.id()) => {
                    return Err(pack::unstorable(&"a file or folder is missing"));
                }
                Some(ObjectType::Tree) if seen.insert(entry.id()) => trees.push(entry.id()),
                _ => {}
            }
        }
    }
    Ok(())
}

fn damaged(error: git2::Error) -> Error {
    pack::unstorable(&error.message())
}
