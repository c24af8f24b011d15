//! A git repository on this machine, either the user's own or one in the cache. It resolves
//! revisions, walks history and gives the files of a commit.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use git2::{ErrorCode, Oid, RepositoryOpenFlags, Sort};

use super::Folder;
use super::listing::{Listing, Listings};
use super::submodule::Origin;
use crate::cache::LockedFolder;
use crate::{Class, Error, Tree, limits};

/// A git repository on this machine. Clones are cheap and share one handle.
#[derive(Clone)]
pub struct Repository(Arc<Shared>);

struct Shared {
    git: Mutex<git2::Repository>,
    label: String,
    listings: Mutex<Listings>,
    /// Trees already seen to hold no link and no submodule.
    plain_trees: Mutex<HashSet<Oid>>,
    /// Submodules already opened, by their commit.
    modules: Mutex<HashMap<Oid, Repository>>,
    origin: Option<Origin>,
    _held: Option<LockedFolder>,
}

/// One commit of a [`Repository::history`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    /// The full id, in hex.
    pub id: String,
    /// The first paragraph of its message, on one line.
    pub subject: String,
}

impl Repository {
    /// Opens the top of a work tree, or a git directory. Anything else is [`Class::NotFound`].
    pub fn open(path: &Path) -> Result<Self, Error> {
        let git = git2::Repository::open(path)
            .map_err(|error| unopened(path, &error, "is not a git repository or git directory"))?;
        Ok(Self::new(git, path.display().to_string(), None, None))
    }

    /// The work tree around a file or folder, and the `/`-separated path from its top to there.
    pub fn containing(path: &Path) -> Result<(Self, String), Error> {
        let real = path.canonicalize().map_err(|e| Error::io(path, &e))?;
        let start = real.ancestors().find(|p| p.is_dir()).unwrap_or(&real);
        let outside = "is not in a git work tree, so it has no revisions";
        let git =
            git2::Repository::open_ext(start, RepositoryOpenFlags::empty(), [] as [&OsStr; 0])
                .map_err(|error| unopened(path, &error, outside))?;
        let top = git.workdir().and_then(|top| top.canonicalize().ok());
        let inside = top.as_ref().and_then(|top| real.strip_prefix(top).ok());
        let (Some(top), Some(inside)) = (&top, inside) else {
            return Err(Error::not_found(format!("{} {outside}", path.display())));
        };
        let inside = inside.to_string_lossy().into_owned();
        Ok((
            Self::new(git, top.display().to_string(), None, None),
            inside,
        ))
    }

    /// A repository that a URL led to, whose submodules can be fetched in turn.
    pub(super) fn fetched(
        path: &Path,
        label: String,
        origin: Origin,
        held: Option<LockedFolder>,
    ) -> Result<Self, Error> {
        // A mistyped URL reads as a path, and may hold a password that the label leaves out.
        let git = git2::Repository::open(path)
            .map_err(|error| unopened(Path::new(&label), &error, "is not a git repository"))?;
        Ok(Self::new(git, label, Some(origin), held))
    }

    fn new(
        git: git2::Repository,
        label: String,
        origin: Option<Origin>,
        held: Option<LockedFolder>,
    ) -> Self {
        // Objects are hashed as they are fetched. Like git, do not hash them again on each read.
        git2::opts::strict_hash_verification(false);
        Self(Arc::new(Shared {
            git: Mutex::new(git),
            label,
            listings: Mutex::default(),
            plain_trees: Mutex::default(),
            modules: Mutex::default(),
            origin,
            _held: held,
        }))
    }

    /// Whether this is a git directory with no work tree.
    pub fn is_bare(&self) -> bool {
        self.git().is_bare()
    }

    /// The files at anything `git rev-parse` takes, or at a branch that only `origin` has.
    pub fn tree(&self, revision: &str) -> Result<Tree, Error> {
        self.tree_of(self.resolve(revision)?, revision)
    }

    pub(super) fn tree_of(&self, commit: Oid, revision: &str) -> Result<Tree, Error> {
        let id = commit.to_string();
        let shown = if revision == id { &id[..12] } else { revision };
        let label = format!("{}@{shown}:", self.label());
        Ok(Tree::of_commit(Folder::top(self, commit)?, id, label))
    }

    /// The names of all tags, sorted.
    pub fn tags(&self) -> Result<Vec<String>, Error> {
        let mut tags = Vec::new();
        self.with(|git| {
            git.tag_foreach(|_, name| {
                let name = String::from_utf8_lossy(name);
                tags.extend(name.strip_prefix("refs/tags/").map(str::to_owned));
                true
            })
        })?;
        tags.sort_unstable();
        Ok(tags)
    }

    /// The names of its own branches and of those of `origin`, sorted.
    pub fn branches(&self) -> Result<Vec<String>, Error> {
        let mut branches = Vec::new();
        self.with(|git| {
            for reference in git.references()? {
                let name = String::from_utf8_lossy(reference?.name_bytes()).into_owned();
                let prefixes = ["refs/heads/", "refs/remotes/origin/"];
                branches.extend(
                    prefixes
                        .iter()
                        .find_map(|it| name.strip_prefix(it))
                        .map(str::to_owned),
                );
            }
            Ok(())
        })?;
        branches.sort_unstable();
        branches.dedup();
        Ok(branches)
    }

    /// `since`, then each commit of `until` that `since` lacks, parents before children.
    pub fn history(&self, since: &str, until: &str) -> Result<Vec<Commit>, Error> {
        let (first, last) = (self.resolve(since)?, self.resolve(until)?);
        let cut_short =
            self.with(|git| Ok(git.is_shallow() && git.merge_base(first, last).is_err()))?;
        if cut_short {
            return Err(Error::invalid(format!(
                "{} is a shallow clone without the history from {since} to {until}; run `git fetch --unshallow`",
                self.label()
            )));
        }
        self.with(|git| {
            let mut walk = git.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME | Sort::REVERSE)?;
            walk.push(last)?;
            walk.hide(first)?;
            let ids = [Ok(first)].into_iter().chain(walk);
            ids.map(|id| describe(git, id?)).collect()
        })
    }

    pub(super) fn resolve(&self, revision: &str) -> Result<Oid, Error> {
        let git = self.git();
        let commit = |spec: &str| Ok(git.revparse_single(spec)?.peel_to_commit()?.id());
        commit(revision)
            .or_else(|error: git2::Error| commit(&format!("origin/{revision}")).map_err(|_| error))
            .map_err(|error| self.unresolved(revision, &error, git.is_shallow()))
    }

    fn unresolved(&self, revision: &str, error: &git2::Error, shallow: bool) -> Error {
        let label = self.label();
        if !matches!(error.code(), ErrorCode::NotFound | ErrorCode::UnbornBranch) {
            let reason = error.message();
            return Error::invalid(format!("revision `{revision}` of {label}: {reason}"));
        }
        let hint = if shallow {
            "; it is a shallow clone, so run `git fetch --unshallow --tags`"
        } else {
            ""
        };
        Error::not_found(format!(
            "{label} has no branch, tag or commit `{revision}`{hint}"
        ))
    }

    pub(super) fn has(&self, commit: Oid) -> bool {
        self.git().find_commit(commit).is_ok()
    }

    pub(super) fn label(&self) -> &str {
        &self.0.label
    }

    pub(super) fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }

    pub(super) fn listing(&self, tree: Oid) -> Result<Arc<Listing>, Error> {
        let listing = self.with(|git| {
            let listings = self.0.listings.lock();
            listings
                .unwrap_or_else(PoisonError::into_inner)
                .get(git, tree)
        })?;
        listing.ok_or_else(|| {
            let (label, limit) = (self.label(), limits::FOLDER_ENTRIES);
            Error::invalid(format!("a folder of {label} has more than {limit} entries"))
        })
    }

    /// Unpacks nothing.
    pub(super) fn size(&self, blob: Oid) -> Result<u64, Error> {
        self.with(|git| Ok(git.odb()?.read_header(blob)?.0 as u64))
    }

    pub(super) fn blob(&self, id: Oid, limit: u64, label: &str) -> Result<Bytes, Error> {
        if self.size(id)? > limit {
            return Err(limits::too_large(label, limit));
        }
        self.with(|git| Ok(Bytes::copy_from_slice(git.odb()?.read(id)?.data())))
    }

    pub(super) fn modules(&self) -> MutexGuard<'_, HashMap<Oid, Self>> {
        self.0
            .modules
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn plain_trees(&self) -> MutexGuard<'_, HashSet<Oid>> {
        let trees = self.0.plain_trees.lock();
        trees.unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads objects. One that is missing is a broken repository, never an absent file.
    pub(super) fn with<T>(
        &self,
        read: impl FnOnce(&git2::Repository) -> Result<T, git2::Error>,
    ) -> Result<T, Error> {
        read(&self.git()).map_err(|error| {
            let hint = match error.code() {
                ErrorCode::NotFound => "; is it a partial clone?",
                _ => "",
            };
            let message = format!("cannot read {}: {}{hint}", self.label(), error.message());
            Error::new(Class::Internal, message)
        })
    }

    fn git(&self) -> MutexGuard<'_, git2::Repository> {
        self.0.git.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Repository").field(&self.label()).finish()
    }
}

fn describe(git: &git2::Repository, id: Oid) -> Result<Commit, git2::Error> {
    let commit = git.find_commit(id)?;
    let subject = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default());
    Ok(Commit {
        id: id.to_string(),
        subject: subject.into_owned(),
    })
}

fn unopened(path: &Path, error: &git2::Error, absent: &str) -> Error {
    let path = path.display();
    match error.code() {
        ErrorCode::NotFound => Error::not_found(format!("{path} {absent}")),
        ErrorCode::Owner => Error::new(
            Class::Forbidden,
            format!("{}; add it to git's `safe.directory`", error.message()),
        ),
        _ => Error::invalid(format!("cannot open {path}: {}", error.message())),
    }
}
