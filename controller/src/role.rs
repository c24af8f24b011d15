//! The controller's own rights, from which the install chart's are generated. What Engines install
//! is done with the rights of their accounts.

use std::fs;
use std::path::Path;

struct Rule {
    scope: &'static str,
    why: &'static str,
    group: &'static str,
    resources: &'static [&'static str],
    verbs: &'static [&'static str],
}

const CLUSTER: &str = "cluster";
const OWN_NAMESPACE: &str = "namespace";
/// Not the controller's: what an Engine's account needs in its `targetNamespace` to keep track.
const ENGINE: &str = "engine";
/// Nor this: what an account reads across the cluster to follow a MultiClusterEngine or hub.
const OPERATORS: &str = "operators";

const RULES: [Rule; 17] = [
    Rule {
        scope: CLUSTER,
        why: "Watch Engines, and the metadata of whichever kinds they install or read.",
        group: "*",
        resources: &["*"],
        verbs: &["list", "watch"],
    },
    Rule {
        scope: CLUSTER,
        why: "Add and remove the finalizer, and remove a used approval.",
        group: "secateur.dev",
        resources: &["engines"],
        verbs: &["patch"],
    },
    Rule {
        scope: CLUSTER,
        why: "Report.",
        group: "secateur.dev",
        resources: &["engines/status"],
        verbs: &["update"],
    },
    Rule {
        scope: CLUSTER,
        why: "Report.",
        group: "events.k8s.io",
        resources: &["events"],
        verbs: &["create"],
    },
    Rule {
        scope: CLUSTER,
        why: "Act as each Engine's serviceAccountName.",
        group: "",
        resources: &["serviceaccounts"],
        verbs: &["impersonate"],
    },
    Rule {
        scope: CLUSTER,
        why: "Read the kubeconfig, credentials and values of an Engine that names no account.",
        group: "",
        resources: &["configmaps", "secrets"],
        verbs: &["get"],
    },
    Rule {
        scope: OWN_NAMESPACE,
        why: "Elect a leader, and pass a push on to it.",
        group: "coordination.k8s.io",
        resources: &["leases"],
        verbs: &["get", "create", "update", "patch"],
    },
    Rule {
        scope: ENGINE,
        why: "Keep the records.",
        group: "multicluster.openshift.io",
        resources: &["internalenginecomponents"],
        verbs: &["get", "list", "watch", "create", "patch", "delete"],
    },
    Rule {
        scope: ENGINE,
        why: "Publish the replicas and the selector for /scale.",
        group: "multicluster.openshift.io",
        resources: &["internalenginecomponents/status"],
        verbs: &["patch"],
    },
    Rule {
        scope: ENGINE,
        why: "Lock the engine.",
        group: "coordination.k8s.io",
        resources: &["leases"],
        verbs: &["get", "create", "patch", "delete"],
    },
    Rule {
        scope: ENGINE,
        why: "Keep the seed and the delete hooks, and read credentials and values.",
        group: "",
        resources: &["secrets"],
        verbs: &["get", "list", "create", "patch", "delete"],
    },
    Rule {
        scope: OPERATORS,
        why: "Read the engine, and see that it is the only one.",
        group: "multicluster.openshift.io",
        resources: &["multiclusterengines"],
        verbs: &["get", "list"],
    },
    Rule {
        scope: OPERATORS,
        why: "Read the hub.",
        group: "operator.open-cluster-management.io",
        resources: &["multiclusterhubs"],
        verbs: &["get", "list"],
    },
    Rule {
        scope: OPERATORS,
        why: "Tell OpenShift, and which of the components' Namespaces exist.",
        group: "",
        resources: &["namespaces"],
        verbs: &["get"],
    },
    Rule {
        scope: OPERATORS,
        why: "Read the settings of OpenShift that the charts get.",
        group: "config.openshift.io",
        resources: &[
            "apiservers",
            "authentications",
            "clusterversions",
            "consoles",
            "infrastructures",
            "ingresses",
        ],
        verbs: &["get"],
    },
    Rule {
        scope: OPERATORS,
        why: "Tell whether the cluster has short-lived cloud credentials.",
        group: "operator.openshift.io",
        resources: &["cloudcredentials"],
        verbs: &["get"],
    },
    Rule {
        scope: OPERATORS,
        why: "Find the local cluster.",
        group: "cluster.open-cluster-management.io",
        resources: &["managedclusters"],
        verbs: &["get", "list"],
    },
];

/// The RBAC rules by scope, as the install chart has them.
fn rules_yaml() -> String {
    let mut yaml = String::from("# Generated from controller/src/role.rs. Do not edit.\n");
    for scope in [CLUSTER, OWN_NAMESPACE, ENGINE, OPERATORS] {
        yaml += &format!("{scope}:\n");
        for rule in RULES.iter().filter(|rule| rule.scope == scope) {
            yaml += &format!(
                "# {}\n- apiGroups: [{:?}]\n  resources: {:?}\n  verbs: {:?}\n",
                rule.why, rule.group, rule.resources, rule.verbs
            );
        }
    }
    yaml
}

#[test]
fn install_chart_has_these_rules() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../charts/secateur/files/rules.yaml");
    if std::env::var_os("REFRESH").is_some() {
        fs::write(&path, rules_yaml()).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == rules_yaml(),
        "the chart's rules.yaml is stale; run `REFRESH=1 cargo test -p secateur-controller`"
    );
}
