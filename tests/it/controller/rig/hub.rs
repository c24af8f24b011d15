//! A sandbox on which secateur has installed its own chart.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use secateur_sandbox::{Controllers, Options};
use serde_json::{Value, json};

use crate::support::{Api, Project};

const ACCOUNT: &str = "system:serviceaccount:secateur:secateur";

static SHARED: LazyLock<Hub> = LazyLock::new(|| {
    let autoscaler = vec!["horizontal-pod-autoscaler-controller".to_owned()];
    let mut hub = Hub::start(Controllers::DeletionAnd(autoscaler));
    // So that the autoscaler knows the record's kind.
    hub.api.sandbox().restart_controllers().unwrap();
    hub
});

pub(crate) struct Hub {
    pub(crate) api: Api,
    /// For the chart's ServiceAccount.
    pub(super) kubeconfig: String,
    project: Project,
}

impl Hub {
    pub(crate) fn shared() -> &'static Self {
        &SHARED
    }

    pub(crate) fn start(controllers: Controllers) -> Self {
        let mut project = Project::offline();
        let rule =
            json!({"level": "Metadata", "users": [ACCOUNT], "omitStages": ["RequestReceived"]});
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]});
        project.write("policy", policy.to_string());
        let api = Api::start(Options {
            controllers,
            controller_flags: vec!["--horizontal-pod-autoscaler-sync-period=1s".into()],
            api_server_flags: vec![
                format!("--audit-policy-file={}", project.path("policy").display()),
                format!("--audit-log-path={}", project.path("audit").display()),
            ],
            ..Options::default()
        });
        (project.name, project.kubeconfig) = ("secateur".into(), api.kubeconfig().into());
        let chart = Project::shipped("charts/secateur");
        project.engine(json!({"components": [{"name": "secateur", "chart": chart}]}));
        project.succeeds("apply engine.yaml --no-wait");
        let path = project.object("serviceaccounts", "secateur/token");
        let request = json!({"spec": {"expirationSeconds": 7200}}).to_string();
        let answer = api
            .call("POST", &path, "application/json", request)
            .unwrap();
        let kubeconfig = with_token(api.kubeconfig(), &answer["status"]["token"]);
        Self {
            api,
            kubeconfig,
            project,
        }
    }

    /// Applies an object as the administrator. Its name is the end of its path.
    pub(crate) fn put(&self, path: &str, mut object: Value) {
        object["metadata"]["name"] = json!(path.rsplit('/').next());
        self.api.apply(path, "test", object);
    }

    /// The audit records of the controllers' requests whose path has this in it.
    pub(crate) fn requests(&self, part: &str) -> Vec<Value> {
        let log = self.project.read("audit");
        let lines = log.lines().filter(|line| line.contains(part));
        let records = lines.filter_map(|line| serde_json::from_str::<Value>(line).ok());
        records
            .filter(|it| it["requestURI"].as_str().unwrap().contains(part))
            .collect()
    }
}

fn with_token(kubeconfig: &Path, token: &Value) -> String {
    let mut config: Value = serde_yaml::from_slice(&fs::read(kubeconfig).unwrap()).unwrap();
    config["users"][0]["user"] = json!({"token": token});
    config["contexts"][0]["context"]["namespace"] = json!("secateur");
    config.to_string()
}
