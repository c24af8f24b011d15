//! Reads what `rehearse --like` copies from a real cluster, and says what it cannot copy.
//!
//! This is the only part of a rehearsal that reaches a cluster of the user's. It sends nothing but
//! reads, and it is over before the sandbox starts.

use secateur_applier::{Class, Cluster, Target};
use serde_json::{Value, json};

use super::sandbox_client::CRD;
use crate::error::{Error, Result};

pub(super) const ADMISSION: &str = "admissionregistration.k8s.io/v1";
pub(super) const POLICY: &str = "ValidatingAdmissionPolicy";
pub(super) const BINDING: &str = "ValidatingAdmissionPolicyBinding";
const ALWAYS_MISSING: &str = "other objects, such as quotas, roles and Secrets; the server's flags";
/// Some clusters have hundreds of webhooks.
const MOST_NAMED: usize = 8;

/// What a cluster judges manifests by.
#[derive(Default)]
pub(super) struct Likeness {
    /// Such as `v1.33.4-eks-1`.
    pub(super) git_version: String,
    /// CRDs and Namespaces.
    pub(super) definitions: Vec<Value>,
    /// The objects that policies take as parameters, then the policies and their bindings.
    pub(super) policies: Vec<Value>,
    /// One line for each thing that the rehearsal will lack.
    pub(super) not_copied: Vec<String>,
}

impl Likeness {
    pub(super) async fn read(target: &Target) -> Result<Self> {
        let cluster = Cluster::connect(target).await?;
        let mut reader = Reader {
            cluster,
            found: Self::default(),
        };
        // The first read also gives the usual error for a cluster that cannot be reached.
        reader.definitions().await?;
        let version = reader.cluster.client().apiserver_version().await;
        let version = version.map_err(|error| {
            Error::Message(format!("cannot ask for the cluster's version: {error}"))
        })?;
        reader.found.git_version = version.git_version;
        reader.policies().await?;
        reader.programs().await?;
        reader.found.not_copied.push(ALWAYS_MISSING.to_owned());
        Ok(reader.found)
    }

    /// Such as `1.33`. A vendor's patch release may exist nowhere else, and has the same API.
    pub(super) fn minor_version(&self) -> String {
        let numbers = self.git_version.split(|it: char| !it.is_ascii_digit());
        Vec::from_iter(numbers.filter(|it| !it.is_empty()).take(2)).join(".")
    }
}

struct Reader {
    cluster: Cluster,
    found: Likeness,
}

impl Reader {
    /// Empty for a kind that is not served, or that this user may not list.
    async fn list(&mut self, api_version: &str, kind: &str, namespace: &str) -> Result<Vec<Value>> {
        let mut list = match self.cluster.get(api_version, kind, namespace, "").await {
            // A login that is refused has the same class, and is an error.
            Err(error)
                if error.class() == Class::Forbidden
                    && error.to_string().contains("cannot list resource") =>
            {
                self.found
                    .not_copied
                    .push(format!("any {kind}, which this user may not list"));
                return Ok(Vec::new());
            }
            list => list?.unwrap_or_default(),
        };
        let mut items = list
            .get_mut("items")
            .and_then(Value::as_array_mut)
            .map(std::mem::take)
            .unwrap_or_default();
        items.retain(|it| it.is_object() && it["metadata"]["deletionTimestamp"].is_null());
        for item in &mut items {
            (item["apiVersion"], item["kind"]) = (api_version.into(), kind.into());
        }
        Ok(items)
    }

    async fn definitions(&mut self) -> Result<()> {
        let mut converted = Vec::new();
        for crd in self.list("apiextensions.k8s.io/v1", CRD, "").await? {
            let mut crd = portable(crd);
            if crd["spec"]["conversion"]["strategy"] == "Webhook" {
                converted.push(crd.clone());
                crd["spec"]["conversion"] = json!({"strategy": "None"});
            }
            self.found.definitions.push(crd);
        }
        self.lacks("the conversion webhooks of", &converted);
        for namespace in self.list("v1", "Namespace", "").await? {
            let metadata = json!({"name": namespace["metadata"]["name"], "labels": namespace["metadata"]["labels"]});
            let copy = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
            self.found.definitions.push(portable(copy));
        }
        Ok(())
    }

    async fn policies(&mut self) -> Result<()> {
        let policies = self.list(ADMISSION, POLICY, "").await?;
        let mut bindings = Vec::new();
        for binding in self.list(ADMISSION, BINDING, "").await? {
            let policy = policies
                .iter()
                .find(|it| it["metadata"]["name"] == binding["spec"]["policyName"]);
            let kind = policy.map_or(&Value::Null, |it| &it["spec"]["paramKind"]);
            if kind.is_null() || self.parameters(kind, &binding["spec"]["paramRef"]).await? {
                bindings.push(binding);
            } else {
                self.lacks("for lack of its parameters, the policy binding", &[binding]);
            }
        }
        self.found
            .policies
            .extend(policies.into_iter().chain(bindings).map(portable));
        Ok(())
    }

    /// Whether the binding's parameters could be read. Without them it might refuse everything.
    async fn parameters(&mut self, kind: &Value, reference: &Value) -> Result<bool> {
        let [api_version, kind] =
            ["apiVersion", "kind"].map(|key| kind[key].as_str().unwrap_or_default());
        if kind == "Secret" {
            return Ok(false);
        }
        let (namespace, gaps) = (
            reference["namespace"].as_str().unwrap_or_default(),
            self.found.not_copied.len(),
        );
        let all = self.list(api_version, kind, namespace).await?;
        let labels = || {
            reference["selector"]["matchLabels"]
                .as_object()
                .into_iter()
                .flatten()
        };
        let is_meant = |it: &Value| match &reference["name"] {
            Value::Null => {
                reference["selector"].is_object()
                    && labels().all(|(key, value)| it["metadata"]["labels"][key] == *value)
            }
            name => it["metadata"]["name"] == *name,
        };
        for parameter in all.into_iter().filter(is_meant).map(portable) {
            if !self.found.policies.contains(&parameter) {
                self.found.policies.push(parameter);
            }
        }
        Ok(self.found.not_copied.len() == gaps)
    }

    /// Names what takes a running program, or a feature that the sandbox has not turned on.
    async fn programs(&mut self) -> Result<()> {
        for (what, kind) in [
            ("the validating webhooks", "ValidatingWebhookConfiguration"),
            ("the mutating webhooks", "MutatingWebhookConfiguration"),
        ] {
            let found = self.list(ADMISSION, kind, "").await?;
            self.lacks(what, &found);
        }
        for version in ["v1", "v1beta1", "v1alpha1"] {
            let found = self
                .list(
                    &ADMISSION.replace("v1", version),
                    "MutatingAdmissionPolicy",
                    "",
                )
                .await?;
            self.lacks("the mutating policies", &found);
            if !found.is_empty() {
                break;
            }
        }
        let mut services = self
            .list("apiregistration.k8s.io/v1", "APIService", "")
            .await?;
        services.retain(|it| it["spec"]["service"].is_object());
        self.lacks("the aggregated APIs", &services);
        Ok(())
    }

    fn lacks(&mut self, what: &str, objects: &[Value]) {
        let names = objects
            .iter()
            .filter_map(|it| it["metadata"]["name"].as_str());
        let names = Vec::from_iter(names.take(MOST_NAMED)).join(", ");
        match objects.len().checked_sub(MOST_NAMED) {
            _ if objects.is_empty() => {}
            Some(more @ 1..) => self
                .found
                .not_copied
                .push(format!("{what} {names} and {more} more")),
            _ => self.found.not_copied.push(format!("{what} {names}")),
        }
    }
}

/// Without what means nothing on another cluster, and without the marks of an install there.
fn portable(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, it| {
            matches!(&**key, "name" | "namespace" | "labels" | "annotations") && !it.is_null()
        });
        for marks in metadata.values_mut().filter_map(Value::as_object_mut) {
            marks.retain(|key, _| {
                !matches!(
                    &**key,
                    "secateur.dev/hash" | "kubectl.kubernetes.io/last-applied-configuration"
                )
            });
        }
    }
    object
}
