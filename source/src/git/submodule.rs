//! Finds the repository that holds a submodule's commit. It is fetched if its parent was, and
//! otherwise looked for in the user's checkout.

use std::time::Duration;

use git2::Oid;

use super::gitmodules::{self, Submodule};
use super::location::{self, Location};
use super::{GitFetch, Repository};
use crate::fetch::Fetch;
use crate::{Class, Error, Fetcher, Remote, address, limits};

/// Where a repository was fetched from.
pub(super) struct Origin {
    pub(super) fetcher: Fetcher,
    pub(super) remote: Remote,
}

pub(super) fn open(
    parent: &Repository,
    top: Oid,
    path: &str,
    commit: Oid,
) -> Result<Repository, Error> {
    if let Some(module) = parent.modules().get(&commit) {
        return Ok(module.clone());
    }
    let module = find(parent, &declared(parent, top, path)?, commit)?;
    parent.modules().insert(commit, module.clone());
    Ok(module)
}

fn find(parent: &Repository, declared: &Submodule, commit: Oid) -> Result<Repository, Error> {
    let (path, label) = (&declared.path, parent.label());
    if let Some(origin) = parent.origin() {
        return origin.fetch(&declared.url, commit).map_err(|error| {
            let url = address::label(&declared.url);
            error.within(&format!(
                "cannot fetch submodule {path} of {label} from {url}"
            ))
        });
    }
    let places = parent.with(|git| {
        let stored = [git.path(), git.commondir()].map(|p| p.join("modules").join(&declared.name));
        let checked_out = git.workdir().map(|top| top.join(path));
        Ok(stored.into_iter().chain(checked_out).collect::<Vec<_>>())
    })?;
    let mut modules = places.iter().filter_map(|p| Repository::open(p).ok());
    modules.find(|module| module.has(commit)).ok_or_else(|| {
        Error::not_found(format!(
            "submodule {path} of {label} lacks commit {commit}; run `git submodule update --init --recursive`"
        ))
    })
}

impl Origin {
    fn fetch(&self, url: &str, commit: Oid) -> Result<Repository, Error> {
        let remote = self.remote_of(url)?;
        GitFetch::new(&Fetch::new(&self.fetcher, &remote, Duration::ZERO))?.holding(commit)
    }

    /// Whoever can commit can write this URL, so it gets neither our files nor our credentials.
    fn remote_of(&self, url: &str) -> Result<Remote, Error> {
        let is_relative = url.starts_with("./") || url.starts_with("../");
        // A mirror is the user's own choice, so it may be on this machine.
        if let Some(url) = self
            .fetcher
            .mirror_of(url)
            .filter(|it| !is_relative && !it.contains(".."))
        {
            let is_home =
                Location::parse(&self.remote.url)?.shares_server_with(&Location::parse(&url)?);
            let credentials = &self.remote.credentials;
            let credentials = if is_home {
                credentials.clone()
            } else {
                credentials.trust_only()
            };
            return Ok(Remote { url, credentials });
        }
        let url = if is_relative {
            location::join(&self.remote.url, url)
        } else {
            url.to_owned()
        };
        let (home, there) = (Location::parse(&self.remote.url)?, Location::parse(&url)?);
        if matches!(there, Location::Local(_)) && !matches!(home, Location::Local(_)) {
            let message = "a repository on a server cannot name one on this machine";
            return Err(Error::new(Class::Forbidden, message));
        }
        let credentials = if home.shares_server_with(&there) {
            self.remote.credentials.clone()
        } else {
            self.remote.credentials.trust_only()
        };
        Ok(Remote { url, credentials })
    }
}

fn declared(parent: &Repository, top: Oid, path: &str) -> Result<Submodule, Error> {
    let label = parent.label();
    let absent = || Error::invalid(format!("submodule {path} of {label} is not in .gitmodules"));
    let listing = parent.listing(top)?;
    let file = listing.get(b".gitmodules".as_slice()).ok_or_else(absent)?;
    let text = parent.blob(
        file.id,
        limits::GITMODULES_BYTES,
        &format!(".gitmodules of {label}"),
    )?;
    let mut modules = gitmodules::parse(&String::from_utf8_lossy(&text)).into_iter();
    modules
        .find(|module| module.path == path)
        .ok_or_else(absent)
}
