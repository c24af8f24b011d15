//! HelmReleases: their charts, names, values and order, and what `import` says of them.

use serde_json::{Value, json};

use super::{CLUSTER, built, by_name, imported, kustomization, own_source, resource, write};
use crate::encrypted::{ONLY_DATA, encrypt, new_key, run};
use crate::support::{Project, assert_says, config_map};

fn release(name: &str, more: Value) -> Value {
    let mut spec = json!({"chart": {"spec": {"chart": "./charts/web", "sourceRef": own_source()}}});
    (spec.as_object_mut().unwrap()).extend(more.as_object().cloned().unwrap());
    resource("HelmRelease", name, spec)
}

/// With a chart that prints its values.
fn with_chart() -> Project {
    let project = Project::offline();
    let hook = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-hook\n  \
                annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}\ndata: {a: b}";
    let values = config_map("{{ .Release.Name }}", "{{ toJson .Values | quote }}");
    project.chart("charts/web", &[values, hook.to_owned()]);
    project
}

fn values(object: &Value) -> Value {
    serde_json::from_str(object["data"]["key"].as_str().unwrap()).unwrap()
}

#[test]
fn release_is_named_given_values_and_post_rendered_as_under_flux() {
    let project = with_chart();
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "a.b.c"}});
    write(&project, "charts/web/crds/a.yaml", &[crd]);
    let patch = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "team-web"}, "data": {"old": "form"}});
    let add = json!([{"op": "add", "path": "/data/new", "value": "form"}]).to_string();
    let mut web = release(
        "web",
        json!({
            "targetNamespace": "team", "values": {"b": "inline", "list": [{"size": 0, "name": "x"}]},
            "valuesFrom": [
                {"kind": "ConfigMap", "name": "made", "valuesKey": "size", "targetPath": "list[0].size"},
                {"kind": "ConfigMap", "name": "made"},
            ],
            "install": {"crds": "Skip", "disableHooks": true}, "upgrade": {"disableHooks": true},
            "commonMetadata": {"labels": {"team": "a"}},
            "postRenderers": [
                {"kustomize": {"patchesStrategicMerge": [patch]}},
                {"kustomize": {"patches": [{"target": {"kind": "ConfigMap"}, "patch": add}, {"target": {"kind": "Nothing"}, "patch": add}]}},
            ],
        }),
    );
    web["apiVersion"] = json!("helm.toolkit.fluxcd.io/v2beta1");
    web["spec"]["chart"]["spec"]["valuesFiles"] = json!(["./charts/web/values.yaml", "prod.yaml"]);
    let long = release(&"a".repeat(54), json!({"install": {"skipCRDs": true}}));
    write(&project, "apps/all.yaml", &[web, long]);
    project.write("prod.yaml", "{a: file, c: file}");
    project.write("apps/values.yaml", "{a: made, b: made}");
    project.write("apps/names.yaml", "nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]");
    project.write(
        "apps/kustomization.yaml",
        "namespace: apps\nresources: [all.yaml]\nconfigurations: [names.yaml]\n\
        configMapGenerator: [{name: made, files: [values.yaml], literals: [size=3]}]",
    );
    write(
        &project,
        "clusters/prod/apps.yaml",
        &[kustomization("web", "apps", json!({}))],
    );

    let (objects, _) = built(&project);
    let web = &objects["team-web"];
    assert_eq!(
        values(web),
        json!({"a": "made", "b": "inline", "c": "file", "list": [{"size": 3, "name": "x"}]})
    );
    assert_eq!(
        (&web["data"]["old"], &web["data"]["new"]),
        (&json!("form"), &json!("form"))
    );
    assert_eq!(
        web["metadata"],
        json!({"name": "team-web", "namespace": "team", "labels": {"team": "a"}})
    );
    let short = format!("{}-a3f01b693925", "a".repeat(40));
    assert!(objects.contains_key(&short) && objects.contains_key(&format!("{short}-hook")));
    assert!(!objects.contains_key("team-web-hook") && !objects.contains_key("a.b.c"));
}

#[test]
fn import_names_charts_without_fetching_them_and_keeps_the_order() {
    let project = with_chart();
    let by_reference = |name: &str, needs: Value| {
        let chart = json!({"kind": "OCIRepository", "name": name});
        resource(
            "HelmRelease",
            name,
            json!({"chartRef": chart, "dependsOn": needs}),
        )
    };
    let registry = |name: &str, pin| {
        resource(
            "OCIRepository",
            name,
            json!({"url": format!("oci://127.0.0.1/charts/{name}"), "ref": pin}),
        )
    };
    let chart = json!({"spec": {"chart": "shop", "version": "1.x", "sourceRef": {"kind": "HelmRepository", "name": "ours"}}});
    let ignore =
        json!({"ignore": [{"paths": ["/spec/replicas"], "target": {"kind": "Deployment"}}]});
    write(
        &project,
        "clusters/prod/all.yaml",
        &[
            kustomization("db", "db", json!({})),
            kustomization("apps", "apps", json!({"dependsOn": [{"name": "db"}]})),
            resource(
                "HelmRepository",
                "ours",
                json!({"url": "https://127.0.0.1/charts"}),
            ),
            registry("db", json!({"tag": "1.2.3"})),
            registry("late", json!({"semver": "2.x", "tag": "1.0.0"})),
            registry("flux-operator", json!({})),
        ],
    );
    project.write("db/a.yaml", config_map("a", "one"));
    write(
        &project,
        "db/releases.yaml",
        &[
            by_reference("db", json!([])),
            by_reference("late", json!([{"name": "shop"}])),
        ],
    );
    write(
        &project,
        "apps/releases.yaml",
        &[resource(
            "HelmRelease",
            "shop",
            json!({"chart": chart, "driftDetection": ignore}),
        )],
    );
    write(
        &project,
        "clusters/prod/flux.yaml",
        &[by_reference("flux-operator", json!([]))],
    );

    let all = imported(&project);
    assert_eq!(
        Vec::from_iter(all.keys()),
        ["db", "db-manifests", "flux-operator", "late", "shop"]
    );
    assert_eq!(all["db"]["chart"], "oci://127.0.0.1/charts/db:1.2.3");
    assert_eq!(
        all["late"]["chart"],
        json!({"name": "late", "repository": "oci://127.0.0.1/charts", "version": "2.x"})
    );
    assert_eq!(
        all["shop"]["chart"],
        json!({"name": "shop", "repository": "https://127.0.0.1/charts", "version": "1.x"})
    );
    assert_eq!(
        all["shop"]["ignoreFields"],
        json!([{"kind": "Deployment", "paths": ["/spec/replicas"]}])
    );
    assert_eq!(all["flux-operator"]["externallyManaged"], true);
    // To wait for all of `db` would be a cycle.
    assert_eq!(all["shop"]["dependsOn"], json!(["db", "db-manifests"]));
    assert_eq!(all["late"]["dependsOn"], json!(["shop"]));
}

#[test]
fn rule_16_secret_variables_reach_a_chart_and_no_import() {
    let project = with_chart();
    let recipient = new_key(&project, "key");
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: secrets, namespace: flux-system}\n\
                  stringData: {WORD: swordfish, values.yaml: 'token: hunter22'}\n";
    encrypt(
        &project,
        &recipient,
        ONLY_DATA,
        "clusters/prod/secrets.yaml",
        secret,
    );
    let from = json!([{"kind": "Secret", "name": "secrets"}]);
    let variables = json!({"postBuild": {"substituteFrom": from}});
    write(
        &project,
        "clusters/prod/apps.yaml",
        &[kustomization("apps", "apps", variables)],
    );
    write(
        &project,
        "apps/all.yaml",
        &[
            release(
                "web",
                json!({"values": {"host": "${WORD}.example"}, "valuesFrom": from}),
            ),
            kustomization(
                "below",
                "below",
                json!({"postBuild": {"substitute": {"PASSED": "${WORD}"}}}),
            ),
        ],
    );
    project.write("below/a.yaml", config_map("below", "${PASSED}"));

    let key = [("SOPS_AGE_KEY_FILE", "key")];
    let shown = run(&project, &format!("build {CLUSTER} --show-secrets"), &key).exits(0);
    let objects = by_name(&shown.stdout);
    assert_eq!(
        values(&objects["web"]),
        json!({"host": "swordfish.example", "token": "hunter22"})
    );
    assert_eq!(objects["below"]["data"]["key"], "swordfish");
    for command in ["build", "import"] {
        let done = run(&project, &format!("{command} {CLUSTER}"), &key).exits(0);
        let said = done.stdout.clone() + &done.stderr;
        assert!(
            !said.contains("swordfish") && !said.contains("hunter22"),
            "{said}"
        );
        project.write("engine.yaml", done.stdout);
    }
    assert_says(&project.read("engine.yaml"), &["# Give a value to WORD"]);
    let again = run(&project, "build engine.yaml --show-secrets", &key).exits(0);
    assert_eq!(by_name(&again.stdout)["web"], objects["web"]);

    let keyless = run(&project, &format!("build {CLUSTER} --show-secrets"), &[]).exits(0);
    assert!(by_name(&keyless.stdout).keys().eq(objects.keys()));
    assert_says(
        &keyless.stderr,
        &[
            "placeholders",
            "No key is at hand for the values in key `values.yaml`",
        ],
    );
}
