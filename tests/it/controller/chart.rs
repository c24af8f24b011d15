//! The install chart and the docs against the code.

use std::collections::BTreeSet;
use std::fs::{self, File};

use secateur_crds::{ENGINE_CRD, RECORD_CRD};
use serde::Deserialize;
use serde_json::{Value, json};

use super::rig::{Hub, Replica};
use crate::support::{Project, Run, assert_says};

const EVERYTHING: &str = "--set shards={east},webhook.secretName=hook,rbac.defaultClusterRole=view \
    --set monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true";

fn shipped(path: &str) -> String {
    fs::read_to_string(Project::shipped(path)).unwrap()
}

fn chart() -> String {
    Project::shipped("charts/secateur").display().to_string()
}

#[test]
fn generated_files_and_version_match_the_code() {
    for (file, expected) in [
        ("crds/engine.yaml", ENGINE_CRD),
        ("crds/record.yaml", RECORD_CRD),
    ] {
        let path = format!("{}/{file}", chart());
        if std::env::var_os("REFRESH").is_some() {
            fs::write(&path, expected).unwrap();
        }
        let is_current = fs::read_to_string(&path).is_ok_and(|text| text == expected);
        assert!(
            is_current,
            "{path} is out of date; run `REFRESH=1 cargo test --test it generated_files`"
        );
    }
    let version = format!("appVersion: {}\n", env!("CARGO_PKG_VERSION"));
    assert_says(&shipped("charts/secateur/Chart.yaml"), &[&version]);
}

#[test]
fn chart_renders_as_under_helm_with_flags_that_the_binary_has() {
    let project = Project::offline();
    let run = |mut command: std::process::Command| {
        command
            .args(["template", "secateur", &chart()])
            .args(EVERYTHING.split_whitespace());
        Run::of(&mut command).exits(0).stdout
    };
    let text = run(project.command(""));
    assert_eq!(text, run(project.program("helm")));
    let objects =
        serde_yaml::Deserializer::from_str(&text).map(|it| Value::deserialize(it).unwrap());
    let deployments: Vec<_> = objects
        .filter(|object| object["kind"] == "Deployment")
        .collect();
    assert_eq!(deployments.len(), 2);
    for deployment in deployments {
        let container = &deployment["spec"]["template"]["spec"]["containers"][0];
        let arguments = Vec::<String>::deserialize(&container["args"]).unwrap();
        // It gets past its flags, as far as the kubeconfig that is not there.
        assert_says(
            &project.fails(&arguments.join(" ")),
            &["cannot read the kubeconfig"],
        );
        assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
    }
}

#[test]
fn helm_installs_pods_that_the_restricted_standard_admits() {
    let project = Project::on(&Hub::shared().api, "by-helm");
    let labels = json!({"pod-security.kubernetes.io/warn": "restricted"});
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"labels": labels}});
    Hub::shared().put("/api/v1/namespaces/by-helm", namespace);
    let install = |name: &str, values: &str| {
        let mut helm = project.program("helm");
        helm.args([
            "install",
            name,
            &chart(),
            "--namespace=by-helm",
            "--skip-crds",
            "--set",
            values,
        ]);
        Run::of(&mut helm).exits(0).stderr
    };
    assert_eq!(
        install(
            "hardened",
            "webhook.secretName=hook,monitoring.dashboard=true"
        ),
        ""
    );
    assert_says(
        &install("lax", "podSecurityContext.runAsNonRoot=null"),
        &["PodSecurity"],
    );
}

fn metric_names(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let names = words.filter(|word| word.starts_with("secateur_"));
    names
        .map(|name| {
            name.trim_end_matches("_bucket")
                .trim_end_matches("_count")
                .trim_end_matches("_sum")
        })
        .collect()
}

#[test]
fn metrics_alerts_dashboard_and_docs_agree_and_pass_promtool() {
    let (project, metrics) = (
        Project::offline(),
        Replica::start(Hub::shared(), "idle", Replica::WEBHOOK).metrics(),
    );
    let served = metric_names(&metrics);
    assert_eq!(metric_names(&shipped("docs/metrics.md")), served);
    let [alerts, dashboard] = ["alerts.yaml", "dashboard.json"]
        .map(|file| shipped(&format!("charts/secateur/files/{file}")));
    assert!(metric_names(&[&*alerts, &dashboard].concat()).is_subset(&served));

    let dashboard: Value =
        serde_json::from_str(&dashboard.replace("$__rate_interval", "5m")).unwrap();
    let queries = dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["targets"].as_array().unwrap());
    let rules: Vec<_> = queries
        .map(|it| json!({"record": "panel", "expr": it["expr"], "labels": {"query": it["expr"]}}))
        .collect();
    project.write(
        "panels.yaml",
        json!({"groups": [{"name": "panels", "rules": rules}]}).to_string(),
    );
    project.write("alerts.yaml", alerts);
    project.write("cases.yaml", include_str!("alert-cases.yaml"));
    project.write("metrics", metrics);
    for line in [
        "check metrics",
        "check rules alerts.yaml panels.yaml",
        "test rules cases.yaml",
    ] {
        let input = File::open(project.path("metrics")).unwrap();
        Run::of(
            project
                .program("promtool")
                .args(line.split(' '))
                .stdin(input),
        )
        .exits(0);
    }
}

#[test]
fn a_shard_with_no_pod_raises_an_alert_while_another_runs() {
    let project = Project::offline();
    let values = "--set monitoring.alerts=true,shards={east} -s templates/monitoring.yaml";
    let mut template = project.command(&format!("template {values} secateur"));
    let rendered = Run::of(template.arg(chart())).exits(0).stdout;
    let rule: Value = serde_yaml::from_str(&rendered).unwrap();
    project.write("alerts.yaml", rule["spec"].to_string());
    let series = ["up", "secateur_leader"]
        .map(|name| json!({"series": format!("{name}{{job=\"secateur\"}}"), "values": "1x10"}));
    let alert =
        json!({"labels": r#"{alertname="SecateurShardIsMissing", shard="east"}"#, "value": 1});
    let query = r#"count by (alertname, shard) (ALERTS{alertstate="firing"})"#;
    let check = json!({"expr": query, "eval_time": "10m", "exp_samples": [alert]});
    let case = json!({"interval": "1m", "input_series": series, "promql_expr_test": [check]});
    let cases = json!({"rule_files": ["alerts.yaml"], "tests": [case]});
    project.write("cases.yaml", cases.to_string());
    let mut promtool = project.program("promtool");
    Run::of(promtool.args(["test", "rules", "cases.yaml"])).exits(0);
}
