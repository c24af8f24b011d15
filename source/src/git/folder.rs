//! The trees and blobs of a commit.

use std::sync::Arc;

use bytes::Bytes;
use git2::Oid;

use super::{Repository, submodule};
use crate::tree::{Directory, File, Node};
use crate::{Error, limits};

const TREE: i32 = 0o040_000;
const LINK: i32 = 0o120_000;
const SUBMODULE: i32 = 0o160_000;

#[derive(Clone)]
pub(crate) struct Folder {
    repository: Repository,
    id: Oid,
    /// The commit's top folder, where `.gitmodules` is.
    top: Oid,
    /// From `top`; empty, or ending in a slash.
    path: Arc<str>,
}

pub(crate) struct Blob {
    repository: Repository,
    id: Oid,
}

impl Folder {
    pub(super) fn top(repository: &Repository, commit: Oid) -> Result<Self, Error> {
        let id = repository.with(|git| Ok(git.find_commit(commit)?.tree_id()))?;
        Ok(Self {
            repository: repository.clone(),
            id,
            top: id,
            path: "".into(),
        })
    }

    pub(crate) fn id(&self) -> &[u8] {
        self.id.as_bytes()
    }

    pub(crate) fn names(&self) -> Result<Vec<String>, Error> {
        self.repository.with(|git| {
            let tree = git.find_tree(self.id)?;
            let names = tree.iter().map(|entry| entry.name().map(str::to_owned));
            names.collect()
        })
    }

    pub(crate) fn child(&self, name: &str) -> Result<Option<Node>, Error> {
        let entry = self.repository.with(|git| {
            let tree = git.find_tree(self.id)?;
            let entry = tree.get_name_bytes(name.as_bytes());
            Ok(entry.map(|entry| (entry.id(), entry.filemode())))
        })?;
        entry
            .map(|(id, mode)| self.node(name, id, mode))
            .transpose()
    }

    fn node(&self, name: &str, id: Oid, mode: i32) -> Result<Node, Error> {
        let repository = self.repository.clone();
        Ok(match mode {
            TREE => Node::Directory(Directory::Git(Self {
                repository,
                id,
                top: self.top,
                path: format!("{}{name}/", self.path).into(),
            })),
            SUBMODULE => {
                let path = format!("{}{name}", self.path);
                let module = submodule::open(&repository, self.top, &path, id)?;
                Node::Directory(Directory::Git(Self::top(&module, id)?))
            }
            LINK => {
                let target = Blob { repository, id }.read(name)?;
                Node::Link(String::from_utf8_lossy(&target).into_owned())
            }
            _ => Node::File(File::Git(Blob { repository, id })),
        })
    }

    /// Whether the tree's id covers its content, which a link or a submodule could escape.
    pub(crate) fn is_self_contained(&self) -> Result<bool, Error> {
        self.holds_only_files(self.id, 0)
    }

    fn holds_only_files(&self, tree: Oid, depth: usize) -> Result<bool, Error> {
        if self.repository.plain_trees().contains(&tree) {
            return Ok(true);
        }
        let entries: Vec<_> = self.repository.with(|git| {
            let tree = git.find_tree(tree)?;
            Ok(tree.iter().map(|e| (e.id(), e.filemode())).collect())
        })?;
        for (id, mode) in entries {
            let plain = match mode {
                LINK | SUBMODULE => false,
                TREE => depth < limits::FOLDER_DEPTH && self.holds_only_files(id, depth + 1)?,
                _ => true,
            };
            if !plain {
                return Ok(false);
            }
        }
        self.repository.plain_trees().insert(tree);
        Ok(true)
    }
}

impl Blob {
    pub(crate) fn id(&self) -> &[u8] {
        self.id.as_bytes()
    }

    pub(crate) fn read(&self, label: &str) -> Result<Bytes, Error> {
        let bytes = self.repository.with(|git| {
            let objects = git.odb()?;
            if objects.read_header(self.id)?.0 as u64 > limits::FILE_BYTES {
                return Ok(None);
            }
            Ok(Some(Bytes::copy_from_slice(objects.read(self.id)?.data())))
        })?;
        bytes.ok_or_else(|| limits::too_large(label, limits::FILE_BYTES))
    }
}
