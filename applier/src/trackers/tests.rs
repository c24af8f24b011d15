use serde_json::json;

use super::argo::{Remedy, set_remedy};
use super::*;

fn metadata(value: &Value) -> Metadata {
    serde_json::from_str(&value.to_string()).expect("metadata")
}

fn tracker(kind: (&str, &str), name: &str, body: Value) -> Tracker {
    let metadata = body.get("metadata").map(metadata).unwrap_or_default();
    let id = kinds::kind(kind).object(Some("home"), name);
    Tracker::new(id, Live::new(metadata, body))
}

fn config(name: &str) -> ObjectId {
    kinds::kind(("", "ConfigMap")).object(Some("home"), name)
}

#[test]
fn an_entry_of_fluxs_inventory_is_read_as_flux_writes_it() {
    for (text, expected) in [
        ("home_web__ConfigMap", Some("/ConfigMap/home/web")),
        ("home_web_apps_Deployment", Some("apps/Deployment/home/web")),
        (
            "_system__web_rbac.authorization.k8s.io_ClusterRole",
            Some("rbac.authorization.k8s.io/ClusterRole//system:web"),
        ),
        ("home___ConfigMap", None),
        ("web", None),
        ("", None),
    ] {
        let key = flux::inventory_id(text).map(|id| id.key());
        assert_eq!(key.as_deref(), expected, "{text}");
    }
}

#[test]
fn a_helm_release_is_where_the_status_says_and_else_where_the_spec_does() {
    let history = json!([{"name": "old", "namespace": "there"}]);
    for (body, expected) in [
        (json!({}), "web home home"),
        (
            json!({"spec": {"targetNamespace": "shop"}}),
            "shop-web shop home",
        ),
        (
            json!({"spec": {"releaseName": "r", "storageNamespace": "s"}}),
            "r home s",
        ),
        (
            json!({"spec": {"releaseName": "r"}, "status": {"history": history, "storageNamespace": "s"}}),
            "old there s",
        ),
    ] {
        let it = tracker(HELM_RELEASE, "web", body)
            .helm_storage()
            .expect("a HelmRelease");
        assert_eq!(
            format!("{} {} {}", it.name, it.namespace, it.stored_in),
            expected
        );
    }
}

#[test]
fn a_copy_of_the_tracking_annotation_names_no_application() {
    let role = kinds::kind(("rbac.authorization.k8s.io", "ClusterRole")).object(None, "a:b");
    for (id, text, expected) in [
        (config("web"), "shop:/ConfigMap:home/web", Some("shop")),
        (
            config("web"),
            "team_shop:/ConfigMap:home/web",
            Some("team_shop"),
        ),
        (config("web"), "shop:/ConfigMap:other/web", None),
        (config("web"), "shop:/ConfigMap:home/other", None),
        (config("web"), "shop:apps/Deployment:home/web", None),
        (config("web"), "shop", None),
        (
            role,
            "shop:rbac.authorization.k8s.io/ClusterRole:home/a:b",
            Some("shop"),
        ),
    ] {
        let live = metadata(&json!({"annotations": {marks::TRACKING_ID: text}}));
        assert_eq!(marks::tracking_application(&id, &live), expected, "{text}");
    }
}

#[test]
fn only_flux_and_argo_cd_have_resources_that_are_never_pruned() {
    for (kind, name, expected) in [
        (("source.toolkit.fluxcd.io", "GitRepository"), "a", true),
        (("fluxcd.controlplane.io", "FluxInstance"), "a", true),
        (("argoproj.io", "AppProject"), "a", true),
        (("argoproj.io", "Rollout"), "a", false),
        (("app.k8s.io", "Application"), "a", false),
        (kinds::CRD, "helmreleases.helm.toolkit.fluxcd.io", true),
        (kinds::CRD, "applications.argoproj.io", true),
        (kinds::CRD, "workflows.argoproj.io", false),
        (("", "ConfigMap"), "applications.argoproj.io", false),
    ] {
        let id = kinds::kind(kind).object(None, name);
        assert_eq!(is_tools_resource(&id), expected, "{id}");
    }
}

#[test]
fn a_component_builds_a_folder_only_if_it_takes_all_of_it() {
    let at = |path| json!({"path": path});
    let choosing = |files| json!({"path": "apps", "files": files});
    let with_parts = |parts| json!({"path": "apps", "kustomize": {"components": parts}});
    let directory = |settings| json!({"path": "apps", "directory": settings});
    for (mut own, theirs, name, expected) in [
        (at("apps/prod"), at("./apps/prod/"), "other", true),
        (at("../apps"), at("/apps"), "other", true),
        (at("apps/web"), at("./apps"), "web", false),
        (at("prod"), at("apps/prod"), "web", false),
        (at("."), at("./"), "other", false),
        (at("."), json!({}), "web", true),
        (at("apps"), with_parts(json!(["../tls"])), "web", false),
        (
            with_parts(json!(["../tls/"])),
            with_parts(json!(["../tls"])),
            "web",
            true,
        ),
        (choosing(json!({"recurse": false})), at("apps"), "web", true),
        (
            choosing(json!({"recurse": false})),
            directory(json!({"recurse": true})),
            "web",
            false,
        ),
        (
            choosing(json!({"include": ["a*"]})),
            at("apps"),
            "web",
            false,
        ),
        (
            choosing(json!({"exclude": ["a*"]})),
            at("apps"),
            "web",
            false,
        ),
        (
            choosing(json!({"exclude": ["a*"]})),
            directory(json!({"exclude": "a*"})),
            "web",
            true,
        ),
    ] {
        own["name"] = "web".into();
        let component = serde_json::from_value(own.clone()).expect("a component");
        let is_built = Folder::of_source(&theirs).is_built_by(&component, name);
        assert_eq!(is_built, expected, "{own} {theirs}");
    }
}

#[test]
fn every_source_of_an_application_needs_its_component() {
    let (folder, chart) = (json!({"path": "web"}), json!({"chart": "charts/db"}));
    for (spec, expected) in [
        (json!({"source": folder}), true),
        (json!({"sources": [folder, chart, {"ref": "values"}]}), true),
        (json!({"sources": [folder, {"path": "other"}]}), false),
        (json!({"sources": [{"ref": "values"}]}), false),
        (json!({}), false),
    ] {
        let found = argo::every_source(&spec, &|it| it.path == "web", &|it| it == "db");
        assert_eq!(found, expected, "{spec}");
    }
}

#[test]
fn an_application_that_cannot_be_rendered_has_dropped_nothing() {
    let resource = |name, status| json!({"kind": "ConfigMap", "namespace": "home", "name": name, "status": status, "requiresPruning": true});
    let resources = [
        resource("dropped", "OutOfSync"),
        resource("unsure", "Unknown"),
    ];
    let application = tracker(
        APPLICATION,
        "shop",
        json!({"status": {"resources": resources}}),
    );
    assert_eq!(application.dropped, [config("dropped")].into());
}

#[test]
fn an_application_set_undoes_a_stop_unless_it_is_told_not_to() {
    let automated = json!({"spec": {"syncPolicy": {"automated": {}}}});
    let ignoring = |rule| json!({"template": automated, "ignoreApplicationDifferences": [rule]});
    let policy = |it| json!({"template": automated, "syncPolicy": {"applicationsSync": it}});
    let undoes = Some(Remedy::IgnoreSyncPolicy);
    for (spec, expected) in [
        (json!({"template": {"spec": {}}}), None),
        (json!({"template": automated}), undoes),
        (
            json!({"templatePatch": "spec: {syncPolicy: {automated: {}}}"}),
            undoes,
        ),
        (
            json!({"generators": [{"list": {"template": automated}}]}),
            undoes,
        ),
        (
            json!({"strategy": {"type": "RollingSync"}}),
            Some(Remedy::EndRollingSync),
        ),
        (policy("create-only"), None),
        (policy("create-update"), undoes),
        (
            ignoring(json!({"jsonPointers": ["/spec/syncPolicy"]})),
            None,
        ),
        (
            ignoring(json!({"name": "shop", "jqPathExpressions": [".spec.syncPolicy"]})),
            None,
        ),
        (
            ignoring(json!({"name": "other", "jsonPointers": ["/spec/syncPolicy"]})),
            undoes,
        ),
        (ignoring(json!({"jsonPointers": ["/spec/source"]})), undoes),
    ] {
        assert_eq!(set_remedy(&spec, Some("shop")), expected, "{spec}");
    }
}

#[test]
fn a_parent_leaves_stopped_only_what_its_repository_stops() {
    let owning = |manager, fields| json!([{"manager": manager, "fieldsV1": fields}]);
    let suspended = |manager| {
        let entries = owning(manager, json!({"f:spec": {"f:suspend": {}}}));
        json!({"metadata": {"managedFields": entries}, "spec": {"suspend": true}})
    };
    let last_applied = |manager, spec| {
        let fields = json!({"f:metadata": {"f:annotations": {format!("f:{LAST_APPLIED}"): {}}}});
        let annotations = json!({LAST_APPLIED: json!({"spec": spec}).to_string()});
        json!({"metadata": {"managedFields": owning(manager, fields), "annotations": annotations}})
    };
    let exempt =
        json!({"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/reconcile": "disabled"}}});
    let automated = json!({"syncPolicy": {"automated": {}}});
    for (parent, child, body, expected) in [
        (
            KUSTOMIZATION,
            HELM_RELEASE,
            suspended("kustomize-controller"),
            false,
        ),
        (
            KUSTOMIZATION,
            HELM_RELEASE,
            suspended("kubectl-patch"),
            true,
        ),
        (KUSTOMIZATION, HELM_RELEASE, exempt.clone(), false),
        (APPLICATION, HELM_RELEASE, exempt, true),
        (
            APPLICATION,
            APPLICATION,
            last_applied("argocd-controller", json!({})),
            false,
        ),
        (
            APPLICATION,
            APPLICATION,
            last_applied("argocd-controller", automated),
            true,
        ),
        (
            APPLICATION,
            APPLICATION,
            last_applied("kubectl-client-side-apply", json!({})),
            true,
        ),
    ] {
        let restarts =
            tracker(parent, "root", json!({})).might_restart(&tracker(child, "web", body.clone()));
        assert_eq!(restarts, expected, "{parent:?} {body}");
    }
}
