//! What a fetch works around is said on stderr, with nothing that a credential helper printed.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::support::{Project, Run, assert_says};

const CANARY: &str = "canary-9d41b7";

/// Asks every request for a login.
fn locked_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines.take_while(|line| !line.is_empty()).for_each(drop);
            let head = "HTTP/1.1 401 -\r\nwww-authenticate: Basic\r\nconnection: close\r\n";
            let _ = write!(stream, "{head}content-length: 0\r\n\r\n");
        }
    });
    address
}

#[test]
fn failing_credential_helper_is_named_and_not_quoted() {
    let (project, server) = (Project::offline(), locked_server());
    std::os::unix::fs::symlink("/bin/sh", project.path("docker-credential-own")).unwrap();
    project.write("config.json", json!({"credsStore": "own"}).to_string());
    project.write("gitconfig", "[credential]\nhelper = !docker-credential-own");
    let path = format!(
        "{}:{}",
        project.path("").display(),
        std::env::var("PATH").unwrap()
    );
    let registry =
        json!({"components": [{"name": "web", "chart": format!("oci://{server}/web:1.0.0")}]});
    let git = json!({"source": {"git": {"url": format!("http://{server}/app")}}});
    for (spec, code) in [(&registry, 1), (&registry, 0), (&git, 1)] {
        project.engine(spec.clone());
        // The helper is a shell, and `get` is its argument.
        project.write(
            "get",
            format!("echo Unlock it >&2; echo password={CANARY}; exit {code}"),
        );
        let mut command = project.command("bridge engine.yaml --since v1");
        for variable in ["HOME", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"] {
            command.env(variable, project.path(""));
        }
        command
            .env("PATH", &path)
            .env("SECATEUR_PLAIN_HTTP", &server);
        command
            .env("GIT_CONFIG_GLOBAL", project.path("gitconfig"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let run = Run::of(&mut command).exits(1);
        let said = run.stdout + &run.stderr;
        let named = "warning: the credential helper docker-credential-own";
        assert_says(&said, &["Unlock it", named, "log in again", "401"]);
        assert!(!said.contains(CANARY), "{said}");
    }
}
