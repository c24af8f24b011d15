//! How each program is run. Paths are relative to the scratch folder.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::identity::{
    KUBECONFIG, SERVING_CERTIFICATE, SERVING_KEY, SIGNING_KEY, TOKENS, VERIFYING_KEY,
};
use crate::options::Pods;
use crate::{Controllers, Options};

/// etcd has no password, so it listens on a socket in the private folder and not on a port.
/// Older versions insist that the socket's name looks like `host:port`.
pub(crate) const ETCD_SOCKET: &str = "localhost:1";
const PEER_URL: &str = "unix://localhost:2";

const DELETION_CONTROLLERS: &str = "namespace,garbagecollector,pvc-protection,pv-protection";

/// The controllers that a sandbox with pods adds. Three kinds are left out on purpose:
///
/// - The volume binder, because it removes the folder of a released `hostPath` volume, and here
///   that would be a folder of the user's own machine. The simulation binds claims instead.
/// - Those for endpoints, because the API server would then dial the made-up addresses of pods.
/// - Those for nodes, because they would evict the pods of a node that sends no heartbeat.
const WORKLOAD_CONTROLLERS: &str = "deployment,replicaset,replicationcontroller,statefulset,\
    daemonset,job,cronjob,ttl-after-finished,horizontalpodautoscaling,disruption,ephemeral-volume,\
    resourcequota,serviceaccount,serviceaccount-token,root-ca-cert-publisher,clusterrole-aggregation";

pub(crate) fn etcd(program: &Path) -> Command {
    let mut command = command(program);
    command.args([
        "--data-dir=etcd",
        &format!("--listen-client-urls=unix://{ETCD_SOCKET}"),
        &format!("--advertise-client-urls=unix://{ETCD_SOCKET}"),
        &format!("--listen-peer-urls={PEER_URL}"),
        &format!("--initial-advertise-peer-urls={PEER_URL}"),
        &format!("--initial-cluster=default={PEER_URL}"),
        "--enable-grpc-gateway=false",
    ]);
    // As a variable it is merely ignored by an etcd too old to know it; a flag would be fatal.
    command.env("ETCD_UNSAFE_NO_FSYNC", "true");
    command
}

pub(crate) fn api_server(program: &Path, port: u16, pods: Pods, extra: &[String]) -> Command {
    let mut command = command(program);
    command.args([
        &format!("--etcd-servers=unix://{ETCD_SOCKET}"),
        &format!("--secure-port={port}"),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        &format!("--tls-cert-file={SERVING_CERTIFICATE}"),
        &format!("--tls-private-key-file={SERVING_KEY}"),
        &format!("--service-account-key-file={VERIFYING_KEY}"),
        &format!("--service-account-signing-key-file={SIGNING_KEY}"),
        "--service-account-issuer=https://kubernetes.default.svc",
        &format!("--token-auth-file={TOKENS}"),
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=10.0.0.0/16",
        // Real clusters allow it, and node agents in charts ask for it.
        "--allow-privileged=true",
        // Services are reached through their endpoints, of which there are none, so no cluster IP is dialled.
        "--enable-aggregator-routing=true",
    ]);
    // No container runs, so no webhook could answer. The server refuses to have one both ways.
    for plugin in ["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"] {
        let enables = |flag: &String| {
            flag.starts_with("--enable-admission-plugins=") && flag.contains(plugin)
        };
        if !extra.iter().any(enables) {
            command.arg(format!("--disable-admission-plugins={plugin}"));
        }
    }
    command.arg(match pods {
        // No controller makes service accounts.
        Pods::None => "--disable-admission-plugins=ServiceAccount",
        // No controller would lift the taint that a new node gets.
        Pods::Simulated => "--disable-admission-plugins=TaintNodesByCondition",
    });
    command.args(extra);
    command
}

pub(crate) fn controller_manager(program: &Path, pods: Pods, options: &Options) -> Command {
    let mut command = command(program);
    let mut controllers = vec![DELETION_CONTROLLERS];
    if pods == Pods::Simulated {
        controllers.push(WORKLOAD_CONTROLLERS);
        command.arg(format!("--service-account-private-key-file={SIGNING_KEY}"));
    }
    if let Controllers::DeletionAnd(names) = &options.controllers {
        controllers.extend(names.iter().map(String::as_str));
    }
    command.args([
        &format!("--kubeconfig={KUBECONFIG}"),
        &format!("--controllers={}", controllers.join(",")),
        "--secure-port=0",
        "--leader-elect=false",
        // The default of 20 a second is most of the time that a delete takes.
        "--kube-api-qps=1000",
        "--kube-api-burst=2000",
    ]);
    command.args(&options.controller_flags);
    command
}

/// The program, without the variables that would redirect it.
fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let upper = name.to_string_lossy().to_ascii_uppercase();
        if upper.starts_with("ETCD_") || upper.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    // Collecting less often trades memory for CPU.
    command.env("GOGC", "300");
    command
}
