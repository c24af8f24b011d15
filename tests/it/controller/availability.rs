use jiff::Timestamp;
use secateur_sandbox::Controllers;
use serde_json::{Value, json};

use super::rig::{Hub, Replica, Tenant};
use crate::support::{config_map, eventually};

fn leads(replica: &Replica) -> bool {
    replica.metric("leader", "") == 1
}

#[test]
fn standby_takes_over_after_a_kill_and_sigterm_releases_the_lease() {
    let shop = Tenant::new("failover");
    shop.publish("v1", &[config_map("web", "one")]);
    let (first, mut second) = (
        shop.controller("--leader-elect"),
        shop.controller("--leader-elect"),
    );
    let path = "/apis/coordination.k8s.io/v1/namespaces/secateur/leases/secateur.leader.failover";
    let lease = || shop.api.get(path).unwrap()["spec"].take();
    let time = |value: &Value| {
        value
            .as_str()
            .unwrap()
            .parse::<Timestamp>()
            .unwrap()
            .as_second()
    };
    shop.declare(json!({}));
    shop.becomes("Applied");
    let uid = shop.api.uid(&shop.object("configmaps", "web"));
    assert_eq!(
        (leads(&first), leads(&second), second.turns()),
        (true, false, 0)
    );

    drop(first);
    let last = lease();
    shop.edit("web");
    shop.gets("web", "one");
    assert!(leads(&second));
    assert_eq!(shop.api.uid(&shop.object("configmaps", "web")), uid);
    assert_eq!(last["leaseDurationSeconds"], 15);
    assert!(
        time(&lease()["acquireTime"]) - time(&last["renewTime"]) >= 15,
        "it waited the Lease out"
    );

    assert!(second.terminate().success());
    assert_eq!(lease()["holderIdentity"], Value::Null);
}

#[test]
fn leader_that_is_cut_off_stops_and_catches_up_when_the_server_is_back() {
    let mut hub = Hub::start(Controllers::None);
    let (elected, alone) = (
        Replica::start(&hub, "elected", "--leader-elect"),
        Replica::start(&hub, "alone", ""),
    );
    let shards = ["elected", "alone"];
    for shard in shards {
        let shop = Tenant::on(&hub, shard);
        shop.publish("v1", &[config_map("web", "one")]);
        // A pinned commit stays in the cache, so the repository may go.
        let head = crate::support::Run::of(shop.program("git").args(["rev-parse", "HEAD"])).stdout;
        shop.declare(json!({"source": {"git": {"url": shop.server.url, "commit": head.trim()}}}));
        shop.becomes("Applied");
    }
    hub.api.sandbox().stop_api_server();
    eventually("the leader stops", || !leads(&elected));
    for replica in [&elected, &alone] {
        eventually("it is not ready", || replica.probe("/readyz") == 503);
        assert_eq!(replica.probe("/healthz"), 200);
    }
    // A new server has no history, so no watch can resume where it was.
    hub.api.sandbox().restart_api_server().unwrap();
    for (shard, replica) in shards.into_iter().zip([&elected, &alone]) {
        let shop = Tenant::on(&hub, shard);
        for _before_and_after_it_watches_again in 0..2 {
            shop.edit("web");
            shop.gets("web", "one");
        }
        eventually("it is ready", || replica.probe("/readyz") == 200);
    }
}

#[test]
fn engine_moves_to_the_shard_that_its_label_names() {
    let shop = Tenant::new("east");
    shop.publish("v1", &[config_map("web", "one")]);
    let (east, west) = (
        shop.controller("--leader-elect"),
        Replica::start(shop.hub, "west", "--leader-elect"),
    );
    shop.declare(json!({}));
    shop.becomes("Applied");
    assert_eq!((leads(&east), leads(&west), west.turns()), (true, true, 0));

    shop.api.merge(
        &shop.resource,
        &json!({"metadata": {"labels": {"secateur.dev/shard": "west"}}}),
    );
    eventually("it has moved", || {
        (east.metric("engines", ""), west.metric("engines", "ready")) == (0, 1)
    });
    shop.edit("web");
    shop.gets("web", "one");
    eventually("west counts the repair", || {
        west.metric("drift_repairs_total", "") == 1
    });
    assert_eq!(east.metric("drift_repairs_total", ""), 0);
}
