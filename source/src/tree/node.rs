//! The entries of a folder, with symbolic links not yet followed.

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::git::{Blob, Folder};
use crate::{Error, limits};

pub(crate) enum Node {
    File(File),
    Directory(Directory),
    Link(String),
}

pub(crate) enum File {
    Disk(PathBuf),
    Git(Blob),
}

#[derive(Clone)]
pub(crate) enum Directory {
    Disk(PathBuf),
    Git(Folder),
}

impl File {
    pub(super) fn read(&self, label: &str) -> Result<Bytes, Error> {
        match self {
            Self::Disk(path) => read_from_disk(path, label),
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

fn read_from_disk(path: &Path, label: &str) -> Result<Bytes, Error> {
    let failed = |error| Error::io(Path::new(label), &error);
    let metadata = fs::metadata(path).map_err(failed)?;
    // Opening a pipe or a device could block for ever.
    if !metadata.is_file() {
        return Err(Error::invalid(format!("{label} is not a regular file")));
    }
    if metadata.len() > limits::FILE_BYTES {
        return Err(limits::too_large(label, limits::FILE_BYTES));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let mut file = fs::File::open(path).map_err(failed)?;
    file.read_to_end(&mut bytes).map_err(failed)?;
    Ok(bytes.into())
}
