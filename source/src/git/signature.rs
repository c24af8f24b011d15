//! Checks that a commit is signed, or is named by a signed tag.
//!
//! A commit's id covers its files and the commits of its submodules, so one signature vouches for
//! them all. No verdict is cached: each check is made against the keys of the moment.

use std::time::Duration;

use git2::{ErrorCode, Oid};
use serde::{Deserialize, Serialize};

use super::refs::{Refs, Tip, is_id, whole_id};
use super::signers::{BEGIN, Signers};
use super::{GitFetch, Repository};
use crate::error::printable;
use crate::fetch::{Fetch, or_last_known};
use crate::{Error, Fetcher, Reference, Remote, limits};

const UNSIGNED: &str = "is not signed";

/// An annotated tag, and the name under which the repository has it.
#[derive(Serialize, Deserialize)]
struct Tag {
    name: String,
    object: Vec<u8>,
}

struct Check<'a> {
    commit: Oid,
    reference: Reference<'a>,
    signers: &'a Signers,
    /// Why each thing that was tried does not do.
    faults: Vec<String>,
}

impl Fetcher {
    /// Fails unless one of `signers` signed `commit`, or a tag of it that `reference` can mean.
    pub fn verify_commit(
        &self,
        remote: &Remote,
        commit: &str,
        reference: Reference<'_>,
        signers: &Signers,
        max_age: Duration,
    ) -> Result<(), Error> {
        let remote = &self.mirrored(remote);
        let fetch = Fetch::new(self, remote, max_age);
        let (git, mut check) = (
            GitFetch::new(&fetch)?,
            Check::new(commit, reference, signers)?,
        );
        let repository = git.holding(check.commit)?;
        if git.is_local() {
            return repository.verify_commit(commit, reference, signers);
        }
        if check.commit_in(&repository)?
            || (!follows_branch(reference) && check.tags_on_server(&fetch, &git, &repository)?)
        {
            return Ok(());
        }
        Err(check.failure(&repository))
    }
}

impl Repository {
    /// As [`Fetcher::verify_commit`], with the tags that this repository has.
    pub fn verify_commit(
        &self,
        commit: &str,
        reference: Reference<'_>,
        signers: &Signers,
    ) -> Result<(), Error> {
        let mut check = Check::new(commit, reference, signers)?;
        if check.commit_in(self)? {
            return Ok(());
        }
        for (name, tip) in check.candidates(&self.with(Refs::of)?) {
            if check.tag(&Tag::read(self, name, tip)?) {
                return Ok(());
            }
        }
        Err(check.failure(self))
    }
}

fn follows_branch(reference: Reference<'_>) -> bool {
    matches!(reference, Reference::Branch(_) | Reference::DefaultBranch)
}

impl<'a> Check<'a> {
    fn new(commit: &str, reference: Reference<'a>, signers: &'a Signers) -> Result<Self, Error> {
        let unknown = || Error::invalid(format!("`{commit}` is not the whole id of a commit"));
        Ok(Self {
            commit: whole_id(commit).ok_or_else(unknown)?,
            reference,
            signers,
            faults: Vec::new(),
        })
    }

    fn commit_in(&mut self, repository: &Repository) -> Result<bool, Error> {
        let verdict = repository.with(|git| {
            let time = git.find_commit(self.commit)?.committer().when().seconds();
            match git.extract_signature(&self.commit, None) {
                Ok((signature, signed)) => Ok(self.signers.check(&signed, &signature, time)),
                Err(error) if error.code() == ErrorCode::NotFound => Ok(Err(UNSIGNED.to_owned())),
                Err(error) => Err(error),
            }
        })?;
        Ok(self.passes(&format!("commit {}", self.commit), verdict))
    }

    /// The tag that passed is kept, since the cache of commits may not have it.
    fn tags_on_server(
        &mut self,
        fetch: &Fetch<'_>,
        git: &GitFetch<'_>,
        repository: &Repository,
    ) -> Result<bool, Error> {
        let question = git.key(&["signed tag", &self.commit.to_string()]);
        let known = fetch.cache().answer::<Tag>(&question);
        let known = known.filter(|it| self.can_mean(&it.value.name));
        let known = known.filter(|it| it.value.check(self.commit, self.signers).is_ok());
        if known.as_ref().is_some_and(|it| fetch.is_fresh(it)) {
            return Ok(true);
        }
        let asked = git.connect().and_then(|server| {
            let candidates = self.candidates(&server.refs);
            drop(server);
            for (name, tip) in candidates {
                let tag = Tag::read(&git.holding_tag(repository, tip)?, name, tip)?;
                if self.tag(&tag) {
                    return fetch.remember(&question, tag).map(|()| true);
                }
            }
            Ok(false)
        });
        or_last_known(asked, || known.map(|_| true))
    }

    fn candidates(&self, refs: &Refs) -> Vec<(String, Tip)> {
        let annotated = refs
            .0
            .iter()
            .filter(|(_, tip)| tip.commit == self.commit && tip.object != tip.commit);
        let tags =
            annotated.filter_map(|(name, tip)| Some((name.strip_prefix("refs/tags/")?, *tip)));
        let tags = tags.filter(|(name, _)| self.can_mean(name));
        let tags = tags.map(|(name, tip)| (name.to_owned(), tip));
        tags.take(limits::SIGNED_TAGS).collect()
    }

    /// An id can mean any, since that is how a release that came by a tag is asked for again.
    fn can_mean(&self, tag: &str) -> bool {
        match self.reference {
            Reference::DefaultBranch | Reference::Branch(_) => false,
            Reference::Commit(_) => true,
            Reference::Tag(name) => name == tag,
            Reference::Range(range) => (range.best)(&[tag]).is_some(),
            Reference::Revision(name) => {
                is_id(name) || matches!(name.strip_suffix(tag), Some("" | "tags/" | "refs/tags/"))
            }
        }
    }

    fn tag(&mut self, tag: &Tag) -> bool {
        let verdict = tag.check(self.commit, self.signers);
        self.passes(&format!("its tag {}", printable(&tag.name)), verdict)
    }

    fn passes(&mut self, what: &str, verdict: Result<(), String>) -> bool {
        let fault = verdict.as_ref().err();
        self.faults.extend(fault.map(|why| format!("{what} {why}")));
        verdict.is_ok()
    }

    fn failure(&self, repository: &Repository) -> Error {
        Error::invalid(format!(
            "cannot verify {}: {}; sign it with an SSH key that allowed_signers allows",
            repository.label(),
            self.faults.join(", and ")
        ))
    }
}

impl Tag {
    fn read(repository: &Repository, name: String, tip: Tip) -> Result<Self, Error> {
        let label = format!("the tag {}", printable(&name));
        let object = repository
            .blob(tip.object, limits::TAG_BYTES, &label)?
            .into();
        Ok(Self { name, object })
    }

    fn check(&self, commit: Oid, signers: &Signers) -> Result<(), String> {
        let lines = self.object.split_inclusive(|byte| *byte == b'\n');
        let (mut start, mut length) = (None, 0);
        for line in lines {
            if line.starts_with(BEGIN.as_bytes()) || line.starts_with(b"-----BEGIN PGP ") {
                start = Some(length);
            }
            length += line.len();
        }
        let (signed, signature) = self.object.split_at(start.ok_or(UNSIGNED)?);
        let text = String::from_utf8_lossy(signed);
        let header = |name: &str| {
            let mut headers = text.lines().take_while(|line| !line.is_empty());
            headers.find_map(|line| line.strip_prefix(name))
        };
        // What a server says that a tag points to, or is called, is not signed. Its own text is.
        if header("object ") != Some(&commit.to_string()) {
            return Err("was made for another object".to_owned());
        }
        if header("tag ") != Some(&self.name) {
            let name = printable(header("tag ").unwrap_or_default());
            return Err(format!("was made under the name {name}"));
        }
        let time = header("tagger ").and_then(|line| line.rsplit(' ').nth(1)?.parse().ok());
        signers.check(signed, signature, time.ok_or("has no date")?)
    }
}
