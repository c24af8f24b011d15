//! The Engine on the cluster, and the controller's writes to it: its status, its finalizer and the
//! removal of a used approval.
//!
//! Each write carries the `resourceVersion` that was read, so the server refuses it if the Engine
//! has changed since.

use std::sync::Arc;

use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Resource as _, ResourceExt};
use secateur_crds::{APPROVE_ANNOTATION, Engine, EngineStatus};
use secateur_inventory::FINALIZER;
use serde_json::{Value, json};

use crate::deadline::request;
use crate::error::Result;
use crate::stored::{StoredEngine, slim};

/// Not the applier's, so that an Engine which another Engine installs shows no drift.
const MANAGER: &str = "secateur-controller";

pub(super) struct Resource {
    stored: Arc<StoredEngine>,
    /// The versions that our writes replaced, which the watch may still be showing.
    replaced: Vec<Option<String>>,
    /// Stands in for the status of an Engine that cannot be read.
    published: Option<Box<EngineStatus>>,
}

impl Resource {
    pub(super) fn new(stored: Arc<StoredEngine>) -> Self {
        Self {
            stored,
            replaced: Vec::new(),
            published: None,
        }
    }

    pub(super) fn stored(&self) -> &Arc<StoredEngine> {
        &self.stored
    }

    pub(super) fn refresh(&mut self, watched: Arc<StoredEngine>) {
        if !self.replaced.contains(&watched.meta().resource_version) {
            (self.stored, self.replaced) = (watched, Vec::new());
        }
    }

    pub(super) fn status(&self) -> Option<&EngineStatus> {
        match &self.stored.0 {
            Ok(engine) => engine.status.as_ref(),
            Err(_) => self.published.as_deref(),
        }
    }

    pub(super) fn has_finalizer(&self) -> bool {
        self.stored.finalizers().iter().any(|f| f == FINALIZER)
    }

    pub(super) async fn add_finalizer(&mut self, api: &Api<StoredEngine>) -> Result<()> {
        if self.has_finalizer() {
            return Ok(());
        }
        let finalizers = [self.stored.finalizers(), &[FINALIZER.to_owned()]].concat();
        self.patch(api, "add the finalizer", json!({"finalizers": finalizers}))
            .await
    }

    pub(super) async fn remove_finalizer(&mut self, api: &Api<StoredEngine>) -> Result<()> {
        let others: Vec<_> = self
            .stored
            .finalizers()
            .iter()
            .filter(|f| *f != FINALIZER)
            .collect();
        self.patch(api, "remove the finalizer", json!({"finalizers": others}))
            .await
    }

    pub(super) async fn remove_approval(&mut self, api: &Api<StoredEngine>) -> Result<()> {
        self.patch(
            api,
            "remove the approval",
            json!({"annotations": {APPROVE_ANNOTATION: null}}),
        )
        .await
    }

    /// Writes nothing if the status says this already.
    pub(super) async fn publish(
        &mut self,
        api: &Api<StoredEngine>,
        status: EngineStatus,
    ) -> Result<()> {
        if self.status() == Some(&status) {
            return Ok(());
        }
        let name = self.stored.name_any();
        let engine = json!({
            "apiVersion": Engine::api_version(&()),
            "kind": Engine::kind(&()),
            "metadata": {"name": name, "resourceVersion": self.stored.resource_version()},
            "status": status,
        });
        let options = PostParams {
            field_manager: Some(MANAGER.to_owned()),
            dry_run: false,
        };
        let write = api.replace_subresource("status", &name, &options, &engine);
        self.accept(request("write the Engine's status", write).await?);
        self.published = self.stored.0.is_err().then(|| Box::new(status));
        Ok(())
    }

    async fn patch(
        &mut self,
        api: &Api<StoredEngine>,
        attempt: &'static str,
        mut metadata: Value,
    ) -> Result<()> {
        metadata["resourceVersion"] = self.stored.resource_version().into();
        let (name, patch) = (
            self.stored.name_any(),
            Patch::Merge(json!({"metadata": metadata})),
        );
        let options = PatchParams {
            field_manager: Some(MANAGER.to_owned()),
            ..PatchParams::default()
        };
        self.accept(request(attempt, api.patch(&name, &options, &patch)).await?);
        Ok(())
    }

    fn accept(&mut self, mut written: StoredEngine) {
        slim(&mut written);
        self.replaced.push(self.stored.resource_version());
        self.stored = Arc::new(written);
    }
}
