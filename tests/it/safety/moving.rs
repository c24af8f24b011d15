//! Takeovers from Flux and Argo CD. Their controllers do not run: each test leaves on the cluster what
//! they would.

use std::sync::Once;

use serde_json::{Value, json};

use super::proxy::{Fault, Request};
use super::rig::{
    APPLY, OWNER, Rig, annotated, change, claim, config, deployment, hook, object, owned_by, web,
    with,
};
use crate::support::{Api, Run, assert_says, named, serve_trackers};

const KUSTOMIZE: &str = "kustomize.toolkit.fluxcd.io";
const HELM: &str = "helm.toolkit.fluxcd.io";
const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const INSTANCE: &str = "app.kubernetes.io/instance";
const ADOPT: &str = "apply engine.yaml --no-wait --timeout 60s --adopt";

fn rig(name: &str) -> Rig {
    static SERVED: Once = Once::new();
    SERVED.call_once(|| serve_trackers(Api::shared()));
    Rig::new(name)
}

fn labelled(object: Value, labels: Value) -> Value {
    with(object, json!({"metadata": {"labels": labels}}))
}

fn application(name: &str, spec: Value, resources: &[Value]) -> Value {
    let destination = json!({"destination": {"server": "https://kubernetes.default.svc"}});
    let rest = json!({
        "metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]},
        "spec": with(destination, spec), "status": {"resources": resources},
    });
    object("argoproj.io/v1alpha1", "Application", name, rest)
}

/// The group, the version, the kind and the name.
fn parts(object: &Value) -> [&str; 4] {
    let [api_version, kind, name] = [
        &object["apiVersion"],
        &object["kind"],
        &object["metadata"]["name"],
    ]
    .map(|it| it.as_str().unwrap());
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    [group, version, kind, name]
}

impl Rig {
    fn flux_labels(&self, group: &str, name: &str) -> Value {
        json!({format!("{group}/name"): name, format!("{group}/namespace"): self.name})
    }

    /// Applies the object as the Kustomization of this name does.
    fn apply_as_flux(&self, kustomization: &str, object: &Value) -> Value {
        let object = labelled(object.clone(), self.flux_labels(KUSTOMIZE, kustomization));
        self.api
            .apply(&self.url(&object), "kustomize-controller", object)
    }

    fn kustomization(&self, name: &str, spec: Value, inventory: &[&Value]) -> Value {
        let entry = |object: &&Value| {
            let [group, version, kind, name] = parts(object);
            let namespace = if kind == "Namespace" { "" } else { &self.name };
            json!({"id": format!("{namespace}_{name}_{group}_{kind}"), "v": version})
        };
        let entries = Vec::from_iter(inventory.iter().map(entry));
        let rest = json!({"spec": spec, "status": {"inventory": {"entries": entries}}});
        object(&format!("{KUSTOMIZE}/v1"), "Kustomization", name, rest)
    }

    fn tracked_by(&self, application: &str, object: &Value) -> Value {
        let [group, _, kind, name] = parts(object);
        let id = format!("{application}:{group}/{kind}:{}/{name}", self.name);
        annotated(object.clone(), json!({TRACKING_ID: id}))
    }

    fn apply_as_argo(&self, object: &Value) -> Value {
        self.api
            .apply(&self.url(object), "argocd-controller", object)
    }

    fn resource(&self, object: &Value) -> Value {
        let [group, version, kind, name] = parts(object);
        json!({"group": group, "version": version, "kind": kind, "name": name, "namespace": self.name, "status": "Synced"})
    }

    fn refuse(&self, code: u16, is_it: fn(&Request) -> bool) {
        let fault = move |request: &Request| is_it(request).then_some(Fault::Status(code));
        self.proxy
            .inject(move |request| fault(request).unwrap_or(Fault::None));
    }

    fn adoption(&self) -> Value {
        self.succeeds("plan engine.yaml --adopt -o json").json()
    }

    #[track_caller]
    fn refusal(&self) -> String {
        self.proxy.requests();
        let error = self.fails(ADOPT);
        assert_eq!(self.writes(), [""; 0]);
        error
    }

    /// Runs each `kubectl` command of an error, as its reader would.
    #[track_caller]
    fn follow(&self, error: &str) {
        for line in error.lines().filter_map(|it| it.split_once(": kubectl ")) {
            let (words, patch) = line.1.split_once(" -p ").unwrap();
            let mut kubectl = self.program("kubectl");
            kubectl
                .args(words.split(' '))
                .args(["-p", patch.trim_matches('\'')]);
            Run::of(kubectl.env("KUBECONFIG", self.api.kubeconfig())).exits(0);
        }
    }

    fn marks(&self, object: &Value) -> String {
        let metadata = self.live(object)["metadata"].take();
        json!([metadata["labels"], metadata["annotations"]]).to_string()
    }
}

#[test]
fn a_kustomization_is_taken_over_once_it_and_its_parent_are_suspended() {
    let rig = rig("from-flux");
    let (workload, restored, dropped) = (deployment("web"), config("restored"), config("dropped"));
    let parent = rig.apply_as_flux("apps", &workload);
    // No deployer owns this one's labels, so an apply leaves them.
    rig.api.apply(
        &rig.url(&restored),
        "velero-server",
        labelled(restored.clone(), rig.flux_labels(KUSTOMIZE, "apps")),
    );
    let release = object(
        &format!("{HELM}/v2"),
        "HelmRelease",
        "child-release",
        json!({}),
    );
    let space = object("v1", "Namespace", "from-flux-tenant", json!({}));
    let staying = [
        annotated(
            config("ignored"),
            json!({format!("{KUSTOMIZE}/reconcile"): "disabled"}),
        ),
        annotated(
            config("marked"),
            json!({format!("{KUSTOMIZE}/prune"): "disabled"}),
        ),
        labelled(
            config("of-flux"),
            json!({"app.kubernetes.io/part-of": "flux"}),
        ),
        owned_by(config("owned"), &parent),
        release.clone(),
        config("taken"),
    ];
    let (data, unlisted) = (claim("data"), config("unlisted"));
    for object in staying.iter().chain([&dropped, &data, &space, &unlisted]) {
        rig.apply_as_flux("apps", object);
    }
    rig.apply_as_flux("other", &config("taken"));
    rig.create(&with(
        release,
        json!({"metadata": {"namespace": "from-flux-tenant"}}),
    ));
    let mut listed = vec![&workload, &restored, &dropped, &data, &space];
    listed.extend(&staying);
    let apps = rig.kustomization(
        "apps",
        json!({"path": "./charts/web", "prune": true}),
        &listed,
    );
    let root = rig.kustomization("root", json!({"prune": true}), &[&apps]);
    rig.apply_as_flux("root", &apps);
    rig.apply_as_flux("root", &root);
    rig.set(web(&[&workload, &restored]));

    let commands =
        ["root", "apps"].map(|it| format!("flux suspend kustomization {it} -n from-flux"));
    let error = rig.refusal();
    let places = commands.each_ref().map(|it| error.find(it).expect(&error));
    assert!(places[0] < places[1], "the parent comes first: {error}");
    assert_says(&rig.adoption()["notes"].to_string(), &[&commands[1]]);
    rig.edit(&apps, json!({"spec": {"suspend": true}}));
    let error = rig.refusal();
    assert!(
        error.contains(&commands[0]) && !error.contains(&commands[1]),
        "{error}"
    );
    rig.edit(&root, json!({"spec": {"suspend": true}}));
    rig.refuse(403, |request| request.path.contains("/kustomizations/"));
    assert_says(
        &rig.refusal(),
        &["Kustomization from-flux/apps must be read"],
    );
    rig.proxy.heal();

    let plan = rig.adoption();
    assert_eq!(named(&plan, "prune"), ["dropped"]);
    assert_eq!(named(&plan, "hold"), ["data", "from-flux-tenant"]);
    let kept = [
        "child-release",
        "ignored",
        "marked",
        "of-flux",
        "owned",
        "taken",
    ];
    assert_eq!(named(&plan, "keep"), kept);
    assert_says(
        &change(&plan, "from-flux-tenant").to_string(),
        &["contains HelmRelease"],
    );
    for name in ["web", "restored", "dropped", "data"] {
        assert_says(&change(&plan, name)["diff"].to_string(), &[KUSTOMIZE]);
    }

    // The run is cut off when no rendered object names the Kustomization any more.
    let versions = || {
        staying
            .each_ref()
            .map(|it| rig.live(it)["metadata"]["resourceVersion"].take())
    };
    let before = versions();
    rig.refuse(400, |request| request.method == "DELETE");
    rig.fails(ADOPT);
    rig.proxy.heal();
    rig.succeeds(APPLY);
    assert_eq!((rig.uid(&dropped), versions()), (None, before));
    let now = rig.live(&workload);
    assert_eq!(
        (&now["metadata"]["uid"], &now["spec"]),
        (&parent["metadata"]["uid"], &parent["spec"])
    );
    for object in [&workload, &restored, &data] {
        let marks = rig.marks(object);
        assert!(
            marks.contains(OWNER) && !marks.contains(KUSTOMIZE),
            "{marks}"
        );
    }
    rig.assert_quiet();
    rig.approve();
    assert_eq!(
        [&data, &space, &unlisted].map(|it| rig.uid(it).is_some()),
        [false, true, true]
    );

    // Going back to Flux marks the objects again, and a second takeover is no different.
    rig.edit(&apps, json!({"spec": {"suspend": false}}));
    rig.apply_as_flux("apps", &workload);
    assert_says(&rig.refusal(), &[&commands[1]]);
    rig.edit(&apps, json!({"spec": {"suspend": true}}));
    rig.succeeds(ADOPT);
    assert!(!rig.marks(&workload).contains(KUSTOMIZE));
}

#[test]
fn the_rest_of_an_inventory_is_never_pruned_on_a_guess() {
    let rig = rig("part-of-flux");
    let (one, rest) = (config("one"), config("rest"));
    rig.apply_as_flux("apps", &one);
    rig.apply_as_flux("apps", &rest);
    rig.set(web(&[&one]));
    let whole = json!({"path": "charts/web", "prune": true, "suspend": true});
    let declare = |change: Value, listed: &[&Value]| {
        rig.create(&rig.kustomization("apps", with(whole.clone(), change), listed))
    };
    for (spec, reason) in [
        (json!({"prune": false}), "has prune: false"),
        (
            json!({"components": ["../extras"]}),
            "only partly taken over",
        ),
        (json!({"path": "charts"}), "only partly taken over"),
    ] {
        declare(spec, &[&one, &rest]);
        let plan = rig.adoption();
        assert_eq!(named(&plan, "keep"), ["rest"]);
        assert_says(&change(&plan, "rest").to_string(), &[reason]);
    }

    declare(json!({}), &[&one, &rest]);
    let omitting = json!({"name": "web", "renders": [one, rest], "omit": [{"name": "rest"}]});
    rig.set(json!([omitting]));
    assert_eq!(named(&rig.adoption(), "keep"), ["rest"]);

    // A component that is unknown, or left out, may be the one that renders it.
    let other = |renders| json!([{"name": "web", "renders": [one]}, {"name": "other", "renders": [renders]}]);
    rig.set(other(json!("{{ fail \"broken\" }}")));
    let plan = rig
        .run("plan engine.yaml --adopt --keep-going -o json")
        .exits(1)
        .json();
    assert_eq!(named(&plan, "hold"), ["rest"]);
    rig.set(other(rest.clone()));
    rig.succeeds(&format!("{ADOPT} --only web"));
    let marks = rig.marks(&rest);
    assert!(
        marks.contains(KUSTOMIZE) && !marks.contains(OWNER),
        "{marks}"
    );

    // A Kustomization that has dropped an object may go on with its others.
    declare(json!({"suspend": false}), &[&config("third")]);
    rig.succeeds(ADOPT);
    assert!(!rig.marks(&rest).contains(KUSTOMIZE));
}

#[test]
fn a_helm_release_of_flux_is_taken_over_from_its_storage_namespace() {
    let rig = rig("from-helm-controller");
    let origin = rig.flux_labels(HELM, "shop");
    let [one, dropped, taken] =
        ["one", "dropped", "taken"].map(|it| labelled(config(it), origin.clone()));
    rig.set(web(&[&one, &dropped, &taken]));
    let mut helm = rig.program("helm");
    helm.args(["install", "web", "charts/web", "-n", &rig.name]);
    Run::of(helm.env("KUBECONFIG", rig.api.kubeconfig())).exits(0);
    let storage = "helm-controller-storage";
    rig.create(&object("v1", "Namespace", storage, json!({})));
    let stored = object("v1", "Secret", "sh.helm.release.v1.web.v1", json!({}));
    let mut secret = rig.live(&stored);
    secret["metadata"] = json!({"name": stored["metadata"]["name"], "namespace": storage, "labels": secret["metadata"]["labels"]});
    rig.create(&secret);
    rig.remove(&stored);
    rig.apply_as_flux("other", &config("taken"));
    let spec = json!({"spec": {"releaseName": "web", "storageNamespace": storage}});
    let release = object(&format!("{HELM}/v2"), "HelmRelease", "shop", spec);
    // No rendered object has the labels of the Kustomization that deploys the HelmRelease.
    let (stale, spec) = (
        config("stale"),
        json!({"path": "charts/apps", "prune": true, "suspend": true}),
    );
    rig.create(&rig.kustomization("apps", spec, &[&release, &stale]));
    rig.apply_as_flux("apps", &release);
    rig.apply_as_flux("apps", &stale);

    let facts = "{{ .Release.IsUpgrade }} {{ .Release.Revision }}";
    let one = with(config("one"), json!({"data": {"key": facts}}));
    let renders = json!([one, hook(config("installing"), "pre-install")]);
    rig.set(
        json!([{"name": "web", "renders": renders}, {"name": "apps", "renders": [config("new")]}]),
    );
    assert_says(
        &rig.refusal(),
        &["flux suspend helmrelease shop -n from-helm-controller"],
    );
    rig.edit(&release, json!({"spec": {"suspend": true}}));
    let uid = rig.uid(&one);
    let run = rig.succeeds(ADOPT);
    assert_says(
        &run.stdout,
        &["kubectl delete secret -n helm-controller-storage -l owner=helm,name=web"],
    );
    assert_eq!(
        (rig.uid(&one), rig.live(&one)["data"]["key"].take()),
        (uid, json!("true 2"))
    );
    let marks = rig.marks(&one);
    assert!(
        !marks.contains(HELM) && !marks.contains("meta.helm.sh"),
        "{marks}"
    );
    let exists =
        ["dropped", "taken", "installing", "stale"].map(|it| rig.uid(&config(it)).is_some());
    assert_eq!(exists, [false, true, false, false]);
    rig.assert_quiet();
}

#[test]
fn an_application_is_taken_over_once_nothing_can_sync_it() {
    let rig = rig("from-argo");
    let spared = annotated(
        config("spared"),
        json!({"argocd.argoproj.io/sync-options": "Prune=false"}),
    );
    let (workload, dropped, data) = (deployment("web"), config("dropped"), claim("data"));
    let (farewell, taken) = (hook(config("farewell"), "pre-delete"), config("taken"));
    let child = application("child", json!({}), &[]);
    let listed = [&workload, &dropped, &data, &spared, &taken, &child];
    for object in listed.into_iter().chain([&farewell]) {
        rig.apply_as_argo(&rig.tracked_by("from-argo_shop", object));
    }
    rig.apply_as_argo(&rig.tracked_by("other", &taken));
    let automated = json!({"syncPolicy": {"automated": {"selfHeal": true}}});
    let rest = json!({"spec": {"template": {"spec": automated}}});
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", "shops", rest);
    let set = rig.apply_as_argo(&rig.tracked_by("from-argo_root", &set));
    rig.create(&application(
        "root",
        automated.clone(),
        &[rig.resource(&set)],
    ));
    let spec = with(automated, json!({"source": {"path": "charts/web"}}));
    let shop = application("shop", spec, &listed.map(|it| rig.resource(it)));
    rig.create(&owned_by(shop.clone(), &set));
    rig.set(web(&[&workload, &farewell]));

    rig.refuse(403, |request| request.path.ends_with("/applications"));
    assert_says(
        &rig.refusal(),
        &["the Applications of all namespaces must be read"],
    );
    rig.proxy.heal();
    let error = rig.refusal();
    let order = [
        "Application from-argo/root has",
        "ApplicationSet from-argo/shops would",
        "Application from-argo/shop has",
    ];
    assert!(
        order.map(|it| error.find(it).expect(&error)).is_sorted(),
        "{error}"
    );
    rig.follow(&error);
    rig.edit(&shop, json!({"operation": {"sync": {}}}));
    assert_says(&rig.refusal(), &["argocd app terminate-op from-argo/shop"]);
    rig.edit(&shop, json!({"operation": null}));

    let (plan, before) = (rig.adoption(), rig.live(&workload));
    assert_eq!(named(&plan, "prune"), ["dropped"]);
    assert_eq!(named(&plan, "keep"), ["child", "spared", "taken"]);
    rig.succeeds(ADOPT);
    assert_eq!(
        (rig.uid(&dropped), &rig.live(&workload)["spec"]),
        (None, &before["spec"])
    );
    for object in [&workload, &data, &spared, &farewell] {
        assert!(!rig.marks(object).contains(TRACKING_ID), "{object}");
        assert_says(
            &change(&plan, parts(object)[3])["diff"].to_string(),
            &[TRACKING_ID],
        );
    }
    assert!(!rig.marks(&spared).contains(OWNER) && rig.marks(&taken).contains(TRACKING_ID));
    rig.proxy.requests();
    rig.succeeds(ADOPT);
    assert_eq!(rig.writes(), [""; 0]);
}

#[test]
fn an_application_that_tracks_by_a_label_of_the_chart_has_to_lose_its_finalizer() {
    let rig = rig("from-argo-label");
    let label = json!({INSTANCE: "labelled-shop"});
    let [one, two, leaked, copy, rest] =
        ["one", "two", "leaked", "copy", "rest"].map(|it| labelled(config(it), label.clone()));
    for object in [&one, &two, &leaked, &rest] {
        rig.apply_as_argo(object);
    }
    rig.create(&copy);
    let extra = |it| {
        with(
            rig.resource(it),
            json!({"status": "OutOfSync", "requiresPruning": true}),
        )
    };
    let mut resources = vec![
        rig.resource(&one),
        rig.resource(&two),
        extra(&leaked),
        extra(&copy),
        rig.resource(&rest),
    ];
    let spec = json!({"source": {"path": "elsewhere"}});
    rig.create(&application("labelled-shop", spec.clone(), &resources));
    rig.set(web(&[&one, &config("two")]));
    assert_eq!(named(&rig.adoption(), "keep"), ["copy", "leaked", "rest"]);

    // With all that its source has rendered, the Engine replaces it whatever the folders are called.
    resources.pop();
    rig.create(&application("labelled-shop", spec, &resources));
    let error = rig.refusal();
    assert_says(
        &error,
        &["would delete ConfigMap from-argo-label/one", "finalizers"],
    );
    rig.follow(&error);
    rig.succeeds(ADOPT);
    assert_eq!(
        [&leaked, &copy, &rest].map(|it| rig.uid(it).is_some()),
        [false, true, true]
    );
    assert_eq!(
        [&one, &two].map(|it| rig.marks(it).contains(INSTANCE)),
        [true, false]
    );
}
