//! Finds what a pod refers to and the cluster lacks.
//!
//! A reference marked `optional` never holds a pod back. Nor does an image pull secret, which a
//! real kubelet only warns about.

use serde_json::Value;

use crate::simulation::world::{Kind, World, is_terminating, items, name, namespace, text};

/// Why a scheduled pod does not start.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    /// A volume cannot be mounted, so no container starts.
    Volume(String),
    /// The environment of the named container cannot be made.
    Environment { container: String, why: String },
}

/// The names of the claims that the pod mounts.
pub(super) fn claims(pod: &Value) -> impl Iterator<Item = String> {
    items(&pod["spec"]["volumes"]).filter_map(|volume| match volume.get("ephemeral") {
        Some(_) => Some(format!("{}-{}", name(pod), text(&volume["name"]))),
        None => Some(
            volume["persistentVolumeClaim"]["claimName"]
                .as_str()?
                .to_owned(),
        ),
    })
}

pub(super) fn unusable_claim(world: &World, pod: &Value) -> Option<String> {
    claims(pod).find_map(|name| {
        let problem = match world.get(Kind::Claim, namespace(pod), &name) {
            None => "not found",
            Some(claim) if is_terminating(claim) => "is being deleted",
            Some(claim) if claim["status"]["phase"] != "Bound" => "is not bound",
            Some(_) => return None,
        };
        Some(format!("persistentvolumeclaim \"{name}\" {problem}"))
    })
}

/// The first obstacle, in the order in which a kubelet would meet them.
pub(super) fn obstacle(world: &World, pod: &Value) -> Option<Obstacle> {
    let spec = &pod["spec"];
    let lack = |(kind, reference)| lack(world, namespace(pod), kind, reference);
    let of_volume = |volume| {
        let why = mounted(volume).find_map(lack)?;
        Some(format!("volume {}: {why}", volume["name"]))
    };
    let of_container = |container| {
        let why = read_by(container).find_map(lack)?;
        let container = text(&container["name"]).to_owned();
        Some(Obstacle::Environment { container, why })
    };
    let mut containers = items(&spec["initContainers"]).chain(items(&spec["containers"]));
    // A kubelet sets up only the volumes that some container mounts.
    let mut volumes = items(&spec["volumes"]).filter(|volume| is_mounted(spec, volume));
    (volumes.find_map(of_volume))
        .or_else(|| unusable_claim(world, pod))
        .map(Obstacle::Volume)
        .or_else(|| containers.find_map(of_container))
}

fn is_mounted(spec: &Value, volume: &Value) -> bool {
    let containers = items(&spec["initContainers"]).chain(items(&spec["containers"]));
    let mut mounts = containers.flat_map(|container| items(&container["volumeMounts"]));
    mounts.any(|mount| mount["name"] == volume["name"])
}

/// The references in a volume, and in the sources that it projects.
fn mounted(volume: &Value) -> impl Iterator<Item = (Kind, &Value)> {
    let sources = items(&volume["projected"]["sources"]).chain([volume]);
    sources.flat_map(|source| references(source, ["configMap", "secret"]))
}

fn read_by(container: &Value) -> impl Iterator<Item = (Kind, &Value)> {
    let whole = items(&container["envFrom"]);
    let single = items(&container["env"]).map(|variable| &variable["valueFrom"]);
    (whole.flat_map(|it| references(it, ["configMapRef", "secretRef"])))
        .chain(single.flat_map(|it| references(it, ["configMapKeyRef", "secretKeyRef"])))
}

/// `fields` are those of `source` that would name a ConfigMap and a Secret.
fn references<'a>(
    source: &'a Value,
    fields: [&'static str; 2],
) -> impl Iterator<Item = (Kind, &'a Value)> {
    let places = [Kind::ConfigMap, Kind::Secret].into_iter().zip(fields);
    places.filter_map(|(kind, field)| Some((kind, source.get(field)?)))
}

fn lack(world: &World, namespace: &str, kind: Kind, reference: &Value) -> Option<String> {
    if reference["optional"] == true {
        return None;
    }
    let name = text(reference.get("secretName").unwrap_or(&reference["name"]));
    let what = format!("{} \"{name}\"", kind.resource().kind.to_lowercase());
    let Some(object) = world.get(kind, namespace, name) else {
        return Some(format!("{what} not found"));
    };
    let is_absent = |key: &&str| {
        // A file can be made from binary data, but a variable cannot.
        let is_file = reference["key"].is_null();
        object["data"].get(key).is_none() && !(is_file && object["binaryData"].get(key).is_some())
    };
    let keyed = items(&reference["items"]).chain([reference]);
    let key = keyed.filter_map(|it| it["key"].as_str()).find(is_absent)?;
    Some(format!("{what} has no key {key}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn obstacle_of(spec: Value) -> Option<Obstacle> {
        let metadata = json!({"namespace": "shop", "name": "there"});
        let object = json!({"metadata": metadata, "data": {"a": ""}, "binaryData": {"b": ""}});
        let elsewhere = json!({"metadata": {"namespace": "other", "name": "absent"}});
        let world = World::of([
            (Kind::ConfigMap, object.clone()),
            (Kind::Secret, object),
            (Kind::Secret, elsewhere),
        ]);
        obstacle(&world, &json!({"metadata": metadata, "spec": spec}))
    }

    #[test]
    fn mounted_volume_needs_its_object_and_keys() {
        let absent = Some("secret \"absent\" not found");
        let keyed = |key| json!({"configMap": {"name": "there", "items": [{"key": key}]}});
        let projected = |source| json!({"projected": {"sources": [{"downwardAPI": {}}, source]}});
        for (mut volume, expected) in [
            (json!({"secret": {"secretName": "there"}}), None),
            (json!({"secret": {"secretName": "absent"}}), absent),
            (
                json!({"secret": {"secretName": "absent", "optional": true}}),
                None,
            ),
            (projected(json!({"secret": {"name": "absent"}})), absent),
            (projected(keyed("a")), None),
            (keyed("b"), None),
            (keyed("c"), Some("configmap \"there\" has no key c")),
        ] {
            volume["name"] = json!("v");
            let with =
                |mounts| json!({"volumes": [volume], "containers": [{"volumeMounts": mounts}]});
            let expected = expected.map(|why| Obstacle::Volume(format!("volume \"v\": {why}")));
            assert_eq!(
                obstacle_of(with(json!([{"name": "v"}]))),
                expected,
                "{volume}"
            );
            assert_eq!(obstacle_of(with(json!([]))), None, "{volume}");
        }
    }

    #[test]
    fn environment_needs_its_object_and_key() {
        let one = |source| json!({"env": [{"value": "plain"}, {"valueFrom": source}]});
        for (mut container, expected) in [
            (
                json!({"envFrom": [{"configMapRef": {"name": "there"}}]}),
                None,
            ),
            (
                json!({"envFrom": [{"secretRef": {"name": "absent"}}]}),
                Some("secret \"absent\" not found"),
            ),
            (
                one(json!({"secretKeyRef": {"name": "there", "key": "a"}})),
                None,
            ),
            (
                one(json!({"secretKeyRef": {"name": "there", "key": "c", "optional": true}})),
                None,
            ),
            (
                one(json!({"configMapKeyRef": {"name": "there", "key": "b"}})),
                Some("configmap \"there\" has no key b"),
            ),
        ] {
            container["name"] = json!("app");
            let expected = expected.map(|why| Obstacle::Environment {
                container: "app".to_owned(),
                why: why.to_owned(),
            });
            for list in ["initContainers", "containers"] {
                assert_eq!(
                    obstacle_of(json!({list: [container]})),
                    expected,
                    "{container}"
                );
            }
        }
    }
}
