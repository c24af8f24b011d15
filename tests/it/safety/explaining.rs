//! `why`, `status` and the messages that say what to do next.

use serde_json::json;

use super::rig::{Rig, annotated, claim, config, deployment, object, web};
use super::stored_releases::one;
use crate::support::assert_says;

#[test]
fn why_names_what_made_an_object_and_what_holds_or_keeps_it() {
    let rig = Rig::new("why");
    let kept = annotated(config("kept"), json!({"helm.sh/resource-policy": "keep"}));
    rig.apply(web(&[&one("a"), &claim("disk"), &kept]));
    rig.apply(web(&[&one("b"), &claim("disk"), &kept]));
    rig.apply(web(&[&one("b")]));
    rig.create(&config("stranger"));
    let digest = rig.plan()["pruneDigest"].take();
    for (object, parts) in [
        (
            "ConfigMap/one",
            &[
                "engine:",
                "why",
                "web 1.0.0",
                "web/templates/000.yaml",
                "release 2, revision local",
            ][..],
        ),
        (
            "pvc/disk",
            &[
                "release 1,",
                "release 3",
                "hold:",
                "can hold data",
                digest.as_str().unwrap(),
            ],
        ),
        (
            "configmaps/kept",
            &["keep:", "helm.sh/resource-policy", "templates/002.yaml"],
        ),
        ("cm/stranger", &["no engine lists it"]),
    ] {
        assert_says(&rig.succeeds(&format!("why {object} -n why")).stdout, parts);
    }
    rig.remove(&config("one"));
    let gone = rig.succeeds("why configmap/one -n why -o json").json()["objects"][0].take();
    assert_eq!(
        [&gone["exists"], &gone["action"]],
        [&json!(false), &json!("create")]
    );
    assert_says(
        &rig.fails("why cm/nothing -n why"),
        &["no cm nothing in namespace why"],
    );
    assert_says(&rig.fails("why gizmo/one"), &["no kind gizmo"]);
}

#[test]
fn status_and_a_timeout_say_what_each_component_waits_for_down_to_the_pod() {
    let (rig, db) = (Rig::new("waits-for"), deployment("db"));
    let spec = json!({"metadata": {"labels": {"app": "db"}}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}});
    let pod = object("v1", "Pod", "db-0", spec);
    rig.create(&pod);
    let waiting = json!({"reason": "ImagePullBackOff", "message": "Back-off pulling image"});
    let container = json!({"name": "app", "image": "app:1", "imageID": "", "ready": false, "restartCount": 0, "state": {"waiting": waiting}});
    rig.set_status(&pod, json!({"containerStatuses": [container]}));
    rig.set(json!([{"name": "db", "renders": [db]}, {"name": "web", "renders": [one("a")], "dependsOn": ["db"]}]));
    let reason = "pod db-0: ImagePullBackOff: Back-off pulling image";
    assert_says(&rig.fails("apply engine.yaml --timeout 1s"), &[reason]);
    let status = rig.run("status engine.yaml --check").exits(1).stdout;
    assert_says(
        &status,
        &[reason, "waits for component db, which is progressing"],
    );
    rig.make_ready(&db);
    rig.succeeds("apply engine.yaml");
    rig.succeeds("status engine.yaml --check");
}

#[test]
fn a_conflict_a_file_that_is_no_chart_and_a_mistyped_name_say_what_to_do() {
    let rig = Rig::new("advice");
    rig.create(&config("one"));
    rig.set(web(&[&one("a")]));
    assert_says(
        &rig.succeeds("plan engine.yaml").stdout,
        &["conflict", "--adopt"],
    );
    rig.write("web.tgz", "<html>Sign in</html>");
    rig.engine(json!({"components": [{"name": "web", "chart": "web.tgz"}]}));
    let said = rig.fails("plan engine.yaml");
    assert!(
        said.contains("web.tgz is not a chart") && !said.contains("gzip header"),
        "{said}"
    );
    assert_says(
        &rig.fails("plan engin"),
        &["no file engin", "no Engine of that name"],
    );

    rig.set(web(&[&object("v1", "ConfigMap", "Not_A_Name", json!({}))]));
    let refused = rig.run("apply engine.yaml").exits(1);
    assert!(
        !refused.stdout.contains("No objects."),
        "{}",
        refused.stdout
    );
}
