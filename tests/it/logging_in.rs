//! Finding the cluster, and credential plugins. Each plugin is a shell script of the test's own.

use std::net::TcpListener;

use secateur_sandbox::{Controllers, Options};
use serde_json::{Value, json};

use crate::support::{Api, Project, Run, assert_says, config_map, eventually};

const CANARY: &str = "canary-51c0de";
const PROMPT: &str = "Touch your key";

fn settings() -> Value {
    serde_yaml::from_slice(&std::fs::read(Api::shared().kubeconfig()).unwrap()).unwrap()
}

fn sandbox_token() -> Value {
    let token = settings()["users"][0]["user"]["token"].take();
    assert!(token.is_string(), "the sandbox logs in with a token");
    token
}

fn credential(status: Value) -> String {
    let version = "client.authentication.k8s.io/v1";
    json!({"apiVersion": version, "kind": "ExecCredential", "status": status}).to_string()
}

/// A project whose user has only a plugin. The script is not run directly, since a file that was
/// just written may still be open in another test's child.
fn with_plugin(name: &str) -> Project {
    let (mut project, mut config) = (Project::on_cluster(name), settings());
    config["users"][0]["user"] = json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "/bin/sh",
        "args": [project.path("plugin")],
        "env": [{"name": "PROMPT", "value": PROMPT}],
        "interactiveMode": "Never",
    }});
    project.write("kubeconfig", config.to_string());
    project.kubeconfig = project.path("kubeconfig");
    project.release(&[config_map("one", "a")]);
    project
}

fn prints(output: &str, code: u8) -> String {
    format!("echo \"$PROMPT\" >&2\ncat <<'END'\n{output}\nEND\nexit {code}\n")
}

/// Gives a token that is about to expire, and runs `later` from then on.
fn works_once(project: &Project, later: &str) {
    let _ = std::fs::remove_file(project.path("ran"));
    let expires = jiff::Timestamp::now().to_string();
    let first = credential(json!({"token": sandbox_token(), "expirationTimestamp": expires}));
    let script = format!(
        "if [ ! -e ran ]; then\n: >ran\n{}fi\n{later}",
        prints(&first, 0)
    );
    project.write("plugin", script);
}

fn failures() -> Vec<String> {
    let pem = format!("-----BEGIN {CANARY}");
    let statuses = [
        json!(CANARY),
        json!({"other": CANARY}),
        json!({"token": format!("{CANARY}\n")}),
        json!({"token": CANARY, "expirationTimestamp": CANARY}),
        json!({"clientKeyData": CANARY}),
        json!({"clientCertificateData": pem, "clientKeyData": pem}),
    ];
    let mut scripts = Vec::from(statuses.map(|status| prints(&credential(status), 0)));
    scripts.push(prints(&credential(json!({"token": CANARY})), 1));
    scripts.push(prints(&format!("{{{CANARY}"), 0));
    scripts
}

#[test]
fn plugins_output_reaches_no_error_at_first_or_at_a_renewal() {
    let project = with_plugin("plugin-fails");
    let assert_withheld = |script: &str| {
        let run = project.run("plan engine.yaml").exits(1);
        let said = run.stdout + &run.stderr;
        assert_says(
            &said,
            &[PROMPT, "credential plugin `/bin/sh`", "log in again"],
        );
        assert!(
            !said.contains(CANARY) && !said.contains("[99, 97"),
            "{script}: {said}"
        );
    };
    for script in failures() {
        project.write("plugin", &script);
        assert_withheld(&script);
        works_once(&project, &script);
        assert_withheld(&script);
    }
}

#[test]
fn plugins_output_reaches_no_log_of_the_controller() {
    let project = with_plugin("plugin-logs");
    works_once(&project, &prints(&credential(json!(CANARY)), 0));
    let log = std::fs::File::create(project.path("log")).unwrap();
    let mut command = project.command("controller --metrics-addr 127.0.0.1:0 --log-level trace");
    let mut controller = command.stderr(log).spawn().unwrap();
    let waited = std::panic::catch_unwind(|| {
        eventually("a watch fails", || {
            project.read("log").contains("cannot watch")
        });
    });
    controller.kill().unwrap();
    controller.wait().unwrap();
    let log = project.read("log");
    assert!(waited.is_ok() && !log.contains(CANARY), "{log}");
    assert_says(&log, &["cannot watch: the credential plugin `/bin/sh`"]);
}

#[test]
fn plugin_prompts_once_and_its_token_is_renewed_when_it_expires() {
    let project = with_plugin("plugin-works");
    let lasting = prints(&credential(json!({"token": sandbox_token()})), 0);
    let prompts = || {
        project
            .succeeds("plan engine.yaml")
            .stderr
            .matches(PROMPT)
            .count()
    };
    project.write("plugin", &lasting);
    assert_eq!(prompts(), 1);
    works_once(&project, &lasting);
    assert_eq!(prompts(), 2);
    project.write(
        "plugin",
        prints(&format!("status:\n  token: {}", sandbox_token()), 0),
    );
    assert_eq!(prompts(), 1);
}

#[test]
fn missing_file_in_a_list_is_passed_over_and_never_leads_home() {
    let project = Project::on_cluster("listed");
    project.release(&[config_map("one", "a")]);
    project.write(".kube/config", settings().to_string());
    let plan = |list: &str| {
        let mut command = project.command("plan engine.yaml");
        Run::of(
            command
                .env("HOME", project.path(""))
                .env("KUBECONFIG", list),
        )
    };
    plan(&format!("missing:{}", project.kubeconfig.display())).exits(0);
    assert_says(
        &plan("missing:gone").exits(1).stderr,
        &["missing:gone", "no file that exists"],
    );
}

#[test]
fn only_a_refusal_makes_a_clusters_identity_unknown() {
    let project = Project::on_cluster("identity");
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let identity = |user: Option<&str>, field: &str, value: Value| {
        let mut config = settings();
        *config.pointer_mut(field).unwrap() = value;
        project.write("kubeconfig", config.to_string());
        let target = secateur_applier::Target {
            kubeconfig: Some(project.path("kubeconfig")),
            context: None,
            user: user.map(str::to_owned),
        };
        let ask = async {
            secateur_applier::Cluster::connect(&target)
                .await?
                .identity()
                .await
        };
        tokio::runtime::Runtime::new().unwrap().block_on(ask)
    };
    let (token, server) = ("/users/0/user/token", "/clusters/0/cluster/server");
    let uid = Api::shared().uid("/api/v1/namespaces/kube-system");
    assert_eq!(identity(None, token, sandbox_token()).unwrap(), uid);
    assert_eq!(
        identity(Some("nobody"), token, sandbox_token()).unwrap(),
        None
    );
    assert!(identity(None, token, json!("expired")).is_err());
    assert!(identity(None, server, json!(format!("https://{closed}"))).is_err());
}

#[test]
fn token_with_a_line_break_is_an_error_that_does_not_quote_it() {
    let (project, mut config) = (with_plugin("broken-token"), settings());
    config["users"][0]["user"] = json!({"token": format!("{CANARY}\n")});
    project.write("kubeconfig", config.to_string());
    let said = project.fails("plan engine.yaml");
    assert!(
        said.contains("line break") && !said.contains(CANARY),
        "{said}"
    );
}

#[test]
fn plugins_certificate_is_presented_to_the_server() {
    let project = with_plugin("plugin-certificate");
    let pair = "{{ $ca := genCA \"ca\" 1 }}{{ $me := genSignedCert \"ada\" nil nil 1 $ca }}\
                {{ dict \"ca\" $ca.Cert \"cert\" $me.Cert \"key\" $me.Key | toJson }}";
    project.chart("keys", &[pair.to_owned()]);
    let pair: Value = serde_yaml::from_str(&project.succeeds("template keys keys").stdout).unwrap();
    project.write("ca.pem", pair["ca"].as_str().unwrap());
    let api = Api::start(Options {
        controllers: Controllers::None,
        api_server_flags: vec![format!(
            "--client-ca-file={}",
            project.path("ca.pem").display()
        )],
        ..Options::default()
    });
    let mut config: Value =
        serde_yaml::from_slice(&std::fs::read(api.kubeconfig()).unwrap()).unwrap();
    config["users"] =
        serde_json::from_str::<Value>(&project.read("kubeconfig")).unwrap()["users"].take();
    project.write("kubeconfig", config.to_string());
    let status = json!({"clientCertificateData": pair["cert"], "clientKeyData": pair["key"]});
    project.write("plugin", prints(&credential(status), 0));
    // She has no rights, and the refusal says whom the server saw.
    assert_says(&project.fails("plan engine.yaml"), &["User \"ada\""]);
}
