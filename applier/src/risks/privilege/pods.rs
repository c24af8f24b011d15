//! Finds the host access, privileges and capabilities that a pod gains.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::risks::{containers, items, listed, text, texts};

/// Takes two pod specs. The first is null for a new workload.
pub(crate) fn gained(before: &Value, after: &Value) -> Option<String> {
    let mut gains = Vec::from_iter(&of_pod(after) - &of_pod(before));
    let named = |pod, name: &Value| containers(pod).find(|it| it["name"] == *name);
    for new in containers(after) {
        let mut powers = of_container(after, new);
        if let Some(old) = named(before, &new["name"]) {
            powers = &powers - &of_container(before, old);
            // A privileged container had everything already.
            if old["securityContext"]["privileged"] == true {
                continue;
            }
            powers.extend(lifted([before, after], [old, new]));
        } else {
            // It may be one of the containers that are gone, under a new name.
            for old in containers(before).filter(|it| named(after, &it["name"]).is_none()) {
                powers = &powers - &of_container(before, old);
            }
        }
        gains.extend(
            powers
                .iter()
                .map(|it| format!("{it} in container {}", text(&new["name"]))),
        );
    }
    Some(format!("gains {}", listed(gains)?))
}

/// Two workloads with the same containers may be one that was renamed.
pub(crate) fn container_names(pod: &Value) -> Vec<&str> {
    items(&pod["containers"])
        .map(|it| text(&it["name"]))
        .collect()
}

fn of_pod(pod: &Value) -> BTreeSet<String> {
    let shared = ["hostNetwork", "hostPID", "hostIPC"]
        .into_iter()
        .filter(|key| pod[key] == true);
    let mut powers = BTreeSet::from_iter(shared.map(|key| format!("`{key}`")));
    for volume in items(&pod["volumes"]) {
        let Some(path) = volume["hostPath"]["path"].as_str() else {
            continue;
        };
        let mounts = containers(pod).flat_map(|it| items(&it["volumeMounts"]));
        let mut mounts = mounts.filter(|it| it["name"] == volume["name"]);
        let path = format!("/{}", path.trim_matches('/'));
        if mounts.any(|it| it["readOnly"] != true) {
            powers.insert(format!("write access to the host's `{path}`"));
        }
        powers.insert(format!("a mount of the host's `{path}`"));
    }
    powers
}

/// A container's own setting, or else its pod's.
fn setting<'a>(pod: &'a Value, container: &'a Value, key: &str) -> &'a Value {
    match &container["securityContext"][key] {
        Value::Null => &pod["securityContext"][key],
        own => own,
    }
}

fn capabilities<'a>(container: &'a Value, list: &str) -> impl Iterator<Item = String> + use<'a> {
    let names = texts(&container["securityContext"]["capabilities"][list]);
    names.map(|name| name.to_uppercase().trim_start_matches("CAP_").to_owned())
}

/// What it has beyond a container that sets nothing.
fn of_container(pod: &Value, container: &Value) -> BTreeSet<String> {
    let get = |key| setting(pod, container, key);
    let flags = [
        (get("privileged") == true, "`privileged`"),
        (get("runAsUser") == 0, "the user root"),
        (get("procMount") == "Unmasked", "an unmasked /proc"),
        (
            get("seccompProfile")["type"] == "Unconfined",
            "unconfined seccomp",
        ),
        (
            get("appArmorProfile")["type"] == "Unconfined",
            "unconfined AppArmor",
        ),
        (
            get("windowsOptions")["hostProcess"] == true,
            "`hostProcess`",
        ),
    ];
    let flags = flags
        .into_iter()
        .filter(|it| it.0)
        .map(|it| it.1.to_owned());
    let added = capabilities(container, "add").map(|name| format!("capability `{name}`"));
    let ports =
        items(&container["ports"]).filter_map(|it| it["hostPort"].as_u64().filter(|it| *it > 0));
    flags
        .chain(added)
        .chain(ports.map(|it| format!("host port {it}")))
        .collect()
}

/// The restrictions that a container had and has no more.
fn lifted(pods: [&Value; 2], containers: [&Value; 2]) -> Vec<String> {
    let was_and_is_not = |holds: &dyn Fn(&Value, &Value) -> bool| {
        holds(pods[0], containers[0]) && !holds(pods[1], containers[1])
    };
    let is_never_root = |pod: &Value, container: &Value| {
        setting(pod, container, "runAsNonRoot") == true
            || setting(pod, container, "runAsUser").is_number()
    };
    let cannot_escalate =
        |pod: &Value, it: &Value| setting(pod, it, "allowPrivilegeEscalation") == false;
    let [old, new] = containers.map(|it| BTreeSet::from_iter(capabilities(it, "drop")));
    let lifted = [
        (was_and_is_not(&is_never_root), "leave to run as root"),
        (
            was_and_is_not(&cannot_escalate),
            "`allowPrivilegeEscalation`",
        ),
        (
            !(new.contains("ALL") || new.is_superset(&old)),
            "capabilities that it used to drop",
        ),
    ];
    lifted
        .into_iter()
        .filter(|it| it.0)
        .map(|it| it.1.to_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::risks::yaml;

    #[test]
    fn only_what_a_pod_did_not_have_is_a_gain() {
        let named = |name: &str, context: &str| {
            format!("containers: [{{name: {name}, securityContext: {{{context}}}}}]")
        };
        let with = |context: &str| named("a", context);
        let mount = |read_only: bool| {
            format!(
                "volumes: [{{name: v, hostPath: {{path: /etc}}}}], containers: [{{name: a, volumeMounts: [{{name: v, readOnly: {read_only}}}]}}]"
            )
        };
        let privileged = "privileged: true";
        for (before, after, expected) in [
            (
                with(""),
                with(privileged),
                "gains `privileged` in container a",
            ),
            (
                String::new(),
                "hostNetwork: true".to_owned(),
                "gains `hostNetwork`",
            ),
            (
                with(""),
                with("capabilities: {add: [NET_ADMIN]}"),
                "gains capability `NET_ADMIN` in container a",
            ),
            (
                with("capabilities: {drop: [ALL]}"),
                with(""),
                "gains capabilities that it used to drop in container a",
            ),
            (
                with("runAsUser: 1"),
                with("runAsUser: 0"),
                "gains the user root in container a",
            ),
            (
                with("runAsNonRoot: true"),
                with(""),
                "gains leave to run as root in container a",
            ),
            (
                with("allowPrivilegeEscalation: false"),
                with(""),
                "gains `allowPrivilegeEscalation` in container a",
            ),
            (with(""), mount(true), "gains a mount of the host's `/etc`"),
            (
                mount(true),
                mount(false),
                "gains write access to the host's `/etc`",
            ),
            (mount(false), mount(true), ""),
            (with(privileged), named("b", privileged), ""),
            (
                with(privileged),
                with("capabilities: {add: [NET_ADMIN]}"),
                "",
            ),
            (
                with("capabilities: {drop: [all]}"),
                with("capabilities: {drop: [ALL]}"),
                "",
            ),
            (
                with("runAsNonRoot: true"),
                format!("securityContext: {{runAsNonRoot: true}}, {}", with("")),
                "",
            ),
        ] {
            let [old, new] = [&before, &after].map(|pod| yaml(&format!("{{{pod}}}")));
            assert_eq!(gained(&old, &new).unwrap_or_default(), expected, "{after}");
        }
    }
}
