use serde_json::json;

use super::rig::{GitServer, Replica, Tenant};
use crate::support::{Project, assert_says, config_map};

#[test]
fn a_components_source_is_followed_and_an_unsigned_commit_leaves_the_last_release_repaired() {
    let (shop, other) = (Tenant::new("own-source"), Project::offline());
    let server = GitServer::of(&other.path(""));
    let signers = [shop.sign_with_new_key(), other.sign_with_new_key()].concat();
    shop.secret("signers", json!({"allowed_signers": signers}));
    let publish = |value: &str| {
        other.chart("web", &[config_map("'{{ .Release.Name }}'", value)]);
        other.commit(value);
    };
    publish("one");
    let signed =
        |url: &str| json!({"git": {"url": url, "verify": {"secretRef": {"name": "signers"}}}});
    let component = |name| json!({"name": name, "source": signed(&server.url), "chart": "web"});
    shop.engine(json!({"components": [component("a"), component("b")]}));
    shop.commit("v1");
    let controller = shop.controller(Replica::WEBHOOK);
    let declare = |interval: &str| {
        shop.declare(json!({"source": signed(&shop.server.url), "include": "engine.yaml", "components": null, "interval": interval}));
    };
    declare("1h");
    shop.becomes("Applied");
    assert_eq!(server.connections(), 1, "two components share one fetch");

    let push = |url: &str| {
        let body = json!({"repository": {"git_url": url}}).to_string();
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, b"secret");
        let signature =
            data_encoding::HEXLOWER.encode(ring::hmac::sign(&key, body.as_bytes()).as_ref());
        assert_eq!(
            controller.push(&format!("X-Hub-Signature-256: sha256={signature}"), &body),
            202
        );
    };
    publish("two");
    push(&server.url);
    shop.gets("b", "two");

    other.git(&["config", "commit.gpgSign", "false"]);
    publish("unsigned");
    push(&server.url);
    assert_says(
        &shop.becomes("Invalid"),
        &["component `a`", "is not signed"],
    );
    shop.edit("b");
    shop.gets("b", "two");
    other.git(&["config", "commit.gpgSign", "true"]);
    publish("three");
    push(&server.url);
    shop.gets("b", "three");

    declare("1s");
    shop.becomes("Applied");
    publish("four");
    shop.gets("b", "four");

    shop.git(&["config", "commit.gpgSign", "false"]);
    shop.engine(json!({"components": [component("a")]}));
    shop.commit("v2");
    assert_says(
        &shop.becomes("Invalid"),
        &[&shop.server.url, "is not signed"],
    );
    shop.delete(&shop.object("configmaps", "b"));
    shop.gets("b", "four");
}
