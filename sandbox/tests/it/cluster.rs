use std::io::Write;
use std::process::{Command, Stdio};

use secateur_sandbox::{Controllers, Options, Sandbox};

use crate::eventually;

const OBJECTS: &str = "
apiVersion: v1
kind: Namespace
metadata: {name: doomed}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: doomed}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tours.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Tour, plural: tours}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";
const TOUR: &str = "{apiVersion: example.com/v1, kind: Tour, metadata: {name: one}}";

/// What kubectl printed, if it succeeded.
fn kubectl(sandbox: &Sandbox, arguments: &str, input: &str) -> Option<String> {
    let mut child = Command::new("kubectl")
        .env("KUBECONFIG", sandbox.kubeconfig())
        .env("KUBECACHEDIR", sandbox.kubeconfig().with_file_name("cache"))
        .args(arguments.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("kubectl is needed: run ./scripts/test");
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    output
        .status
        .success()
        .then(|| String::from_utf8(output.stdout).unwrap())
}

#[test]
fn deletes_finish_and_the_store_survives_a_restart() {
    let controllers = Controllers::DeletionAnd(vec!["serviceaccount".to_owned()]);
    let mut sandbox = Sandbox::start(Options {
        controllers,
        ..Options::default()
    })
    .unwrap();
    kubectl(&sandbox, "create --validate=false -f -", OBJECTS).unwrap();
    let account = "get -n doomed serviceaccount default";
    eventually("the extra controller runs", || {
        kubectl(&sandbox, account, "").is_some()
    });

    let url = sandbox.url().to_owned();
    sandbox.stop_api_server();
    assert!(std::net::TcpStream::connect(&url["https://".len()..]).is_err());
    sandbox.restart_api_server().unwrap();
    assert_eq!(sandbox.url(), url);
    kubectl(&sandbox, "get -n doomed pvc data", "").unwrap();

    let tour = format!("---\n{TOUR}");
    kubectl(&sandbox, "create --validate=false -f -", &tour).unwrap();
    sandbox.restart_controllers().unwrap();
    let delete = "delete --cascade=foreground --timeout=120s tour/one namespace/doomed";
    kubectl(&sandbox, delete, "").unwrap();
    let left = kubectl(&sandbox, "get pvc,tours --all-namespaces -o name", "");
    assert_eq!(left.unwrap(), "");

    let folder = sandbox.kubeconfig().parent().unwrap().to_owned();
    drop(sandbox);
    assert!(!folder.exists());
    assert!(std::net::TcpStream::connect(&url["https://".len()..]).is_err());
}

#[test]
fn program_that_exits_is_reported_with_its_log() {
    let options = Options {
        api_server_flags: vec!["--no-such-flag".to_owned()],
        ..Options::default()
    };
    let error = Sandbox::start(options).unwrap_err().to_string();
    assert!(error.contains("kube-apiserver stopped"), "{error}");
    assert!(error.contains("unknown flag: --no-such-flag"), "{error}");
}
