//! The first step of a load: from a request to the final Engine and the files that its paths point
//! into.
//!
//! [`LoadContext`] has further methods in `locate`, which finds the source, and in `include`. They
//! all block.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use secateur_crds::{Engine, EngineSpec};
use secateur_source::{Fetcher, Tree};

use super::answers::{AnswerCache, FixedAnswers};
use super::budget::Budget;
use super::decryption::Keyring;
use super::folders::Loaded;
use super::inputs::{Inputs, no_source};
use super::request::{Origin, Request};
use super::{include, locate};
use crate::document::Document;
use crate::formats::Definition;
use crate::formats::mce::site::Site;
use crate::formats::mce::{MultiClusterEngine, OperatorAdapter};
use crate::formats::translation::Translation;
use crate::notes::Notes;
use crate::reader::ClusterReader;
use crate::{Error, Precondition, validate};

/// What one load works with, from start to end.
pub(crate) struct LoadContext {
    pub(crate) request: Request,
    pub(crate) fetcher: Fetcher,
    pub(crate) max_age: Duration,
    pub(crate) reader: Option<ClusterReader>,
    pub(crate) notes: Notes,
    pub(crate) answers: FixedAnswers,
    pub(crate) builds: Option<super::BuildCache>,
    /// The top of a checkout or commit that stands for the Engine's source, so that none is fetched.
    pub(crate) source_files: Option<Tree>,
    pub(crate) opened: super::sources::Opened,
}

/// An Engine with every overlay applied, before its charts are read.
pub(crate) struct Draft {
    pub(crate) engine: Engine,
    pub(crate) tree: Option<Tree>,
    pub(crate) adapter: Option<OperatorAdapter>,
    /// What a translator had to say of its components. Its spec is in `engine`.
    pub(crate) translation: Translation,
    pub(crate) shared: Shared,
}

impl Draft {
    pub(crate) fn new(engine: Engine, tree: Option<Tree>) -> Self {
        Self {
            engine,
            tree,
            adapter: None,
            translation: Translation::default(),
            shared: Shared::default(),
        }
    }
}

/// What was read while a draft was made, and need not be read again.
#[derive(Clone)]
pub(crate) struct Shared {
    charts: AnswerCache<Arc<Loaded>>,
    copies: AnswerCache<Tree>,
    budget: Arc<Budget>,
    keyring: Arc<Keyring>,
}

impl Default for Shared {
    fn default() -> Self {
        Self {
            charts: AnswerCache::keeping(),
            copies: AnswerCache::keeping(),
            budget: Arc::default(),
            keyring: Arc::default(),
        }
    }
}

/// The document that a request starts from.
pub(crate) struct RootDocument {
    pub(crate) definition: Definition,
    document: Option<Document>,
}

impl RootDocument {
    pub(crate) fn of(document: Document) -> Result<Self, Error> {
        Ok(Self {
            definition: Definition::read(&document)?,
            document: Some(document),
        })
    }

    /// `flux:PATH` and `argo:PATH` stand for an Engine that only includes them.
    fn including(spelling: String) -> Self {
        let spec = EngineSpec {
            include: Some(spelling),
            ..EngineSpec::default()
        };
        Self {
            definition: Definition::Engine(Box::new(Engine::new("", spec))),
            document: None,
        }
    }

    pub(crate) fn name(&self) -> &str {
        match &self.definition {
            Definition::Engine(engine) => engine.metadata.name.as_deref().unwrap_or_default(),
            Definition::MultiClusterEngine(mce) => mce.name(),
        }
    }

    pub(crate) fn spec(&self) -> Option<&EngineSpec> {
        match &self.definition {
            Definition::Engine(engine) => Some(&engine.spec),
            Definition::MultiClusterEngine(_) => None,
        }
    }
}

impl LoadContext {
    pub(crate) fn root(&self) -> Result<RootDocument, Error> {
        match &self.request.origin {
            Origin::File(path) if self.request.repository().is_some() => {
                Ok(RootDocument::including(path.display().to_string()))
            }
            Origin::File(path) => RootDocument::of(match self.request.live_name() {
                Some(name) => Site::read(self.reader.as_ref(), name)?.document()?,
                None => locate::read_file(path)?,
            }),
            Origin::Resource(engine) => {
                validate::part(&engine.spec)?;
                Ok(RootDocument {
                    definition: Definition::Engine(engine.clone()),
                    document: None,
                })
            }
        }
    }

    /// Reads the Engine and its source. A file with no source takes its paths from its own folder.
    pub(crate) fn draft(&self) -> Result<Draft, Error> {
        if let Some((format, path)) = self.request.repository() {
            let (tree, path) = self.around(path)?;
            let root = RootDocument::including(format!("{}{path}", format.prefix()));
            return self.compose(&root, Some(tree));
        }
        let root = self.root()?;
        let tree = self.source_tree(root.spec())?;
        let (None, Origin::File(file), None) =
            (&tree, &self.request.origin, self.request.live_name())
        else {
            return self.compose(&root, tree);
        };
        let folder = locate::folder_of(file);
        match &self.request.revision {
            Some(revision) if !include::brings_source(&root, folder)? => {
                let tree = self.local_tree(folder, revision)?;
                let root = RootDocument::of(locate::read_in(&tree, &locate::name_of(file))?)?;
                self.compose(&root, Some(tree))
            }
            _ => self.compose(&root, Some(Tree::anywhere(folder)?)),
        }
    }

    /// The Engine alone. Its source is read only where it decides which components there are.
    pub(crate) fn engine(&self) -> Result<(Engine, Vec<Precondition>), Error> {
        let root = self.root()?;
        let reads_history = self.request.revision.is_some();
        let (engine, guard) = match &root.definition {
            Definition::MultiClusterEngine(mce) if self.request.source.is_none() => {
                (mce.engine(), Some(mce.before_delete()))
            }
            Definition::Engine(engine) if engine.spec.include.is_none() && !reads_history => {
                (self.compose(&root, None)?.engine, None)
            }
            _ => {
                let draft = self.draft()?;
                (draft.engine, draft.adapter.map(|it| it.before_delete))
            }
        };
        Ok((engine, Vec::from_iter(guard)))
    }

    /// Works in the `include` or the translation, and validates the result.
    pub(crate) fn compose(&self, root: &RootDocument, tree: Option<Tree>) -> Result<Draft, Error> {
        if let Some(document) = &root.document {
            document.add_notes(&self.notes);
        }
        let engine = match &root.definition {
            Definition::MultiClusterEngine(mce) => {
                let draft = self.translate(mce, tree)?;
                validate::whole(&draft.engine)?;
                return Ok(draft);
            }
            Definition::Engine(engine) => Engine::clone(engine),
        };
        if let Some(path) = engine.spec.include.clone() {
            return self.include(engine, &path, tree.ok_or_else(|| no_source(&path))?);
        }
        validate::whole(&engine).map_err(|fault| match &root.document {
            Some(document) => document.error(fault),
            None => fault.into(),
        })?;
        Ok(Draft::new(engine, tree))
    }

    pub(crate) fn inputs<'a>(&'a self, draft: &'a Draft) -> Inputs<'a> {
        Inputs {
            context: self,
            source: draft.engine.spec.source.as_ref(),
            tree: draft.tree.as_ref(),
            fetcher: &self.fetcher,
            max_age: self.max_age,
            reader: self.reader.as_ref(),
            namespace: &draft.engine.spec.target_namespace,
            notes: &self.notes,
            answers: &self.answers,
            translation: &draft.translation,
            charts: draft.shared.charts.clone(),
            budget: draft.shared.budget.clone(),
            keyring: draft.shared.keyring.clone(),
            decryption: draft.engine.spec.decryption.as_ref(),
            supplied: Arc::default(),
            withholds_secrets: self.request.withholds_secrets,
            copies: draft.shared.copies.clone(),
            secrets: Mutex::default(),
        }
    }

    pub(crate) fn translate(
        &self,
        mce: &MultiClusterEngine,
        tree: Option<Tree>,
    ) -> Result<Draft, Error> {
        let tree = tree.ok_or_else(|| mce.catalog.needs_source())?;
        let (reader, mode) = (self.reader.as_ref(), self.fetcher.mode());
        let (engine, adapter) = mce.translate(&tree, reader, mode, &self.notes)?;
        Ok(Draft {
            adapter: Some(adapter),
            ..Draft::new(engine, Some(tree))
        })
    }
}
