//! Reads the labels and annotations by which Flux and Argo CD recognise their objects.

use std::collections::BTreeSet;

use secateur_inventory::{GroupKind, Metadata, ObjectId, kinds};
use serde_json::Value;

use super::{APPLICATION_SET, HELM_RELEASE, KUSTOMIZATION};

pub(super) const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
/// The label that many installations of Argo CD track with, in place of the default one.
pub(super) const ARGO_LABEL: &str = "argocd.argoproj.io/instance";
pub(super) const HELM_MARK: &str = "meta.helm.sh/release-name";
const ARGO_MANAGERS: [&str; 2] = ["argocd-controller", "argocd-application-controller"];

/// One label or annotation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mark {
    /// `labels` or `annotations`.
    pub(crate) map: &'static str,
    pub(crate) key: String,
}

impl Mark {
    pub(crate) fn label(key: &str) -> Self {
        let (map, key) = ("labels", key.to_owned());
        Self { map, key }
    }

    pub(crate) fn value<'a>(&self, live: &'a Metadata) -> Option<&'a str> {
        match self.map {
            "labels" => live.label(&self.key),
            _ => live.annotation(&self.key),
        }
    }

    pub(crate) fn is_in(&self, manifest: &Value) -> bool {
        !manifest["metadata"][self.map][&self.key].is_null()
    }
}

/// The object's marks that only Flux or Argo CD sets.
pub(crate) fn on(live: &Metadata) -> BTreeSet<Mark> {
    const MARKS: [(&str, &str); 7] = [
        ("labels", "kustomize.toolkit.fluxcd.io/name"),
        ("labels", "kustomize.toolkit.fluxcd.io/namespace"),
        ("labels", "helm.toolkit.fluxcd.io/name"),
        ("labels", "helm.toolkit.fluxcd.io/namespace"),
        ("labels", ARGO_LABEL),
        ("annotations", TRACKING_ID),
        ("annotations", "argocd.argoproj.io/installation-id"),
    ];
    let all = MARKS.into_iter().map(|(map, key)| Mark {
        map,
        key: key.to_owned(),
    });
    all.filter(|mark| mark.value(live).is_some()).collect()
}

/// The Kustomization and the HelmRelease in the object's labels, and the ApplicationSet that owns it.
/// Argo CD's marks do not say in which namespace an Application is.
pub(crate) fn named_by(live: &Metadata) -> Vec<ObjectId> {
    let labelled = [KUSTOMIZATION, HELM_RELEASE]
        .into_iter()
        .filter_map(|kind| {
            let label = |part| {
                let value = live.label(&format!("{}/{part}", kind.0));
                value.filter(|it| !it.is_empty())
            };
            Some(kinds::kind(kind).object(Some(label("namespace")?), label("name")?))
        });
    let owners = live.owner_references.iter().filter_map(|owner| {
        let kind = GroupKind::of(&owner.api_version, &owner.kind);
        (kind.pair() == APPLICATION_SET)
            .then(|| kind.object(live.namespace.as_deref(), &owner.name))
    });
    labelled.chain(owners).collect()
}

/// The Application in the object's tracking annotation, as `NAME` or `NAMESPACE_NAME`. The annotation
/// also names the object that it was made for, which gives away a copy.
pub(crate) fn tracking_application<'a>(id: &ObjectId, live: &'a Metadata) -> Option<&'a str> {
    let (application, rest) = live.annotation(TRACKING_ID)?.split_once(':')?;
    let (kind, place) = rest.split_once(':')?;
    let (namespace, name) = place.split_once('/')?;
    // For a cluster-scoped object, it has the Application's destination as the namespace.
    let is_here = id.namespace.as_deref().is_none_or(|own| own == namespace);
    (is_here && name == id.name && kind.split_once('/') == Some(id.kind.pair()))
        .then_some(application)
}

/// Whether Argo CD itself wrote the object, going by more than a label.
pub(crate) fn is_argos_work(id: &ObjectId, live: &Metadata) -> bool {
    let mut managers = live.managed_fields.iter().map(|it| it.manager.as_str());
    tracking_application(id, live).is_some() || managers.any(|it| ARGO_MANAGERS.contains(&it))
}

/// Whether there is any sign of Argo CD on the object.
pub(crate) fn suggests_argo(id: &ObjectId, live: &Metadata) -> bool {
    is_argos_work(id, live) || live.label(ARGO_LABEL).is_some()
}

/// Whether an object that is in a Helm release has been applied by a Kustomization or an Application.
pub(crate) fn has_left_helm(id: &ObjectId, live: &Metadata) -> bool {
    let named = named_by(live);
    named.iter().any(|it| it.kind.pair() == KUSTOMIZATION)
        || tracking_application(id, live).is_some()
}

pub(super) fn is_tools_manager(name: &str) -> bool {
    ARGO_MANAGERS.contains(&name) || ["kustomize-controller", "helm-controller"].contains(&name)
}
