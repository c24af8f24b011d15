//! Carries out `verify`: reads the keys from their Secret, and keeps track of what was checked.
//!
//! A signature that is wrong or absent is an error, before any file is read. Where none can be
//! checked, for want of a cluster or of a commit, the release can be looked at but never applied.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use secateur_crds::{ChartRef, Component, EngineSpec, Source, ValuesKind, Verify};
use secateur_source::{CosignKeys, Repository, Signers, Tree};

use super::context::{Draft, LoadContext};
use super::sources::with_reference;
use crate::Error;
use crate::reader::Data;

const ALLOWED_SIGNERS: &str = "allowed_signers";

/// What one load has verified, and whether it read anything that it could not.
#[derive(Default)]
pub(crate) struct Verdicts {
    /// The name of a Secret, and a commit or digest that its keys have signed.
    verified: Mutex<BTreeSet<(String, String)>>,
    has_unverified: AtomicBool,
}

impl Verdicts {
    /// Why what was loaded must not be applied, nor decide what is deleted.
    pub(super) fn refusal(&self) -> Option<String> {
        let refusal = "the Engine has `verify`, and these files were not verified; leave out \
                       --source, or give --revision with it";
        (self.has_unverified.load(Ordering::Relaxed)).then(|| refusal.to_owned())
    }

    /// For a caller that has no later chance to refuse.
    pub(super) fn require_all(&self) -> Result<(), Error> {
        self.refusal().map(Error::Refused).map_or(Ok(()), Err)
    }

    fn verified(&self) -> MutexGuard<'_, BTreeSet<(String, String)>> {
        self.verified.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LoadContext {
    /// Calls `check` with the Secret's signers, if there is a `verify`.
    pub(super) fn verify_git(
        &self,
        verify: Option<&Verify>,
        namespace: &str,
        tree: &Tree,
        check: impl FnOnce(&Signers) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let commit = tree.commit().unwrap_or_default();
        self.verify(verify, namespace, commit, |secret, data| {
            let text = data.get(ALLOWED_SIGNERS).ok_or_else(|| {
                Error::Missing(format!(
                    "{secret} has no key `{ALLOWED_SIGNERS}`; add it, in OpenSSH's format. PGP keys are not read"
                ))
            })?;
            let label = format!("{ALLOWED_SIGNERS} in {secret}");
            check(&Signers::parse(&label, &String::from_utf8_lossy(text))?)
        })
    }

    /// Calls `check` with the Secret's cosign keys, if there is a `verify`.
    pub(super) fn verify_artifact(
        &self,
        verify: Option<&Verify>,
        namespace: &str,
        digest: &str,
        check: impl FnOnce(&CosignKeys) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.verify(verify, namespace, digest, |secret, data| {
            check(&CosignKeys::from_secret(secret, data)?)
        })
    }

    /// For a commit that stands for the spec's source, and was not fetched by its reference.
    pub(super) fn verify_in(
        &self,
        repository: &Repository,
        spec: Option<&EngineSpec>,
        tree: &Tree,
        revision: Option<&str>,
    ) -> Result<(), Error> {
        let git = spec.and_then(|spec| spec.source.as_ref()?.git());
        let (Some(spec), Some(git), Some(commit)) = (spec, git, tree.commit()) else {
            return Ok(());
        };
        self.verify_git(
            git.verify.as_ref(),
            &spec.target_namespace,
            tree,
            |signers| {
                with_reference(git, revision, |it| {
                    Ok(repository.verify_commit(commit, it, signers)?)
                })
            },
        )
    }

    fn verify(
        &self,
        verify: Option<&Verify>,
        namespace: &str,
        revision: &str,
        check: impl FnOnce(&str, Data) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(name) = verify.map(|it| &it.secret_ref.name) else {
            return Ok(());
        };
        let secret = format!("Secret {namespace}/{name}");
        let Some(reader) = &self.reader else {
            self.unverified(without_cluster(namespace, name));
            return Ok(());
        };
        let Some(data) = reader.data(ValuesKind::Secret, namespace, name)? else {
            return Err(Error::Missing(format!(
                "{secret} does not exist; create it, with the public keys for `verify`"
            )));
        };
        check(&secret, data)?;
        (self.opened.verdicts.verified()).insert((name.clone(), revision.to_owned()));
        Ok(())
    }

    /// However the Engine's files were found, they count only if this load has verified them.
    pub(super) fn account_for(&self, draft: &Draft) {
        let spec = &draft.engine.spec;
        let Some(verify) = spec.source.as_ref().and_then(Source::verify) else {
            return;
        };
        let name = &verify.secret_ref.name;
        let commit = draft.tree.as_ref().and_then(Tree::commit);
        let is_verified =
            |it: &str| (self.opened.verdicts.verified()).contains(&(name.clone(), it.to_owned()));
        if self.reader.is_none() {
            self.unverified(without_cluster(&spec.target_namespace, name));
        } else if !commit.is_some_and(is_verified) {
            let note = "The source has `verify`, but files on this machine stand in for it, and were not verified.";
            self.unverified(note.to_owned());
        }
    }

    fn unverified(&self, note: String) {
        (self.opened.verdicts.has_unverified).store(true, Ordering::Relaxed);
        self.notes.add(note);
    }

    /// The including Engine has the last word, but may not know that it ends a check.
    pub(super) fn note_dropped_verify(&self, included: &EngineSpec, over: &EngineSpec) {
        let of_source = |it: &Option<Source>| it.as_ref().map(|it| it.verify().is_some());
        let of_chart = |it: &Component| match it.chart.as_ref()? {
            ChartRef::Repository(chart) if chart.name.is_empty() => None,
            ChartRef::Repository(chart) => Some(chart.verify.is_some()),
            ChartRef::Location(_) => Some(false),
        };
        let note = |what: &str, below, above| {
            if (below, above) == (Some(true), Some(false)) {
                self.notes.add(format!(
                    "The included Engine has `verify` on {what}, and the including one replaces that with one that is not verified."
                ));
            }
        };
        note(
            "its source",
            of_source(&included.source),
            of_source(&over.source),
        );
        for above in &over.components {
            if let Some(below) = included.component(&above.name) {
                let name = &above.name;
                note(
                    &format!("the source of {name}"),
                    of_source(&below.source),
                    of_source(&above.source),
                );
                note(
                    &format!("the chart of {name}"),
                    of_chart(below),
                    of_chart(above),
                );
            }
        }
    }
}

fn without_cluster(namespace: &str, secret: &str) -> String {
    format!(
        "`verify` needs the cluster for Secret {namespace}/{secret}, so no signature was checked with its keys."
    )
}
