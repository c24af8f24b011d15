//! One object of a build, with the names that it has had.
//!
//! An overlay may refer to an object by any of them, and references to an earlier name are brought
//! up to date at the end.

use std::fmt;

use secateur_inventory::split_api_version;

use crate::error::Result;
use crate::node::{Node, Text};
use crate::schema::Schema;

/// What stands for the namespace of an object whose kind has none.
pub(crate) const NO_NAMESPACE: &str = "_non_namespaceable_";

#[derive(Clone, PartialEq)]
pub(crate) struct Resource {
    pub(crate) node: Node,
    /// The file that it came from, or the kustomization that generated it, from the top folder.
    pub(crate) source: Text,
    /// Oldest first: kind, name and namespace.
    past: Vec<[Text; 3]>,
    pub(crate) prefixes: Vec<Text>,
    pub(crate) suffixes: Vec<Text>,
    pub(crate) is_cluster_scoped: bool,
    pub(crate) needs_hash: bool,
    /// A chart has been told its namespace, and its objects are left in those that it chose.
    pub(crate) is_from_chart: bool,
    /// The variables that take their values from it.
    pub(crate) vars: Vec<String>,
    /// The texts of the annotations that `buildMetadata` asks for.
    pub(crate) origin: Text,
    pub(crate) transformations: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Id<'a> {
    pub(crate) group: &'a str,
    pub(crate) version: &'a str,
    pub(crate) kind: &'a str,
    pub(crate) name: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) is_cluster_scoped: bool,
}

impl<'a> Id<'a> {
    pub(crate) fn of(node: &'a Node) -> Self {
        let (group, version) = split_api_version(node.text("apiVersion"));
        let metadata = node.get("metadata");
        Self {
            group,
            version,
            kind: node.text("kind"),
            name: metadata.map_or("", |it| it.text("name")),
            namespace: metadata.map_or("", |it| it.text("namespace")),
            is_cluster_scoped: false,
        }
    }

    /// The namespace that counts when two objects are compared.
    pub(crate) fn scope(&self) -> &'a str {
        match self.namespace {
            _ if self.is_cluster_scoped => NO_NAMESPACE,
            "" => "default",
            namespace => namespace,
        }
    }

    pub(crate) fn has_type_and_name_of(&self, other: &Id) -> bool {
        (self.name, self.kind, self.group, self.version)
            == (other.name, other.kind, other.group, other.version)
    }
}

impl fmt::Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

impl Resource {
    pub(crate) fn new(node: Node, source: &Text, origin: &Text, schema: &Schema) -> Self {
        Self {
            is_cluster_scoped: schema.is_cluster_scoped(&node),
            node,
            source: source.clone(),
            past: Vec::new(),
            prefixes: Vec::new(),
            suffixes: Vec::new(),
            needs_hash: false,
            is_from_chart: false,
            vars: Vec::new(),
            origin: origin.clone(),
            transformations: String::new(),
        }
    }

    pub(crate) fn id(&self) -> Id<'_> {
        Id {
            is_cluster_scoped: self.is_cluster_scoped,
            ..Id::of(&self.node)
        }
    }

    pub(crate) fn past_ids(&self) -> impl Iterator<Item = Id<'_>> {
        let now = Id::of(&self.node);
        self.past.iter().map(move |[kind, name, namespace]| Id {
            kind,
            name,
            namespace,
            ..now
        })
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = Id<'_>> {
        self.past_ids().chain([self.id()])
    }

    pub(crate) fn first_id(&self) -> Id<'_> {
        self.past_ids().next().unwrap_or_else(|| self.id())
    }

    /// Whether it is, or was, the object that a patch or a generator names.
    pub(crate) fn answers_to(&self, wanted: &Id) -> bool {
        self.ids().any(|id| {
            id.has_type_and_name_of(wanted) && [NO_NAMESPACE, wanted.scope()].contains(&id.scope())
        })
    }

    /// Call this before anything that may rename it.
    pub(crate) fn remember_id(&mut self) -> Result<()> {
        let id = self.id();
        let id = [id.kind, id.name, id.scope()].map(Text::from);
        if self.past.last() != Some(&id) {
            self.past.push(id);
        }
        // Kustomize keeps this history in annotations, so patches count on that map being there.
        self.metadata()?.map_at("annotations").map(drop)
    }

    pub(crate) fn metadata(&mut self) -> Result<&mut Node> {
        self.node.map_at("metadata")
    }

    pub(crate) fn label(&self, map: &str, key: &str) -> Option<&str> {
        self.node.at(&["metadata", map, key]).map(Node::written)
    }
}

/// Makes each of an object's `labels` or `annotations` a string, and drops the map if it is empty.
pub(crate) fn stringify(object: &mut Node, map: &str) {
    let Some(metadata) = object.get_mut("metadata") else {
        return;
    };
    match metadata.get_mut(map) {
        Some(found) if !found.entries().is_empty() => *found = Node::strings(found.entries()),
        _ => drop(metadata.remove(map)),
    }
}
