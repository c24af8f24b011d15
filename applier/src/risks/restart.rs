//! Finds the workloads whose pods a change restarts, and says for which fields.

use secateur_inventory::GroupKind;
use secateur_release::diff::{self, Difference};
use serde_json::{Value, json};

use super::defaults::essence;
use super::{counted, listed, quoted, rolls_out};

/// What a dry run would find in the pod template, for when there is no server to make one.
pub(crate) fn template_differences(before: &Value, after: &Value) -> Vec<Difference> {
    let part = |it: &Value| json!({"spec": {"template": essence("", &it["spec"]["template"])}});
    diff::between(&part(before), &part(after))
}

pub(crate) fn of_update(
    kind: &GroupKind,
    after: &Value,
    differences: &[Difference],
) -> Option<String> {
    let spec = &after["spec"];
    if !rolls_out(kind) || spec["replicas"] == 0 {
        return None;
    }
    let paths = differences.iter().map(|it| it.path.as_str());
    let mut fields = Vec::from_iter(paths.filter_map(field_of_template));
    // Labels come first in a manifest, and are the least telling of the causes.
    fields.sort_by_key(|it| (*it != "image", matches!(*it, "labels" | "annotations"), *it));
    fields.dedup();
    let fields = listed(fields.into_iter().map(quoted))?;
    Some(if spec["updateStrategy"]["type"] == "OnDelete" {
        format!("its pods take a change of {fields} only when someone deletes them")
    } else if spec["strategy"]["type"] == "Recreate" {
        format!("stops all its pods before it starts new ones, for a change of {fields}")
    } else {
        let pods = spec["replicas"].as_u64();
        let pods = pods.map(|it| {
            if it == 1 {
                "only pod".to_owned()
            } else {
                counted(it, "pod")
            }
        });
        let pods = pods.as_deref().unwrap_or("pods");
        format!("restarts its {pods}, for a change of {fields}")
    })
}

pub(crate) fn of_replace(kind: &GroupKind) -> Option<String> {
    let has_pods = super::pod_spec_pointer(kind).is_some() && kind.kind != "CronJob";
    has_pods.then(|| "is deleted and made again, so all its pods are replaced".to_owned())
}

/// The field of the pod or of a container that `path` lies in, if it is within the template.
fn field_of_template(path: &str) -> Option<&str> {
    let (_, field) = path.strip_prefix("spec.template.")?.split_once('.')?;
    let in_container = ["containers[", "initContainers["]
        .into_iter()
        .find_map(|list| Some(field.strip_prefix(list)?.split_once("].")?.1));
    in_container.unwrap_or(field).split(['.', '[']).next()
}

#[cfg(test)]
mod tests {
    use super::super::yaml;
    use super::*;

    #[test]
    fn only_a_real_change_of_the_template_restarts() {
        let pod = |container: &str| {
            format!("template: {{spec: {{containers: [{{name: a, {container}}}]}}}}")
        };
        let (one, two) = (pod("image: 'a:1'"), pod("image: 'a:2'"));
        let spelt_out = pod("image: 'a:1', imagePullPolicy: IfNotPresent, env: [], resources: {}");
        let always = pod("image: 'a:1', imagePullPolicy: Always");
        let cpu = |amount| pod(&format!("resources: {{limits: {{cpu: {amount}}}}}"));
        let labelled = |version| format!("template: {{metadata: {{labels: {{v: '{version}'}}}}}}");
        for (kind, before, after, expected) in [
            (
                "Deployment",
                &one,
                format!("replicas: 3, {two}"),
                Some("restarts its 3 pods, for a change of `image`"),
            ),
            (
                "DaemonSet",
                &labelled(1),
                labelled(2),
                Some("restarts its pods, for a change of `labels`"),
            ),
            (
                "Deployment",
                &one,
                always,
                Some("restarts its pods, for a change of `imagePullPolicy`"),
            ),
            (
                "Deployment",
                &one,
                format!("strategy: {{type: Recreate}}, {two}"),
                Some("stops all its pods before it starts new ones, for a change of `image`"),
            ),
            (
                "StatefulSet",
                &one,
                format!("updateStrategy: {{type: OnDelete}}, {two}"),
                Some("its pods take a change of `image` only when someone deletes them"),
            ),
            ("Deployment", &one, format!("replicas: 3, {one}"), None),
            ("Deployment", &one, format!("replicas: 0, {two}"), None),
            ("Deployment", &one, spelt_out, None),
            ("Deployment", &cpu("1"), cpu("1000m"), None),
            ("ReplicaSet", &one, two.clone(), None),
        ] {
            let [old, new] = [before, &after].map(|spec| yaml(&format!("spec: {{{spec}}}")));
            let found = of_update(
                &GroupKind::of("apps/v1", kind),
                &new,
                &template_differences(&old, &new),
            );
            assert_eq!(found.as_deref(), expected, "{after}");
        }
    }
}
