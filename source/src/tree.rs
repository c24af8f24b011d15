//! One view of files, whether they are on disk or in a commit, so that the loader has one way to
//! read a working tree and a revision.

mod collect;
mod cursor;
mod node;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::deadline::Deadline;
use crate::{Error, limits};
use cursor::{Cursor, Found};
pub(crate) use node::{Directory, File, GitFile, GitFolder, Node};

/// What a path leads to, after symbolic links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Absent,
}

/// Equal ids mean equal content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContentId([u8; 32]);

/// A folder on disk, an artifact, or one git commit with its submodules, read without a checkout.
///
/// Paths are `/`-separated and relative to the tree's current folder. `..` and symbolic links
/// are followed as far as the top of the commit or of the disk, and are an error beyond it.
/// Clones are cheap.
#[derive(Clone)]
pub struct Tree {
    cursor: Cursor,
    commit: Option<Arc<str>>,
}

impl Tree {
    /// The whole file system, seen from `folder`: for paths that the user typed on this machine.
    pub fn anywhere(folder: &Path) -> Result<Self, Error> {
        let real = real_folder(folder)?;
        let real = real.to_str().ok_or_else(|| node::not_text(&real))?;
        let root = Self {
            cursor: Cursor::new(Directory::Disk("/".into()), "/".into()),
            commit: None,
        };
        let mut tree = root.subtree(real)?;
        tree.cursor.relabel(prefix(folder));
        Ok(tree)
    }

    pub(crate) fn of_commit(root: impl GitFolder + 'static, commit: String, label: String) -> Self {
        Self {
            cursor: Cursor::new(Directory::Git(Arc::new(root)), label),
            commit: Some(commit.into()),
        }
    }

    /// The full id of the commit or the digest of the artifact, unless this is a folder on disk.
    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }

    /// How to name `path` in a message: `charts/web` on disk, `URL@REVISION:charts/web` in git.
    pub fn label(&self, path: &str) -> String {
        self.cursor.label(path)
    }

    /// The current folder, with no `..` or link in it. On disk it starts with `/`, and otherwise it is
    /// the path from the top.
    pub fn real_path(&self) -> String {
        self.cursor.real_path()
    }

    /// Tells an absent path from one that cannot be read, which is an error. To confuse the two
    /// would prune what the path holds.
    pub fn kind(&self, path: &str) -> Result<Kind, Error> {
        Ok(match self.cursor.find(path)? {
            Some(Found::File(_)) => Kind::File,
            Some(Found::Folder(_)) => Kind::Folder,
            None => Kind::Absent,
        })
    }

    /// The bytes of a file. One that is absent, or larger than the limit, is an error.
    pub fn read(&self, path: &str) -> Result<Bytes, Error> {
        let label = self.label(path);
        match self.cursor.find(path)? {
            Some(Found::File(file)) => file.read(&label),
            Some(Found::Folder(_)) => {
                Err(Error::invalid(format!("{label} is a folder, not a file")))
            }
            None => Err(absent(&label)),
        }
    }

    /// The names directly in a folder, sorted.
    pub fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        self.enter(folder)?.directory().names()
    }

    /// Every file under a folder, by its path from that folder. `.git` is left out.
    pub fn files(&self, folder: &str) -> Result<BTreeMap<String, Bytes>, Error> {
        collect::files(&self.enter(folder)?, Deadline::after(limits::FETCH_TIME))
    }

    /// The same tree with `folder` as its current folder. The root stays, so `..` still leads up.
    pub fn subtree(&self, folder: &str) -> Result<Self, Error> {
        Ok(Self {
            cursor: self.enter(folder)?,
            commit: self.commit.clone(),
        })
    }

    /// The id of a file, or of all that [`Tree::files`] gives for a folder; `None` when absent.
    ///
    /// In git this reads no file, unless the folder holds a symbolic link or a submodule.
    pub fn content_id(&self, path: &str) -> Result<Option<ContentId>, Error> {
        let mut hash = Sha256::new();
        match self.cursor.find(path)? {
            None => return Ok(None),
            Some(Found::File(File::Git(blob))) => hash.update(blob.id()),
            Some(Found::File(file)) => {
                hash.update(b"file");
                hash.update(file.read(&self.label(path))?);
            }
            Some(Found::Folder(cursor)) => hash_folder(&cursor, &mut hash)?,
        }
        Ok(Some(ContentId(hash.finalize().into())))
    }

    fn enter(&self, path: &str) -> Result<Cursor, Error> {
        let label = self.label(path);
        match self.cursor.find(path)? {
            Some(Found::Folder(cursor)) => Ok(cursor),
            Some(Found::File(_)) => Err(Error::invalid(format!("{label} is a file, not a folder"))),
            None => Err(absent(&label)),
        }
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tree").field(&self.label(".")).finish()
    }
}

fn hash_folder(cursor: &Cursor, hash: &mut Sha256) -> Result<(), Error> {
    if let Directory::Git(folder) = cursor.directory()
        && folder.is_self_contained()?
    {
        hash.update(folder.id());
        return Ok(());
    }
    for (path, bytes) in collect::files(cursor, Deadline::after(limits::FETCH_TIME))? {
        for part in [path.as_bytes(), &bytes] {
            hash.update((part.len() as u64).to_be_bytes());
            hash.update(part);
        }
    }
    Ok(())
}

fn absent(label: &str) -> Error {
    Error::not_found(format!("{label} does not exist"))
}

fn real_folder(path: &Path) -> Result<PathBuf, Error> {
    let path = if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    };
    let real = path.canonicalize().map_err(|e| Error::io(path, &e))?;
    if !real.is_dir() {
        let path = path.display();
        return Err(Error::invalid(format!("{path} is a file, not a folder")));
    }
    Ok(real)
}

fn prefix(folder: &Path) -> String {
    match folder.to_string_lossy().as_ref() {
        "" | "." | "./" => String::new(),
        path => format!("{}/", path.trim_end_matches('/')),
    }
}
