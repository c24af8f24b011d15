//! A running `secateur ui`, and what stands around it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use secateur_crds::{ENGINE_CRD, RECORD_CRD};
use serde_json::{Value, json};

use crate::logging_in::{read_head, tls_server};
use crate::page::browser::Browser;
use crate::pods::API;
use crate::support::{Project, eventually};

const ENGINES: &str = "/apis/secateur.dev/v1alpha1/engines";

/// Killed when it is dropped.
pub(super) struct Process(Child);

impl Process {
    /// Its output goes to the project's files `NAME.out` and `NAME.err`.
    pub(super) fn start(project: &Project, name: &str, mut command: Command) -> Self {
        let file = |end| File::create(project.path(&format!("{name}.{end}"))).unwrap();
        command.env("XDG_CACHE_HOME", project.path(".cache"));
        Self(
            command
                .stdout(file("out"))
                .stderr(file("err"))
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(super) struct Ui {
    process: Process,
    /// As it was printed, with the token.
    pub(super) address: String,
    pub(super) host: String,
}

/// The status, the head in lower case, and the body.
pub(super) type Answer = (u16, String, String);

impl Ui {
    pub(super) fn start(project: &Project, flags: &str) -> Self {
        Self::of(project, project.command(&format!("ui --no-open {flags}")))
    }

    pub(super) fn of(project: &Project, command: Command) -> Self {
        // In a folder that `ui ENGINE_FILE` does not watch.
        project.write(".logs/ui.out", "");
        let mut process = Process::start(project, ".logs/ui", command);
        eventually("an address is printed", || {
            assert!(
                process.0.try_wait().unwrap().is_none(),
                "{}",
                project.read(".logs/ui.err")
            );
            project.read(".logs/ui.out").ends_with('\n')
        });
        let address = project.read(".logs/ui.out").trim().to_owned();
        let host = address.split('/').nth(2).unwrap().to_owned();
        Self {
            process,
            address,
            host,
        }
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    pub(super) fn token(&self) -> &str {
        self.address.split_once("token=").unwrap().1
    }

    /// The headers of a browser that has been let in, on the page itself.
    pub(super) fn credentials(&self) -> [String; 3] {
        let (host, port) = (&self.host, self.host.split(':').nth(1).unwrap());
        [
            format!("Host: {host}"),
            format!("Cookie: other=é; secateur-{port}={}", self.token()),
            format!("Origin: http://{host}"),
        ]
    }

    pub(super) fn send(&self, line: &str, headers: &[&String], body: &str) -> Answer {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let headers = String::from_iter(headers.iter().map(|it| format!("{it}\r\n")));
        let request = format!(
            "{line} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        (status, head.to_lowercase(), body.to_owned())
    }

    pub(super) fn ask(&self, line: &str, body: &str) -> Answer {
        self.send(line, &self.credentials().each_ref(), body)
    }

    /// The page that a POST leads to.
    pub(super) fn post(&self, path: &str, body: &str) -> String {
        let (status, head, _) = self.ask(&format!("POST {path}"), body);
        assert_eq!(status, 303);
        let next = head.lines().find_map(|it| it.strip_prefix("location: "));
        self.ask(&format!("GET {}", next.unwrap()), "").2
    }

    /// As Ctrl-C does, which is no failure.
    pub(super) fn interrupt(&mut self) {
        kill_process(Pid::from_child(&self.process.0), Signal::INT).unwrap();
        assert!(self.process.0.wait().unwrap().success());
    }

    /// Fails if the page asked another host for anything, broke its policy or threw.
    pub(super) fn assert_behaved(&self, browser: &Browser) {
        for event in &browser.events {
            match event["method"].as_str().unwrap() {
                "Network.requestWillBeSent" => {
                    let url = event["params"]["request"]["url"].as_str().unwrap();
                    assert!(url.starts_with(&self.url("/")), "{url}");
                }
                "Log.entryAdded" => {
                    assert_eq!(event["params"]["entry"]["source"], "network", "{event}")
                }
                "Runtime.exceptionThrown" | "Page.javascriptDialogOpening" => panic!("{event}"),
                _ => {}
            }
        }
    }
}

/// Creates or replaces an Engine, for the controller of the shard of its name.
pub(super) fn declare(name: &str, mut spec: Value) {
    static SERVED: LazyLock<()> = LazyLock::new(|| {
        for crd in [RECORD_CRD, ENGINE_CRD] {
            let crd: Value = serde_yaml::from_str(crd).unwrap();
            let name = crd["metadata"]["name"].as_str().unwrap();
            API.apply(
                &format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}"),
                "test",
                &crd,
            );
        }
        eventually("Engines are served", || API.get(ENGINES).is_some());
    });
    *SERVED;
    spec["targetNamespace"] = name.into();
    let metadata = json!({"name": name, "labels": {"secateur.dev/shard": name}});
    let engine = json!({"apiVersion": "secateur.dev/v1alpha1", "kind": "Engine", "metadata": metadata, "spec": spec});
    API.apply(&format!("{ENGINES}/{name}"), "test", engine);
}

pub(super) fn stored(name: &str) -> Value {
    API.get(&format!("{ENGINES}/{name}")).unwrap()
}

/// Adds a node whose every container has printed `log`, since the sandbox's own runs none. Its taint
/// keeps other tests' DaemonSets off it.
pub(super) fn node_with_logs(name: &str, log: String) {
    let (listener, (tls, _)) = (TcpListener::bind("127.0.0.1:0").unwrap(), tls_server(name));
    let node = json!({
        "metadata": {"name": name},
        "spec": {"taints": [{"key": "example.com/logs", "effect": "NoSchedule"}]},
        "status": {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": listener.local_addr().unwrap().port()}},
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    });
    API.call(
        "POST",
        "/api/v1/nodes",
        "application/json",
        node.to_string(),
    );
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let session = rustls::ServerConnection::new(tls.clone()).unwrap();
            let mut stream = rustls::StreamOwned::new(session, socket);
            let head = format!(
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}",
                log.len()
            );
            let _ = read_head(&mut stream).and_then(|_| write!(stream, "{head}\r\n\r\n{log}"));
            let _ = stream.flush();
        }
    });
}

/// A way to the API server that a test can cut.
pub(super) struct Cable {
    pub(super) url: String,
    /// `None` while it is cut.
    sockets: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Cable {
    /// Writes the project a kubeconfig with the contexts `near`, and `far/away` through the cable.
    pub(super) fn lay(project: &mut Project) -> Self {
        let mut config: Value =
            serde_yaml::from_slice(&fs::read(API.kubeconfig()).unwrap()).unwrap();
        let (near, listener) = (
            config["clusters"][0].take(),
            TcpListener::bind("127.0.0.1:0").unwrap(),
        );
        let server = near["cluster"]["server"]
            .as_str()
            .unwrap()
            .replace("https://", "");
        let cable = Self {
            url: format!("https://{}", listener.local_addr().unwrap()),
            sockets: Arc::new(Mutex::new(Some(Vec::new()))),
        };
        let mut far = json!({"name": "far", "cluster": near["cluster"]});
        far["cluster"]["server"] = json!(cable.url);
        let context = |name, cluster: &Value| json!({"name": name, "context": {"cluster": cluster["name"], "user": config["users"][0]["name"]}});
        let contexts = json!([context("near", &near), context("far/away", &far)]);
        (config["contexts"], config["current-context"]) = (contexts, "near".into());
        config["clusters"] = json!([near, far]);
        project.write("kubeconfig", config.to_string());
        project.kubeconfig = project.path("kubeconfig");
        let sockets = cable.sockets.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(open) = &mut *sockets.lock().unwrap() else {
                    continue;
                };
                let server = TcpStream::connect(&server).unwrap();
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let [mut from, mut to] = [from, to].map(|it| it.try_clone().unwrap());
                    thread::spawn(move || {
                        (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both))
                    });
                }
                open.push(client);
            }
        });
        cable
    }

    pub(super) fn cut(&self) {
        for socket in self.sockets.lock().unwrap().take().unwrap() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    pub(super) fn mend(&self) {
        *self.sockets.lock().unwrap() = Some(Vec::new());
    }
}
