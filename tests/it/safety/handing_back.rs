//! A hand-back can be cut off at any write, and run again.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use super::proxy::Fault;
use super::rig::{Rig, config, hook, secret, web, with_password};

#[test]
fn a_hand_back_that_is_cut_off_at_any_write_ends_when_it_is_run_again() {
    for allowed in 0.. {
        let rig = Rig::new(&format!("cut-off-{allowed}"));
        let (one, login) = (config("one"), secret("login"));
        rig.apply(web(&[
            &one,
            &with_password(&login).into(),
            &hook(config("farewell"), "pre-delete"),
        ]));
        let before = [&one, &login].map(|it| rig.live(it));
        let writes = AtomicUsize::new(0);
        rig.proxy.inject(move |request| {
            let counts = request.writes() && !request.path.contains("/leases");
            if counts && writes.fetch_add(1, Ordering::Relaxed) >= allowed {
                Fault::Status(400)
            } else {
                Fault::None
            }
        });
        let was_cut_off = !rig
            .command("hand-back engine.yaml")
            .output()
            .unwrap()
            .status
            .success();
        rig.proxy.heal();
        rig.succeeds("hand-back engine.yaml");

        for (object, before) in [&one, &login].into_iter().zip(before) {
            let live = rig.live(object);
            assert_eq!(
                (&live["metadata"]["uid"], &live["data"]),
                (&before["metadata"]["uid"], &before["data"])
            );
            assert!(
                !live.to_string().contains("secateur") && live["metadata"]["labels"].is_null(),
                "{live}"
            );
        }
        let secrets = rig
            .api
            .get(rig.object("secrets", "").trim_end_matches('/'))
            .unwrap();
        assert_eq!(secrets["items"].as_array().unwrap().len(), 1);
        assert_eq!(
            [rig.record("web"), rig.lease()].map(|it| rig.api.get(&it)),
            [None::<Value>, None]
        );
        if !was_cut_off {
            assert_eq!(allowed, 6, "two objects, a record and three Secrets");
            break;
        }
    }
}
