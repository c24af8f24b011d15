//! One process of the controller.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::Hub;
use crate::support::{Project, eventually};

pub(crate) struct Replica {
    process: Child,
    home: Project,
}

impl Replica {
    pub(crate) const WEBHOOK: &str = "--webhook-addr 127.0.0.1:0 --webhook-secret-file secret";

    pub(crate) fn start(hub: &Hub, shard: &str, flags: &str) -> Self {
        Self::with_variables(hub, shard, flags, &[])
    }

    pub(crate) fn with_variables(
        hub: &Hub,
        shard: &str,
        flags: &str,
        variables: &[(&str, &str)],
    ) -> Self {
        let mut home = Project::offline();
        home.write("kubeconfig", &hub.kubeconfig);
        home.write("secret", "secret\n");
        home.kubeconfig = home.path("kubeconfig");
        let mut command = home.command(&format!(
            "controller --metrics-addr 127.0.0.1:0 --log-format json --log-level trace --shard {shard} {flags}"
        ));
        command.env("XDG_CACHE_HOME", home.path("cache"));
        let process = command
            .envs(variables.iter().copied())
            .stderr(File::create(home.path("log")).unwrap())
            .spawn()
            .unwrap();
        let replica = Self { process, home };
        eventually("the controller is ready", || {
            replica.probe("/readyz") == 200
        });
        replica
    }

    pub(crate) fn log(&self) -> String {
        self.home.read("log")
    }

    pub(crate) fn probe(&self, path: &str) -> u16 {
        self.send("metrics", &format!("GET {path} HTTP/1.0"), "").0
    }

    pub(crate) fn metrics(&self) -> String {
        self.send("metrics", "GET /metrics HTTP/1.0", "").1
    }

    /// The sum of the series that start with `secateur_` and this name, and have this label.
    pub(crate) fn metric(&self, name: &str, label: &str) -> usize {
        let (text, name) = (self.metrics(), format!("secateur_{name}"));
        let lines = text
            .lines()
            .filter(|line| line.starts_with(&name) && line.contains(label));
        let values: Vec<usize> = lines
            .map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
            .collect();
        assert!(!values.is_empty(), "no {name} with {label} in:\n{text}");
        values.iter().sum()
    }

    /// How many runs and polls have ended.
    pub(crate) fn turns(&self) -> usize {
        self.metric("reconcile_duration_seconds_count", "")
    }

    pub(crate) fn push(&self, header: &str, body: &str) -> u16 {
        self.send(
            "webhooks",
            &format!("POST /hooks/git HTTP/1.0\r\n{header}"),
            body,
        )
        .0
    }

    pub(crate) fn terminate(&mut self) -> ExitStatus {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        eventually("the controller ends", || {
            self.process.try_wait().unwrap().is_some()
        });
        self.process.wait().unwrap()
    }

    fn send(&self, server: &str, head: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.address(server)).unwrap();
        let request = format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (
            head.split(' ').nth(1).unwrap().parse().unwrap(),
            body.to_owned(),
        )
    }

    /// The kernel chooses the port, and the log tells it.
    fn address(&self, server: &str) -> String {
        let mut found = None;
        eventually("the controller listens", || {
            let log = self.log();
            let mut lines = log
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok());
            found = lines.find(|line| line["message"] == format!("serving {server}"));
            found.is_some()
        });
        found.unwrap()["address"].as_str().unwrap().to_owned()
    }
}

/// A kill, with no chance to clean up.
impl Drop for Replica {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}
