//! The view of a load that the code for charts, values and manifests gets, once the Engine is
//! final.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use secateur_crds::{Component, Decryption, Source, ValuesKind};
use secateur_secrets::Redactor;
use secateur_source::{Fetcher, Tree};

use super::answers::{AnswerCache, FixedAnswers};
use super::budget::Budget;
use super::context::LoadContext;
use super::decryption::Keyring;
use super::folders::Loaded;
use crate::Error;
use crate::formats::translation::Translation;
use crate::notes::Notes;
use crate::reader::{ClusterReader, Data};
use crate::supplied::Supplied;

/// Everything that the charts and values of one release are read from.
pub(crate) struct Inputs<'a> {
    pub(crate) context: &'a LoadContext,
    /// What `tree` stands for: the Engine's source, or a component's own.
    pub(crate) source: Option<&'a Source>,
    pub(crate) tree: Option<&'a Tree>,
    pub(crate) fetcher: &'a Fetcher,
    pub(crate) max_age: Duration,
    pub(crate) reader: Option<&'a ClusterReader>,
    /// Where the ConfigMaps and Secrets are.
    pub(crate) namespace: &'a str,
    pub(crate) notes: &'a Notes,
    pub(crate) answers: &'a FixedAnswers,
    /// Components that name the same chart share one copy of it, and of the secrets in it.
    pub(crate) charts: AnswerCache<Arc<Loaded>>,
    pub(crate) budget: Arc<Budget>,
    pub(crate) keyring: Arc<Keyring>,
    /// The Engine's, or a component's own.
    pub(crate) decryption: Option<&'a Decryption>,
    /// No file is decrypted, and no variable is taken from a Secret.
    pub(crate) withholds_secrets: bool,
    /// What each list of `copy` rules has put together.
    pub(crate) copies: AnswerCache<Tree>,
    pub(crate) translation: &'a Translation,
    /// Found before any component's values are read.
    pub(crate) supplied: Arc<OnceLock<Supplied>>,
    /// What was decrypted through this view. See [`gathering`](Self::gathering).
    pub(crate) secrets: Mutex<Vec<String>>,
}

impl Inputs<'_> {
    /// The files of the component's own source or `copy`, if it has either.
    pub(crate) fn open_own(&self, component: &Component) -> Result<Option<Tree>, Error> {
        if !component.copy.is_empty() {
            return self.copied(&component.copy).map(Some);
        }
        let open = |source| self.context.open_source(source, self.namespace);
        component.source.as_ref().map(open).transpose()
    }

    /// The view of a component, with what [`open_own`](Self::open_own) gave.
    pub(crate) fn of<'b>(&'b self, component: &'b Component, own: Option<&'b Tree>) -> Inputs<'b> {
        Inputs {
            source: component.source.as_ref().or(self.source),
            tree: own.or(self.tree),
            decryption: component.decryption.as_ref().or(self.decryption),
            ..self.view()
        }
    }

    pub(crate) fn withholding(&self) -> Self {
        Self {
            withholds_secrets: true,
            ..self.view()
        }
    }

    fn view(&self) -> Self {
        Self {
            charts: self.charts.clone(),
            budget: self.budget.clone(),
            keyring: self.keyring.clone(),
            copies: self.copies.clone(),
            supplied: self.supplied.clone(),
            secrets: Mutex::default(),
            ..*self
        }
    }

    /// What `read` gives, with the secret values of the files that it decrypted.
    pub(crate) fn gathering<T>(
        &self,
        read: impl FnOnce(&Self) -> Result<T, Error>,
    ) -> Result<(T, Vec<String>), Error> {
        let view = self.view();
        let read = read(&view)?;
        Ok((
            read,
            view.secrets
                .into_inner()
                .unwrap_or_else(PoisonError::into_inner),
        ))
    }

    pub(crate) fn add_secrets(&self, secrets: Vec<String>) {
        self.secrets
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(secrets);
    }

    /// The text with what was decrypted so far hidden, for an error that no render has seen.
    pub(crate) fn without_secrets(&self, text: String) -> String {
        let redactor = Redactor::default();
        let secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
        for secret in secrets.iter() {
            redactor.learn(secret);
            // A parser quotes one line of what it read, however short.
            secret.lines().for_each(|line| redactor.learn(line));
        }
        redactor.text(&text)
    }

    /// Whether a reference with this `namespace` is to an object that the release renders.
    pub(crate) fn is_supplied(
        &self,
        kind: ValuesKind,
        namespace: Option<&str>,
        name: &str,
    ) -> bool {
        (self.supplied.get().zip(namespace))
            .is_some_and(|(all, it)| all.get(kind, it, name).is_some())
    }

    /// The keys of a ConfigMap or Secret. One that is named with a `namespace` may be `supplied`.
    /// `None` if it is absent, or if there is no cluster to ask.
    pub(crate) fn data(
        &self,
        supplied: Option<&Supplied>,
        kind: ValuesKind,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Data>, Error> {
        if let Some((supplied, namespace)) = supplied.zip(namespace)
            && let Some(data) = supplied.data(kind, namespace, name)?
        {
            return Ok(Some(data));
        }
        let namespace = namespace.unwrap_or(self.namespace);
        (self.reader).map_or(Ok(None), |it| it.data(kind, namespace, name))
    }

    /// The tree in which to look for `path`.
    pub(crate) fn tree(&self, path: &str) -> Result<&Tree, Error> {
        self.tree.ok_or_else(|| no_source(path))
    }
}

pub(crate) fn no_source(path: &str) -> Error {
    Error::Invalid(format!(
        "`{path}` is a path, but the Engine has no source to find it in; add spec.source, or a source to the component"
    ))
}
