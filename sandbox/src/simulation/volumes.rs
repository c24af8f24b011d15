//! Binds claims to volumes, makes volumes for them, and reclaims those whose claim is gone.
//!
//! It stands in for the provisioner of every class. That includes a class that does not exist,
//! since the user's own cluster would have it. No volume has any storage behind it.

use serde_json::{Value, json};

use super::pods;
use super::world::{Kind, World, is_terminating, name, namespace, text};
use super::write::Write;

const DRIVER: &str = "sandbox.secateur.dev";
/// The scheduler's mark on a claim that has found its first pod.
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

pub(super) fn default_class() -> Value {
    let annotations = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    json!({
        "metadata": {"name": "sandbox", "annotations": annotations},
        "provisioner": DRIVER,
        "allowVolumeExpansion": true,
    })
}

pub(super) fn next_for_claim(world: &World, claim: &Value) -> Option<Write> {
    if is_terminating(claim) {
        return None;
    }
    let wanted = text(&claim["spec"]["volumeName"]);
    let candidates = || {
        let volumes = world.all(Kind::Volume);
        volumes.filter(|volume| wanted.is_empty() || name(volume) == wanted)
    };
    let uid = &claim["metadata"]["uid"];
    if let Some(volume) = candidates().find(|it| it["spec"]["claimRef"]["uid"] == *uid) {
        return complete_binding(claim, volume);
    }
    let class_name = text(&claim["spec"]["storageClassName"]);
    let class = world.get(Kind::StorageClass, "", class_name);
    let needs_a_pod = class.is_some_and(|it| it["volumeBindingMode"] == "WaitForFirstConsumer");
    if needs_a_pod && wanted.is_empty() && claim["metadata"]["annotations"][SELECTED_NODE].is_null()
    {
        let mark = json!({"metadata": {"annotations": {SELECTED_NODE: pods::NODE}}});
        return pods::any_uses(world, claim).then(|| Write::patch(Kind::Claim, claim, mark));
    }
    match candidates().find(|volume| is_free_for(volume, claim)) {
        Some(volume) => {
            let reserve = json!({"spec": {"claimRef": reference_to(claim)}});
            Some(Write::patch(Kind::Volume, volume, reserve))
        }
        // Such a claim asks for a volume that someone makes by hand.
        None if class_name.is_empty() || !wanted.is_empty() => None,
        None => Some(Write::create(Kind::Volume, new_volume(claim, class))),
    }
}

/// Sizes and access modes are not compared.
fn is_free_for(volume: &Value, claim: &Value) -> bool {
    let (offer, request) = (&volume["spec"], &claim["spec"]);
    let holder = &offer["claimRef"];
    if !holder.is_null() {
        return holder["uid"].is_null()
            && holder["name"] == name(claim)
            && holder["namespace"] == namespace(claim);
    }
    let mut labels = (request["selector"]["matchLabels"].as_object().into_iter()).flatten();
    !is_terminating(volume)
        && text(&offer["storageClassName"]) == text(&request["storageClassName"])
        && labels.all(|(key, value)| volume["metadata"]["labels"][key] == *value)
}

fn reference_to(claim: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "namespace": namespace(claim),
        "name": name(claim),
        "uid": claim["metadata"]["uid"],
    })
}

fn new_volume(claim: &Value, class: Option<&Value>) -> Value {
    let spec = &claim["spec"];
    let name = format!("pvc-{}", text(&claim["metadata"]["uid"]));
    json!({
        "metadata": {"name": name},
        "spec": {
            "accessModes": spec["accessModes"],
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "claimRef": reference_to(claim),
            "csi": {"driver": DRIVER, "volumeHandle": name},
            "persistentVolumeReclaimPolicy": class.map_or("Delete", |it| text(&it["reclaimPolicy"])),
            "storageClassName": spec["storageClassName"],
            "volumeMode": spec["volumeMode"],
        },
    })
}

/// The next step for a claim whose volume names it. A volume that was made here also grows with it.
fn complete_binding(claim: &Value, volume: &Value) -> Option<Write> {
    let offer = &volume["spec"];
    let size = &claim["spec"]["resources"]["requests"]["storage"];
    if claim["spec"]["volumeName"].is_null() {
        let spec = json!({"spec": {"volumeName": name(volume)}});
        return Some(Write::patch(Kind::Claim, claim, spec));
    }
    if offer["csi"]["driver"] == DRIVER && offer["capacity"]["storage"] != *size {
        let spec = json!({"spec": {"capacity": {"storage": size}}});
        return Some(Write::patch(Kind::Volume, volume, spec));
    }
    let (modes, capacity) = (&offer["accessModes"], &offer["capacity"]);
    let status = json!({"phase": "Bound", "accessModes": modes, "capacity": capacity});
    Write::status(Kind::Claim, claim, status)
}

pub(super) fn next_for_volume(world: &World, volume: &Value) -> Option<Write> {
    let holder = &volume["spec"]["claimRef"];
    let claim = world.get(
        Kind::Claim,
        text(&holder["namespace"]),
        text(&holder["name"]),
    );
    let is_held = claim.is_some_and(|claim| {
        // Two volumes can come to name one claim, if one appears while the other is being made.
        let chosen = text(&claim["spec"]["volumeName"]);
        claim["metadata"]["uid"] == holder["uid"] && ["", name(volume)].contains(&chosen)
    });
    let phase = match (holder["uid"].is_null(), is_held) {
        (true, _) => "Available",
        (false, true) => "Bound",
        (false, false) => "Released",
    };
    let is_due = phase == "Released"
        && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
        && !is_terminating(volume);
    Write::status(Kind::Volume, volume, json!({"phase": phase}))
        .or_else(|| is_due.then(|| Write::delete(Kind::Volume, volume)))
}
