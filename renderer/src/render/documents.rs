//! Cuts the templates' output into documents, and puts them in Helm's order.

use std::borrow::Cow;

use bytes::Bytes;
use serde_json::Value;

use super::Reporter;
use crate::context::Scope;
use crate::limits::DOCUMENTS;
use crate::{Error, runes, yaml};

/// The document, its metadata and its annotations.
const HEAD_LEVELS: usize = 3;

/// Any other kind follows these, in alphabetical order.
const INSTALL_ORDER: &[&str] = &[
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "SecretList",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleList",
    "ClusterRoleBinding",
    "ClusterRoleBindingList",
    "Role",
    "RoleList",
    "RoleBinding",
    "RoleBindingList",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A whole file of `crds/`, which may hold several objects.
    Crds,
    Manifest,
    Hook,
    /// A hook that `helm test` runs.
    Test,
}

pub(crate) struct Document {
    pub(crate) source: String,
    pub(crate) text: Bytes,
    pub(crate) role: Role,
}

pub(super) fn crds(scopes: &[Scope]) -> Vec<Document> {
    let of_chart = |scope: &Scope| {
        let crds = scope.instance.chart.crds().into_iter();
        let documents = crds.map(|(path, text)| Document {
            source: format!("{}/{path}", scope.path),
            text: text.clone(),
            role: Role::Crds,
        });
        documents.collect::<Vec<_>>()
    };
    scopes.iter().flat_map(of_chart).collect()
}

/// Whether it is a hook, and its kind's place in [`INSTALL_ORDER`] or else its name.
type Rank = (bool, Result<usize, String>);

/// The documents of the files that have run so far.
#[derive(Default)]
pub(super) struct Documents {
    ranked: Vec<(Rank, Document)>,
    usage: yaml::Usage,
}

impl Documents {
    pub(super) fn add(
        &mut self,
        source: &str,
        text: Vec<u8>,
        reporter: &Reporter,
    ) -> Result<(), Error> {
        let whole = Bytes::from(text);
        for piece in split(&whole) {
            if self.ranked.len() == DOCUMENTS {
                let problem = format!("more than {DOCUMENTS} documents, which is the limit");
                return Err(Error::Template(format!("{source}: {problem}")));
            }
            let object = yaml::parse_top(piece, HEAD_LEVELS, &mut self.usage);
            let object = object.map_err(|why| reporter.invalid_output(source, piece, &why))?;
            let (kind, role) = head(&object).map_err(|problem| {
                Error::Template(
                    reporter.redact(&format!("{source} writes a document in which {problem}")),
                )
            })?;
            let Some(role) = role else { continue };
            let known = INSTALL_ORDER.iter().position(|known| *known == kind);
            let rank = (
                role != Role::Manifest,
                known.ok_or_else(|| kind.into_owned()),
            );
            let (source, text) = (source.to_owned(), whole.slice_ref(piece));
            self.ranked.push((rank, Document { source, text, role }));
        }
        Ok(())
    }

    /// Manifests before hooks; then by kind, file and place in the file.
    pub(super) fn sorted(mut self) -> impl Iterator<Item = Document> {
        self.ranked
            .sort_by(|a, b| (&a.0, &a.1.source).cmp(&(&b.0, &b.1.source)));
        self.ranked.into_iter().map(|(_, document)| document)
    }
}

/// Cuts at each `---` that starts a line, whatever follows it. The white space around it goes too,
/// so of two in a row only the first is a cut.
pub(crate) fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = runes::trim_start(text, char::is_whitespace);
    let mut rest = Some(
        text.strip_prefix(b"---")
            .map_or(text, <[u8]>::trim_ascii_start),
    );
    let cut = memchr::memmem::Finder::new(b"\n---");
    let pieces = std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(at) = cut.find(text) else {
            return Some(text);
        };
        rest = Some(text[at + 4..].trim_ascii_start());
        Some(text[..at].trim_ascii_end())
    });
    pieces
        .map(|piece| runes::trim_start(piece, char::is_whitespace))
        .filter(|piece| !piece.is_empty())
}

/// The kind and the role. A hook for an event that Helm does not know has none, and is dropped.
fn head(object: &Value) -> Result<(Cow<'_, str>, Option<Role>), String> {
    let metadata = field(object, "metadata").ok_or("the top level is not a map")?;
    let annotations = field(metadata, "annotations").ok_or("`metadata` is not a map")?;
    let hook = field(annotations, "helm.sh/hook").ok_or("`annotations` is not a map")?;
    let text = |parent, name| {
        let text = field(parent, name).and_then(yaml::as_text);
        text.ok_or_else(|| format!("`{name}` is not a string"))
    };
    text(object, "apiVersion")?;
    text(metadata, "name")?;
    for (name, value) in annotations.as_object().into_iter().flatten() {
        if value.is_array() || value.is_object() {
            return Err(format!("the annotation `{name}` is not a string"));
        }
    }
    let role = match annotations.get("helm.sh/hook") {
        Some(_) => hook_role(&yaml::as_text(hook).unwrap_or_default()),
        None => Some(Role::Manifest),
    };
    Ok((text(object, "kind")?, role))
}

/// `None` if the parent is neither a map nor null.
fn field<'a>(parent: &'a Value, name: &str) -> Option<&'a Value> {
    match parent {
        Value::Object(map) => Some(yaml::field(map, name)),
        Value::Null => Some(parent),
        _ => None,
    }
}

fn hook_role(events: &str) -> Option<Role> {
    let mut role = Role::Hook;
    for event in events.to_lowercase().split(',') {
        match event
            .trim()
            .split_once('-')
            .unwrap_or((event.trim(), "success"))
        {
            ("pre" | "post", "install" | "upgrade" | "rollback" | "delete") => {}
            ("test", "success") => role = Role::Test,
            _ => return None,
        }
    }
    Some(role)
}
