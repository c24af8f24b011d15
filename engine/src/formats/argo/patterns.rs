//! Finds the folders and files of a repository that Argo CD's patterns stand for.

use secateur_renderer::Wildcard;
use secateur_source::{Kind, Tree};

use crate::Error;

/// Symbolic links may lead in a circle.
const DEEPEST: usize = 32;
const MOST_ENTRIES: usize = 200_000;

pub(super) fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', '{'])
}

/// `path` as seen from `folder`, with no `.`, and with `..` only at its start. The top is `.`.
pub(super) fn join(folder: &str, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    }
}

/// The folders that match name by name. Hidden ones never do.
pub(super) fn folders(tree: &Tree, pattern: &str) -> Result<Vec<String>, Error> {
    let mut found = vec![".".to_owned()];
    for part in pattern.split('/') {
        let wildcard = Wildcard::of_name(part)?;
        for folder in std::mem::take(&mut found) {
            for name in tree.list(&folder)? {
                let path = join(&folder, &name);
                if !name.starts_with('.')
                    && wildcard.matches(&name)
                    && tree.kind(&path)? == Kind::Folder
                {
                    found.push(path);
                }
            }
        }
        bounded(tree, found.len())?;
    }
    Ok(found)
}

/// The files that `git ls-files` lists for the pattern, in which `*` matches slashes too.
pub(super) fn files(tree: &Tree, pattern: &str) -> Result<Vec<String>, Error> {
    let pattern = join(".", pattern);
    if !has_wildcard(&pattern) {
        return below(tree, &pattern);
    }
    matching(tree, &pattern, &Wildcard::of_text(&pattern)?)
}

/// The files that match, in the order of a walk. Only the folder that the pattern starts with is read.
pub(super) fn matching(
    tree: &Tree,
    pattern: &str,
    wildcard: &Wildcard,
) -> Result<Vec<String>, Error> {
    let plain = pattern.split('/').take_while(|part| !has_wildcard(part));
    let mut files = below(tree, &join(".", &Vec::from_iter(plain).join("/")))?;
    files.retain(|path| wildcard.matches(path));
    Ok(files)
}

/// Every file at or under `path`.
pub(super) fn below(tree: &Tree, path: &str) -> Result<Vec<String>, Error> {
    let (mut files, mut left, mut seen) = (Vec::new(), vec![(path.to_owned(), 0)], 0);
    while let Some((path, depth)) = left.pop() {
        seen += 1;
        bounded(tree, if depth > DEEPEST { usize::MAX } else { seen })?;
        match tree.kind(&path)? {
            Kind::File => files.push(path),
            Kind::Absent => {}
            Kind::Folder => {
                let names = tree
                    .list(&path)?
                    .into_iter()
                    .rev()
                    .filter(|name| name != ".git");
                left.extend(names.map(|name| (join(&path, &name), depth + 1)));
            }
        }
    }
    Ok(files)
}

fn bounded(tree: &Tree, entries: usize) -> Result<(), Error> {
    if entries <= MOST_ENTRIES {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "a search in {} passes the limit of {MOST_ENTRIES} files or {DEEPEST} levels; narrow its path",
        tree.label(".")
    )))
}
