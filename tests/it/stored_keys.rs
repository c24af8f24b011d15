//! The RSA-4096 and DSA keys that a seed gives stay the same, or an upgrade would replace them.
//!
//! `tests/stored/keys` is never edited. Its `cluster.json` is what release 0.1.0 left after applying
//! `engine.yaml`: the digests of both keys, their record, and a seed whose primes are found quickly.

use serde_json::Value;

use crate::support::{Api, Project, Run, config_map, named, namespace};

#[test]
fn rsa_and_dsa_keys_are_drawn_as_the_first_release_drew_them() {
    let (api, project) = (Api::shared(), Project::on_cluster("stored-keys"));
    let with_record_crd = Project::on_cluster("stored-keys-crd");
    with_record_crd.release(&[config_map("one", "a")]);
    with_record_crd.succeeds("apply engine.yaml");
    api.apply(
        "/api/v1/namespaces/stored-keys",
        "test",
        namespace("stored-keys"),
    );

    let folder = Project::shipped("tests/stored/keys");
    let stored = std::fs::read(folder.join("cluster.json")).unwrap();
    let [drawn, record, seed]: [Value; 3] = serde_json::from_slice(&stored).unwrap();
    for (path, object) in [
        (project.object("configmaps", "drawn"), drawn),
        (project.record("web"), record),
        (project.object("secrets", "secateur-seed-stored-keys"), seed),
    ] {
        api.apply(&path, "secateur", object);
    }
    let mut command = project.command("plan engine.yaml -o json");
    let plan = Run::of(command.current_dir(&folder)).exits(0).json();
    assert_eq!(named(&plan, "unchanged"), ["drawn"], "{plan:#}");
}
