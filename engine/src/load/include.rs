//! Works in an Engine's `include`: reads the document that it names, and lays the including spec
//! over it. A cluster's Engine can thus stay small while the list of components lives in git.

use std::path::Path;

use secateur_crds::{Engine, EngineSpec};
use secateur_source::Tree;

use super::context::{Draft, LoadContext, RootDocument};
use super::locate;
use super::request::Origin;
use crate::document::Document;
use crate::formats::mce::site::{self, Site};
use crate::formats::{Definition, overlay};
use crate::validate::FieldError;
use crate::{Error, validate};

impl LoadContext {
    pub(crate) fn include(
        &self,
        mut engine: Engine,
        path: &str,
        tree: Tree,
    ) -> Result<Draft, Error> {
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
                self.included(*included, &document, path, &over, tree)?
            }
        };
        let name = engine.metadata.name.take().filter(|name| !name.is_empty());
        engine.metadata.name = name.or(draft.engine.metadata.name);
        engine.spec = overlay::spec(draft.engine.spec, over);
        validate::whole(&engine).map_err(|fault| {
            Error::Invalid(format!("{}: {}", document.label(), Error::from(fault)))
        })?;
        draft.engine = engine;
        Ok(draft)
    }

    fn included(
        &self,
        mut engine: Engine,
        document: &Document,
        path: &str,
        over: &EngineSpec,
        mut tree: Tree,
    ) -> Result<Draft, Error> {
        if engine.spec.include.is_some() {
            let (problem, advice) = ("an included Engine cannot include another", "remove it");
            return Err(document.error(FieldError::new("spec.include", problem, advice)));
        }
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
        Ok(Draft {
            engine,
            tree: Some(tree),
            adapter: None,
        })
    }
}

/// Whether a file with no source of its own gets one from the file that it includes.
pub(crate) fn brings_source(root: &RootDocument, folder: &Path) -> Result<bool, Error> {
    let Some(path) = root.spec().and_then(|spec| spec.include.as_ref()) else {
        return Ok(false);
    };
    if site::live_name(path).is_some() {
        return Ok(false);
    }
    let included = RootDocument::of(locate::read_file(&folder.join(path))?)?;
    Ok(included.spec().is_some_and(|spec| spec.source.is_some()))
}
