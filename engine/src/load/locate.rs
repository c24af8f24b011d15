//! Finds the files of a release. `--source` wins over the Engine's own source, and `--revision`
//! over its branch or tag.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use secateur_crds::{EngineSpec, GitSource, Source};
use secateur_source::{Class, Remote, Repository, Tree};

use super::context::LoadContext;
use super::versions;
use crate::document::{self, Document};
use crate::{Error, reader};

/// A repository, and the folder in it that paths start from.
pub(crate) struct Checkout {
    pub(crate) repository: Repository,
    folder: String,
}

impl Checkout {
    /// The repository that is, or that holds, `folder`.
    pub(crate) fn at(folder: &Path) -> Result<Self, Error> {
        let (repository, folder) = match Repository::open(folder) {
            Ok(repository) => (repository, String::new()),
            Err(error) if error.class() == Class::NotFound => Repository::containing(folder)?,
            Err(error) => return Err(error.into()),
        };
        Ok(Self { repository, folder })
    }

    pub(crate) fn whole(repository: Repository) -> Self {
        let folder = String::new();
        Self { repository, folder }
    }

    pub(crate) fn tree(&self, revision: &str) -> Result<Tree, Error> {
        enter(self.repository.tree(revision)?, Some(&self.folder))
    }
}

pub(crate) fn read_file(path: &Path) -> Result<Document, Error> {
    let label = path.display().to_string();
    if path.is_dir() {
        return Err(Error::Invalid(format!(
            "{label} is a folder; give the Engine's file, or write one with `secateur init {label}`"
        )));
    }
    let mut bytes = Vec::new();
    let limit = document::MAX_BYTES as u64 + 1;
    File::open(path)
        .and_then(|file| file.take(limit).read_to_end(&mut bytes))
        .map_err(|error| Error::Missing(format!("cannot read {label}: {error}")))?;
    Document::parse(&label, &bytes)
}

pub(crate) fn read_in(tree: &Tree, path: &str) -> Result<Document, Error> {
    Document::parse(&tree.label(path), &tree.read(path)?)
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    let parent = file.parent().filter(|p| !p.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

pub(crate) fn name_of(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// The revision that a source names, in a repository on this machine.
pub(crate) fn own_revision(
    repository: &Repository,
    git: Option<&GitSource>,
) -> Result<String, Error> {
    if let Some(text) = git.and_then(|git| git.semver.as_deref()) {
        let tags = repository.tags()?;
        let tags: Vec<&str> = tags.iter().map(String::as_str).collect();
        return versions::with_range(text, |range| (range.best)(&tags))?
            .ok_or_else(|| Error::Missing(format!("no tag is in the range `{text}`")));
    }
    let named = git.and_then(|g| (g.branch.as_ref()).or(g.tag.as_ref()).or(g.commit.as_ref()));
    Ok(named.map_or("HEAD", String::as_str).to_owned())
}

pub(crate) fn enter(tree: Tree, folder: Option<&str>) -> Result<Tree, Error> {
    match folder.map(|folder| folder.trim_matches('/')) {
        None | Some("" | ".") => Ok(tree),
        Some(folder) => Ok(tree.subtree(folder)?),
    }
}

impl LoadContext {
    /// The files of `--source` or of the spec's source, if there is either.
    pub(crate) fn source_tree(&self, spec: Option<&EngineSpec>) -> Result<Option<Tree>, Error> {
        let source = spec.and_then(|spec| spec.source.as_ref());
        let revision = self.request.revision.as_deref();
        if let Some(folder) = &self.request.source {
            let tree = self.local(folder, source.and_then(Source::git), revision)?;
            if tree.commit().is_some() && source.and_then(Source::verify).is_some() {
                self.verify_in(&Checkout::at(folder)?.repository, spec, &tree, revision)?;
            }
            return enter(tree, source.and_then(Source::path)).map(Some);
        }
        let (Some(spec), Some(source)) = (spec, source) else {
            return Ok(None);
        };
        match &self.source_files {
            Some(files) => enter(files.clone(), source.path()),
            None => self.open_source_at(source, &spec.target_namespace, revision),
        }
        .map(Some)
    }

    /// `--source`: a work tree as it is, or a revision of it or of a git directory.
    fn local(
        &self,
        folder: &Path,
        git: Option<&GitSource>,
        revision: Option<&str>,
    ) -> Result<Tree, Error> {
        Ok(match (revision, Repository::open(folder)) {
            (Some(revision), _) => self.local_tree(folder, revision)?,
            (None, Ok(bare)) if bare.is_bare() => {
                let ask = || Ok(bare.tree(&own_revision(&bare, git)?)?);
                self.answers.trees.first((folder, git), ask)?
            }
            (None, _) => Tree::anywhere(folder)?,
        })
    }

    /// `folder` at a revision of the repository that is or holds it.
    pub(crate) fn local_tree(&self, folder: &Path, revision: &str) -> Result<Tree, Error> {
        let ask = || Checkout::at(folder)?.tree(revision);
        self.answers.trees.first((folder, revision), ask)
    }

    pub(crate) fn remote(&self, spec: &EngineSpec, git: &GitSource) -> Result<Remote, Error> {
        let (namespace, secret) = (&spec.target_namespace, git.secret_ref.as_ref());
        reader::remote(self.reader.as_ref(), &git.url, namespace, secret)
    }
}
