//! Charts from a Helm repository, which is any server of static files.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::{fs, thread};

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::folder::{Folder, assert_says, names};

const MOST_REQUESTS: usize = 50;

/// Serves the chart `cache`, each version of which renders an object named after that version.
fn serve(folder: &Folder) -> String {
    let entries = ["1.0.0", "1.2.0", "2.0.0"].map(|version| {
        folder.chart("served/cache", &format!("cache-{version}"));
        folder.write(
            "served/cache/Chart.yaml",
            format!("{{apiVersion: v2, name: cache, version: {version}}}"),
        );
        let file = format!("cache-{version}.tgz");
        let mut tar = Command::new("tar");
        tar.current_dir(folder.path("served"))
            .args(["-czf", &file, "cache"]);
        assert!(tar.status().unwrap().success());
        let hash = Sha256::digest(fs::read(folder.path("served").join(&file)).unwrap());
        let digest: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
        json!({"name": "cache", "version": version, "urls": [file], "digest": digest})
    });
    let index = json!({"apiVersion": "v1", "entries": {"cache": entries}});
    folder.write("served/index.yaml", index.to_string());
    let (listener, root) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        folder.path("served"),
    );
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(MOST_REQUESTS) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let body = fs::read(root.join(&head[0].split(' ').nth(1).unwrap()[1..])).unwrap();
            let head = format!(
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            stream
                .write_all(&[head.into_bytes(), body].concat())
                .unwrap();
        }
    });
    url
}

#[tokio::test]
async fn version_picks_the_chart() {
    let folder = Folder::new();
    let chart = format!("name: cache, repository: '{}'", serve(&folder));
    let request = folder.engine(&format!(
        "components:\n- {{name: latest, chart: {{{chart}}}}}
- {{name: range, chart: {{{chart}, version: ^1}}}}\n- {{name: exact, chart: {{{chart}, version: 1.0.0}}}}
- {{name: packed, chart: served/cache-1.2.0.tgz}}"
    ));
    let packages = folder.load(&request).await.packages;
    let found = ["latest", "range", "exact", "packed"].map(|name| names(&packages[name]).concat());
    assert_eq!(
        found,
        ["cache-2.0.0", "cache-1.2.0", "cache-1.0.0", "cache-1.2.0"]
    );
    let request = folder.engine(&format!(
        "components: [{{name: a, chart: {{{chart}, version: ^3}}}}]"
    ));
    assert_says(&folder.refusal(&request).await, &["component `a`", "^3"]);
}

#[tokio::test]
async fn unvendored_dependency_follows_the_lock() {
    let folder = Folder::new();
    let url = serve(&folder);
    let dependencies = |version| {
        format!("dependencies: [{{name: cache, version: {version}, repository: '{url}'}}]")
    };
    folder.chart("web", "web");
    folder.write(
        "web/Chart.yaml",
        format!(
            "apiVersion: v2\nname: web\nversion: 1.0.0\n{}",
            dependencies("1.x")
        ),
    );
    let request = folder.engine("components: [{name: web, chart: web}]");
    assert_eq!(
        names(&folder.load(&request).await.packages["web"]),
        ["cache-1.2.0", "web"]
    );
    folder.write("web/Chart.lock", dependencies("1.0.0"));
    assert_eq!(
        names(&folder.load(&request).await.packages["web"]),
        ["cache-1.0.0", "web"]
    );
}
