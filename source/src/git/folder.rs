//! Presents the trees and blobs of a commit as the folders and files of a [`Tree`](crate::Tree). A
//! submodule is opened only when a path leads into it.

use std::sync::Arc;

use bytes::Bytes;
use git2::Oid;

use super::listing::Entry;
use super::{Repository, submodule};
use crate::error::printable;
use crate::tree::{Directory, File, GitFile, GitFolder, Node};
use crate::{Error, limits};

const TREE: i32 = 0o040_000;
const LINK: i32 = 0o120_000;
const SUBMODULE: i32 = 0o160_000;

pub(super) struct Folder {
    repository: Repository,
    id: Oid,
    /// The commit's top folder, where `.gitmodules` is.
    top: Oid,
    /// From `top`; empty, or ending in a slash.
    path: Arc<str>,
}

struct Blob {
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

    fn label(&self, name: &str) -> String {
        let path = printable(&format!("{}{name}", self.path));
        format!("{path} of {}", self.repository.label())
    }

    fn node(&self, name: &str, Entry { id, mode }: Entry) -> Result<Node, Error> {
        let repository = self.repository.clone();
        Ok(match mode {
            TREE => Node::Directory(Directory::Git(Arc::new(Self {
                repository,
                id,
                top: self.top,
                path: format!("{}{name}/", self.path).into(),
            }))),
            SUBMODULE => {
                let path = format!("{}{name}", self.path);
                let module = submodule::open(&repository, self.top, &path, id)?;
                Node::Directory(Directory::Git(Arc::new(Self::top(&module, id)?)))
            }
            LINK => {
                let label = format!("the symbolic link {}", self.label(name));
                let target = repository.blob(id, limits::LINK_BYTES, &label)?;
                Node::Link(String::from_utf8_lossy(&target).into_owned())
            }
            _ => Node::File(File::Git(Box::new(Blob { repository, id }))),
        })
    }

    fn holds_only_files(&self, tree: Oid, depth: usize) -> Result<bool, Error> {
        if self.repository.plain_trees().contains(&tree) {
            return Ok(true);
        }
        let entries: Vec<_> = self.repository.listing(tree)?.values().copied().collect();
        for Entry { id, mode } in entries {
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

impl GitFolder for Folder {
    fn id(&self) -> &[u8] {
        self.id.as_bytes()
    }

    fn names(&self) -> Result<Vec<String>, Error> {
        let text = |name: &Vec<u8>| {
            String::from_utf8(name.clone()).map_err(|_| {
                let label = self.label(&String::from_utf8_lossy(name));
                Error::invalid(format!("the name {label} is not UTF-8"))
            })
        };
        self.repository.listing(self.id)?.keys().map(text).collect()
    }

    fn child(&self, name: &str) -> Result<Option<Node>, Error> {
        let entry = self
            .repository
            .listing(self.id)?
            .get(name.as_bytes())
            .copied();
        entry.map(|entry| self.node(name, entry)).transpose()
    }

    fn is_self_contained(&self) -> Result<bool, Error> {
        self.holds_only_files(self.id, 0)
    }
}

impl GitFile for Blob {
    fn id(&self) -> &[u8] {
        self.id.as_bytes()
    }

    fn size(&self) -> Result<u64, Error> {
        self.repository.size(self.id)
    }

    fn read(&self, label: &str) -> Result<Bytes, Error> {
        self.repository.blob(self.id, limits::FILE_BYTES, label)
    }
}
