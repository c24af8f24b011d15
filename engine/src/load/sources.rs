//! Opens the repository or artifact that a [`Source`] names, for an Engine, a component or a
//! translation.
//!
//! One load fetches each distinct source once, so all who name it see one revision, or one error.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use secateur_crds::{GitSource, Source};
use secateur_source::{Reference, Tree};

use super::answers::AnswerCache;
use super::context::LoadContext;
use super::{locate, versions};
use crate::{Error, reader};

/// All the time goes in waiting for servers, and those that never answer should do so together.
const CONCURRENT_FETCHES: usize = 16;

/// What one load knows of its sources.
pub(crate) struct Opened {
    trees: AnswerCache<Result<Tree, secateur_source::Error>>,
}

impl Default for Opened {
    fn default() -> Self {
        let trees = AnswerCache::keeping();
        Self { trees }
    }
}

impl LoadContext {
    /// The files of `source`, from its `path`. Its Secrets are in `namespace`. Neither `--source`
    /// nor `--revision` has a say.
    pub(crate) fn open_source(&self, source: &Source, namespace: &str) -> Result<Tree, Error> {
        self.open_source_at(source, namespace, None)
    }

    /// Fetches these side by side. [`open_source`](Self::open_source) then has each one's result.
    pub(crate) fn prefetch<'a>(&self, sources: impl IntoIterator<Item = (&'a Source, &'a str)>) {
        let mut distinct = Vec::new();
        for source in sources {
            if !distinct.contains(&source) {
                distinct.push(source);
            }
        }
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some((source, home)) = distinct.get(next.fetch_add(1, Ordering::Relaxed)) {
                drop(self.open_source(source, home));
            }
        };
        thread::scope(|scope| {
            for _ in 0..distinct.len().min(CONCURRENT_FETCHES) {
                scope.spawn(work);
            }
        });
    }

    /// `revision` takes the place of the one that the source names.
    pub(super) fn open_source_at(
        &self,
        source: &Source,
        namespace: &str,
        revision: Option<&str>,
    ) -> Result<Tree, Error> {
        let (Some(git), None) = (source.git(), source.verify()) else {
            return Err(Error::Invalid(
                "`oci` and `verify` are not read yet".to_owned(),
            ));
        };
        let secret = source.secret_ref();
        let remote = reader::remote(self.reader.as_ref(), source.url(), namespace, secret)?;
        let tree = with_reference(git, revision, |reference| {
            let question = (&git.url, reference);
            let fetch = || self.fetcher.git(&remote, reference, self.max_age);
            let once = || {
                let asker = secret.map(|it| (namespace, it));
                Ok((self.opened.trees).first((question, asker), || Ok(fetch()))??)
            };
            self.answers.trees.first(question, once)
        })?;
        locate::enter(tree, source.path())
    }
}

fn with_reference<T>(
    git: &GitSource,
    revision: Option<&str>,
    then: impl FnOnce(Reference<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let named = (revision.map(Reference::Revision))
        .or(git.branch.as_deref().map(Reference::Branch))
        .or(git.tag.as_deref().map(Reference::Tag))
        .or(git.commit.as_deref().map(Reference::Commit));
    match (named, &git.semver) {
        (Some(reference), _) => then(reference),
        (None, Some(text)) => versions::with_range(text, |it| then(Reference::Range(it)))?,
        (None, None) => then(Reference::DefaultBranch),
    }
}
