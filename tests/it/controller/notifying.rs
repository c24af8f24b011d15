use data_encoding::HEXLOWER;
use ring::hmac;
use serde_json::{Value, json};

use super::rig::{Listener, Tenant};
use crate::support::{assert_says, config_map, eventually};

const TOKEN: &str = "token-to-hide";

/// The entry of `notify` for a new Secret.
fn receiver(shop: &Tenant, service: &str, name: &str, address: String) -> Value {
    shop.secret(name, json!({"address": address + "\n", "token": TOKEN}));
    json!({"type": service, "secretRef": {"name": name}})
}

fn field(listener: &Listener, count: usize, key: &str) -> String {
    let posts = listener.accepted(count);
    Vec::from_iter(posts.iter().map(|it| it.body[key].as_str().unwrap())).join(" ")
}

fn all_is_sent(shop: &Tenant) {
    eventually("nothing is pending", || {
        !shop.status()["notifications"]
            .to_string()
            .contains("pending")
    });
}

#[test]
fn each_event_reaches_each_service_once_even_across_a_restart() {
    let shop = Tenant::new("notifies");
    let services = ["Webhook", "Slack", "Teams", "GitHub", "GitLab"];
    let listeners = services.map(|_| Listener::answering(Some(200)));
    let mut notify = Vec::from_iter(services.iter().zip(&listeners).map(|(service, listener)| {
        receiver(
            &shop,
            service,
            &service.to_lowercase(),
            format!("{}/team/shop", listener.url),
        )
    }));
    notify[1]["events"] = json!(["Held"]);
    notify[2]["events"] = json!(["Failed"]);
    let [hook, slack, teams, github, gitlab] = &listeners;
    shop.publish("v1", &["kept", "old"].map(|name| config_map(name, "one")));
    let controller = shop.controller("");
    shop.declare(json!({"prune": {"mode": "Approve"}, "notify": notify}));
    shop.becomes("Applied");
    shop.publish("v2", &[config_map("kept", "two")]);
    shop.reconcile("v2");
    shop.becomes("Held");
    assert_eq!(field(hook, 5, "event"), "Applied Ready Applied Ready Held");
    let status = shop.status();
    let (digest, good) = (
        status["pruneDigest"].as_str().unwrap(),
        status["revision"].as_str().unwrap(),
    );
    let command = format!("secateur approve notifies --digest {digest}");
    let held = &hook.accepted(5)[4];
    assert_eq!(held.body["command"], command);
    let signature = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA256, TOKEN.as_bytes()),
        held.text.as_bytes(),
    );
    assert_eq!(
        held.headers["x-signature"],
        format!("sha256={}", HEXLOWER.encode(signature.as_ref()))
    );

    all_is_sent(&shop);
    drop(controller);
    let _controller = shop.controller("");
    shop.reconcile("restarted");
    shop.annotate("approve", digest);
    shop.becomes("Applied");
    shop.edit("kept");
    shop.gets("kept", "two");
    shop.publish("v3", &["{{ fail \"no <b>way</b>\" }}".to_owned()]);
    shop.reconcile("v3");
    shop.reconcile("again");
    all_is_sent(&shop);
    assert_eq!(
        field(hook, 8, "event"),
        "Applied Ready Applied Ready Held Pruned DriftRepaired Failed"
    );
    assert_eq!((slack.attempts().len(), teams.attempts().len()), (1, 1));
    assert_says(
        &field(slack, 1, "text"),
        &["ConfigMap notifies/old", &command],
    );
    assert_says(
        &teams.accepted(1)[0].text,
        &["AdaptiveCard", "no <b>way</b>"],
    );

    assert_eq!(
        field(github, 5, "state"),
        "pending success pending success failure"
    );
    assert_eq!(
        field(gitlab, 5, "state"),
        "running success running success failed"
    );
    let (github, gitlab) = (github.accepted(5), gitlab.accepted(5));
    assert_eq!(
        github[3].path,
        format!("/api/v3/repos/team/shop/statuses/{good}")
    );
    assert_eq!(
        gitlab[3].path,
        format!("/api/v4/projects/team%2Fshop/statuses/{good}")
    );
    assert_ne!(
        github[4].path, github[3].path,
        "the failure is the new commit's"
    );
    assert_eq!(
        github[3].headers["authorization"],
        format!("Bearer {TOKEN}")
    );
    assert_eq!(gitlab[3].headers["private-token"], TOKEN);
}

#[test]
fn dead_receiver_delays_nothing_loses_nothing_and_is_never_named() {
    let shop = Tenant::new("retries");
    let (silent, broken) = (Listener::answering(None), Listener::answering(Some(503)));
    let notify = json!([
        receiver(&shop, "Slack", "silent", format!("{}/path-to-hide", silent.url)),
        receiver(&shop, "Webhook", "broken", format!("{}/path-to-hide", broken.url)),
        receiver(&shop, "Teams", "garbled", "path-to-hide".into()),
        {"type": "Slack", "secretRef": {"name": "absent"}},
    ]);
    shop.publish("v1", &[config_map("web", "one")]);
    let controller = shop.controller("");
    shop.declare(json!({"notify": notify}));
    shop.becomes("Applied");
    eventually("a request hangs", || !silent.attempts().is_empty());
    shop.publish("v2", &[config_map("web", "two")]);
    shop.reconcile("v2");
    shop.gets("web", "two");
    assert_eq!(
        shop.status()["notifications"][0]["error"],
        Value::Null,
        "it still hangs"
    );
    shop.hears("NotificationFailed: cannot notify Webhook/broken: it answered 503");
    shop.hears("Teams/garbled: the `address` in its Secret is not an http or https URL");
    shop.hears("Slack/absent: its Secret does not exist");
    eventually("it is tried again", || broken.attempts().len() > 1);
    assert!(controller.metric("notifications_total", "failed") > 0);
    let shown = [controller.log(), shop.events(), shop.status().to_string()].concat();
    for hidden in ["path-to-hide", TOKEN, &broken.url[7..], &silent.url[7..]] {
        assert!(!shown.contains(hidden), "{hidden}");
    }

    drop(controller);
    broken.answer(Some(200));
    let _controller = shop.controller("");
    assert_eq!(field(&broken, 4, "event"), "Applied Ready Applied Ready");
    assert_eq!(
        broken.accepted(1)[0].body["id"],
        broken.attempts()[0].body["id"]
    );
}

#[test]
fn secret_is_read_with_the_engines_own_rights() {
    let (shop, hook) = (Tenant::new("unentitled"), Listener::answering(Some(200)));
    let notify = json!([receiver(&shop, "Webhook", "hook", hook.url.clone())]);
    shop.publish("v1", &[config_map("web", "one")]);
    let _controller = shop.controller("--require-service-account");
    for (account, error) in [
        (json!("nobody"), "nobody"),
        (Value::Null, "set spec.serviceAccountName"),
    ] {
        shop.declare(json!({"notify": notify, "serviceAccountName": account}));
        eventually(error, || {
            shop.status()["notifications"][0]["error"]
                .to_string()
                .contains(error)
        });
    }
    assert!(hook.attempts().is_empty());
}
