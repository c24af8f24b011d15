use serde_json::{Value, json};
use std::fs;
use std::net::TcpListener;

use super::rig::{Hub, Replica, Tenant};
use crate::support::{Api, Run, assert_says, config_map, eventually};

#[test]
fn every_read_and_write_of_a_tenant_is_made_as_its_account() {
    let (shop, bank) = (Tenant::new("tenant"), Tenant::new("neighbour"));
    bank.secret("vault", json!({"key": "gold"}));
    shop.secret("values", json!({"values.yaml": "word: own"}));
    let own = config_map(
        "web",
        "'{{ .Values.word }}-{{ (lookup \"v1\" \"Secret\" \"tenant\" \"values\").kind }}'",
    );
    shop.publish("v1", std::slice::from_ref(&own));
    let controller = shop.controller("--require-service-account");
    let values = json!([{"kind": "Secret", "name": "values"}]);
    shop.declare(json!({"serviceAccountName": null, "valuesFrom": values}));
    assert_says(&shop.becomes("Invalid"), &["serviceAccountName"]);
    // The controller may read that Secret, and this account may not.
    shop.declare(json!({"serviceAccountName": "nobody", "valuesFrom": values}));
    assert_says(&shop.becomes("Forbidden"), &["tenant/values", "nobody"]);
    shop.declare(json!({"valuesFrom": values}));
    shop.gets("web", "own-Secret");

    let reads = config_map(
        "web",
        "'{{ (lookup \"v1\" \"Secret\" \"neighbour\" \"vault\").data.key }}'",
    );
    let writes = config_map("foreign\n  namespace: neighbour", "one");
    for (tag, templates) in [("reads", vec![reads]), ("writes", vec![own, writes])] {
        shop.publish(tag, &templates);
        shop.reconcile(tag);
        assert_says(&shop.becomes("Forbidden"), &["neighbour", "deployer"]);
    }
    assert_eq!(
        (shop.value("web").unwrap().as_str(), bank.value("foreign")),
        ("own-Secret", None)
    );
    assert!(controller.metric("reconcile_errors_total", "forbidden") >= 3);
    let requests = [
        shop.hub.requests("/namespaces/tenant"),
        shop.hub.requests("/namespaces/neighbour"),
    ];
    assert!(requests.iter().all(|requests| !requests.is_empty()));
    for request in requests.concat() {
        let user = request["impersonatedUser"]["username"]
            .as_str()
            .unwrap_or_default();
        assert!(
            user.starts_with("system:serviceaccount:tenant:"),
            "{request}"
        );
    }
}

#[test]
fn engine_cannot_name_the_controllers_files() {
    let shop = Tenant::new("files");
    shop.publish("v1", &[config_map("web", "one")]);
    let _controller = shop.controller("");
    let (folder, chart) = (shop.path("").display().to_string(), shop.path("web"));
    for fields in [
        json!({"source": {"git": {"url": format!("file://{folder}")}}}),
        json!({"source": {"git": {"url": folder}}}),
        json!({"source": null, "components": [{"name": "web", "chart": chart}]}),
        json!({"components": [{"name": "web", "chart": chart}]}),
    ] {
        shop.declare(fields.clone());
        eventually("it is refused", || {
            let engine = shop.api.get(&shop.resource).unwrap();
            engine["status"]["observedGeneration"] == engine["metadata"]["generation"]
        });
        assert_eq!(
            shop.status()["conditions"][0]["status"],
            "False",
            "{fields}"
        );
        assert_eq!(shop.value("web"), None, "{fields}");
    }
    shop.delete(&shop.resource);
    assert_eq!(
        shop.api.get(&shop.resource),
        None,
        "it never had a finalizer"
    );
}

#[test]
fn remote_cluster_on_loopback_is_not_reached_through_the_proxy_of_the_environment() {
    let (shop, remote) = (Tenant::new("remote-direct"), Api::shared());
    shop.publish("v1", &[config_map("web", "one")]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = format!("http://{}", listener.local_addr().unwrap());
    drop(listener);
    let variables = [
        ("HTTPS_PROXY", &*closed),
        ("NO_PROXY", ""),
        ("no_proxy", ""),
    ];
    let _controller = Replica::with_variables(shop.hub, &shop.name, "", &variables);
    let kubeconfig = fs::read_to_string(remote.kubeconfig()).unwrap();
    shop.secret("cluster", json!({"value": kubeconfig}));
    shop.declare(
        json!({"serviceAccountName": null, "kubeConfig": {"secretRef": {"name": "cluster"}}}),
    );
    shop.becomes("Applied");
    assert!(remote.get(&shop.object("configmaps", "web")).is_some());
}

#[test]
fn remote_cluster_is_installed_and_watched_but_no_plugin_or_file_is_used() {
    let (shop, remote) = (Tenant::new("remote"), Api::shared());
    shop.publish("v1", &[config_map("web", "one")]);
    let _controller = shop.controller("");
    let kubeconfig: Value =
        serde_yaml::from_slice(&fs::read(remote.kubeconfig()).unwrap()).unwrap();
    shop.declare(
        json!({"serviceAccountName": null, "kubeConfig": {"secretRef": {"name": "cluster"}}}),
    );
    shop.becomes("NotFound");
    let plugin = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [shop.path("ran")]});
    for (field, value) in [("exec", plugin), ("tokenFile", json!(shop.path("token")))] {
        let mut refused = kubeconfig.clone();
        refused["users"][0]["user"] = json!({field: value});
        shop.secret("cluster", json!({"value": refused.to_string()}));
        eventually("it is refused", || shop.becomes("Invalid").contains(field));
    }
    assert!(!shop.path("ran").exists());

    shop.secret("cluster", json!({"value": kubeconfig.to_string()}));
    shop.becomes("Applied");
    let web = shop.object("configmaps", "web");
    assert_eq!(
        (shop.value("web"), shop.api.get(&shop.record("web"))),
        (None, None)
    );
    remote.merge(&web, &json!({"data": {"key": "edited"}}));
    eventually("it is repaired", || {
        remote.get(&web).unwrap()["data"]["key"] == "one"
    });
    shop.delete(&shop.resource);
    eventually("it is pruned", || remote.get(&web).is_none());
}

#[test]
fn tenant_decrypts_with_its_own_secret_and_never_with_the_controllers_key() {
    let shop = Tenant::new("decrypting");
    let tool = |program: &str, arguments: &[&str]| {
        Run::of(shop.program(program).args(arguments))
            .exits(0)
            .stdout
    };
    let key = tool("age-keygen", &[]);
    let recipient = key.lines().find_map(|it| it.strip_prefix("# public key: "));
    shop.write("web/a.yaml", config_map("web", "first-password"));
    tool(
        "sops",
        &["encrypt", "-i", "--age", recipient.unwrap(), "web/a.yaml"],
    );
    shop.commit("v1");
    let controller =
        Replica::with_variables(Hub::shared(), &shop.name, "", &[("SOPS_AGE_KEY", &key)]);
    shop.declare(json!({}));
    assert_says(&shop.becomes("Invalid"), &["web/a.yaml", "there is no key"]);
    shop.declare(json!({"decryption": {"secretRef": {"name": "keys"}}}));
    assert_says(&shop.becomes("NotFound"), &["decrypting/keys"]);
    shop.secret("keys", json!({"team.agekey": key}));
    shop.gets("web", "first-password");
    let shown = [controller.log(), shop.events(), shop.status().to_string()].concat();
    assert!(
        !shown.contains("-password") && !shown.contains("AGE-SECRET"),
        "{shown}"
    );
}
