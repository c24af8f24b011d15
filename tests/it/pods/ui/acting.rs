//! One Engine through three releases: each page is read, each button pressed, and the cluster checked.

use serde_json::{Value, json};

use super::rig::{Process, Ui, declare, node_with_logs, stored};
use super::{MARKUP, assert_sound};
use crate::controller::rig::GitServer;
use crate::page::browser::Browser;
use crate::pods::{API, exists, failing, object, phases, project, workload};
use crate::support::{Project, assert_says, eventually, namespace};

const NAME: &str = "ui-shop";
const PAGE: &str = "/engines/ui-shop";
/// From `valuesFrom`, from a Secret that the chart renders, and from one that only the pod names.
const SECRETS: [&str; 3] = ["hunter2-input", "hunter2-rendered", "hunter2-foreign"];

struct Shop {
    project: Project,
    ui: Ui,
    browser: Browser,
}

#[test]
fn each_page_tells_the_truth_and_each_action_changes_the_cluster() {
    let project = project(NAME);
    let server = GitServer::of(&project.path(""));
    API.apply(
        &format!("/api/v1/namespaces/{NAME}"),
        "test",
        namespace(NAME),
    );
    let input = json!({"values.yaml": format!("password: {}", SECRETS[0])});
    for (name, data) in [("input", input), ("foreign", json!({"key": SECRETS[2]}))] {
        API.apply(&project.object("secrets", name), "test", secret(name, data));
    }
    node_with_logs(
        NAME,
        format!(
            "\u{1b}[31mcannot log in\u{1b}[0m with {}\n{MARKUP}\n",
            SECRETS.join(" or ")
        ),
    );
    project.write(".gitignore", ".*\n");
    project.engine(json!({"components": [
        {"name": "web", "chart": "web", "dependsOn": ["db"]},
        {"name": "db", "chart": "db", "valuesFrom": [{"kind": "Secret", "name": "input"}]},
    ]}));
    publish(&project, "v1", &["carts", "orders"], app());
    declare(
        NAME,
        json!({"source": {"git": {"url": server.url, "branch": "main"}}, "include": "engine.yaml", "interval": "1h"}),
    );
    let (ui, desk) = (Ui::start(&project, ""), Project::offline());
    let mut browser = Browser::start(&desk);
    browser.go(&ui.address);
    browser.sees("#engines", &[NAME]);
    browser.press(&format!("/{NAME}"));
    browser.until("document.querySelectorAll('tbody tr').length == 1");
    browser.sees("tbody", &["Pending", "no controller has seen"]);
    let flags = format!("controller --metrics-addr 127.0.0.1:0 --shard {NAME}");
    let _controller = Process::start(&desk, "controller", project.command(&flags));
    browser.sees("tbody", &["Ready", "2 components applied"]);

    let shop = &mut Shop {
        project,
        ui,
        browser,
    };
    shop.look_around();
    shop.suspend_and_resume();
    shop.approve();
    shop.fail();
    shop.roll_back();
    shop.ui.assert_behaved(&shop.browser);
}

fn secret(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})
}

fn app() -> Value {
    let mut app = workload("Deployment", "app");
    let pod = &mut app["spec"]["template"]["spec"];
    pod["containers"][0]["envFrom"] = json!([{"secretRef": {"name": "foreign"}}]);
    pod["nodeName"] = NAME.into();
    app
}

fn publish(project: &Project, tag: &str, claims: &[&str], app: Value) {
    let storage =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claims = claims
        .iter()
        .map(|it| object("v1", "PersistentVolumeClaim", it, storage.clone()));
    let data = json!({"url": "db://shop:{{ .Values.password }}@db", "note": MARKUP, "tag": tag});
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": data});
    let objects = claims.chain([settings, secret("login", json!({"key": SECRETS[1]}))]);
    project.chart("db", &Vec::from_iter(objects.map(|it| it.to_string())));
    project.chart("web", &[app.to_string()]);
    project.commit(tag);
}

impl Shop {
    fn go(&mut self, page: &str) {
        self.browser.go(&self.ui.url(&format!("{PAGE}{page}")));
    }

    #[track_caller]
    fn assert_sound(&mut self) {
        let page = self
            .browser
            .value("document.documentElement.outerHTML")
            .to_string();
        // The second is how base64 spells the first.
        assert!(
            !page.contains("hunter2") && !page.contains("aHVudGVyMi"),
            "{page}"
        );
        assert_sound(&mut self.browser);
    }

    fn tag(&self) -> Value {
        API.get(&self.project.object("configmaps", "settings"))
            .unwrap()["data"]["tag"]
            .take()
    }

    fn claims(&self) -> [bool; 2] {
        ["carts", "orders"].map(|it| {
            API.uid(&self.project.object("persistentvolumeclaims", it))
                .is_some()
        })
    }

    fn look_around(&mut self) {
        self.browser.choose("tbody a");
        self.browser.sees(".graph", &["ready · 4/4", "ready · 1/1"]);
        assert_eq!(self.browser.text(".graph ul b"), "db\nweb");
        self.browser.sees("#events", &["Applied"]);
        self.assert_sound();
        self.browser.choose(".node[title=db]");
        self.browser.sees("#objects", &["Objects of db"]);
        assert_eq!(
            self.browser.text("tbody th"),
            "settings\ncarts\norders\nlogin"
        );
        self.browser.choose("tbody a");
        self.browser
            .sees("#manifest", &["url: \"(hidden)\"", "tag: v1", MARKUP]);
        self.assert_sound();
        let earlier = json!({"kubectl.kubernetes.io/last-applied-configuration": "hunter2-old", "seen": "live"});
        let path = self.project.object("configmaps", "settings");
        API.merge(&path, &json!({"metadata": {"annotations": earlier}}));
        self.browser.sees("#manifest", &["seen: live"]);
        self.assert_sound();
        self.browser.choose("a[href*=origin]");
        self.browser
            .sees(".origin", &["templates/002.yaml", "release 1"]);
        self.go(&format!(
            "/object?apiVersion=v1&kind=Secret&namespace={NAME}&name=login"
        ));
        self.browser.sees("#manifest", &["key: \"(hidden)\""]);
        self.assert_sound();
        self.go(&format!(
            "/object?apiVersion=v1&kind=Secret&namespace={NAME}&name=foreign"
        ));
        self.browser.sees("main", &["lists no Secret"]);
        self.as_a_viewer();
    }

    /// Someone who may read no Secret has no snapshot to learn the secret values from.
    fn as_a_viewer(&self) {
        let rbac = "rbac.authorization.k8s.io";
        let kinds = ["engines", "internalenginecomponents", "configmaps"];
        let rules = json!([{"apiGroups": ["*"], "resources": kinds, "verbs": ["get", "list"]}]);
        let role = json!({"kind": "ClusterRole", "rules": rules});
        let binding = json!({
            "kind": "ClusterRoleBinding",
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": NAME},
            "subjects": [{"kind": "User", "name": "viewer"}],
        });
        for (plural, mut object) in [("clusterroles", role), ("clusterrolebindings", binding)] {
            (object["apiVersion"], object["metadata"]) =
                (format!("{rbac}/v1").into(), json!({"name": NAME}));
            API.apply(&format!("/apis/{rbac}/v1/{plural}/{NAME}"), "test", object);
        }
        let desk = Project::on(&API, NAME);
        let viewer = Ui::start(&desk, "--as viewer");
        let page = |page: &str| viewer.ask(&format!("GET {PAGE}{page}"), "").2;
        let manifest = page(&format!(
            "/object?apiVersion=v1&kind=ConfigMap&namespace={NAME}&name=settings"
        ));
        assert!(
            manifest.contains("(hidden)") && !manifest.contains("hunter2"),
            "{manifest}"
        );
        assert_says(&viewer.ask("GET /", "").2, &["Ready", NAME]);
        assert_says(&page(""), &["title=\"web\"", "You are not allowed"]);
        assert_says(&page("/history"), &["You are not allowed", "Overview"]);
        assert_says(
            &viewer.post(&format!("{PAGE}/suspend"), ""),
            &["cannot change Engine"],
        );
    }

    fn suspend_and_resume(&mut self) {
        self.go("");
        self.browser.choose("button.suspend");
        self.browser.sees("h1", &["Suspended"]);
        assert_eq!(stored(NAME)["spec"]["suspend"], true);
        publish(&self.project, "v2", &["orders"], app());
        assert_says(
            &self.ui.post(&format!("{PAGE}/reconcile"), ""),
            &["is suspended"],
        );
        assert_eq!(self.tag(), "v1");
        self.browser.choose("button.resume");
        self.browser.sees("h1", &["Held"]);
        assert_eq!(
            (self.tag(), &stored(NAME)["spec"]["suspend"]),
            (json!("v2"), &Value::Null)
        );
    }

    fn approve(&mut self) {
        self.browser.choose(".step a");
        self.browser.sees(
            "#held",
            &[
                "PersistentVolumeClaim ui-shop/carts",
                "this kind can hold data",
            ],
        );
        self.browser.sees("button.approve", &["1 object"]);
        self.assert_sound();
        let form = self
            .browser
            .value("document.querySelector('.decision form').outerHTML");
        publish(&self.project, "v3", &[], app());
        self.ui.post(&format!("{PAGE}/reconcile"), "");
        self.browser.sees(
            "#difference",
            &["+ now listed PersistentVolumeClaim ui-shop/orders"],
        );
        assert_eq!(self.browser.text("button.approve"), "");

        // As on a page that has not heard of the change yet.
        self.browser.value(&format!(
            "document.body.insertAdjacentHTML('beforeend', {form})"
        ));
        self.browser.choose("button.approve");
        self.browser.sees(
            "#difference",
            &[
                "Nothing was approved",
                "+ now listed PersistentVolumeClaim ui-shop/orders",
            ],
        );
        self.assert_sound();
        assert_eq!(
            stored(NAME)["metadata"]["annotations"]["secateur.dev/approve"],
            Value::Null
        );
        assert_eq!(self.claims(), [true, true]);

        self.browser.choose("#review");
        self.browser.sees("button.approve", &["2 objects"]);
        self.browser.choose("button.approve");
        self.browser
            .sees("main", &["Nothing is about to be deleted"]);
        assert_eq!(self.browser.text("#difference"), "");
        assert_eq!(self.claims(), [false, false]);
        assert!(exists(&self.project, "secrets", "login"));
    }

    fn fail(&mut self) {
        publish(&self.project, "v4", &[], failing(app()));
        self.go("");
        self.browser.choose("button.reconcile");
        self.browser
            .sees("tbody tr", &["app", "Waiting", "CrashLoopBackOff"]);
        self.browser.choose("tbody a");
        let log = "cannot log in with (hidden) or (hidden) or (hidden)";
        self.browser
            .sees(".pod", &["CrashLoopBackOff", log, MARKUP]);
        self.browser.sees("#events", &["ScalingReplicaSet"]);
        self.assert_sound();
    }

    fn roll_back(&mut self) {
        self.go("/history");
        self.browser.sees("#release-4", &["Progressing"]);
        self.assert_sound();
        self.browser.tab_to("#from");
        self.browser.press("release 1");
        self.browser.choose(".comparer button");
        self.browser.sees(
            "main",
            &[
                "From release 1 to release 4",
                "ui-shop/carts",
                "Deployment ui-shop/app",
            ],
        );
        self.assert_sound();

        self.go("/history");
        self.browser.choose("#release-3 .rollback");
        self.browser.sees(".counts", &["2 to update"]);
        self.assert_sound();
        assert_eq!(self.tag(), "v4");
        // The plan on the screen no longer says what would happen.
        let note = json!({"data": {"extra": "added"}});
        API.merge(&self.project.object("configmaps", "settings"), &note);
        self.browser.choose("button.confirm");
        self.browser
            .sees("#outcome", &["Nothing was written", "settings has changed"]);
        assert_eq!(self.tag(), "v4");

        self.browser.choose("#again");
        self.browser.choose("button.confirm");
        self.browser.sees("#outcome", &["Rolled back."]);
        assert_eq!(self.tag(), "v3");
        self.browser.sees("h1", &["RolledBack"]);
        eventually("only a sound pod is left", || {
            phases(&self.project) == ["app Running"]
        });
        self.go("/history");
        self.browser.sees("#release-5", &["Ready", "rollback to 3"]);
    }
}
