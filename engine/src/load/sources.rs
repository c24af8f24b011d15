//! Opens the repository or artifact that a [`Source`] names, for an Engine, a component or a
//! translation.
//!
//! One load fetches each distinct source once, so all who name it see one revision, or one error.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use secateur_crds::{GitSource, OciSource, Source};
use secateur_source::{Reference, Remote, Tree, Version};

use super::answers::AnswerCache;
use super::context::LoadContext;
use super::inputs::Inputs;
use super::signatures::Verdicts;
use super::{locate, versions};
use crate::{Error, reader};

/// All the time goes in waiting for servers, and those that never answer should do so together.
const CONCURRENT_FETCHES: usize = 16;

/// Is told the URL of each source, before that is fetched.
pub(super) type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// Unlike the answers of a whole command, these hold failures too.
type Once<T> = AnswerCache<Result<T, secateur_source::Error>>;

/// What one load knows of its sources.
pub(crate) struct Opened {
    trees: Once<Tree>,
    digests: Once<String>,
    checks: Once<()>,
    listener: Option<Listener>,
    pub(super) verdicts: Verdicts,
}

impl Opened {
    pub(super) fn new(listener: Option<Listener>) -> Self {
        Self {
            trees: AnswerCache::keeping(),
            digests: AnswerCache::keeping(),
            checks: AnswerCache::keeping(),
            listener,
            verdicts: Verdicts::default(),
        }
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
        if let Some(listener) = &self.opened.listener {
            listener(source.url());
        }
        let secret = source.secret_ref();
        let remote = reader::remote(self.reader.as_ref(), source.url(), namespace, secret)?;
        let tree = match &source.oci {
            Some(oci) => self.artifact(oci, &remote, namespace, revision)?,
            None => with_reference(&source.git, revision, |reference| {
                self.commit(&source.git, &remote, namespace, reference)
            })?,
        };
        locate::enter(tree, source.path())
    }

    fn commit(
        &self,
        git: &GitSource,
        remote: &Remote,
        namespace: &str,
        reference: Reference<'_>,
    ) -> Result<Tree, Error> {
        let question = (&git.url, reference);
        let asker = git.secret_ref.as_ref().map(|secret| (namespace, secret));
        let fetch = || Ok(self.fetcher.git(remote, reference, self.max_age));
        let once = || Ok(self.opened.trees.first((question, asker), fetch)??);
        let tree = self.answers.trees.first(question, once)?;
        // Outside the command's answers, since each cluster of a fleet has keys of its own.
        let commit = tree.commit().unwrap_or_default();
        self.verify_git(git.verify.as_ref(), namespace, &tree, |signers| {
            let check = || {
                Ok((self.fetcher).verify_commit(remote, commit, reference, signers, self.max_age))
            };
            Ok((self.opened.checks).first((question, asker, namespace, &git.verify), check)??)
        })?;
        Ok(tree)
    }

    /// `revision` is a digest or a tag.
    fn artifact(
        &self,
        oci: &OciSource,
        remote: &Remote,
        namespace: &str,
        revision: Option<&str>,
    ) -> Result<Tree, Error> {
        let artifacts = (self.fetcher).artifacts(remote, oci.insecure == Some(true), self.max_age);
        let named = revision.or(oci.digest.as_deref()).or(oci.tag.as_deref());
        let question = (&oci.url, named, &oci.semver);
        let asker = (
            oci.secret_ref.as_ref().map(|secret| (namespace, secret)),
            oci.insecure,
        );
        let resolve = || match (named, &oci.semver) {
            (Some(digest), _) if digest.starts_with("sha256:") => {
                Ok(Ok(digest.to_ascii_lowercase()))
            }
            (None, Some(text)) => {
                versions::with_range(text, |it| artifacts.version(Version::Range(it)))
            }
            (tag, _) => Ok(artifacts.tagged(tag.unwrap_or("latest"))),
        };
        let once = || Ok(self.opened.digests.first((question, asker), resolve)??);
        let digest = self.answers.digests.first(question, once)?;
        let artifact = (&oci.url, &digest, asker);
        self.verify_artifact(oci.verify.as_ref(), namespace, &digest, |keys| {
            let check = || Ok(artifacts.verify(&digest, keys));
            Ok((self.opened.checks).first((artifact, namespace, &oci.verify), check)??)
        })?;
        let layer = oci.layer_selector.as_ref().map(|it| &*it.media_type);
        let unpack = || Ok(artifacts.files(&digest, layer));
        Ok(self.opened.trees.first((artifact, layer), unpack)??)
    }
}

impl Inputs<'_> {
    /// The repository of a remote Kustomize base. On the server of the source that names it, it gets
    /// that source's credentials, as a submodule does.
    pub(super) fn open_base(&self, url: &str, revision: Option<&str>) -> Result<Tree, Error> {
        let is_neighbour = |source: &&Source| Remote::new(source.url()).shares_server_with(url);
        let base = GitSource {
            url: url.to_owned(),
            secret_ref: self
                .source
                .filter(is_neighbour)
                .and_then(Source::secret_ref)
                .cloned(),
            ..GitSource::default()
        };
        let tree = (self.context).open_source_at(&base.into(), self.namespace, revision)?;
        if self.source.and_then(Source::verify).is_some() && tree.commit() != revision {
            self.notes.add(format!(
                "The source's signature does not cover the remote base {}; name it by a whole commit id.",
                tree.label("").trim_end_matches(':')
            ));
        }
        Ok(tree)
    }
}

/// Where a source is and what it follows there, for code that compares and describes revisions. An
/// artifact's URL is no remote of any checkout, so it passes for a repository that is elsewhere.
pub(super) fn as_repository(source: &Source) -> GitSource {
    let Some(oci) = source.oci.clone() else {
        return source.git.clone();
    };
    let is_pinned = oci.digest.is_some() || oci.semver.is_some();
    GitSource {
        url: oci.url,
        tag: oci
            .tag
            .or_else(|| (!is_pinned).then(|| "latest".to_owned())),
        commit: oci.digest,
        semver: oci.semver,
        ..GitSource::default()
    }
}

pub(super) fn with_reference<T>(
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
