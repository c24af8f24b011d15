//! Works in `flux:PATH` and `argo:PATH`: finds the repository around PATH, and lends the format's
//! translator the loader. See [`translation`](crate::formats::translation).

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use secateur_crds::{ChartRef, Component, CopyRule, Engine, EngineSpec, Source, UnsetVariables};
use secateur_renderer::Manifest;
use secateur_source::{Kind, Tree, WorkTree};

use super::context::{Draft, LoadContext, Shared};
use super::inputs::Inputs;
use super::request::Origin;
use super::variables::{Demand, Variables};
use super::{folders, locate, packages};
use crate::formats::overlay;
use crate::formats::translation::{
    Contents, Context, Format, Substituted, Translation, Workspace, as_name,
};
use crate::supplied::Supplied;
use crate::{Error, validate};

/// The annotation that names the deployer whose repository an Engine was read from.
pub const READ_FROM: &str = "secateur.dev/read-from";
/// Stands for the chart of an unknown component, which is never read.
pub(super) const NO_CHART: &str = "(unknown)";
/// As for any render: templates may nest as deep as the renderer allows.
const STACK_BYTES: usize = 64 << 20;

impl LoadContext {
    /// The top of the repository around the PATH on the command line, and PATH from there.
    pub(super) fn around(&self, path: &str) -> Result<(Tree, String), Error> {
        if let Some(tree) = self.source_tree(None)? {
            return Ok((tree, path.to_owned()));
        }
        let (checkout, rest) = checkout_around(path)?;
        let Some(checkout) = checkout else {
            if self.request.revision.is_some() {
                return Err(Error::Missing(format!(
                    "{path} is not in a git work tree, so it has no revisions"
                )));
            }
            return Ok((Tree::anywhere(Path::new("."))?, path.to_owned()));
        };
        let tree = match &self.request.revision {
            Some(revision) => self.answers.trees.first((&checkout.top, revision), || {
                let commit = checkout.commit(revision)?;
                let commit = commit.ok_or_else(|| checkout.lacks(revision))?;
                Ok(checkout.repository.tree(&commit)?)
            })?,
            None if std::env::current_dir().is_ok_and(|it| it == checkout.top) => {
                Tree::anywhere(Path::new("."))?
            }
            None => Tree::anywhere(&checkout.top)?,
        };
        Ok((tree, joined(&checkout.folder, &rest)))
    }

    /// `path` starts at the current folder of `tree`, as do the paths of the result.
    pub(super) fn translate_repository(
        &self,
        format: Format,
        path: &str,
        outer: &EngineSpec,
        tree: Tree,
    ) -> Result<Draft, Error> {
        let place = Place::of(&tree, path)?;
        let workspace = Lent {
            context: self,
            outer,
            tree: &tree,
            to_top: &place.to_top,
            checkout: self.own_checkout(outer)?,
            own: Mutex::default(),
            shared: Shared::default(),
        };
        let mut translation = format.translate(&Context {
            top: &tree.subtree(&place.to_top)?,
            path: &place.path,
            outer,
            workspace: &workspace,
        })?;
        let shared = workspace.shared;
        let mut spec = std::mem::take(&mut translation.spec);
        if !place.to_top.is_empty() {
            overlay::rebase(&mut spec, &place.to_top);
        }
        for component in &mut spec.components {
            if translation.unknown.contains_key(&component.name) && component.chart.is_none() {
                component.chart = Some(ChartRef::Location(NO_CHART.to_owned()));
            }
        }
        validate::part(&spec).map_err(|fault| {
            Error::Invalid(format!("{}{path}: {}", format.prefix(), Error::from(fault)))
        })?;
        waive(&mut translation, outer);
        (translation.notes.drain(..)).for_each(|note| self.notes.add(note));
        let mut engine = Engine::new(&place.name, spec);
        let annotation = (READ_FROM.to_owned(), format.name().to_owned());
        engine.metadata.annotations = Some([annotation].into());
        Ok(Draft {
            translation,
            shared,
            ..Draft::new(engine, Some(tree))
        })
    }

    /// The checkout whose remotes count, unless the Engine's source says which repository this is.
    fn own_checkout(&self, outer: &EngineSpec) -> Result<Option<WorkTree>, Error> {
        let request = &self.request;
        match (&request.source, request.repository(), &request.origin) {
            (Some(folder), ..) => Ok(WorkTree::around(folder).unwrap_or_default()),
            _ if outer.source.is_some() => Ok(None),
            (_, Some((_, path)), _) => Ok(checkout_around(path)?.0),
            (.., Origin::File(file)) => Ok(WorkTree::around(locate::folder_of(file))?),
            (.., Origin::Resource(_)) => Ok(None),
        }
    }
}

/// Lets the including Engine's own word on a component stand.
fn waive(translation: &mut Translation, outer: &EngineSpec) {
    for component in &outer.components {
        if component.chart.is_some() {
            translation.unknown.remove(&component.name);
        }
        if component.enabled == Some(true) {
            translation.restricted.remove(&component.name);
        }
    }
}

/// The checkout of the nearest folder that exists, and the rest of the path. A pull request may have
/// removed that rest.
fn checkout_around(path: &str) -> Result<(Option<WorkTree>, String), Error> {
    let path = Path::new(path);
    let folder = path.ancestors().find(|it| it.is_dir());
    let rest = folder.and_then(|it| path.strip_prefix(it).ok());
    let checkout = WorkTree::around(folder.unwrap_or(Path::new(".")))?;
    Ok((checkout, rest.unwrap_or(path).display().to_string()))
}

fn joined(folder: &str, rest: &str) -> String {
    let names = folder.split('/').chain(rest.split('/'));
    Vec::from_iter(names.filter(|it| !matches!(*it, "" | "."))).join("/")
}

/// Where PATH lies in its repository.
struct Place {
    /// From the tree's current folder to the top. Empty if they are one.
    to_top: String,
    /// From the top.
    path: String,
    /// For the Engine.
    name: String,
}

impl Place {
    fn of(tree: &Tree, path: &str) -> Result<Self, Error> {
        let (folder, file) = match tree.kind(path)? {
            Kind::Folder => (path, ""),
            Kind::File => path.rsplit_once('/').unwrap_or(("", path)),
            Kind::Absent => {
                let label = tree.label(path);
                return Err(Error::Missing(format!("{label} does not exist")));
            }
        };
        let (here, there) = (tree.real_path(), tree.subtree(folder)?.real_path());
        let top = if there.starts_with('/') {
            let checkout = WorkTree::around(Path::new(&there))?;
            checkout.map_or(here.clone(), |it| it.top.display().to_string())
        } else {
            String::new()
        };
        let Ok(inner) = Path::new(&there).strip_prefix(&top) else {
            return Err(Error::Invalid(format!(
                "{} is in no git work tree, so its repository is taken to be {top}; \
                 work from the top of its own repository",
                tree.label(path)
            )));
        };
        let [from, to] = [&here, &top].map(|it| Vec::from_iter(Path::new(it).iter()));
        let common = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let up = from[common..].iter().map(|_| "..".into());
        let down = to[common..].iter().map(|it| it.to_string_lossy());
        let stem = Path::new(file).file_stem();
        let name = stem.or(Path::new(&there).file_name());
        Ok(Self {
            to_top: Vec::from_iter(up.chain(down)).join("/"),
            path: joined(&inner.display().to_string(), file),
            name: as_name(&name.map_or("cluster".into(), |it| it.to_string_lossy())),
        })
    }
}

/// The loader, lent to a translator.
struct Lent<'a> {
    context: &'a LoadContext,
    outer: &'a EngineSpec,
    tree: &'a Tree,
    to_top: &'a str,
    checkout: Option<WorkTree>,
    /// The answers of `is_own`, each of which reads git's configuration.
    own: Mutex<BTreeMap<String, bool>>,
    shared: Shared,
}

impl Lent<'_> {
    /// Works on an Engine of this one component, with its paths as the final Engine will have them.
    fn alone<T>(
        &self,
        component: &Component,
        home: &str,
        work: impl FnOnce(&Inputs<'_>, &Draft, &Component) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut spec = EngineSpec {
            target_namespace: home.to_owned(),
            components: vec![component.clone()],
            source: self.outer.source.clone(),
            decryption: self.outer.decryption.clone(),
            substitute: self.outer.substitute.clone(),
            substitute_from: self.outer.substitute_from.clone(),
            unset_variables: Some(UnsetVariables::Empty),
            ..EngineSpec::default()
        };
        if !self.to_top.is_empty() {
            overlay::rebase(&mut spec, self.to_top);
        }
        let draft = Draft {
            shared: self.shared.clone(),
            ..Draft::new(Engine::new("", spec), Some(self.tree.clone()))
        };
        let component = &draft.engine.spec.components[0];
        work(&self.context.inputs(&draft), &draft, component)
    }
}

fn contents(inputs: &Inputs<'_>, component: &Component) -> Result<Arc<Contents>, Error> {
    let contents = folders::open(inputs, component)?.contents()?;
    contents.ok_or_else(|| Error::Invalid("it is a chart, not manifests".to_owned()))
}

impl Workspace for Lent<'_> {
    fn is_own(&self, url: &str) -> bool {
        let fetcher = &self.context.fetcher;
        let ask = || {
            let source = self.outer.source.as_ref();
            let is_remote = |it: &WorkTree| matches!(it.as_clone_of(url, fetcher), Ok(Some(_)));
            source.is_some_and(|it| it.url() == url || fetcher.is_same_repository(it.url(), url))
                || self.checkout.as_ref().is_some_and(is_remote)
        };
        let mut own = self.own.lock().unwrap_or_else(PoisonError::into_inner);
        *own.entry(url.to_owned()).or_insert_with(ask)
    }

    fn has_cluster(&self) -> bool {
        self.context.reader.is_some()
    }

    fn open(&self, source: &Source, home: &str) -> Result<Tree, Error> {
        self.context.open_source(source, home)
    }

    fn folder(&self, component: &Component, home: &str) -> Result<Arc<Contents>, Error> {
        self.alone(component, home, |inputs, _, it| contents(inputs, it))
    }

    fn glance(&self, component: &Component) -> Result<Arc<Contents>, Error> {
        self.alone(component, "", |inputs, _, component| {
            contents(&inputs.withholding(), component)
        })
    }

    fn copied(&self, rules: &[CopyRule], home: &str) -> Result<Tree, Error> {
        let component = Component {
            copy: rules.to_vec(),
            ..Component::default()
        };
        self.alone(&component, home, |inputs, _, it| inputs.copied(&it.copy))
    }

    fn render(&self, component: &Component, home: &str) -> Result<Vec<Manifest>, Error> {
        let render = |inputs: &Inputs<'_>, draft: &Draft, component: &Component| {
            let values = packages::shared_values(inputs, draft)?;
            let package = packages::one(inputs, draft, &values, component)?;
            let namespace = component.namespace(home);
            let mut manifests = folders::render(&package, component.release_name(), namespace)?;
            let mut whole = component.clone();
            whole.omit.clear();
            secateur_kustomize::post_render(&whole, &package.chart, namespace, &mut manifests)
                .map_err(|error| Error::Invalid(error.to_string()))?;
            Ok(manifests)
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let thread = thread.spawn_scoped(scope, || self.alone(component, home, render));
            let thread = thread.map_err(|it| Error::Invalid(format!("cannot render: {it}")))?;
            (thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn substitute(
        &self,
        component: &Component,
        home: &str,
        supplied: &Supplied,
        contents: &Contents,
    ) -> Result<BTreeMap<usize, Substituted>, Error> {
        self.alone(component, home, |inputs, draft, component| {
            let demand = Demand::WhatThereIs(supplied);
            let variables = Variables::of(inputs, &draft.engine.spec, component, demand)?;
            let each = variables.map(|it| it.in_each(contents, |_| true));
            Ok(each.unwrap_or_default())
        })
    }
}
