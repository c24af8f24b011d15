//! Works in an Engine's `include`: reads the document that it names, and lays the including spec
//! over it. A cluster's Engine can thus stay small while the list of components lives in git.
//! That document may include another in turn.

use std::path::Path;

use secateur_crds::{Engine, EngineSpec, GitSource};
use secateur_source::Tree;

use super::context::{Draft, LoadContext, RootDocument};
use super::inputs::no_source;
use super::locate;
use super::request::Origin;
use crate::document::Document;
use crate::formats::mce::site::{self, Site};
use crate::formats::translation::Format;
use crate::formats::{Definition, overlay};
use crate::validate::FieldError;
use crate::{Error, validate};

const DEEPEST: usize = 8;

impl LoadContext {
    pub(crate) fn include(&self, engine: Engine, path: &str, tree: Tree) -> Result<Draft, Error> {
        self.include_at(engine, path, tree, 1)
    }

    /// `engine` already lies over the `depth - 1` Engines between it and the one at `path`.
    fn include_at(
        &self,
        mut engine: Engine,
        path: &str,
        tree: Tree,
        depth: usize,
    ) -> Result<Draft, Error> {
        if let Some((format, inner)) = Format::of(path) {
            return self.include_repository(engine, format, inner, tree);
        }
        let live = site::live_name(path).map(|it| Site::read(self.reader.as_ref(), it));
        let live = live.transpose()?;
        let document = match &live {
            Some(site) => site.document()?,
            None => locate::read_in(&tree, path)?,
        };
        // A sweep would otherwise look in the wrong namespace, and report nothing left over.
        if let Some(home) = live.as_ref().map(Site::namespace)
            && !["", home].contains(&engine.spec.target_namespace.as_str())
        {
            return Err(Error::Invalid(format!(
                "{path} is installed in the namespace {home}; set the Engine's targetNamespace to that"
            )));
        }
        // The operator's objects carry its resource's name. A sweep stores nothing under its own.
        let name = live.as_ref().map(Site::name);
        if let Some(name) = name.filter(|name| engine.metadata.name.as_deref() != Some(name)) {
            if !engine.spec.only_sweeps() {
                return Err(Error::Invalid(format!(
                    "an Engine that applies {path} has to be named {name}"
                )));
            }
            engine.metadata.name = Some(name.to_owned());
        }
        document.add_notes(&self.notes);
        let over = std::mem::take(&mut engine.spec);
        let restrict = |included: &EngineSpec| match self.request.origin {
            Origin::Resource(_) => {
                overlay::restrict(included, &over).map_err(|f| document.error(f))
            }
            Origin::File(_) => Ok(()),
        };
        let mut draft = match Definition::read(&document)? {
            Definition::MultiClusterEngine(mut mce) => {
                restrict(&mce.own_spec())?;
                mce.settle(engine.metadata.name.as_deref(), &over.target_namespace);
                self.translate(&mce, Some(tree))?
            }
            Definition::Engine(included) => {
                restrict(&included.spec)?;
                self.included(*included, path, &over, tree)?
            }
        };
        let name = engine.metadata.name.take().filter(|name| !name.is_empty());
        engine.metadata.name = name.or(draft.engine.metadata.name);
        let next = draft.engine.spec.include.take();
        self.note_dropped_verify(&draft.engine.spec, &over);
        engine.spec = overlay::spec(draft.engine.spec, over);
        if let Some(next) = next {
            if depth == DEEPEST {
                let problem = format!("includes are nested past the limit of {DEEPEST}");
                let advice = "see whether an Engine includes itself, by way of others or not";
                return Err(document.error(FieldError::new("spec.include", problem, advice)));
            }
            let tree = draft.tree.ok_or_else(|| no_source(&next))?;
            return self.include_at(engine, &next, tree, depth + 1);
        }
        validate::whole(&engine).map_err(|fault| {
            Error::Invalid(format!("{}: {}", document.label(), Error::from(fault)))
        })?;
        draft.engine = engine;
        Ok(draft)
    }

    fn include_repository(
        &self,
        mut engine: Engine,
        format: Format,
        path: &str,
        tree: Tree,
    ) -> Result<Draft, Error> {
        let invalid = |fault: FieldError| {
            Error::Invalid(format!("{}{path}: {}", format.prefix(), Error::from(fault)))
        };
        let over = std::mem::take(&mut engine.spec);
        let mut draft = self.translate_repository(format, path, &over, tree)?;
        let Engine { metadata, spec, .. } = &mut draft.engine;
        if !over.target_namespace.is_empty() {
            spec.target_namespace.clone_from(&over.target_namespace);
        }
        if let Origin::Resource(_) = self.request.origin {
            overlay::restrict(spec, &over).map_err(invalid)?;
        }
        let name = engine.metadata.name.take().filter(|name| !name.is_empty());
        engine.metadata.name = name.or(metadata.name.take());
        (engine.metadata.annotations.get_or_insert_default())
            .extend(metadata.annotations.take().into_iter().flatten());
        engine.spec = overlay::spec(std::mem::take(spec), over);
        validate::whole(&engine).map_err(invalid)?;
        draft.engine = engine;
        Ok(draft)
    }

    fn included(
        &self,
        mut engine: Engine,
        path: &str,
        over: &EngineSpec,
        mut tree: Tree,
    ) -> Result<Draft, Error> {
        if engine.spec.source.is_none() {
            if let Some((folder, _)) = path.rsplit_once('/') {
                overlay::rebase(&mut engine.spec, folder);
            }
        } else if over.source.is_none() && self.request.source.is_none() {
            if !over.target_namespace.is_empty() {
                (engine.spec.target_namespace).clone_from(&over.target_namespace);
            }
            tree = self.source_tree(Some(&engine.spec))?.unwrap_or(tree);
        }
        Ok(Draft::new(engine, Some(tree)))
    }
}

/// Whether a file with no source of its own gets one from a file that it includes.
pub(crate) fn brings_source(root: &RootDocument, folder: &Path) -> Result<bool, Error> {
    let read = |path: &str| locate::read_file(&folder.join(path));
    Ok(first_source(root, read)?.is_some())
}

/// The source of the Engine, or else of the nearest one that it includes. `read` takes a path from
/// the Engine's own folder.
pub(crate) fn first_source(
    root: &RootDocument,
    read: impl Fn(&str) -> Result<Document, Error>,
) -> Result<Option<GitSource>, Error> {
    let mut spec = root.spec().cloned().unwrap_or_default();
    for _ in 0..DEEPEST {
        let include = spec
            .include
            .take()
            .filter(|it| site::live_name(it).is_none() && Format::of(it).is_none());
        let (None, Some(path)) = (&spec.source, include) else {
            break;
        };
        spec = RootDocument::of(read(&path)?)?
            .spec()
            .cloned()
            .unwrap_or_default();
        if let Some((folder, _)) = path.rsplit_once('/') {
            overlay::rebase(&mut spec, folder);
        }
    }
    Ok(spec.source.as_ref().map(super::sources::as_repository))
}
