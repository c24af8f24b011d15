//! Follows the Kustomizations from the cluster folder, each level of them side by side.
//!
//! One may need a source or variables that another renders, and the root shapes the very folder that
//! it is found in. Flux gets there by reconciling again and again. So the walk is repeated until it
//! finds nothing new, and a Kustomization whose inputs are as they were is not looked at again.

use std::collections::BTreeMap;
use std::sync::Arc;

use secateur_crds::{Component, ValuesKind};
use serde_json::{Value, json};

use super::kustomization;
use super::resource::{
    BOOTSTRAP, Key, Reference, Resource, clean, is_flux, is_resource, items, text,
};
use super::sources::{Catalog, Files};
use crate::formats::translation::{Contents, Context, Substituted};
use crate::supplied::Supplied;
use crate::{Error, parallel};

const MOST_WALKS: usize = 12;
const MOST_KUSTOMIZATIONS: usize = 5000;
const DEEPEST: usize = 32;

/// One Kustomization, with what it was built from and what came of that.
#[derive(Clone)]
pub(super) struct Node {
    pub(super) resource: Arc<Resource>,
    pub(super) parent: Option<usize>,
    pub(super) files: Result<Files, String>,
    /// The objects of its `substituteFrom` that the repository renders.
    variables: Supplied,
    pub(super) outcome: Result<Arc<Built>, Arc<Error>>,
}

pub(super) struct Built {
    pub(super) component: Component,
    contents: Arc<Contents>,
    substituted: BTreeMap<usize, Substituted>,
    resources: Vec<Arc<Resource>>,
    /// It has objects, and all of them are Flux's.
    pub(super) is_all_flux: bool,
}

impl Node {
    pub(super) fn built(&self) -> Option<&Built> {
        self.outcome.as_deref().ok()
    }
}

impl Built {
    /// With their variables put in.
    pub(super) fn objects(&self) -> impl Iterator<Item = &Value> {
        let numbered = self.contents.manifests.iter().enumerate();
        numbered.map(|(index, manifest)| {
            let changed = self.substituted.get(&index);
            (changed.and_then(|it| it.object.as_ref().ok())).unwrap_or(&manifest.object)
        })
    }
}

#[derive(Default)]
pub(super) struct Walk {
    /// The root is first, and each other comes after its parent.
    pub(super) nodes: Vec<Node>,
    /// All of Flux's resources, each with the index of the first Kustomization to render it.
    pub(super) resources: BTreeMap<Key, (Arc<Resource>, usize)>,
    pub(super) supplied: Supplied,
    /// The Engine's `targetNamespace`.
    pub(super) home: String,
    indexes: BTreeMap<Key, usize>,
    /// Whether anything had to be looked at afresh.
    has_news: bool,
}

impl Walk {
    pub(super) fn settled(context: &Context<'_>) -> Result<Self, Error> {
        let (mut root, mut last) = (first_root(context)?, Self::default());
        for _ in 0..MOST_WALKS {
            let mut walk = Self::of_root(context, &root, &last);
            // With no root there is nothing to show, not even under `--keep-going`.
            if let Err(error) = &walk.nodes[0].outcome {
                return Err(Error::Earlier(error.clone()));
            }
            let found = walk.nodes[0].built().map(|it| &it.resources[..]);
            let found = root_among(context, found.unwrap_or_default());
            if let Some(found) = found.filter(|it| *it != root) {
                root = found;
                last = walk.with_children_of(last);
                continue;
            }
            walk.descend(context, &last)?;
            if !walk.has_news && walk.nodes.len() == last.nodes.len() {
                return Ok(walk);
            }
            last = walk;
        }
        Err(Error::Invalid(format!(
            "the Kustomizations of {} keep changing each other; see whether a variable is set from itself",
            context.top.label(context.path)
        )))
    }

    pub(super) fn root(&self) -> &Resource {
        &self.nodes[0].resource
    }

    pub(super) fn catalog<'a>(&'a self, context: &'a Context<'a>) -> Catalog<'a> {
        Catalog::new(context, self.root(), [&self.resources; 2], &self.home)
    }

    fn of_root(context: &Context<'_>, root: &Arc<Resource>, last: &Self) -> Self {
        let home = Some(&context.outer.target_namespace).filter(|it| !it.is_empty());
        let mut walk = Self {
            home: home.unwrap_or(&root.key.namespace).clone(),
            ..Self::default()
        };
        let (node, is_new) = walk.visit(context, root, last, root, None);
        walk.add(node, is_new);
        walk
    }

    /// For a walk that ended at the root. What changed the root may have come from below it.
    fn with_children_of(mut self, last: Self) -> Self {
        (last.nodes.into_iter().skip(1)).for_each(|node| self.add(node, false));
        self
    }

    fn descend(&mut self, context: &Context<'_>, last: &Self) -> Result<(), Error> {
        let root = self.nodes[0].resource.clone();
        for _ in 0..DEEPEST {
            let found = self.resources.values();
            let level = Vec::from_iter(found.filter(|(it, _)| {
                it.key.kind == "Kustomization" && !self.indexes.contains_key(&it.key)
            }));
            if level.is_empty() {
                return Ok(());
            }
            if self.nodes.len() + level.len() > MOST_KUSTOMIZATIONS {
                break;
            }
            let visited = parallel::map(&level, |(resource, parent)| {
                self.visit(context, &root, last, resource, Some(*parent))
            });
            (visited.into_iter()).for_each(|(node, is_new)| self.add(node, is_new));
        }
        Err(Error::Invalid(format!(
            "the Kustomizations go past the limit of {MOST_KUSTOMIZATIONS} in all or {DEEPEST} levels; \
             see whether one renders itself under a new name"
        )))
    }

    fn add(&mut self, node: Node, is_new: bool) {
        let index = self.nodes.len();
        for resource in node.built().iter().flat_map(|it| &it.resources) {
            let entry = self.resources.entry(resource.key.clone());
            entry.or_insert_with(|| (resource.clone(), index));
        }
        for object in node.built().into_iter().flat_map(Built::objects) {
            self.supplied.add(object, &self.home);
        }
        self.indexes.insert(node.resource.key.clone(), index);
        self.nodes.push(node);
        self.has_news |= is_new;
    }

    /// What this walk has not come to yet is taken from the `last`. Also tells whether it is news.
    fn visit(
        &self,
        context: &Context<'_>,
        root: &Resource,
        last: &Self,
        resource: &Arc<Resource>,
        parent: Option<usize>,
    ) -> (Node, bool) {
        let known = [&self.resources, &last.resources];
        let files = kustomization::files(resource, &Catalog::new(context, root, known, &self.home));
        let files = files.map_err(|error| error.to_string());
        let mut variables = Supplied::default();
        for (kind, namespace, name) in variable_objects(context, resource) {
            let find = |walk: &'_ Self| walk.supplied.get(kind, namespace, name).cloned();
            if let Some(object) = find(self).or_else(|| find(last)) {
                variables.add(&object, namespace);
            }
        }
        let earlier = last.indexes.get(&resource.key).map(|it| &last.nodes[*it]);
        let earlier = earlier.filter(|it| {
            (&it.resource, &it.files, &it.variables) == (resource, &files, &variables)
        });
        let outcome = match (earlier, &files) {
            (Some(earlier), _) => earlier.outcome.clone(),
            (None, Err(why)) => Err(Arc::new(Error::Invalid(why.clone()))),
            (None, Ok(files)) => {
                let built = build(context, &self.home, resource, files, &variables);
                built.map(Arc::new).map_err(Arc::new)
            }
        };
        let node = Node {
            resource: resource.clone(),
            parent,
            files,
            variables,
            outcome,
        };
        (node, earlier.is_none())
    }
}

fn variable_objects<'a>(
    context: &'a Context<'_>,
    resource: &'a Resource,
) -> impl Iterator<Item = (ValuesKind, &'a str, &'a str)> {
    let outer = context.outer.substitute_from.iter();
    let outer = outer.filter_map(|it| Some((it.kind, it.namespace.as_deref()?, &*it.name)));
    let own = items(&resource.spec["postBuild"]["substituteFrom"]).iter();
    outer.chain(own.map(|it| {
        let kind = match text(&it["kind"]) {
            "Secret" => ValuesKind::Secret,
            _ => ValuesKind::ConfigMap,
        };
        (kind, &*resource.key.namespace, text(&it["name"]))
    }))
}

fn build(
    context: &Context<'_>,
    home: &str,
    resource: &Resource,
    files: &Files,
    variables: &Supplied,
) -> Result<Built, Error> {
    let workspace = context.workspace;
    let component = kustomization::component(resource, files, context, home)?;
    let contents = workspace.folder(&component, home)?;
    let substituted = workspace.substitute(&component, home, variables, &contents)?;
    let mut resources = Vec::new();
    for (index, manifest) in contents.manifests.iter().enumerate() {
        if !is_resource(&manifest.object) {
            continue;
        }
        let change = substituted.get(&index);
        let object = change.map_or(Ok(&manifest.object), |it| it.object.as_ref());
        let object = object.map_err(|why| Error::Invalid(format!("{}: {why}", manifest.source)))?;
        let mut found = Resource::of(object, &resource.key.namespace);
        let (mut secrets, mut change) = (Vec::new(), change);
        // Values keep their variables where those come from objects. An import then holds no
        // secret, and goes on following the objects.
        let again;
        if change.is_some()
            && !component.substitute_from.is_empty()
            && manifest.object["spec"]["values"].to_string().contains('$')
            && !super::resource::has_mark(object, "substitute", "disabled")
        {
            let mut rest = manifest.clone();
            (found.values, found.has_open_values) = (rest.object["spec"]["values"].take(), true);
            let rest = Contents {
                manifests: vec![rest],
                secrets: contents.secrets.clone(),
            };
            again = workspace.substitute(&component, home, variables, &rest)?;
            change = again.get(&0);
        }
        if let Some(change) = change {
            (found.unset, found.unread) = (change.unset.clone(), change.unread.clone());
            secrets.extend_from_slice(&change.secrets);
        }
        let earlier = contents.secrets.iter().chain(&resource.secrets);
        secrets.extend(earlier.filter(|it| mentions(object, it)).cloned());
        secrets.sort_unstable();
        secrets.dedup();
        found.secrets = secrets;
        resources.push(Arc::new(found));
    }
    let manifests = &contents.manifests;
    Ok(Built {
        is_all_flux: !manifests.is_empty() && manifests.iter().all(|it| is_flux(&it.object)),
        component,
        contents,
        substituted,
        resources,
    })
}

fn mentions(value: &Value, secret: &str) -> bool {
    match value {
        Value::String(text) => text.contains(secret),
        Value::Number(number) => number.to_string() == secret,
        Value::Array(items) => items.iter().any(|it| mentions(it, secret)),
        Value::Object(fields) => fields.values().any(|it| mentions(it, secret)),
        _ => false,
    }
}

/// The Kustomization for the cluster folder that the folder holds, or else the one that `flux
/// bootstrap` would make. It says which keys open the folder, so it is looked for without any.
fn first_root(context: &Context<'_>) -> Result<Arc<Resource>, Error> {
    let source = json!({"kind": "GitRepository", "name": BOOTSTRAP});
    let usual = Resource {
        key: Key::new("Kustomization", BOOTSTRAP, BOOTSTRAP),
        spec: json!({"path": context.path, "prune": true, "sourceRef": source}),
        ..Resource::default()
    };
    let component = kustomization::component(&usual, &Files::default(), context, BOOTSTRAP)?;
    let contents = context.workspace.glance(&component)?;
    let objects = contents.manifests.iter().map(|it| &it.object);
    let resources = objects.filter(|it| is_resource(it));
    let resources = Vec::from_iter(resources.map(|it| Arc::new(Resource::of(it, BOOTSTRAP))));
    Ok(root_among(context, &resources).unwrap_or(Arc::new(usual)))
}

fn root_among(context: &Context<'_>, resources: &[Arc<Resource>]) -> Option<Arc<Resource>> {
    let is_surely_own = |root: &Resource| {
        let reference = serde_json::from_value::<Reference>(root.spec["sourceRef"].clone());
        let source = reference.unwrap_or_default().key(&root.key);
        let is_source = |it: &Arc<Resource>| {
            it.key == source && context.workspace.is_own(text(&it.spec["url"]))
        };
        source.name == BOOTSTRAP || resources.iter().any(is_source)
    };
    let mut fitting = resources.iter().filter(|it| {
        let path = clean(text(&it.spec["path"]));
        let is_packed = it.spec["sourceRef"]["kind"] == "OCIRepository" && is_surely_own(it);
        it.key.kind == "Kustomization"
            && (path == context.path || is_packed && context.path.ends_with(&format!("/{path}")))
    });
    // Any other repository has a top too, so there the path alone proves nothing.
    let sure = fitting.clone().find(|it| is_surely_own(it));
    (sure.or(fitting.next().filter(|_| !context.path.is_empty()))).cloned()
}
