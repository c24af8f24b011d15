//! Opens the repository that a `repoURL` and a `targetRevision` name.

use secateur_crds::{GitSource, OciSource, Source};
use secateur_renderer::VersionRange;
use secateur_source::{Class, Tree};

use crate::Error;
use crate::formats::translation::Context;

pub(super) struct Repositories<'a> {
    pub(super) context: &'a Context<'a>,
    /// The Engine's `targetNamespace`.
    pub(super) home: &'a str,
}

/// A repository at one revision.
pub(super) struct Opened {
    /// `None` for the repository around PATH.
    pub(super) source: Option<Source>,
    pub(super) files: Result<Tree, Error>,
}

impl Repositories<'_> {
    pub(super) fn open(&self, url: &str, revision: &str) -> Opened {
        let workspace = self.context.workspace;
        if workspace.is_own(url) {
            let files = Ok(self.context.top.clone());
            return Opened {
                source: None,
                files,
            };
        }
        let open = |source: Source| Opened {
            files: workspace.open(&source, self.home),
            source: Some(source),
        };
        let (likely, other) = readings(url, revision);
        let first = open(likely);
        let is_absent = matches!(&first.files, Err(error) if error.class() == Class::NotFound);
        let second = other.filter(|_| is_absent).map(open);
        second.filter(|it| it.files.is_ok()).unwrap_or(first)
    }
}

fn is_range(revision: &str) -> bool {
    let has_operator =
        revision.contains(['*', '^', '~', '<', '>', '=', '|', ' ']) || revision.ends_with(".x");
    has_operator && VersionRange::parse(revision).is_ok()
}

/// Argo CD has one field for a branch, a tag, a commit and a range. This gives what the text most
/// likely is, and what else it could be.
fn readings(url: &str, revision: &str) -> (Source, Option<Source>) {
    let (url, named) = (url.to_owned(), Some(revision.to_owned()));
    if url.starts_with("oci://") {
        let mut oci = OciSource::default();
        oci.url = url;
        match revision {
            "" => {}
            _ if revision.starts_with("sha256:") => oci.digest = named,
            _ if is_range(revision) => oci.semver = named,
            _ => oci.tag = named,
        }
        return (oci.into(), None);
    }
    let git = || GitSource {
        url: url.clone(),
        ..GitSource::default()
    };
    let branch = |name: &str| {
        Source::from(GitSource {
            branch: Some(name.to_owned()),
            ..git()
        })
    };
    let tag = |name: &str| {
        Source::from(GitSource {
            tag: Some(name.to_owned()),
            ..git()
        })
    };
    let is_id =
        (7..=64).contains(&revision.len()) && revision.chars().all(|it| it.is_ascii_hexdigit());
    if let Some(name) = revision.strip_prefix("refs/heads/") {
        (branch(name), None)
    } else if let Some(name) = revision.strip_prefix("refs/tags/") {
        (tag(name), None)
    } else if matches!(revision, "" | "HEAD") {
        (git().into(), None)
    } else if is_id {
        (
            GitSource {
                commit: named,
                ..git()
            }
            .into(),
            Some(tag(revision)),
        )
    } else if is_range(revision) {
        (
            GitSource {
                semver: named,
                ..git()
            }
            .into(),
            Some(branch(revision)),
        )
    } else if VersionRange::is_one_version(revision) {
        (tag(revision), Some(branch(revision)))
    } else {
        (branch(revision), Some(tag(revision)))
    }
}
