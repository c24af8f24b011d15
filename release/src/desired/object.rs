//! Turns one rendered manifest into an [`Object`] that is ready to apply.
//!
//! `Desired::assemble` calls this for each manifest. The manifest is checked, matched with the
//! resource that serves it, given its namespace and the owner's labels, and hashed.

use std::sync::Arc;

use secateur_cluster::Resource;
use secateur_crds::Lifecycle;
use secateur_inventory::keeps::{CREATE_ONLY, is_create_only};
use secateur_inventory::kinds::{self, Stage};
use secateur_inventory::{HASH_ANNOTATION, ObjectId, Owner, split_api_version};
use secateur_renderer::Manifest;
use serde_json::Value;

use super::hook::Hook;
use super::{Kinds, Moment, Phase, argo};
use crate::error::{Fault, Result};
use crate::{hash, manifest};

/// The annotation of an object that is never updated, and yet is pruned like any other.
pub(super) const CREATE_ONCE: &str = "secateur.dev/create-once";
/// The annotations of an object that Flux would not update.
const FLUX_LEAVES_ALONE: [(&str, &str); 3] = [
    ("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent"),
    ("kustomize.toolkit.fluxcd.io/ssa", "Ignore"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
];

/// One object or hook that a release wants on the cluster.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Object {
    pub id: ObjectId,
    pub resource: Arc<Resource>,
    /// Whether its API group cannot answer yet. `resource` is then a guess, and nothing is sent.
    pub is_blocked: bool,
    /// The name of the component that renders it.
    pub component: String,
    /// The file of the chart that it came from, for messages.
    pub source: String,
    /// The manifest, with our labels but without the hash annotation.
    pub body: Value,
    /// The hash of `body`. See [`hash`](crate::hash()).
    pub hash: String,
    /// The key of the owner label.
    pub owner_label: String,
    pub(super) hook: Option<Hook>,
    pub(super) lifecycle: Lifecycle,
    /// Whether it is a CRD from a `crds` folder, which Helm installs before any hook.
    pub is_static_crd: bool,
    /// The paths of values that are not known until the apply, because they are drawn from a seed
    /// that has not been stored yet.
    pub unknown: Vec<String>,
}

/// Whether the manifest is a CRD that is no template. The outermost of the two folder names
/// decides, because charts also keep templated CRDs in `templates/crds`.
pub(crate) fn is_static_crd(manifest: &Manifest) -> bool {
    let mut folders = manifest.source.split('/');
    let holder = folders.find(|folder| matches!(*folder, "templates" | "crds"));
    holder != Some("templates") && manifest::kind_of(&manifest.object).pair() == kinds::CRD
}

/// A chart or folder may be named `operator` too, but its files have an extension or lie deeper.
pub(crate) fn is_operators_work(source: &str) -> bool {
    (source.strip_prefix("operator/")).is_some_and(|job| !job.contains(['/', '.']))
}

impl Object {
    pub(super) fn new(
        manifest: Manifest,
        component: &str,
        lifecycle: Lifecycle,
        default_namespace: &str,
        owner: &Owner,
        kinds: &mut Kinds,
    ) -> Result<Self> {
        let is_static_crd = is_static_crd(&manifest);
        let Manifest {
            source,
            object: mut body,
        } = manifest;
        let invalid = |problem| Fault::Manifest {
            component: component.to_owned(),
            file: source.clone(),
            problem,
        };
        manifest::check(&body).map_err(invalid)?;
        let kind = manifest::kind_of(&body);
        let api_version = body["apiVersion"].as_str().unwrap_or_default();
        let version = split_api_version(api_version).1;
        let served = kinds
            .resolve(&kind, version)
            .map_err(|advice| Fault::Unserved {
                component: component.to_owned(),
                file: source.clone(),
                kind: kind.kind.clone(),
                api_version: api_version.to_owned(),
                advice,
                may_come: !kinds::is_built_in(&kind),
            })?;
        let is_blocked = served.is_none();
        let guess = || Arc::new(Resource::known(kind.pair(), "").in_version(version));
        let resource = served.unwrap_or_else(guess);
        let metadata = &body["metadata"];
        let namespace = metadata["namespace"]
            .as_str()
            .filter(|name| !name.is_empty());
        let name = metadata["name"].as_str().unwrap_or_default();
        let id = resource.id(namespace.unwrap_or(default_namespace), name);
        manifest::normalise(&mut body, resource.has_status).map_err(invalid)?;
        mark(&mut body["metadata"], &id, owner);
        Ok(Self {
            hash: hash(&body, &[]),
            hook: Hook::of(&body, lifecycle),
            lifecycle,
            component: component.to_owned(),
            owner_label: owner.label.clone(),
            unknown: Vec::new(),
            id,
            resource,
            is_blocked,
            source,
            body,
            is_static_crd,
        })
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.body["metadata"]["annotations"][key].as_str()
    }

    /// Whether it stands for what the MultiClusterEngine's operator makes outside charts. Its
    /// `source` is then `operator/` and the name of that job.
    pub fn is_operators_work(&self) -> bool {
        is_operators_work(&self.source)
    }

    /// Whether the manifest is only for creating the object, so that an existing one is left as it is.
    pub fn is_never_updated(&self) -> bool {
        let has_fluxs = |(key, word): (&str, &str)| {
            (self.annotation(key)).is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        is_create_only(self.annotation(CREATE_ONLY))
            || self.annotation(CREATE_ONCE) == Some("true")
            || FLUX_LEAVES_ALONE.into_iter().any(has_fluxs)
    }

    /// Whether it is a hook of this phase.
    pub fn runs_in(&self, phase: Phase) -> bool {
        self.hook
            .as_ref()
            .is_some_and(|hook| hook.phases.contains(&phase))
    }

    /// Whether it is a hook whose delete policy names this moment.
    pub fn is_deleted(&self, moment: Moment) -> bool {
        let hook = self.hook.as_ref();
        hook.is_some_and(|hook| hook.deleted_at.contains(&moment))
    }

    /// Its sync wave. Without `lifecycle: Argo`, all objects are in wave 0.
    pub fn wave(&self) -> i64 {
        match self.lifecycle {
            Lifecycle::Argo => argo::wave(&self.body),
            _ => 0,
        }
    }

    /// Whether it has this sync option of Argo CD, such as `Force=true`, and `lifecycle: Argo`.
    pub fn has_sync_option(&self, option: &str) -> bool {
        self.lifecycle == Lifecycle::Argo && argo::has_option(&self.body, option)
    }

    /// The stage in which it is applied and pruned.
    pub fn stage(&self) -> Stage {
        // Kubernetes deletes a token Secret whose ServiceAccount does not exist yet, so it is
        // applied one stage later than other Secrets.
        if self.body["type"] == "kubernetes.io/service-account-token" {
            Stage::Bindings
        } else {
            Stage::of(&self.id.kind)
        }
    }

    /// Whether it is a Job or a Pod, which runs once and cannot be started again in place.
    pub fn runs_to_an_end(&self) -> bool {
        kinds::runs_to_an_end(&self.id.kind)
    }

    /// Whether it is a Job that Kubernetes deletes some time after it ends. Its absence then does
    /// not mean that it has yet to run.
    pub fn is_job_with_ttl(&self) -> bool {
        self.id.kind.pair() == kinds::JOB
            && self.body["spec"]["ttlSecondsAfterFinished"].is_number()
    }

    /// The manifest to send: `body`, with `hash` in the hash annotation.
    pub fn with_hash(&self, hash: &str) -> Value {
        let mut body = self.body.clone();
        body["metadata"]["annotations"][HASH_ANNOTATION] = hash.into();
        body
    }
}

/// Sets the namespace and the owner's labels. A hash annotation that the chart brought along is
/// removed, since the hash must not cover itself.
fn mark(metadata: &mut Value, id: &ObjectId, owner: &Owner) {
    match &id.namespace {
        Some(namespace) => metadata["namespace"] = namespace.as_str().into(),
        None => drop(manifest::remove(metadata, "namespace")),
    }
    for (key, value) in owner.labels() {
        metadata["labels"][key] = value.into();
    }
    if let Some(annotations) = metadata.get_mut("annotations") {
        manifest::remove(annotations, HASH_ANNOTATION);
        if annotations.as_object().is_none_or(|map| map.is_empty()) {
            manifest::remove(metadata, "annotations");
        }
    }
}
