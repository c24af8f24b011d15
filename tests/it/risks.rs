//! Risks, with no cluster and with one. Each rule's own table is beside it, in `applier/src/risks`.

use serde_json::{Value, json};

use crate::comparing::assert_fits_the_schema;
use crate::support::{Api, Project, assert_says, config_map, deployment, named};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{rest}\n")
}

fn secret(name: &str, value: &str) -> String {
    object(
        "v1",
        "Secret",
        name,
        &format!("stringData:\n  key: {value}"),
    )
}

fn role(name: &str, verbs: &str) -> String {
    object(
        RBAC,
        "Role",
        name,
        &format!("rules: [{{apiGroups: [''], resources: [secrets], verbs: [{verbs}]}}]"),
    )
}

fn binding(name: &str, role: &str) -> String {
    let rest = format!(
        "roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: {role}}}\nsubjects: [{{kind: ServiceAccount, name: {name}}}]"
    );
    object(RBAC, "RoleBinding", &format!("{name}-{role}"), &rest)
}

fn annotated(manifest: &str, annotations: &str) -> String {
    manifest.replacen(
        "\nmetadata:\n",
        &format!("\nmetadata:\n  annotations: {{{annotations}}}\n"),
        1,
    )
}

/// A Deployment whose container has these fields too.
fn app(name: &str, fields: &str) -> String {
    deployment(name, name).replace("env:", &format!("{fields}, env:"))
}

/// Installs `old`, and gives the plans for `new` with no cluster and with it.
fn plans(project: &Project, old: &[String], new: &[String], code: i32) -> [Value; 2] {
    project.release(old);
    project.commit("v1");
    project.succeeds("apply engine.yaml --no-wait");
    project.release(new);
    project.write(
        "charts/web/Chart.yaml",
        "{apiVersion: v2, name: web, version: 2.0.0}",
    );
    let offline = project.succeeds("plan engine.yaml --from v1 -o json");
    let plans = [offline, project.run("plan engine.yaml -o json").exits(code)].map(|it| it.json());
    plans.iter().for_each(assert_fits_the_schema);
    plans
}

/// Each as `TYPE NAME: DETAIL`, sorted.
fn risks(plan: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for change in plan["changes"].as_array().unwrap() {
        for risk in change["risks"].as_array().into_iter().flatten() {
            let [kind, name, detail] =
                [&risk["type"], &change["name"], &risk["detail"]].map(|it| it.as_str().unwrap());
            lines.push(format!("{kind} {name}: {detail}"));
        }
    }
    lines.sort();
    lines
}

fn subjects(plan: &Value) -> Vec<String> {
    risks(plan)
        .iter()
        .map(|it| it.split(':').next().unwrap().to_owned())
        .collect()
}

#[test]
fn risks_and_versions_are_the_same_with_and_without_a_cluster() {
    let project = Project::on_cluster("risky");
    let service = |kind| {
        object(
            "v1",
            "Service",
            "front",
            &format!("spec: {{type: {kind}, ports: [{{port: 80}}]}}"),
        )
    };
    let user = app("user", "envFrom: [{secretRef: {name: dropped}}]");
    let claim = object(
        "v1",
        "PersistentVolumeClaim",
        "disk",
        "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}",
    );
    let recreated = |app| annotated(&deployment("remade", app), "secateur.dev/recreate: 'true'");
    let hook = annotated(
        &role("hook", "get"),
        "helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded",
    );
    let old = [
        [
            deployment("bumped", "bumped"),
            app("root", "tty: false"),
            app("same", "resources: {limits: {cpu: 1}}"),
            recreated("a"),
        ],
        [
            secret("login", "first-value"),
            secret("dropped", "second-value"),
            user.clone(),
            claim,
        ],
        [
            role("reader", "get"),
            role("former", "get"),
            binding("ci", "former"),
            hook.clone(),
        ],
    ];
    let new = [
        deployment("bumped", "bumped").replace("app:1", "app:2"),
        app("root", "securityContext: {privileged: true}"),
        app(
            "same",
            "resources: {limits: {cpu: 1000m}}, imagePullPolicy: IfNotPresent",
        ),
        recreated("b"),
        secret("login", "third-value"),
        user,
        role("reader", "get, list"),
        role("renamed", "get"),
        binding("ci", "renamed"),
        hook,
        service("NodePort"),
    ];
    let old = [old.concat(), vec![service("ClusterIP")]].concat();
    let [offline, live] = plans(&project, &old, &new, 0);
    assert_eq!(
        subjects(&live),
        [
            "dangling dropped",
            "data disk",
            "exposure front",
            "immutable remade",
            "privilege reader",
            "privilege root",
            "restart bumped",
            "restart remade",
            "restart root",
            "rotation login",
        ]
    );
    assert_eq!(risks(&offline), risks(&live));
    for plan in [offline, live] {
        assert_eq!(named(&plan, "replace"), ["remade"]);
        assert_eq!(
            plan["charts"],
            json!([{"component": "web", "before": "web 1.0.0", "after": "web 2.0.0"}])
        );
        assert_eq!(
            plan["images"],
            json!([{"before": "app:1", "after": "app:2", "components": ["web"]}])
        );
    }
    let gated = project
        .run("plan engine.yaml --fail-on crd,rotation --detailed-exitcode")
        .exits(3);
    assert_says(&gated.stderr, &["1 rotation risk"]);
    project
        .run("plan engine.yaml --fail-on crd --detailed-exitcode")
        .exits(2);
    assert_says(&project.fails("plan engine.yaml --fail-on dta"), &["data"]);
}

#[test]
fn immutable_fields_are_those_that_the_server_refuses() {
    let project = Project::on_cluster("fixed");
    let set = "spec: {serviceName: a, selector: {matchLabels: {a: a}}, template: {metadata: {labels: {a: a}}, spec: {containers: [{name: a, image: a}]}},
  volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}";
    let job = "spec: {backoffLimit: 1, template: {spec: {restartPolicy: Never, containers: [{name: a, image: old}]}}}";
    let claim = "spec: {storageClassName: a, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let bound = "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: old}";
    let pod = "spec: {containers: [{name: a, image: old, args: [one]}]}";
    let cases = [
        (("apps/v1", "StatefulSet", set), ("1Gi", "2Gi"), true),
        (
            ("apps/v1", "StatefulSet", set),
            ("serviceName: a", "serviceName: b"),
            true,
        ),
        (
            ("apps/v1", "StatefulSet", set),
            ("serviceName", "podManagementPolicy: Parallel, serviceName"),
            true,
        ),
        (
            ("apps/v1", "StatefulSet", set),
            (
                "serviceName",
                "podManagementPolicy: OrderedReady, serviceName",
            ),
            false,
        ),
        (("apps/v1", "StatefulSet", set), ("1Gi", "1024Mi"), false),
        (("batch/v1", "Job", job), ("old", "new"), true),
        (
            ("batch/v1", "Job", job),
            ("backoffLimit: 1", "backoffLimit: 2"),
            false,
        ),
        (
            (
                "v1",
                "Service",
                "spec: {clusterIP: None, ports: [{port: 1}]}",
            ),
            ("clusterIP: None, ", ""),
            true,
        ),
        (
            ("v1", "Service", "spec: {ports: [{port: 1}]}"),
            ("ports", "clusterIP: None, ports"),
            true,
        ),
        (
            ("v1", "PersistentVolumeClaim", claim),
            ("Name: a", "Name: b"),
            true,
        ),
        (
            ("v1", "Secret", "type: Opaque"),
            ("Opaque", "example.com/other"),
            true,
        ),
        (
            ("v1", "ConfigMap", "immutable: true\ndata: {a: old}"),
            ("old", "new"),
            true,
        ),
        (("v1", "Pod", pod), ("one", "two"), true),
        (("v1", "Pod", pod), ("old", "new"), false),
        ((RBAC, "RoleBinding", bound), ("old", "new"), true),
        (
            (
                "storage.k8s.io/v1",
                "StorageClass",
                "provisioner: example.com/a\nparameters: {a: old}",
            ),
            ("old", "new"),
            true,
        ),
        (
            ("scheduling.k8s.io/v1", "PriorityClass", "value: 1"),
            ("1", "2"),
            true,
        ),
        (
            (
                "networking.k8s.io/v1",
                "IngressClass",
                "spec: {controller: example.com/old}",
            ),
            ("old", "new"),
            true,
        ),
    ];
    let (mut old, mut new, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for (index, ((api_version, kind, rest), (from, to), is_fixed)) in cases.into_iter().enumerate()
    {
        let name = format!("fixed-{index:02}");
        old.push(object(api_version, kind, &name, rest));
        new.push(object(api_version, kind, &name, &rest.replace(from, to)));
        expected.extend(is_fixed.then(|| format!("immutable {name}")));
    }
    for plan in plans(&project, &old, &new, 1) {
        assert_eq!(subjects(&plan), expected);
        assert_says(
            &risks(&plan)[0],
            &["`spec.volumeClaimTemplates` cannot change"],
        );
    }
    assert_says(
        &project.fails("plan engine.yaml --out saved.json"),
        &["fixed-00 cannot be updated"],
    );
    assert!(!project.path("saved.json").exists());
    project.run("plan engine.yaml --fail-on immutable").exits(3);
}

#[test]
fn a_cluster_tells_how_many_objects_a_dropped_version_stores() {
    let project = Project::on_cluster("stored");
    let crd = |version: &str| {
        let spec = format!(
            "spec: {{group: stored.example.com, scope: Cluster, names: {{kind: Box, plural: boxes}},
  versions: [{{name: {version}, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}]}}"
        );
        [object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "boxes.stored.example.com",
            &spec,
        )]
    };
    let [offline, _] = plans(&project, &crd("v1beta1"), &crd("v1"), 0);
    assert_says(
        &risks(&offline)[0],
        &["v1beta1 is no longer served, and it is a stored version"],
    );
    for name in ["a", "b"] {
        let path = format!("/apis/stored.example.com/v1beta1/boxes/{name}");
        Api::shared().apply(
            &path,
            "someone",
            object("stored.example.com/v1beta1", "Box", name, ""),
        );
    }
    let live = project.succeeds("plan engine.yaml -o json").json();
    assert_says(
        &risks(&live)[0],
        &["v1beta1 is no longer served, and 2 objects are stored in it"],
    );
}

#[test]
fn a_password_that_lookup_keeps_does_not_rotate() {
    let kept = |name: &str, source: &str| {
        let found = format!(r#"(lookup "v1" "Secret" .Release.Namespace "{source}").data"#);
        let value = format!(
            r#"{{{{ with {found} }}}}{{{{ .key }}}}{{{{ else }}}}{{{{ randAlpha 12 | b64enc }}}}{{{{ end }}}}"#
        );
        object("v1", "Secret", name, &format!("data:\n  key: {value}"))
    };
    // As in many charts, an install draws once for the Secret and once more for its checksum.
    let checksum = r#"{{ (lookup "v1" "Secret" .Release.Namespace "kept").data | default (randAlpha 12) | toString | sha256sum }}"#;
    let annotations = format!("annotations: {{sum: '{checksum}'}}\n      labels:");
    let app = deployment("app", "app").replace("labels:", &annotations);
    let release = |literal| {
        [
            kept("kept", "kept"),
            secret("drawn", "{{ randAlpha 12 }}"),
            secret("literal", literal),
            app.clone(),
        ]
    };
    for plan in plans(
        &Project::on_cluster("keeps"),
        &release("first-value"),
        &release("second-value"),
        0,
    ) {
        assert_eq!(subjects(&plan), ["rotation drawn", "rotation literal"]);
    }

    let project = Project::offline();
    project.release(&[kept("copy", "elsewhere")]);
    project.commit("v1");
    project.release(&[kept("copy", "elsewhere"), config_map("more", "a")]);
    project.succeeds("plan engine.yaml --from v1 --fail-on rotation");
}

#[test]
fn rule_16_a_secret_value_reaches_no_risk_version_or_path() {
    let project = Project::offline();
    let release = |value: &str| {
        let rules = format!("spec: {{rules: [{{host: {value}.example.com}}]}}");
        let mounts =
            format!("volumeMounts: [{{name: a, mountPath: /a}}, {{name: a, mountPath: /{value}}}]");
        let app = app("app", &mounts).replace("app:1", &format!("app:{value}"));
        project.release(&[
            secret("login", value),
            object("networking.k8s.io/v1", "Ingress", "door", &rules),
            app,
        ]);
    };
    release("hunter22");
    project.commit("v1");
    release("hunter33");
    for format in ["text", "json", "markdown", "html"] {
        let shown = project
            .succeeds(&format!("plan engine.yaml --from v1 -o {format}"))
            .stdout;
        assert_says(&shown, &["(hidden).example.com", "mountPath=(hidden)]"]);
        assert!(!shown.contains("hunter"), "{shown}");
    }
}

#[test]
fn a_user_who_may_only_read_is_told_of_real_restarts_alone() {
    let project = Project::on_cluster("onlooker");
    let rules = "rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]";
    let bound = "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: onlooker}
subjects: [{kind: User, name: onlooker}]";
    for (kind, rest) in [("ClusterRole", rules), ("ClusterRoleBinding", bound)] {
        let path = format!("/apis/{RBAC}/{}s/onlooker", kind.to_lowercase());
        Api::shared().apply(&path, "admin", object(RBAC, kind, "onlooker", rest));
    }
    let limited = app("scaled", "resources: {limits: {cpu: 1000m}}");
    project.release(&[limited.clone(), deployment("bumped", "bumped")]);
    project.succeeds("apply engine.yaml --no-wait");
    let scaled = limited.replace("\nspec:", "\nspec:\n  replicas: 2");
    project.release(&[
        scaled,
        deployment("bumped", "bumped").replace("app:1", "app:2"),
    ]);
    let plan = project
        .succeeds("plan engine.yaml --as onlooker -o json")
        .json();
    assert_eq!(subjects(&plan), ["restart bumped"]);
}
