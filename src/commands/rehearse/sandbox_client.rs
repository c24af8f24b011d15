//! What a rehearsal does to its sandbox besides applying releases.
//!
//! These writes set up what a real cluster would already have, such as the objects of `--crds` and
//! `--existing`. They go straight to the API server, so they are in no record.

use std::path::{Path, PathBuf};
use std::time::Duration;

use kube::api::{
    Api, ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch,
    PatchParams, TypeMeta,
};
use kube::discovery::{Scope, pinned_kind};
use secateur_applier::{Cluster, Target};
use secateur_crds::InternalEngineComponent;
use secateur_renderer::{Manifest, manifest_files};
use secateur_sandbox::Sandbox;
use secateur_source::Tree;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::error::{Error, Result};

pub(super) const CRD: &str = "CustomResourceDefinition";
const MANAGER: &str = "rehearsal";
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(50);

/// A connection to the sandbox's API server, with the sandbox's own kubeconfig.
pub(super) struct SandboxClient(Cluster);

/// The objects in these files and folders, CRDs first.
pub(super) fn read_manifests<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for path in paths {
        if !path.is_dir() {
            let bytes = std::fs::read(path).map_err(Error::file("read", path))?;
            objects.extend(parse(path, &bytes)?);
            continue;
        }
        let files = Tree::anywhere(path)?.files(".")?;
        for (name, bytes) in manifest_files(&path.display().to_string(), files)? {
            objects.extend(parse(&path.join(name), &bytes)?);
        }
    }
    objects.sort_by_key(|object| object["kind"] != CRD);
    Ok(objects)
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Vec<Value>> {
    let label = path.display().to_string();
    let manifests = Manifest::read_all(&label, bytes)?.into_iter();
    let mut objects: Vec<_> = manifests.map(|manifest| manifest.object).collect();
    for object in &mut objects {
        let names = [
            &object["apiVersion"],
            &object["kind"],
            &object["metadata"]["name"],
        ];
        if !names.iter().all(|name| name.is_string()) {
            let problem = "has a document without apiVersion, kind or metadata.name";
            return Err(Error::Message(format!("{label} {problem}")));
        }
        // What `kubectl get -o yaml` adds means nothing on another cluster.
        if let Some(metadata) = object["metadata"].as_object_mut() {
            let foreign = ["uid", "resourceVersion", "managedFields", "ownerReferences"];
            metadata.retain(|key, _| !foreign.contains(&key.as_str()));
        }
    }
    Ok(objects)
}

impl SandboxClient {
    pub(super) async fn open(sandbox: &Sandbox) -> Result<Self> {
        let target = Target {
            kubeconfig: Some(sandbox.kubeconfig().to_owned()),
            ..Target::default()
        };
        Ok(Self(Cluster::connect(&target).await?))
    }

    pub(super) fn cluster(&self) -> &Cluster {
        &self.0
    }

    pub(super) async fn version(&self) -> Result<String> {
        let version = self.0.client().apiserver_version().await;
        Ok(version.map_err(failed("ask for the version"))?.git_version)
    }

    pub(super) async fn groups(&self) -> Result<Vec<String>> {
        let list = self.0.client().list_api_groups().await;
        let groups = list.map_err(failed("list the API groups"))?.groups;
        Ok(groups.into_iter().map(|group| group.name).collect())
    }

    /// The objects of a kind of the core group, in all namespaces, that match a field selector.
    pub(super) async fn list(&self, kind: &str, fields: &str) -> Result<Vec<DynamicObject>> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", kind));
        let api = Api::all_with(self.0.client(), &resource);
        let list = api.list(&ListParams::default().fields(fields)).await;
        Ok(list
            .map_err(failed(&format!("list {}", resource.plural)))?
            .items)
    }

    /// Makes each object's namespace too.
    pub(super) async fn create_all(&self, objects: Vec<Value>) -> Result<()> {
        for object in objects {
            if let Some(name) = object["metadata"]["namespace"].as_str()
                && self.0.get("v1", "Namespace", "", name).await?.is_none()
            {
                self.apply(
                    &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
                )
                .await?;
            }
            self.apply(&object).await?;
        }
        Ok(())
    }

    /// A CRD is served by the time this returns.
    pub(super) async fn apply(&self, object: &Value) -> Result<()> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (name, kind) = (text(&object["metadata"]["name"]), text(&object["kind"]));
        let what = format!("create {kind} {name}");
        let types = TypeMeta {
            api_version: text(&object["apiVersion"]),
            kind,
        };
        let kind = GroupVersionKind::try_from(types).map_err(failed(&what))?;
        let (resource, about) = pinned_kind(&self.0.client(), &kind)
            .await
            .map_err(failed(&what))?;
        let namespace = object["metadata"]["namespace"]
            .as_str()
            .unwrap_or("default");
        let api: Api<DynamicObject> = match about.scope {
            Scope::Namespaced => Api::namespaced_with(self.0.client(), namespace, &resource),
            Scope::Cluster => Api::all_with(self.0.client(), &resource),
        };
        let options = PatchParams::apply(MANAGER).force();
        api.patch(&name, &options, &Patch::Apply(object))
            .await
            .map_err(failed(&what))?;
        if kind.kind == CRD {
            let spec = &object["spec"];
            let versions = spec["versions"].as_array().into_iter().flatten();
            for version in versions.filter(|version| version["served"] == true) {
                let (group, kind) = (text(&spec["group"]), text(&spec["names"]["kind"]));
                self.await_kind(&GroupVersionKind::gvk(
                    &group,
                    &text(&version["name"]),
                    &kind,
                ))
                .await?;
            }
            self.0.forget_discovery();
        }
        Ok(())
    }

    async fn await_kind(&self, kind: &GroupVersionKind) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while let Err(error) = pinned_kind(&self.0.client(), kind).await {
            if Instant::now() > deadline {
                return Err(failed(&format!("have {} served", kind.kind))(error));
            }
            sleep(POLL).await;
        }
        Ok(())
    }

    /// Makes the install look like one from before records, for `--untracked`.
    #[expect(
        clippy::disallowed_methods,
        reason = "this client reaches only the sandbox"
    )]
    pub(super) async fn drop_records(&self, namespace: &str) -> Result<()> {
        let records: Api<InternalEngineComponent> = Api::namespaced(self.0.client(), namespace);
        let (options, all) = (DeleteParams::default(), ListParams::default());
        let deleted = records.delete_collection(&options, &all).await;
        deleted.map(drop).map_err(failed("drop the records"))
    }
}

fn failed<E: std::fmt::Display>(what: &str) -> impl FnOnce(E) -> Error {
    move |cause| {
        // kube's own text repeats the whole status in debug form.
        let cause = cause.to_string();
        let cause = cause.split(" (Status {").next().unwrap_or_default();
        Error::Message(format!("cannot {what} in the sandbox: {cause}"))
    }
}
