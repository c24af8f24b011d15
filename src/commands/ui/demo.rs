//! `secateur ui --demo`: a sandbox with pods and a controller, on which the example shop has a past.
//!
//! Nothing is made up. The controller applies each release from a git server on loopback, so every
//! button does what it would on a real cluster.

mod repository;

use std::net::Ipv4Addr;
use std::num::NonZeroU16;
use std::time::Duration;

use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, ResourceExt};
use secateur_applier::{Cluster, Target};
use secateur_crds::{ENGINE_CRD, RECORD_CRD};
use secateur_operations::engines::{self, Verdict};
use secateur_sandbox::Sandbox;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::commands::controller;
use crate::commands::sandbox::ServerArgs;
use crate::error::{Error, Result};
use crate::terminal;

const PATIENCE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(200);

/// All of it ends when this is dropped.
pub(super) struct Demo {
    /// The git server and the controller.
    tasks: JoinSet<()>,
    sandbox: Sandbox,
}

impl Demo {
    pub(super) async fn start() -> Result<Self> {
        terminal::say_line("Starting a sandbox with simulated pods.");
        let server = ServerArgs {
            kube_version: None,
            pods: true,
        };
        let mut demo = Self {
            tasks: JoinSet::new(),
            sandbox: server.start().await?,
        };
        let cluster = Cluster::connect(&demo.target()).await?;
        let url = repository::serve(&mut demo.tasks).await?;
        for crd in [ENGINE_CRD, RECORD_CRD] {
            let crd = serde_yaml::from_str(crd).map_err(|it| Error::Message(it.to_string()))?;
            put(&cluster, crd).await?;
        }
        terminal::say_line("Installing the shop.");
        for engine in [
            shop(&url, "v1"),
            copy("staging", &url, "v1"),
            copy("dev", &url, "v2"),
        ] {
            put(&cluster, engine).await?;
        }
        demo.start_controller().await?;
        for name in ["shop", "shop-staging", "shop-dev"] {
            reach(&cluster, name, "Applied").await?;
        }
        terminal::say_line("Upgrading it: one release drops a Namespace, and one fails.");
        put(&cluster, shop(&url, "v2")).await?;
        put(&cluster, broken(copy("staging", &url, "v2"))).await?;
        reach(&cluster, "shop", "Held").await?;
        reach(&cluster, "shop-staging", "Timeout").await?;
        let kubeconfig = terminal::shell_word(&demo.sandbox.kubeconfig().display().to_string());
        terminal::say_line(&format!(
            "To use the commands on it too: export KUBECONFIG={kubeconfig}"
        ));
        Ok(demo)
    }

    pub(super) fn target(&self) -> Target {
        Target {
            kubeconfig: Some(self.sandbox.kubeconfig().to_owned()),
            ..Target::default()
        }
    }

    async fn start_controller(&mut self) -> Result<()> {
        let options = secateur_controller::Options {
            metrics_address: (Ipv4Addr::LOCALHOST, 0).into(),
            webhook: None,
            leader_elect: false,
            namespace: None,
            shard: None,
            require_service_account: false,
            concurrency: NonZeroU16::MIN.saturating_add(3),
        };
        let cluster = Cluster::connect(&self.target()).await?;
        self.tasks.spawn(async move {
            let for_ever = Box::pin(std::future::pending());
            if let Err(error) = controller::serve(cluster, options, for_ever).await {
                terminal::say_error(&error);
            }
        });
        Ok(())
    }
}

fn engine(name: &str, url: &str, tag: &str, mut spec: Value) -> Value {
    spec["targetNamespace"] = name.into();
    spec["source"] = json!({"git": {"url": url, "tag": tag}});
    json!({"apiVersion": "secateur.dev/v1alpha1", "kind": "Engine", "metadata": {"name": name}, "spec": spec})
}

/// The example as it is. Its second release drops a Namespace, which is held.
fn shop(url: &str, tag: &str) -> Value {
    engine(
        "shop",
        url,
        tag,
        json!({"include": format!("examples/shop/{tag}.yaml")}),
    )
}

/// The same charts, in namespaces of their own.
fn copy(stage: &str, url: &str, tag: &str) -> Value {
    let storefront = format!("charts/samples/storefront-{}", tag.trim_start_matches('v'));
    let reports = json!({"namespace": format!("shop-{stage}-reports")});
    let components = json!([
        {"name": "storefront", "chart": storefront, "dependsOn": ["orders"]},
        {"name": "orders", "chart": "charts/samples/orders"},
        {"name": "reports", "chart": "charts/samples/reports", "dependsOn": ["orders"], "values": reports},
    ]);
    engine(
        &format!("shop-{stage}"),
        url,
        tag,
        json!({"components": components}),
    )
}

/// With a storefront whose pods crash.
fn broken(mut engine: Value) -> Value {
    let crash = json!([{
        "op": "add",
        "path": "/spec/template/metadata/annotations",
        "value": {"sandbox.secateur.dev/exit-code": "1"},
    }]);
    let patch = json!({"target": {"kind": "Deployment"}, "patch": crash.to_string()});
    engine["spec"]["components"][0]["patches"] = json!([patch]);
    engine["spec"]["timeout"] = "5s".into();
    engine
}

/// Applies a cluster-scoped object. The kind of a CRD that was just created takes a moment to be served.
async fn put(cluster: &Cluster, object: Value) -> Result<()> {
    let failed = |why: String| Error::Message(format!("cannot set the demo up: {why}"));
    let object: DynamicObject =
        serde_json::from_value(object).map_err(|it| failed(it.to_string()))?;
    let kind = GroupVersionKind::try_from(object.types.clone().unwrap_or_default());
    let resource = ApiResource::from_gvk(&kind.map_err(|it| failed(it.to_string()))?);
    let objects = Api::<DynamicObject>::all_with(cluster.client(), &resource);
    let (name, how, began) = (
        object.name_any(),
        PatchParams::apply("secateur-demo"),
        Instant::now(),
    );
    loop {
        match objects.patch(&name, &how, &Patch::Apply(&object)).await {
            Err(kube::Error::Api(it)) if it.code == 404 && began.elapsed() < PATIENCE => {
                sleep(POLL).await
            }
            result => return result.map(drop).map_err(|it| failed(it.to_string())),
        }
    }
}

async fn reach(cluster: &Cluster, name: &str, state: &str) -> Result<()> {
    let began = Instant::now();
    loop {
        let verdict = engines::find(cluster, name)
            .await?
            .as_ref()
            .map(Verdict::of);
        match &verdict {
            Some(verdict) if verdict.state == state => return Ok(()),
            None => cluster.forget_discovery(),
            Some(_) => {}
        }
        if began.elapsed() > PATIENCE {
            let message = verdict.map(|it| it.message).unwrap_or_default();
            return Err(Error::Message(format!(
                "the demo's Engine {name} did not become {state}: {message}"
            )));
        }
        sleep(POLL).await;
    }
}
