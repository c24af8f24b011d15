//! The takeover of an operator's install can be cut off at any write, and run again.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use secateur_sandbox::Options;
use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{OWNER, Rig, config, deployment, object, widget_crd, with};
use crate::operator::serve_the_operators_kind;
use crate::support::Api;

const ENGINES: &str = "/apis/multicluster.openshift.io/v1/multiclusterengines";
const TAKE_OVER: &str = "apply cluster:mce/mce --source . --no-wait";
const GUARD: &str = "multiclusterengine.openshift.io/ignore";

/// A cluster can have only one MultiClusterEngine, so this test has its own.
static API: LazyLock<Api> = LazyLock::new(|| {
    let api = Api::start(Options::default());
    serve_the_operators_kind(&api);
    api
});

/// A paused operator's install. Its first release set a variable that the chart no longer has, and
/// rendered `leftover`, which the overlay lists. Returns what the source renders.
fn install(rig: &Rig, leftover: &Value) -> [Value; 3] {
    let (workload, settings) = (deployment("discovery"), config("settings"));
    let definition = widget_crd(&format!("{}.example.com", rig.name), &["v1"]);
    rig.chart(
        "pkg/templates/charts/toggle/discovery-operator",
        &[workload.to_string(), settings.to_string()],
    );
    rig.write(
        "pkg/templates/crds/discovery-operator/a.yaml",
        definition.to_string(),
    );
    let legacy =
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": leftover["metadata"]["name"]}]);
    let overlay = json!({"components": [{"name": "discovery", "legacyResources": legacy}]});
    let annotations = json!({"installer.multicluster.openshift.io/pause": "true", "secateur.dev/overlay": overlay.to_string()});
    let rest =
        json!({"metadata": {"annotations": annotations}, "spec": {"targetNamespace": rig.name}});
    let engine = object(
        "multicluster.openshift.io/v1",
        "MultiClusterEngine",
        "mce",
        rest,
    );
    let uid = API.apply(&format!("{ENGINES}/mce"), "user", engine)["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "multicluster.openshift.io/v1", "kind": "MultiClusterEngine", "name": "mce", "uid": uid, "controller": true});
    let marks = json!({"metadata": {"labels": {OWNER: "mce"}, "ownerReferences": [owner]}});
    let mut first = workload.clone();
    first["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "OLD", "value": "a"}]);
    let owned = [&first, &settings, leftover].map(|it| with(it.clone(), marks.clone()));
    // As the operator does: a create, and from then on applies.
    for object in owned.iter().chain([&definition]) {
        let url = rig.url(object);
        let list = url.rsplit_once('/').unwrap().0;
        let path = format!("{list}?fieldManager=backplane-operator");
        API.call("POST", &path, "application/json", object.to_string())
            .unwrap();
    }
    for object in [&workload, &settings] {
        let labelled = with(
            object.clone(),
            json!({"metadata": {"labels": {OWNER: "mce"}}}),
        );
        API.apply(&rig.url(object), "backplane-operator", labelled);
    }
    [workload, settings, definition]
}

#[test]
fn a_takeover_that_is_cut_off_at_any_write_ends_when_it_is_run_again() {
    for allowed in 0.. {
        let (rig, leftover) = (
            Rig::on(&API, &format!("taken-{allowed}")),
            config("leftover"),
        );
        let objects = install(&rig, &leftover);
        let uids = objects.each_ref().map(|it| rig.uid(it));
        let writes = AtomicUsize::new(0);
        // Nothing more gets through, as if the process had died, except that the Lease is let go.
        rig.proxy.inject(move |request| {
            let counts = request.writes() && !request.path.contains("/leases");
            if counts && writes.fetch_add(1, Ordering::Relaxed) >= allowed {
                Fault::Status(400)
            } else {
                Fault::None
            }
        });
        let was_cut_off = !rig.command(TAKE_OVER).output().unwrap().status.success();
        rig.proxy.heal();
        rig.succeeds(TAKE_OVER);

        let step = format!("after {allowed} writes");
        assert_eq!(objects.each_ref().map(|it| rig.uid(it)), uids, "{step}");
        let [workload, settings, definition] = objects.each_ref().map(|it| rig.live(it));
        for live in [&workload, &settings, &definition] {
            assert!(
                !live.to_string().contains("backplane-operator"),
                "{step}: {live}"
            );
            assert_eq!(live["metadata"]["ownerReferences"], Value::Null, "{step}");
        }
        let container = &workload["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(container["env"], Value::Null, "{step}");
        assert!(
            definition["metadata"]["annotations"][GUARD].is_string(),
            "{step}"
        );
        assert_eq!(rig.uid(&leftover), None, "{step}");
        assert_eq!(
            Vec::from_iter(rig.entries("discovery")),
            ["discovery", "settings"],
            "{step}"
        );
        rig.proxy.requests();
        rig.succeeds(TAKE_OVER);
        assert_eq!(rig.writes(), [""; 0], "{step}");
        if !was_cut_off {
            assert!(allowed > 8, "only {allowed} writes were tried");
            break;
        }
        // The next round is another install under the same name.
        rig.succeeds("hand-back cluster:mce/mce --source .");
    }
}
