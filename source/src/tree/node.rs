//! One entry of a folder, on disk or in git, with symbolic links not yet followed. `cursor` follows
//! them, by the same rules for both.

use std::fs;
use std::io::ErrorKind;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use crate::{Error, limits};

pub(crate) enum Node {
    File(File),
    Directory(Directory),
    Link(String),
}

pub(crate) enum File {
    Disk(PathBuf),
    Git(Box<dyn GitFile>),
}

#[derive(Clone)]
pub(crate) enum Directory {
    Disk(PathBuf),
    Git(Arc<dyn GitFolder>),
}

/// A folder of a commit or an artifact. `git` and `oci` implement this and [`GitFile`], so that trees
/// need not know how objects are stored, or that entering a submodule may fetch it.
///
/// The bounds are those that the public [`Tree`](super::Tree) has.
pub(crate) trait GitFolder: Send + Sync + RefUnwindSafe {
    /// Git's id of the tree object.
    fn id(&self) -> &[u8];

    fn names(&self) -> Result<Vec<String>, Error>;

    fn child(&self, name: &str) -> Result<Option<Node>, Error>;

    /// Whether the id covers all its content, which a link or a submodule could escape.
    fn is_self_contained(&self) -> Result<bool, Error>;
}

/// A file of a commit.
pub(crate) trait GitFile {
    /// Git's id of the blob.
    fn id(&self) -> &[u8];

    fn size(&self) -> Result<u64, Error>;

    /// `label` names the file in errors.
    fn read(&self, label: &str) -> Result<Bytes, Error>;
}

impl File {
    /// An error for a file that `read` would refuse.
    pub(super) fn size(&self, label: &str) -> Result<u64, Error> {
        let size = match self {
            Self::Disk(path) => size_on_disk(path, label)?,
            Self::Git(blob) => blob.size()?,
        };
        if size > limits::FILE_BYTES {
            return Err(limits::too_large(label, limits::FILE_BYTES));
        }
        Ok(size)
    }

    pub(super) fn read(&self, label: &str) -> Result<Bytes, Error> {
        match self {
            Self::Disk(path) => {
                self.size(label)?;
                let bytes = fs::read(path).map_err(|e| Error::io(Path::new(label), &e))?;
                Ok(bytes.into())
            }
            Self::Git(blob) => blob.read(label),
        }
    }
}

impl Directory {
    pub(super) fn child(&self, name: &str) -> Result<Option<Node>, Error> {
        match self {
            Self::Disk(path) => node_on_disk(path.join(name)),
            Self::Git(folder) => folder.child(name),
        }
    }

    pub(super) fn names(&self) -> Result<Vec<String>, Error> {
        let mut names = match self {
            Self::Disk(path) => names_on_disk(path)?,
            Self::Git(folder) => folder.names()?,
        };
        names.retain(|name| name != ".git");
        names.sort_unstable();
        Ok(names)
    }
}

fn node_on_disk(path: PathBuf) -> Result<Option<Node>, Error> {
    let metadata = match fs::symlink_metadata(&path) {
        Ok(metadata) => metadata,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(Error::io(&path, &error)),
    };
    Ok(Some(if metadata.is_symlink() {
        let target = fs::read_link(&path).map_err(|e| Error::io(&path, &e))?;
        Node::Link(target.to_string_lossy().into_owned())
    } else if metadata.is_dir() {
        Node::Directory(Directory::Disk(path))
    } else {
        Node::File(File::Disk(path))
    }))
}

fn names_on_disk(folder: &Path) -> Result<Vec<String>, Error> {
    let failed = |error| Error::io(folder, &error);
    let name = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string();
        name.map_err(|_| not_text(&entry.path()))
    };
    let entries = fs::read_dir(folder).map_err(failed)?;
    entries.map(|entry| name(entry.map_err(failed)?)).collect()
}

pub(super) fn not_text(path: &Path) -> Error {
    Error::invalid(format!("the name {} is not UTF-8", path.display()))
}

fn size_on_disk(path: &Path, label: &str) -> Result<u64, Error> {
    let metadata = fs::metadata(path).map_err(|e| Error::io(Path::new(label), &e))?;
    // Opening a pipe or a device could block for ever.
    if !metadata.is_file() {
        return Err(Error::invalid(format!("{label} is not a regular file")));
    }
    Ok(metadata.len())
}
