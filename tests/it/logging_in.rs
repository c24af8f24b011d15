//! Finding the cluster, and credential plugins. Each plugin is a shell script of the test's own.

mod certificates;
mod oidc;
mod proxies;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::{Value, json};

use crate::support::{Api, Project, Run, assert_says, config_map, eventually};
use crate::terminal::Terminal;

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

/// Answers each connection to a new loopback port in a thread of its own.
fn serve(answer: impl Fn(TcpStream) -> std::io::Result<()> + Clone + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || answer(stream));
        }
    });
    address
}

/// Also returns the server's self-signed certificate, in PEM.
pub(crate) fn tls_server(name: &str) -> (Arc<ServerConfig>, String) {
    let pair = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(pair.signing_key.serialize_der());
    #[expect(deprecated, reason = "ring is the one provider of the whole binary")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let tls = tls.unwrap().with_no_client_auth();
    let tls = tls.with_single_cert(vec![pair.cert.der().clone()], key.into());
    (Arc::new(tls.unwrap()), pair.cert.pem())
}

/// Reads an HTTP request up to its body, and not a byte further.
pub(crate) fn read_head(stream: &mut impl std::io::Read) -> std::io::Result<String> {
    let (mut head, mut byte) = (String::new(), [0]);
    while !head.ends_with("\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.push(byte[0].into());
    }
    Ok(head)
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
fn token_with_under_a_minute_left_is_not_renewed_for_every_request() {
    let project = with_plugin("plugin-brief");
    let expires = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(59);
    let status = json!({"token": sandbox_token(), "expirationTimestamp": expires.to_string()});
    project.write("plugin", prints(&credential(status), 0));
    let said = project.succeeds("plan engine.yaml").stderr;
    assert_eq!(said.matches(PROMPT).count(), 1);
}

#[test]
fn plugin_runs_again_after_the_server_refuses_its_token() {
    let project = with_plugin("plugin-revoked");
    let ran = project.path("ran");
    let gives = |token| prints(&credential(json!({"token": token})), 0);
    let (first, later) = (gives(json!("revoked")), gives(sandbox_token()));
    project.write(
        "plugin",
        format!("if [ ! -e {ran:?} ]; then\n: >{ran:?}\n{first}fi\n{later}"),
    );
    let target = secateur_applier::Target {
        kubeconfig: Some(project.path("kubeconfig")),
        ..Default::default()
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let cluster = secateur_applier::Cluster::connect(&target).await.unwrap();
        assert!(cluster.identity().await.is_err());
        assert!(cluster.identity().await.unwrap().is_some());
    });
}

#[test]
fn plugin_is_told_of_the_cluster_and_of_whether_there_is_a_terminal() {
    let project = with_plugin("plugin-told");
    let mut config: Value = serde_json::from_str(&project.read("kubeconfig")).unwrap();
    config["users"][0]["user"]["exec"]["interactiveMode"] = json!("IfAvailable");
    config["users"][0]["user"]["exec"]["provideClusterInfo"] = json!(true);
    project.write("kubeconfig", config.to_string());
    let gives = prints(&credential(json!({"token": sandbox_token()})), 0);
    let notes = "printf %s \"$KUBERNETES_EXEC_INFO\" >told\nif [ -t 0 ]; then : >terminal; fi";
    project.write("plugin", format!("{notes}\n{gives}"));
    let told = || serde_json::from_str::<Value>(&project.read("told")).unwrap()["spec"].take();

    project.succeeds("plan engine.yaml");
    assert_eq!(
        told(),
        json!({"interactive": false, "cluster": config["clusters"][0]["cluster"]})
    );
    let (code, screen) = Terminal::start(project.command("plan engine.yaml")).finish();
    assert_eq!(code, Some(0), "{screen}");
    assert!(told()["interactive"] == true && project.path("terminal").exists());
}

#[test]
fn plugin_that_needs_a_terminal_is_not_run_without_one() {
    let project = with_plugin("plugin-terminal");
    let config = project.read("kubeconfig").replace("Never", "Always");
    project.write("kubeconfig", config);
    let gives = prints(&credential(json!({"token": sandbox_token()})), 0);
    project.write("plugin", format!(": >started\n{gives}"));

    let said = project.run("plan engine.yaml").exits(1).stderr;
    assert_says(&said, &["`interactiveMode: Always`", "not a terminal"]);
    assert!(!project.path("started").exists());
    let (code, screen) = Terminal::start(project.command("plan engine.yaml")).finish();
    assert_eq!(code, Some(0), "{screen}");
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
fn token_file_may_end_in_a_line_break_and_is_read_again_after_a_refusal() {
    let (project, mut config) = (with_plugin("token-file"), settings());
    config["users"][0]["user"] = json!({"tokenFile": "token"});
    project.write("kubeconfig", config.to_string());
    assert_says(&project.fails("plan engine.yaml"), &["`tokenFile`"]);
    project.write("token", "revoked\n");
    let target = secateur_applier::Target {
        kubeconfig: Some(project.path("kubeconfig")),
        ..Default::default()
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let cluster = secateur_applier::Cluster::connect(&target).await.unwrap();
        assert!(cluster.identity().await.is_err());
        project.write("token", format!("{}\n", sandbox_token().as_str().unwrap()));
        assert!(cluster.identity().await.unwrap().is_some());
    });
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
