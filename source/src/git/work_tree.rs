//! A checkout on this machine: which repository it is a clone of, and what its revisions name.
//!
//! A comparison of two releases asks this, so that it reads a pull request where it lies and not
//! from the server, which has not seen it yet.

use std::path::{Path, PathBuf};

use git2::{Delta, ErrorCode, Oid};

use super::Repository;
use super::identity::Identity;
use super::refs::is_id;
use crate::credentials::{GitConfig, User};
use crate::deadline::Deadline;
use crate::{Class, Error, Fetcher};

/// The work tree of a git repository, linked ones included. Clones are cheap.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WorkTree {
    pub repository: Repository,
    /// Absolute, with no symbolic link in it.
    pub top: PathBuf,
    /// From `top` to the folder that was asked about, `/`-separated.
    pub folder: String,
    /// The remotes whose branches count, the likeliest first.
    remotes: Vec<String>,
}

impl WorkTree {
    /// `None` if `folder` is in no work tree. One that cannot be opened is an error.
    pub fn around(folder: &Path) -> Result<Option<Self>, Error> {
        let (repository, folder) = match Repository::containing(folder) {
            Err(error) if error.class() == Class::NotFound => return Ok(None),
            found => found?,
        };
        let urls = remote_urls(&settings(&repository)?);
        let mut remotes: Vec<_> = urls.into_iter().map(|(name, _)| name).collect();
        remotes.sort_by_key(|name| name != "origin");
        let top = repository.with(|git| Ok(git.workdir().unwrap_or(git.path()).to_owned()))?;
        Ok(Some(Self {
            top: top.canonicalize().map_err(|e| Error::io(&top, &e))?,
            repository,
            folder,
            remotes,
        }))
    }

    /// This checkout, if it is the repository at `url` or has it as a remote, however either is
    /// spelled. In what it gives, a branch is looked for at that remote first.
    pub fn as_clone_of(&self, url: &str, fetcher: &Fetcher) -> Result<Option<Self>, Error> {
        let options = fetcher.options();
        let user = User::new(&options.environment, Deadline::of(options));
        let own = settings(&self.repository)?;
        let config = GitConfig::load(user)?.with(own.clone());
        let spellings = |url: &str, start: &Path| {
            [url, &config.rewrite(url)].map(|url| Identity::of(url, start, user))
        };
        let wanted = spellings(url, Path::new("."));
        let is_wanted = |url: &str| {
            let found = spellings(url, &self.top);
            (found.iter().flatten()).any(|a| wanted.iter().flatten().any(|b| a.is(b)))
        };
        let mut remotes = remote_urls(&own);
        remotes.retain(|(_, url)| is_wanted(url));
        let is_clone = !remotes.is_empty() || is_wanted(&self.top.to_string_lossy());
        let mut clone = self.clone();
        (clone.remotes).sort_by_key(|name| remotes.iter().all(|(wanted, _)| wanted != name));
        Ok(is_clone.then_some(clone))
    }

    /// The commit of anything that `git rev-parse` takes, or of a branch that only a remote has.
    pub fn commit(&self, revision: &str) -> Result<Option<String>, Error> {
        let remote = self.remotes.iter().map(|name| format!("{name}/{revision}"));
        self.first([revision.to_owned()].into_iter().chain(remote))
    }

    /// The tip of a branch, as the remote last had it or else as it is here. `None` asks for the
    /// remote's default branch.
    pub fn tip(&self, branch: Option<&str>) -> Result<Option<String>, Error> {
        let name = branch.unwrap_or("HEAD");
        let remote = self.remotes.first();
        let remote = remote.map(|remote| format!("refs/remotes/{remote}/{name}"));
        let local = branch.map(|name| format!("refs/heads/{name}"));
        self.first(remote.into_iter().chain(local))
    }

    /// Whether HEAD is on this branch.
    pub fn is_on(&self, branch: &str) -> Result<bool, Error> {
        self.repository.with(|git| {
            let (head, wanted) = (git.find_reference("HEAD")?, format!("refs/heads/{branch}"));
            Ok(head.symbolic_target_bytes() == Some(wanted.as_bytes()))
        })
    }

    /// Whether `commit` is `tip` or comes before it. Both are whole ids.
    pub fn leads_to(&self, commit: &str, tip: &str) -> Result<bool, Error> {
        self.repository.with(|git| {
            let (commit, tip): (Oid, Oid) = (commit.parse()?, tip.parse()?);
            Ok(commit == tip || git.graph_descendant_of(tip, commit)?)
        })
    }

    /// Whether it was cloned with only part of its history.
    pub fn is_shallow(&self) -> Result<bool, Error> {
        self.repository.with(|git| Ok(git.is_shallow()))
    }

    /// Whether git's index has the file at this path from `top`.
    pub fn tracks(&self, path: &str) -> Result<bool, Error> {
        self.repository.with(|git| {
            let index = git.index()?;
            Ok(index.iter().any(|entry| entry.path == path.as_bytes()))
        })
    }

    /// The paths from `top` of the files that a commit has and the work tree no longer does.
    pub fn removed_since(&self, commit: &str) -> Result<Vec<String>, Error> {
        self.repository.with(|git| {
            let then = git.find_commit(commit.parse()?)?.tree()?;
            let diff = git.diff_tree_to_workdir_with_index(Some(&then), None)?;
            let removed = diff.deltas().filter(|it| it.status() == Delta::Deleted);
            let paths = removed.filter_map(|it| Some(it.old_file().path()?.to_str()?.to_owned()));
            Ok(paths.collect())
        })
    }

    /// Says that a revision is not here, and how to fetch it.
    pub fn lacks(&self, revision: &str) -> Error {
        let top = self.top.display();
        let absent = format!("{top} has no branch, tag or commit `{revision}`");
        let Some(likeliest) = self.remotes.first() else {
            return Error::not_found(format!("{absent}; `git log --oneline --all` shows them"));
        };
        let is_shallow = match self.is_shallow() {
            Ok(is_shallow) => is_shallow,
            Err(error) => return error,
        };
        let named = revision.split_once('/');
        let named = named.filter(|(remote, _)| self.remotes.iter().any(|name| name == remote));
        let (remote, name) = named.unwrap_or((likeliest, revision));
        // A clone of one branch fetches no other unless it is told where to keep it.
        let branch = format!("`git fetch {remote} {name}:refs/remotes/{remote}/{name}`");
        let fetch = if name.contains(['~', '^']) || (is_id(name) && name.len() < 40) {
            let depth = if is_shallow { " --unshallow" } else { "" };
            format!("`git fetch{depth} {remote}`")
        } else if is_id(name) {
            format!("`git fetch {remote} {name}`")
        } else if named.is_some() {
            branch
        } else {
            format!("{branch}, or for a tag `git fetch {remote} tag {name}`")
        };
        let why = if is_shallow {
            "it is a shallow clone, so "
        } else {
            ""
        };
        Error::not_found(format!("{absent}; {why}run {fetch}"))
    }

    fn first(&self, revisions: impl Iterator<Item = String>) -> Result<Option<String>, Error> {
        for revision in revisions {
            let found = self.repository.with(|git| {
                let object = git.revparse_single(&revision);
                Ok(object.and_then(|object| Ok(object.peel_to_commit()?.id())))
            })?;
            match found {
                Ok(commit) => return Ok(Some(commit.to_string())),
                Err(e) if matches!(e.code(), ErrorCode::NotFound | ErrorCode::UnbornBranch) => {}
                Err(error) => {
                    let (top, reason) = (self.top.display(), error.message());
                    let message = format!("revision `{revision}` of {top}: {reason}");
                    return Err(Error::invalid(message));
                }
            }
        }
        Ok(None)
    }
}

impl Fetcher {
    /// Whether two URLs lead to one git repository, over whichever protocol.
    pub fn is_same_repository(&self, one: &str, other: &str) -> bool {
        let user = User::new(&self.options().environment, Deadline::of(self.options()));
        let identity = |url| Identity::of(url, Path::new("."), user);
        (identity(one).zip(identity(other))).is_some_and(|(one, other)| one.is(&other))
    }
}

/// The repository's remotes and rules for rewriting URLs, as they are written.
fn settings(repository: &Repository) -> Result<Vec<(String, String)>, Error> {
    repository.with(|git| {
        let mut found = Vec::new();
        git.config()?.entries(None)?.for_each(|entry| {
            let name = String::from_utf8_lossy(entry.name_bytes());
            if entry.has_value() && (name.starts_with("remote.") || name.starts_with("url.")) {
                let value = String::from_utf8_lossy(entry.value_bytes());
                found.push((name.into_owned(), value.into_owned()));
            }
        })?;
        Ok(found)
    })
}

/// Each remote's name with each of its URLs.
fn remote_urls(settings: &[(String, String)]) -> Vec<(String, String)> {
    let remote = |(key, url): &(String, String)| {
        let (name, field) = key.strip_prefix("remote.")?.rsplit_once('.')?;
        matches!(field, "url" | "pushurl").then(|| (name.to_owned(), url.clone()))
    };
    settings.iter().filter_map(remote).collect()
}
