//! One side of a comparison before it is loaded: an Engine, and where it was found.

use std::path::{Path, PathBuf};

use secateur_crds::GitSource;
use secateur_source::{Tree, WorkTree};

use super::Revision;
use crate::load::context::{LoadContext, RootDocument};
use crate::load::request::Origin;
use crate::load::{include, locate};
use crate::{Error, Request, Resolved};

const SHORT_ID: usize = 12;

pub(super) struct Side {
    pub(super) root: RootDocument,
    /// As the user typed it, or from the top of the checkout if it had another name then.
    pub(super) file: PathBuf,
    /// The folder that the file is in.
    pub(super) folder: Tree,
    /// Its own source, or the one that its `include` brings.
    pub(super) git: Option<GitSource>,
    /// Looked for only where it matters: two plain files can be compared in a broken checkout.
    pub(super) checkout: Option<WorkTree>,
    pub(super) place: EngineLocation,
}

pub(super) enum EngineLocation {
    Disk,
    Commit(Revision),
    /// The Engine is today's, and only its source is at the revision.
    StandIn(Revision),
}

impl Side {
    pub(super) fn on_disk(file: &Path) -> Result<Self, Error> {
        let (root, folder) = (
            RootDocument::of(locate::read_file(file)?)?,
            locate::folder_of(file),
        );
        let tree = Tree::anywhere(folder)?;
        let git = source_of(&root, &tree)?;
        Ok(Self {
            checkout: git
                .as_ref()
                .map_or(Ok(None), |_| WorkTree::around(folder))?,
            root,
            file: file.to_owned(),
            folder: tree,
            git,
            place: EngineLocation::Disk,
        })
    }

    /// The file at `path` from the top of the checkout.
    pub(super) fn at(checkout: &WorkTree, revision: Revision, path: &str) -> Result<Self, Error> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let folder = locate::enter(checkout.repository.tree(&revision.commit)?, Some(folder))?;
        let root = RootDocument::of(locate::read_in(&folder, name)?)?;
        Ok(Self {
            git: source_of(&root, &folder)?,
            root,
            file: path.into(),
            folder,
            checkout: Some(checkout.clone()),
            place: EngineLocation::Commit(revision),
        })
    }

    pub(super) fn standing_in_at(&self, revision: Revision) -> Result<Self, Error> {
        let place = EngineLocation::StandIn(revision);
        Ok(Self {
            place,
            ..Self::on_disk(&self.file)?
        })
    }

    pub(super) fn revision(&self) -> Option<&Revision> {
        match &self.place {
            EngineLocation::Disk => None,
            EngineLocation::Commit(revision) | EngineLocation::StandIn(revision) => Some(revision),
        }
    }

    /// The checkout that the file lies in, if that is the repository which its source names.
    pub(super) fn clone_of_source(&self, context: &LoadContext) -> Result<Option<WorkTree>, Error> {
        match (&self.checkout, &self.git) {
            (Some(checkout), Some(git)) => Ok(checkout.as_clone_of(&git.url, &context.fetcher)?),
            _ => Ok(None),
        }
    }

    /// The path of a file on disk from the top of its checkout.
    pub(super) fn path_in(&self, checkout: &WorkTree) -> String {
        let path = Path::new(&checkout.folder).join(locate::name_of(&self.file));
        path.to_string_lossy().into_owned()
    }

    /// Whether this side is at the commit that `other` has checked out.
    pub(super) fn is_head_of(&self, other: &Self) -> Result<bool, Error> {
        let (Some(revision), Some(checkout)) = (self.revision(), &other.checkout) else {
            return Ok(false);
        };
        Ok(checkout.commit("HEAD")?.as_ref() == Some(&revision.commit))
    }

    /// `files` is what its paths were read from.
    pub(super) fn describe(&self, files: Option<&Tree>) -> String {
        let file = self.file.display();
        let commit = files.and_then(Tree::commit);
        let engine = match &self.place {
            EngineLocation::Commit(revision) => format!("{file} at {}", shown(revision)),
            EngineLocation::StandIn(revision) => {
                return format!("{file} on its source at {}", shown(revision));
            }
            EngineLocation::Disk if self.checkout.is_some() && self.git.is_some() => {
                format!("{file} in the working tree")
            }
            EngineLocation::Disk => file.to_string(),
        };
        let own = self.revision().map(|revision| revision.commit.as_str());
        match (&self.git, commit) {
            (Some(git), Some(commit)) if Some(commit) != own => {
                format!("{engine} on its source at {}", pin(git, commit))
            }
            _ => engine,
        }
    }
}

fn source_of(root: &RootDocument, folder: &Tree) -> Result<Option<GitSource>, Error> {
    include::first_source(root, |path| locate::read_in(folder, path))
}

pub(super) fn shown(revision: &Revision) -> String {
    named(&revision.name, &revision.commit)
}

fn pin(git: &GitSource, commit: &str) -> String {
    let names = [&git.branch, &git.tag, &git.commit, &git.semver];
    let name = names.into_iter().find_map(Option::as_deref);
    named(name.unwrap_or("its default branch"), commit)
}

fn named(name: &str, commit: &str) -> String {
    let length = commit.find(':').map_or(0, |colon| colon + 1) + SHORT_ID;
    let short = commit.get(..length).unwrap_or(commit);
    if commit.starts_with(name) {
        short.to_owned()
    } else {
        format!("{name} ({short})")
    }
}

/// For a release that `--revision` or `--source` chose, or that lies in no checkout.
pub(super) fn describe_request(request: &Request, release: &Resolved) -> String {
    let mut text = match &request.origin {
        Origin::File(file) => file.display().to_string(),
        Origin::Resource(_) => "the Engine".to_owned(),
    };
    let git = release
        .engine
        .spec
        .source
        .as_ref()
        .map(crate::load::sources::as_repository);
    match (&request.source, &git) {
        (Some(folder), _) => text += &format!(" on {}", folder.display()),
        (None, Some(_)) => text += " on its source",
        (None, None) => {}
    }
    let commit = &release.revision;
    match (&request.revision, &git) {
        _ if commit == crate::load::LOCAL => text,
        (Some(name), _) => format!("{text} at {}", named(name, commit)),
        (None, Some(git)) => format!("{text} at {}", pin(git, commit)),
        (None, None) => format!("{text} at {}", named(commit, commit)),
    }
}
