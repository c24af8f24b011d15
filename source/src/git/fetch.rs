//! Gets the commit that a reference names, asking the server as little as possible.
//!
//! Usually only that one commit is fetched. The whole history is fetched when it is asked for, or
//! when nothing else can resolve the reference, as with `main~2` or an abbreviated id.

use std::time::Duration;

use git2::Oid;

use super::location::Location;
use super::refs::{Refs, Tip, is_id, whole_id};
use super::submodule::Origin;
use super::upload_pack::UploadPack;
use super::{Repository, store};
use crate::cache::LockedFolder;
use crate::credentials::GitConfig;
use crate::digest::Digest;
use crate::fetch::{Fetch, or_last_known};
use crate::request::{is_release, unfetched};
use crate::{Class, Error, Fetcher, Reference, Remote, Tree, address};

impl Fetcher {
    /// The files of one commit. Submodules are fetched when a path leads into them.
    pub fn git(
        &self,
        remote: &Remote,
        reference: Reference<'_>,
        max_age: Duration,
    ) -> Result<Tree, Error> {
        let remote = &self.mirrored(remote);
        let fetch = Fetch::new(self, remote, max_age);
        let tree = GitFetch::new(&fetch).and_then(|git| git.tree(reference));
        tree.map_err(|error| unfetched(&error, remote))
    }

    /// Every branch and tag, with all their history.
    pub fn git_history(&self, remote: &Remote, max_age: Duration) -> Result<Repository, Error> {
        let remote = &self.mirrored(remote);
        let fetch = Fetch::new(self, remote, max_age);
        let history =
            GitFetch::new(&fetch).and_then(|git| self.cache().making_room(|| git.history()));
        history.map_err(|error| unfetched(&error, remote))
    }
}

impl Remote {
    /// Whether `url` is a git repository on the same server, which may be given these credentials.
    pub fn shares_server_with(&self, url: &str) -> bool {
        let both = Location::parse(&self.url)
            .ok()
            .zip(Location::parse(url).ok());
        both.is_some_and(|(home, there)| home.shares_server_with(&there))
    }
}

pub(super) struct GitFetch<'a> {
    fetch: &'a Fetch<'a>,
    location: Location,
}

/// A commit, where it is held, and what to call it.
struct Found(Repository, Oid, String);

impl<'a> GitFetch<'a> {
    pub(super) fn new(fetch: &'a Fetch<'a>) -> Result<Self, Error> {
        let url = &fetch.remote.url;
        let location = match fetch.user() {
            Some(user) => Location::parse(&GitConfig::load(user)?.rewrite(url))?,
            None => Location::parse(url)?,
        };
        if matches!(location, Location::Local(_)) && fetch.user().is_none() {
            let message = "the controller reads no repository on its own disk; use https or ssh";
            return Err(Error::new(Class::Forbidden, message));
        }
        Ok(Self { fetch, location })
    }

    fn tree(&self, reference: Reference<'_>) -> Result<Tree, Error> {
        let Found(repository, commit, name) =
            self.fetch.cache().making_room(|| self.find(reference))?;
        repository.tree_of(commit, &name)
    }

    pub(super) fn holding(&self, commit: Oid) -> Result<Repository, Error> {
        let find = || self.find(Reference::Commit(&commit.to_string()));
        Ok(self.fetch.cache().making_room(find)?.0)
    }

    /// A commit that was fetched by a branch, or by another tag, came without this tag's object.
    pub(super) fn holding_tag(
        &self,
        of_commit: &Repository,
        tip: Tip,
    ) -> Result<Repository, Error> {
        if of_commit.size(tip.object).is_ok() {
            return Ok(of_commit.clone());
        }
        let _guard = self.fetch.lock_key(&self.key(&[]))?;
        let key = self.snapshot_key(tip.object);
        let fetch = || {
            self.open(store::snapshot(
                self.fetch,
                &key,
                &mut self.connect()?,
                tip,
            )?)
        };
        (self.cached(&key)).map_or_else(|| self.fetch.cache().making_room(fetch), Ok)
    }

    pub(super) fn is_local(&self) -> bool {
        matches!(self.location, Location::Local(_))
    }

    fn history(&self) -> Result<Repository, Error> {
        if let Location::Local(path) = &self.location {
            return Repository::fetched(path, self.label(), self.origin(), None);
        }
        let _guard = self.fetch.lock_key(&self.key(&[]))?;
        let key = self.key(&["history"]);
        let fresh = self.fetch.fresh_answer::<()>(&key);
        match fresh.and_then(|()| self.cached(&key)) {
            Some(repository) => Ok(repository),
            None => self.fetch_history(self.connect()?),
        }
    }

    fn find(&self, reference: Reference<'_>) -> Result<Found, Error> {
        let reference = match reference {
            Reference::Revision(id) if whole_id(id).is_some() => Reference::Commit(id),
            Reference::Commit(id) if !is_id(id) => {
                let message = format!("the commit `{id}` is not 4 to 40 hex digits");
                return Err(Error::invalid(message));
            }
            other => other,
        };
        if let Location::Local(_) = self.location {
            return find_in(self.history()?, reference);
        }
        let _guard = self.fetch.lock_key(&self.key(&[]))?;
        match reference {
            Reference::Commit(id) => self.commit(id),
            _ => self.movable(reference),
        }
    }

    /// For a branch, tag or range, whose commit only the server can tell.
    fn movable(&self, reference: Reference<'_>) -> Result<Found, Error> {
        let question = self.key(&["reference", &format!("{reference:?}")]);
        let recall = |(commit, name): (String, String)| {
            let commit = whole_id(&commit)?;
            Some(Found(self.cached_commit(commit)?, commit, name))
        };
        if let Some(found) = self.fetch.fresh_answer(&question).and_then(recall) {
            return Ok(found);
        }
        // A branch may be named like a version or a commit, and still moves.
        let on_branch = self.key(&["is a branch", &format!("{reference:?}")]);
        let fetched = self.connect().and_then(|server| {
            if let Reference::Revision(name) = reference {
                self.fetch
                    .remember(&on_branch, server.refs.is_branch(name))?;
            }
            let found = match server.refs.find(reference)? {
                Some((name, tip)) => Found(self.snapshot(server, tip)?, tip.commit, name),
                None => find_in(self.fetch_history(server)?, reference)?,
            };
            self.fetch
                .remember(&question, (found.1.to_string(), &found.2))?;
            Ok(found)
        });
        let is_pinned = || match reference {
            Reference::Tag(_) => true,
            Reference::Revision(name) => {
                (is_release(name) || is_id(name)) && self.fetch.any_answer(&on_branch) != Some(true)
            }
            _ => false,
        };
        or_last_known(fetched, || {
            self.fetch
                .any_answer(&question)
                .filter(|_| is_pinned())
                .and_then(recall)
        })
    }

    fn commit(&self, id: &str) -> Result<Found, Error> {
        let in_history = |repository| find_in(repository, Reference::Commit(id));
        let Some(commit) = whole_id(id) else {
            let known = self.cached(&self.key(&["history"])).map(in_history);
            return match known {
                Some(Ok(found)) => Ok(found),
                _ => in_history(self.fetch_history(self.connect()?)?),
            };
        };
        let found = |repository| Found(repository, commit, commit.to_string());
        if let Some(repository) = self.cached_commit(commit) {
            return Ok(found(repository));
        }
        let server = self.connect()?;
        let object = commit;
        let by_id = server.serves_any_commit().then_some(Tip { object, commit });
        match server.refs.at(commit).or(by_id) {
            Some(tip) => self.snapshot(server, tip).map(found),
            None => in_history(self.fetch_history(server)?),
        }
    }

    fn snapshot(&self, mut server: UploadPack, tip: Tip) -> Result<Repository, Error> {
        match self.cached_commit(tip.commit) {
            Some(repository) => Ok(repository),
            None => {
                let key = self.snapshot_key(tip.commit);
                self.open(store::snapshot(self.fetch, &key, &mut server, tip)?)
            }
        }
    }

    fn fetch_history(&self, server: UploadPack) -> Result<Repository, Error> {
        let key = self.key(&["history"]);
        let held = store::history(self.fetch, &key, server)?;
        self.fetch.remember(&key, ())?;
        self.open(held)
    }

    fn cached_commit(&self, commit: Oid) -> Option<Repository> {
        let keys = [self.snapshot_key(commit), self.key(&["history"])];
        let mut repositories = keys.iter().filter_map(|key| self.cached(key));
        repositories.find(|repository| repository.has(commit))
    }

    fn cached(&self, key: &Digest) -> Option<Repository> {
        self.open(self.fetch.cache().folder(key)?).ok()
    }

    fn open(&self, held: LockedFolder) -> Result<Repository, Error> {
        Repository::fetched(&held.path.clone(), self.label(), self.origin(), Some(held))
    }

    pub(super) fn connect(&self) -> Result<UploadPack, Error> {
        UploadPack::connect(self.fetch, &self.location)
    }

    fn origin(&self) -> Origin {
        Origin {
            fetcher: self.fetch.fetcher.clone(),
            remote: self.fetch.remote.clone(),
        }
    }

    fn label(&self) -> String {
        address::label(&self.fetch.remote.url)
    }

    fn snapshot_key(&self, commit: Oid) -> Digest {
        self.key(&["snapshot", &commit.to_string()])
    }

    pub(super) fn key(&self, parts: &[&str]) -> Digest {
        let identity = self.location.identity();
        self.fetch.key(&[&["git", &identity], parts].concat())
    }
}

/// In a repository that has all its history.
fn find_in(repository: Repository, reference: Reference<'_>) -> Result<Found, Error> {
    let (commit, name) = match reference {
        // A branch could be named like a commit, and must not stand in for it.
        Reference::Commit(id) => {
            let found = repository.with(|git| Ok(git.find_commit_by_prefix(id).map(|c| c.id())))?;
            let commit = found.map_err(|error| match error.code() {
                git2::ErrorCode::Ambiguous => {
                    Error::invalid(format!("`{id}` is ambiguous; give the whole id"))
                }
                _ => Error::not_found(format!("no branch or tag of it has the commit `{id}`")),
            })?;
            (commit, commit.to_string())
        }
        Reference::Revision(name) => (repository.resolve(name)?, name.to_owned()),
        _ => {
            let found = repository.with(Refs::of)?.find(reference)?;
            let (name, tip) = found.ok_or_else(|| Error::not_found("it has no such revision"))?;
            (tip.commit, name)
        }
    };
    Ok(Found(repository, commit, name))
}
