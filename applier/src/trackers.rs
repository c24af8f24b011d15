//! Knows the resources through which Flux and Argo CD deploy, and what each of them would do.
//!
//! A *tracker* is a Kustomization, a HelmRelease or an Application: it lists objects, marks them as
//! its own, and keeps applying them. Adopting one of those objects is a takeover from the tracker.
//! This module does no I/O. `observe::trackers` finds the trackers from the marks on live objects, so
//! it makes no difference how the Engine was written, and `plan::trackers` decides about the rest of
//! what they list. See docs/moving.md.

mod argo;
mod flux;
mod folder;
pub(crate) mod marks;

use std::collections::BTreeSet;

use secateur_cluster::Live;
use secateur_crds::Component;
use secateur_inventory::{Entries, Metadata, ObjectId, kinds};
use secateur_release::Release;
use serde_json::Value;

pub(crate) use flux::HelmStorage;

use crate::fields::leftovers::LAST_APPLIED;
use crate::fields::set;
use folder::Folder;

pub(crate) const KUSTOMIZATION: (&str, &str) = ("kustomize.toolkit.fluxcd.io", "Kustomization");
pub(crate) const HELM_RELEASE: (&str, &str) = ("helm.toolkit.fluxcd.io", "HelmRelease");
pub(crate) const APPLICATION: (&str, &str) = ("argoproj.io", "Application");
/// It tracks only the Applications that it generates.
pub(crate) const APPLICATION_SET: (&str, &str) = ("argoproj.io", "ApplicationSet");

/// One Kustomization, HelmRelease, Application or ApplicationSet, as it was read.
#[derive(Debug)]
pub(crate) struct Tracker {
    pub(crate) id: ObjectId,
    pub(crate) live: Live,
    /// What it lists, without hooks. `None` if it has no list.
    pub(crate) entries: Option<Entries>,
    /// Those of `entries` that it knows its source to have dropped.
    dropped: BTreeSet<ObjectId>,
    /// For an Application, the label that its Argo CD is set to track with, if that is known.
    pub(crate) label_key: Option<String>,
}

/// Whether deleting an object of this kind has a controller delete what it deployed.
pub(crate) fn is_tracker(id: &ObjectId) -> bool {
    [KUSTOMIZATION, HELM_RELEASE, APPLICATION, APPLICATION_SET].contains(&id.kind.pair())
}

/// Whether the object is one of Flux's or Argo CD's resources, or the CRD of one.
pub(crate) fn is_tools_resource(id: &ObjectId) -> bool {
    // Argo Workflows and Argo Rollouts share Argo CD's group.
    const ARGO_CD: [&str; 4] = ["application", "applicationset", "appproject", "argocd"];
    let (name, group) = match id.name.split_once('.') {
        Some((plural, group)) if id.kind.pair() == kinds::CRD => {
            (plural.strip_suffix('s').unwrap_or(plural), group)
        }
        _ => (id.kind.kind.as_str(), id.kind.group.as_str()),
    };
    group.ends_with(".fluxcd.io")
        || group == "fluxcd.controlplane.io"
        || (group == APPLICATION.0 && ARGO_CD.iter().any(|it| it.eq_ignore_ascii_case(name)))
}

impl Tracker {
    /// A HelmRelease's list is in Helm's storage, and is for the caller to fill in.
    pub(crate) fn new(id: ObjectId, live: Live) -> Self {
        let (entries, dropped) = match id.kind.pair() {
            KUSTOMIZATION => (flux::inventory(&live.body), BTreeSet::new()),
            APPLICATION => argo::resources(&live.body),
            _ => Default::default(),
        };
        Self {
            id,
            live,
            entries,
            dropped,
            label_key: None,
        }
    }

    fn kind(&self) -> (&str, &str) {
        self.id.kind.pair()
    }

    fn spec(&self) -> &Value {
        &self.live.body["spec"]
    }

    /// Its name and namespace, as arguments of a command.
    fn arguments(&self) -> String {
        let namespace = self.id.namespace.as_deref().unwrap_or_default();
        format!("{} -n {namespace}", self.id.name)
    }

    fn kubectl(&self, verb: &str) -> String {
        let kind = self.id.kind.to_string().to_lowercase();
        format!("kubectl {verb} {kind} {}", self.arguments())
    }

    pub(crate) fn lists(&self, id: &ObjectId) -> bool {
        self.entries.as_ref().is_some_and(|it| it.contains_key(id))
    }

    /// Whether the object's marks say that it is this tracker's.
    pub(crate) fn has_marked(&self, id: &ObjectId, live: &Metadata) -> bool {
        match self.kind() {
            APPLICATION => argo::has_marked(self, id, live),
            _ => marks::named_by(live).contains(&self.id),
        }
    }

    /// Whether it would write the object if it ran. A mark alone does not show that, since it stays
    /// on what was dropped without pruning, and controllers copy it to what they create.
    pub(crate) fn tracks(&self, id: &ObjectId, live: &Metadata) -> bool {
        let is_marked = || self.has_marked(id, live);
        match self.kind() {
            APPLICATION => argo::tracks(self, id, live),
            APPLICATION_SET => is_marked(),
            _ => is_marked() && (self.lists(id) || flux::may_apply_unlisted(self, id, live)),
        }
    }

    /// Why it is still at work, each reason with the command that ends it. `child` is the tracker
    /// that it deploys, if it is asked as a parent.
    pub(crate) fn activity(&self, child: Option<&ObjectId>) -> Vec<String> {
        match self.kind() {
            APPLICATION => argo::activity(self, child),
            APPLICATION_SET => Vec::from_iter(child.and_then(|it| argo::set_activity(self, it))),
            _ => Vec::from_iter(flux::activity(self, child)),
        }
    }

    /// Whether this tracker, if it ran, might start `child` again once that is stopped.
    pub(crate) fn might_restart(&self, child: &Self) -> bool {
        let is_exempt = self.kind() == KUSTOMIZATION && flux::is_exempt(&child.live.metadata);
        self.id != child.id && !is_exempt && !child.is_stopped_by_its_source()
    }

    /// Whether what stops it was applied by Flux or Argo CD, and so is what its repository says.
    fn is_stopped_by_its_source(&self) -> bool {
        let metadata = &self.live.metadata;
        let applied = metadata.managed_fields.iter();
        let applied = set::union(applied.filter(|it| marks::is_tools_manager(&it.manager)));
        let is_applied = |pointer: &str| applied.pointer(pointer).is_some();
        let last_applied = metadata
            .annotation(LAST_APPLIED)
            .filter(|_| {
                !applied["f:metadata"]["f:annotations"][format!("f:{LAST_APPLIED}")].is_null()
            })
            .and_then(|text| serde_json::from_str::<Value>(text).ok());
        match (self.kind(), last_applied) {
            (APPLICATION, Some(manifest)) => !argo::is_automated(&manifest["spec"]),
            (APPLICATION, None) => {
                !argo::is_automated(self.spec())
                    && is_applied("/f:spec/f:syncPolicy/f:automated/f:enabled")
            }
            (APPLICATION_SET, manifest) => {
                manifest.is_some_and(|it| argo::set_remedy(&it["spec"], None).is_none())
            }
            _ => self.spec()["suspend"] == true && is_applied("/f:spec/f:suspend"),
        }
    }

    /// Whether what it lists and the release lacks was dropped from its source. Otherwise the Engine
    /// may have been written for only a part of it.
    ///
    /// `components` are those that take objects from it, or from a tracker that it deploys.
    pub(crate) fn is_replaced_by(
        &self,
        release: &Release,
        components: &[&Component],
        is_rendered: &dyn Fn(&ObjectId) -> bool,
    ) -> bool {
        let listed = self.entries.iter().flat_map(|it| it.keys());
        let mut current = listed
            .filter(|id| !self.dropped.contains(id) && !is_tools_resource(id))
            .peekable();
        if current.peek().is_some() && current.all(is_rendered) {
            return true;
        }
        let builds = |folder: Folder| {
            components
                .iter()
                .any(|it| folder.is_built_by(it, &self.id.name))
        };
        match self.kind() {
            KUSTOMIZATION => builds(Folder::of_kustomization(self.spec())),
            HELM_RELEASE => components
                .iter()
                .any(|it| self.is_release_of(it, &release.owner.namespace)),
            _ => argo::every_source(self.spec(), &builds, &|chart| {
                components
                    .iter()
                    .any(|it| release.chart_of(&it.name).0 == chart)
            }),
        }
    }

    /// Whether it is a HelmRelease with the component's release name and namespace.
    pub(crate) fn is_release_of(&self, component: &Component, target_namespace: &str) -> bool {
        self.helm_storage().is_some_and(|it| {
            it.name == component.release_name()
                && it.namespace == component.namespace(target_namespace)
        })
    }

    /// Where Helm keeps the release, if it is a HelmRelease.
    pub(crate) fn helm_storage(&self) -> Option<HelmStorage> {
        (self.kind() == HELM_RELEASE).then(|| flux::helm_storage(&self.id, &self.live.body))
    }

    /// Why a listed object that the release lacks is not this tracker's to hand over.
    pub(crate) fn objection(&self, id: &ObjectId, live: &Metadata) -> Option<String> {
        let tool = live.label("app.kubernetes.io/part-of");
        let other = marks::named_by(live).into_iter().find(|it| *it != self.id);
        let is_helms = self.kind() != HELM_RELEASE && live.annotation(marks::HELM_MARK).is_some();
        let application = marks::tracking_application(id, live);
        if is_tools_resource(id) || matches!(tool, Some("flux" | "argocd")) {
            Some("it is part of Flux or Argo CD itself".to_owned())
        } else if let Some(other) = other {
            Some(format!("{other} has taken it"))
        } else if let Some(name) = application.filter(|it| !argo::is_called(self, it)) {
            Some(format!("Application {name} has taken it"))
        } else if !self.has_marked(id, live) {
            Some(format!("{} lists it, but its marks do not agree", self.id))
        } else if is_helms {
            Some("it is marked as a Helm release's".to_owned())
        } else if self.kind() == APPLICATION && !marks::is_argos_work(id, live) {
            Some(format!("it only inherited the label of {}", self.id))
        } else if self.kind() == KUSTOMIZATION && flux::is_exempt(live) {
            Some("it is marked for Flux to leave alone".to_owned())
        } else {
            None
        }
    }

    /// The setting by which it would not delete what its source drops, if it has one.
    pub(crate) fn setting_against_pruning(&self) -> Option<&'static str> {
        match self.kind() {
            KUSTOMIZATION => (self.spec()["prune"] == false).then_some("prune: false"),
            APPLICATION => argo::option_against_pruning(self.spec()),
            _ => None,
        }
    }

    /// Whether deleting it can delete marked objects even while it is stopped. Flux's finalizers do
    /// nothing for a suspended resource.
    pub(crate) fn collects_when_stopped(&self) -> bool {
        self.kind() == APPLICATION
    }

    /// The label by which it tracks the object, if it does so by a label that others use too.
    pub(crate) fn shared_label<'a>(&'a self, live: &'a Metadata) -> Option<&'a str> {
        argo::tracking_label(self, live).filter(|_| self.kind() == APPLICATION)
    }

    /// What has to be done if `object` is going to keep the label that this tracks it by.
    pub(crate) fn threat_to(&self, object: &ObjectId, label: &str) -> Option<String> {
        // Argo CD never deletes a CRD along with an Application.
        (argo::cascades(self) && object.kind.pair() != kinds::CRD).then(|| {
            format!(
                "deleting {} would delete {object}, whose manifest has the label {label}: {}",
                self.id,
                argo::disarming(self)
            )
        })
    }

    /// How to get rid of it after the takeover.
    pub(crate) fn farewell(&self) -> String {
        let delete = self.kubectl("delete");
        match self.kind() {
            APPLICATION => format!(
                "Afterwards, do not sync it, and delete it with no finalizer: {} && {delete}",
                argo::disarming(self)
            ),
            _ => format!("Afterwards, leave it suspended; it then takes nothing along: {delete}"),
        }
    }
}

#[cfg(test)]
mod tests;
