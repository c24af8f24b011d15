//! Finding the repository that holds a submodule's commit.

use std::path::Path;

use git2::Oid;

use super::Repository;
use crate::Error;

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
    let declared = declared(parent, top, path)?;
    let places = parent.with(|git| {
        let stored = [git.path(), git.commondir()].map(|p| p.join("modules").join(&declared.name));
        let checked_out = git.workdir().map(|top| top.join(path));
        Ok(stored.into_iter().chain(checked_out).collect::<Vec<_>>())
    })?;
    let mut modules = places.iter().filter_map(|p| Repository::open(p).ok());
    modules.find(|module| module.has(commit)).ok_or_else(|| {
        Error::not_found(format!(
            "submodule {path} of {} lacks commit {commit}; run `git submodule update --init --recursive`",
            parent.label()
        ))
    })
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
