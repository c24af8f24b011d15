//! Finding the repository that holds a submodule's commit.

use std::path::Path;
use std::time::Duration;

use git2::Oid;

use super::location::{self, Location};
use super::{Fetch, Repository};
use crate::job::Job;
use crate::{Class, Error, Fetcher, Remote, address};

/// Where a repository was fetched from.
pub(super) struct Origin {
    pub(super) fetcher: Fetcher,
    pub(super) remote: Remote,
}

/// What `.gitmodules` says of one submodule.
#[derive(Debug, Default, PartialEq)]
struct Declared {
    name: String,
    path: String,
    url: String,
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

fn find(parent: &Repository, declared: &Declared, commit: Oid) -> Result<Repository, Error> {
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
        Fetch::new(&Job::new(&self.fetcher, &remote, Duration::ZERO))?.holding(commit)
    }

    /// Whoever can commit can write this URL, so it gets neither our files nor our credentials.
    fn remote_of(&self, url: &str) -> Result<Remote, Error> {
        let url = match url.starts_with("./") || url.starts_with("../") {
            true => location::join(&self.remote.url, url),
            false => url.to_owned(),
        };
        let (home, there) = (Location::parse(&self.remote.url)?, Location::parse(&url)?);
        if matches!(there, Location::Local(_)) && !matches!(home, Location::Local(_)) {
            let message = "a repository on a server cannot name one on this machine";
            return Err(Error::new(Class::Forbidden, message));
        }
        let credentials = match home.shares_server_with(&there) {
            true => self.remote.credentials.clone(),
            false => self.remote.credentials.trust_only(),
        };
        Ok(Remote { url, credentials })
    }
}

fn declared(parent: &Repository, top: Oid, path: &str) -> Result<Declared, Error> {
    let text = parent.with(|git| {
        let Ok(entry) = git.find_tree(top)?.get_path(Path::new(".gitmodules")) else {
            return Ok(String::new());
        };
        Ok(String::from_utf8_lossy(git.find_blob(entry.id())?.content()).into_owned())
    })?;
    let found = parse(&text).into_iter().find(|module| module.path == path);
    found.ok_or_else(|| {
        let parent = parent.label();
        Error::invalid(format!(
            "submodule {path} of {parent} is not in .gitmodules"
        ))
    })
}

// libgit2 reads configuration only from disk, and would follow `include` lines in it.
fn parse(text: &str) -> Vec<Declared> {
    let mut modules = Vec::new();
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[') {
            let name = header.split('"').nth(1).unwrap_or_default().to_owned();
            modules.push(Declared {
                name,
                ..Declared::default()
            });
        } else if let (Some(module), Some((key, rest))) = (modules.last_mut(), line.split_once('='))
        {
            match key.trim().to_ascii_lowercase().as_str() {
                "path" => module.path = value(rest).trim_end_matches('/').to_owned(),
                "url" => module.url = value(rest),
                _ => {}
            }
        }
    }
    modules.retain(|module| !module.name.split('/').any(|n| matches!(n, "" | "..")));
    modules
}

fn value(text: &str) -> String {
    let (mut value, mut quoted, mut characters) = (String::new(), false, text.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => quoted = !quoted,
            '\\' => value.extend(characters.next()),
            '#' | ';' if !quoted => break,
            _ => value.push(character),
        }
    }
    value.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gitmodules_is_read_with_quotes_and_comments() {
        let text = "# top\n[submodule \"a b\"]\r\n\tPath = \"x;y\" ; why\n\turl=../a.git\n\
                    [submodule \"../up\"]\npath = up\nurl = u\n[core]\npath = z\n";
        let expected = Declared {
            name: "a b".into(),
            path: "x;y".into(),
            url: "../a.git".into(),
        };
        assert_eq!(parse(text), [expected]);
    }
}
