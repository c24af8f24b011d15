//! Volume claims: when they bind, and what takes them along.

use serde_json::{Value, json};

use super::*;
use crate::support::{eventually, named};

const CLAIMS: &str = "persistentvolumeclaims";

fn claim(name: &str, size: &str) -> Value {
    let resources = json!({"requests": {"storage": size}});
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": resources});
    object("v1", "PersistentVolumeClaim", name, spec)
}

fn database(name: &str, when_deleted: &str) -> Value {
    let mut set = workload("StatefulSet", name);
    set["spec"]["volumeClaimTemplates"] = json!([claim("data", "1Gi")]);
    set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({"whenDeleted": when_deleted});
    set
}

fn live(project: &Project, claim: &str) -> Value {
    API.get(&project.object(CLAIMS, claim)).unwrap()
}

fn volume_path(claim: &Value) -> String {
    let name = claim["spec"]["volumeName"].as_str().unwrap();
    format!("/api/v1/persistentvolumes/{name}")
}

fn await_owner(project: &Project, claim: &str) {
    eventually("the StatefulSet owns its claim", || {
        live(project, claim)["metadata"]["ownerReferences"][0]["kind"] == "StatefulSet"
    });
}

#[test]
fn rule_21_a_stateful_set_takes_its_claims_only_on_approval() {
    let project = project("set-claims");
    let (keeps, takes) = (database("keeps", "Retain"), database("takes", "Delete"));
    release(&project, &[&keeps, &takes, &config("stays")]);
    project.succeeds(APPLY);
    await_owner(&project, "data-takes-0");
    let volume = volume_path(&live(&project, "data-takes-0"));
    assert!(API.get(&volume).is_some());

    release(&project, &[&config("stays")]);
    let report = project.succeeds(APPLY).json();
    assert_eq!(named(&report, "prune"), ["keeps"]);
    assert_eq!(named(&report, "hold"), ["takes"]);
    eventually("one pod goes", || phases(&project) == ["takes Running"]);

    let plan = project.succeeds("plan engine.yaml -o json").json();
    let digest = plan["pruneDigest"].as_str().unwrap();
    project.succeeds(&format!("{APPLY} --approve {digest}"));
    eventually("the claim and its volume go", || {
        !exists(&project, CLAIMS, "data-takes-0") && API.get(&volume).is_none()
    });
    assert!(API.uid(&project.object(CLAIMS, "data-keeps-0")).is_some());
}

#[test]
fn rule_21_a_replaced_stateful_set_keeps_its_claim_and_its_pod() {
    let project = project("set-replaced");
    let mut db = database("db", "Delete");
    db["metadata"]["annotations"] = json!({"secateur.dev/recreate": "true"});
    release(&project, &[&db]);
    project.succeeds(APPLY);
    await_owner(&project, "data-db-0");
    let paths = [
        project.object(CLAIMS, "data-db-0"),
        project.object("pods", "db-0"),
    ];
    let uids = || paths.each_ref().map(|path| API.uid(path).unwrap());
    let before = uids();

    db["spec"]["podManagementPolicy"] = json!("Parallel");
    release(&project, &[&db]);
    assert_eq!(named(&project.succeeds(APPLY).json(), "replace"), ["db"]);
    await_owner(&project, "data-db-0");
    assert_eq!(uids(), before);
}

#[test]
fn rule_30_a_claim_that_waits_for_a_pod_binds_with_it_and_can_grow() {
    let project = project("late-claim");
    let class = json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "late"},
        "provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer",
        "allowVolumeExpansion": true,
    });
    let sized = |size| {
        let mut data = claim("data", size);
        data["spec"]["storageClassName"] = json!("late");
        data
    };
    release(&project, &[&class, &sized("1Gi")]);
    project.succeeds(APPLY);
    assert_eq!(live(&project, "data")["status"]["phase"], "Pending");

    let mut web = workload("Deployment", "web");
    web["spec"]["template"]["spec"]["volumes"] =
        json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    release(&project, &[&class, &sized("1Gi"), &web]);
    project.succeeds(APPLY);
    assert_eq!(live(&project, "data")["status"]["phase"], "Bound");

    release(&project, &[&class, &sized("2Gi"), &web]);
    project.succeeds(APPLY);
    eventually("the claim grows", || {
        live(&project, "data")["status"]["capacity"]["storage"] == "2Gi"
    });
}

#[test]
fn released_host_path_volume_leaves_the_folder_on_this_machine_alone() {
    let project = project("host-path");
    // Kubernetes' own binder would remove any folder with `/tmp/` in its path.
    project.write("tmp/data/file", "precious");
    let volume = json!({
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
        "hostPath": {"path": project.path("tmp/data")},
        "persistentVolumeReclaimPolicy": "Delete", "storageClassName": "by-hand",
    });
    let volume = object("v1", "PersistentVolume", "by-hand", volume);
    let path = "/api/v1/persistentvolumes/by-hand";
    API.apply(path, "test", volume);
    let mut data = claim("data", "1Gi");
    data["spec"]["storageClassName"] = json!("by-hand");
    release(&project, &[&data]);
    project.succeeds(APPLY);
    assert_eq!(volume_path(&live(&project, "data")), path);

    let claim = project.object(CLAIMS, "data");
    API.call("DELETE", &claim, "application/json", String::new());
    eventually("the volume is reclaimed", || API.get(path).is_none());
    assert_eq!(project.read("tmp/data/file"), "precious");
}
