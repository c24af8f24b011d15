//! Unpacks an artifact's layers into memory, and presents them as the folders of a
//! [`Tree`].
//!
//! Nothing is written to a disk, so no path or link can do harm here. The tree keeps links within
//! the artifact, as it does within a commit.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use tar::EntryType;

use crate::digest::Digest;
use crate::error::printable;
use crate::tree::{Directory, File, GitFile, GitFolder, Node};
use crate::{Error, Tree, limits};

#[derive(Default)]
pub(super) struct Unpacked {
    top: Folder,
    entries: usize,
    bytes: u64,
}

#[derive(Clone, Default)]
pub(super) struct Folder(Arc<BTreeMap<String, Entry>>);

#[derive(Clone)]
enum Entry {
    File(Content),
    Folder(Folder),
    Link(String),
}

#[derive(Clone)]
struct Content {
    bytes: Bytes,
    digest: Digest,
}

impl Tree {
    /// Files in memory, by their paths. `name` goes before those in messages.
    pub fn of_files(name: &str, files: BTreeMap<String, Bytes>) -> Result<Self, Error> {
        let mut unpacked = Unpacked::default();
        (files.into_iter()).try_for_each(|(path, bytes)| unpacked.add_file(&path, bytes))?;
        let top = unpacked.into_top();
        Ok(Self::of_commit(top, String::new(), format!("{name}:")))
    }
}

impl Unpacked {
    pub(super) fn is_compressed(layer: &[u8]) -> bool {
        layer.starts_with(&[0x1f, 0x8b])
    }

    pub(super) fn add_file(&mut self, path: &str, bytes: Bytes) -> Result<(), Error> {
        self.bytes += bytes.len() as u64;
        self.check_size()?;
        self.add(path, Entry::file(bytes))
    }

    /// A tar archive, with or without gzip.
    pub(super) fn add_archive(&mut self, layer: &[u8]) -> Result<(), Error> {
        let plain: Box<dyn Read + '_> = if Self::is_compressed(layer) {
            Box::new(MultiGzDecoder::new(layer))
        } else {
            Box::new(layer)
        };
        // Headers and long names count too, since the library holds those in memory.
        let allowed = limits::ARTIFACT_BYTES.saturating_sub(self.bytes) + 1;
        let mut archive = tar::Archive::new(plain.take(allowed));
        let added = (archive.entries().map_err(damaged))
            .and_then(|mut all| all.try_for_each(|it| self.add_entry(it.map_err(damaged)?)));
        // Only its end shows that a stream is whole. A part must never pass for the release.
        let mut rest = archive.into_inner();
        let added = added.and_then(|()| io::copy(&mut rest, &mut io::sink()).map_err(damaged));
        self.bytes += allowed - rest.limit();
        self.check_size().and(added).map(drop)
    }

    pub(super) fn into_top(self) -> Folder {
        self.top
    }

    fn check_size(&self) -> Result<(), Error> {
        if self.bytes > limits::ARTIFACT_BYTES {
            return Err(limits::too_large(
                "the unpacked artifact",
                limits::ARTIFACT_BYTES,
            ));
        }
        Ok(())
    }

    fn add_entry(&mut self, mut entry: tar::Entry<'_, impl Read>) -> Result<(), Error> {
        let path = text(&entry.path_bytes())?;
        let target = || text(&entry.link_name_bytes().unwrap_or_default());
        let added = match entry.header().entry_type() {
            EntryType::XGlobalHeader => return Ok(()),
            EntryType::Directory => Entry::Folder(Folder::default()),
            EntryType::Symlink => Entry::Link(target()?),
            EntryType::Link => match self.top.find(&names(&target()?)?) {
                Some(file @ Entry::File(_)) => file.clone(),
                _ => return Err(refused(&path, "is a hard link to no file before it")),
            },
            EntryType::Regular | EntryType::Continuous => {
                if entry.size() > limits::FILE_BYTES {
                    return Err(limits::too_large(&printable(&path), limits::FILE_BYTES));
                }
                let mut bytes = Vec::new();
                if entry.read_to_end(&mut bytes).map_err(damaged)? as u64 != entry.size() {
                    return Err(refused(&path, "is cut short"));
                }
                Entry::file(bytes.into_boxed_slice().into())
            }
            _ => return Err(refused(&path, "is not a file, a folder or a link")),
        };
        self.add(&path, added)
    }

    fn add(&mut self, path: &str, entry: Entry) -> Result<(), Error> {
        let clash = || refused(path, "is in the way of another entry");
        let mut names = names(path)?;
        let leaf = match entry {
            Entry::Folder(_) => None,
            _ => Some(names.pop().ok_or_else(clash)?),
        };
        let mut folder = &mut self.top;
        for name in names {
            let child = Arc::make_mut(&mut folder.0).entry(name.to_owned());
            let new = || {
                self.entries += 1;
                Entry::Folder(Folder::default())
            };
            match child.or_insert_with(new) {
                Entry::Folder(child) => folder = child,
                _ => return Err(clash()),
            }
        }
        if let Some(name) = leaf {
            self.entries += 1;
            // As under tar, a later file replaces an earlier one.
            let replaced = Arc::make_mut(&mut folder.0).insert(name.to_owned(), entry);
            if matches!(replaced, Some(Entry::Folder(_))) {
                return Err(clash());
            }
        }
        if self.entries > limits::FOLDER_ENTRIES {
            let limit = limits::FOLDER_ENTRIES;
            return Err(Error::invalid(format!(
                "the artifact has more than {limit} entries"
            )));
        }
        Ok(())
    }
}

impl Entry {
    fn file(bytes: Bytes) -> Self {
        let digest = Digest::of(&bytes);
        Self::File(Content { bytes, digest })
    }
}

impl Folder {
    fn find(&self, names: &[&str]) -> Option<&Entry> {
        let (first, rest) = names.split_first()?;
        match self.0.get(*first)? {
            entry if rest.is_empty() => Some(entry),
            Entry::Folder(folder) => folder.find(rest),
            _ => None,
        }
    }
}

fn names(path: &str) -> Result<Vec<&str>, Error> {
    let names = Vec::from_iter(path.split('/').filter(|name| !matches!(*name, "" | ".")));
    if path.starts_with('/') || names.contains(&"..") {
        return Err(refused(
            path,
            "leads outside it; push it by a relative path",
        ));
    }
    if names.len() > limits::FOLDER_DEPTH {
        return Err(refused(
            path,
            &format!("is more than {} folders deep", limits::FOLDER_DEPTH),
        ));
    }
    Ok(names)
}

fn text(path: &[u8]) -> Result<String, Error> {
    let limit = limits::ARTIFACT_PATH_BYTES;
    let shown = || String::from_utf8_lossy(&path[..path.len().min(limit)]);
    match str::from_utf8(path) {
        _ if path.len() > limit => Err(refused(
            &shown(),
            &format!("has more than {limit} bytes in its name"),
        )),
        Ok(text) => Ok(text.to_owned()),
        Err(_) => Err(refused(&shown(), "has a name that is not UTF-8")),
    }
}

fn refused(path: &str, why: &str) -> Error {
    Error::invalid(format!("`{}` of the artifact {why}", printable(path)))
}

fn damaged(error: io::Error) -> Error {
    let why = printable(&error.to_string());
    Error::invalid(format!(
        "a layer is no whole tar or tar.gz archive ({why}); if another has the files, name it in layerSelector"
    ))
}

impl GitFolder for Folder {
    /// Never asked for, since the folder does not claim to be self-contained.
    fn id(&self) -> &[u8] {
        &[]
    }

    fn names(&self) -> Result<Vec<String>, Error> {
        Ok(self.0.keys().cloned().collect())
    }

    fn child(&self, name: &str) -> Result<Option<Node>, Error> {
        Ok(self.0.get(name).cloned().map(|entry| match entry {
            Entry::File(content) => Node::File(File::Git(Box::new(content))),
            Entry::Folder(folder) => Node::Directory(Directory::Git(Arc::new(folder))),
            Entry::Link(target) => Node::Link(target),
        }))
    }

    fn is_self_contained(&self) -> Result<bool, Error> {
        Ok(false)
    }
}

impl GitFile for Content {
    fn id(&self) -> &[u8] {
        self.digest.hex().as_bytes()
    }

    fn size(&self) -> Result<u64, Error> {
        Ok(self.bytes.len() as u64)
    }

    fn read(&self, _: &str) -> Result<Bytes, Error> {
        Ok(self.bytes.clone())
    }
}
