//! Puts what `likeness` has read into the sandbox.
//!
//! The real cluster usually has the old release installed, so some of what was read is the
//! release's own. That is left for the release to install, as it would be in the way.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, stream};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use secateur_applier::{Object, Release};
use secateur_report::text::count;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::likeness::{ADMISSION, BINDING, Likeness, POLICY};
use super::sandbox_client::{CRD, SandboxClient};
use crate::error::{Error, Result};

const AT_ONCE: usize = 8;
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(100);
/// The name of a policy that refuses only the ConfigMap of the same name.
const CANARY: &str = "secateur-rehearsal-canary";

/// An object's kind and name, and the namespace if it has one.
type Name = [String; 3];

pub(super) struct Copies<'a> {
    client: &'a SandboxClient,
    likeness: Likeness,
    /// What the old release renders.
    own: BTreeSet<Name>,
    made: BTreeSet<Name>,
    /// The key and value of the old release's owner label.
    owner: (String, String),
}

fn name_of(object: &Value) -> Name {
    let parts = [
        &object["kind"],
        &object["metadata"]["namespace"],
        &object["metadata"]["name"],
    ];
    parts.map(|it| it.as_str().unwrap_or_default().to_owned())
}

impl<'a> Copies<'a> {
    pub(super) fn new(client: &'a SandboxClient, likeness: Likeness, old: &Release) -> Self {
        // A chart may render only where the cluster has some API. The install finds any real fault.
        let own =
            tokio::task::block_in_place(|| secateur_applier::rendered(old)).unwrap_or_default();
        Self {
            client,
            likeness,
            own: own
                .into_iter()
                .map(|it| [it.kind, it.namespace, it.name])
                .collect(),
            made: BTreeSet::new(),
            owner: (old.owner.label.clone(), old.owner.name.clone()),
        }
    }

    /// Copies the CRDs and Namespaces, which the first install may need.
    pub(super) async fn add_definitions(&mut self) {
        let mut objects = std::mem::take(&mut self.likeness.definitions);
        // A Namespace's labels matter even if the release renders it, so that one is made as its own.
        for namespace in objects.iter_mut().filter(|it| it["kind"] == "Namespace") {
            if self.own.remove(&name_of(namespace)) {
                namespace["metadata"]["labels"][&self.owner.0] = self.owner.1.as_str().into();
            }
        }
        self.add(objects).await;
    }

    /// Copies the policies, and returns once they are enforced. Call it after the first install: the
    /// old release may be older than a policy, and the upgrade may be what makes it comply.
    pub(super) async fn add_policies(&mut self) -> Result<()> {
        let objects = std::mem::take(&mut self.likeness.policies);
        let is_bound = objects.iter().any(|it| it["kind"] == BINDING);
        let (policies, parameters) = objects
            .into_iter()
            .partition(|it| it["apiVersion"] == ADMISSION);
        self.add(parameters).await;
        self.add(policies).await;
        if is_bound {
            self.await_policies().await
        } else {
            Ok(())
        }
    }

    /// What the sandbox refuses is reported, and does not end the rehearsal.
    async fn add(&mut self, mut objects: Vec<Value>) {
        objects.retain(|it| !self.own.contains(&name_of(it)));
        let client = self.client;
        let copies = objects
            .into_iter()
            .map(|it| async move { (name_of(&it), client.create_all(vec![it]).await) });
        for (name, result) in stream::iter(copies)
            .buffered(AT_ONCE)
            .collect::<Vec<_>>()
            .await
        {
            match result {
                Ok(()) => _ = self.made.insert(name),
                Err(error) => self.likeness.not_copied.push(error.to_string()),
            }
        }
    }

    /// The server takes policies up a moment after it has stored them, and in order. So once one
    /// that was made last refuses a dry run, all of them are in force.
    async fn await_policies(&self) -> Result<()> {
        let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"], "resourceNames": [CANARY]});
        for (kind, spec) in [
            (
                POLICY,
                json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]}),
            ),
            (
                BINDING,
                json!({"policyName": CANARY, "validationActions": ["Deny"]}),
            ),
        ] {
            let object = json!({"apiVersion": ADMISSION, "kind": kind, "metadata": {"name": CANARY}, "spec": spec});
            self.client.apply(&object).await?;
        }
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", "ConfigMap"));
        let api: Api<DynamicObject> =
            Api::namespaced_with(self.client.cluster().client(), "default", &resource);
        let probe = Patch::Apply(DynamicObject::new(CANARY, &resource));
        let (options, deadline) = (
            PatchParams::apply(CANARY).dry_run(),
            Instant::now() + PATIENCE,
        );
        while Instant::now() < deadline {
            match api.patch(CANARY, &options, &probe).await {
                // A copied policy may be the first to refuse it, which shows as much.
                Err(error) if error.to_string().contains(POLICY) => return Ok(()),
                _ => sleep(POLL).await,
            }
        }
        Err(Error::Message(
            "the sandbox does not enforce the copied admission policies".to_owned(),
        ))
    }

    /// A copy can have the owner label and be in no record, so it would otherwise count as leaked.
    pub(super) fn made(&self, object: &Object) -> bool {
        self.made
            .contains(&[&object.kind, &object.namespace, &object.name].map(String::clone))
    }

    /// What was copied, in one line, and what was not.
    pub(super) fn into_report(self) -> (String, Vec<String>) {
        let of = |kind: &str| self.made.iter().filter(|it| it[0] == kind).count();
        let copied = format!(
            "{}, {} and {}, from Kubernetes {}",
            count(of(CRD), "CRD"),
            count(of(BINDING), "policy binding"),
            count(of("Namespace"), "Namespace"),
            self.likeness.git_version,
        );
        (copied, self.likeness.not_copied)
    }
}
