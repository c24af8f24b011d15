//! Components from repositories of their own, and git sources that must be signed.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::{Api, Project, assert_says, config_map, named};

fn git(repository: &Project, mut fields: Value) -> Value {
    fields["url"] = json!(format!("file://{}", repository.path("").display()));
    json!({"git": fields})
}

#[test]
fn a_components_paths_are_in_its_own_source_whatever_stands_in_for_the_engines() {
    let (project, other) = (Project::offline(), Project::offline());
    let chart = |name: &str| [config_map(name, "'{{ .Values.shared }} {{ .Values.own }}'")];
    other.write("own.yaml", "own: theirs");
    for (tag, name) in [("v1", "dropped"), ("v2", "added")] {
        other.chart("web", &chart(name));
        other.commit(tag);
    }
    project.chart("base/web", &chart("local"));
    project.write("base/shared.yaml", "{shared: ours, own: none}");
    let declare = |tag: &str, more: &[Value]| {
        let source = git(&other, json!({"tag": tag}));
        let far =
            json!({"name": "far", "source": source, "chart": "web", "valuesFiles": ["own.yaml"]});
        let components = [&[far, json!({"name": "near", "chart": "web"})], more].concat();
        project.engine(json!({"valuesFiles": ["shared.yaml"], "components": components}));
        project.write("base/engine.yaml", project.read("engine.yaml"));
        project.engine(json!({"include": "base/engine.yaml"}));
    };
    declare("v1", &[]);
    project.commit("old");
    declare("v2", &[]);
    project.commit("new");
    for flags in ["", "--source .", "--revision new"] {
        let built = project
            .succeeds(&format!("build engine.yaml {flags}"))
            .stdout;
        assert_says(
            &built,
            &["name: added", "ours theirs", "name: local", "ours none"],
        );
    }
    let plan = project
        .succeeds("plan engine.yaml --from old -o json")
        .json();
    assert_eq!(
        [named(&plan, "create"), named(&plan, "prune")],
        [["added"], ["dropped"]]
    );
    assert_says(
        &project.succeeds("bridge engine.yaml --since old").stdout,
        &["dropped"],
    );

    other.chart("web", &chart("unreleased"));
    let itself = json!({"name": "web", "source": git(&other, json!({})), "chart": "web"});
    other.engine(json!({"components": [itself]}));
    let run = other.succeeds("plan engine.yaml --from v2");
    assert_says(
        &(run.stdout + &run.stderr),
        &["working tree are not shown: web."],
    );

    let lost = json!({"name": "lost", "source": git(&other, json!({"tag": "v9"})), "chart": "web"});
    declare("v2", &[lost]);
    let run = project.run("build engine.yaml --keep-going").exits(1);
    assert_says(&run.stderr, &["lost", "no tag `v9`"]);
    assert_says(&run.stdout, &["name: added"]);

    let oci = |url: &str| json!({"oci": {"url": url}});
    let verify = json!({"secretRef": {"name": "keys"}});
    for (field, value, fault) in [
        ("source", json!({}), "give one of `git` and `oci`"),
        (
            "source",
            json!({"git": {"url": "a"}, "oci": {"url": "oci://a/b"}}),
            "give one of `git` and `oci`",
        ),
        (
            "source",
            oci("oci://127.0.0.1:1/app:v1"),
            "put a tag in `tag`",
        ),
        (
            "source",
            git(&other, json!({"tag": "v1", "branch": "main"})),
            "several revisions",
        ),
        (
            "chart",
            json!({"name": "a", "repository": "https://127.0.0.1:1", "verify": verify}),
            "only a chart in a registry",
        ),
    ] {
        let mut component = json!({"name": "web", "chart": "web"});
        component[field] = value;
        project.engine(json!({"components": [component]}));
        assert_says(&project.fails("build engine.yaml"), &[fault]);
    }
}

#[test]
fn no_flag_include_or_removal_gets_round_a_signature() {
    let (project, repository) = (Project::on_cluster("signed"), Project::offline());
    let signers = repository.sign_with_new_key();
    repository.chart("web", &[config_map("one", "signed")]);
    repository.commit("good");
    repository.git(&["config", "commit.gpgSign", "false"]);
    repository.chart(
        "web",
        &[
            config_map("one", "unsigned"),
            config_map("other", "unsigned"),
        ],
    );
    repository.commit("bad");
    let source = git(
        &repository,
        json!({"verify": {"secretRef": {"name": "signers"}}}),
    );
    project.engine(json!({"source": source, "components": [{"name": "web", "chart": "web"}]}));
    project.write("direct.yaml", project.read("engine.yaml"));
    project.engine(json!({"include": "direct.yaml"}));
    assert_says(
        &project.fails("apply direct.yaml"),
        &["Secret signed/signers does not exist"],
    );
    project.store_secret("signers", json!({"allowed_signers": signers}));

    let local = format!("--source {}", repository.path("").display());
    repository.write("direct.yaml", project.read("direct.yaml"));
    for (line, fault) in [
        ("apply direct.yaml".to_owned(), "is not signed"),
        ("apply engine.yaml".to_owned(), "is not signed"),
        (
            "apply direct.yaml --revision bad".to_owned(),
            "is not signed",
        ),
        (
            format!("apply direct.yaml {local} --revision bad"),
            "is not signed",
        ),
        (format!("apply direct.yaml {local}"), "were not verified"),
        (format!("apply engine.yaml {local}"), "were not verified"),
        (format!("sweep direct.yaml {local}"), "were not verified"),
    ] {
        assert_says(&project.fails(&line), &[fault]);
    }
    let (api, one) = (Api::shared(), project.object("configmaps", "one"));
    assert_eq!(api.uid(&one), None);
    project.succeeds(&format!("apply direct.yaml {local} --revision good"));
    assert_eq!(api.get(&one).unwrap()["data"]["key"], "signed");

    project.engine(json!({"source": git(&repository, json!({})), "include": "direct.yaml"}));
    repository.commit("included");
    assert_says(
        &project.succeeds("build engine.yaml").stderr,
        &["has `verify` on its source"],
    );

    // With its record lost, a removal deletes what the release renders. That must be signed too.
    api.call(
        "DELETE",
        &project.record("web"),
        "application/json",
        String::new(),
    );
    let run = project.succeeds("delete direct.yaml --yes");
    assert_says(
        &(run.stdout + &run.stderr),
        &["cannot be loaded", "is not signed"],
    );
}

/// An HTTP server that refuses everyone, and the headers that it was sent.
fn refusing_server() -> (String, mpsc::Receiver<String>) {
    let (listener, (sender, headers)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines
                .take_while(|line| !line.is_empty())
                .for_each(|line| drop(sender.send(line)));
            let _ = stream.write_all(b"HTTP/1.0 401 Unauthorized\r\nContent-Length: 0\r\n\r\n");
        }
    });
    (url, headers)
}

#[test]
fn a_remote_base_gets_the_sources_login_only_on_the_sources_server() {
    let project = Project::on_cluster("remote-base");
    project.store_secret("login", json!({"bearerToken": "the-token"}));
    let (home, elsewhere) = (refusing_server(), refusing_server());
    let source =
        json!({"git": {"url": format!("{}/team/app.git", home.0), "secretRef": {"name": "login"}}});
    project.engine(json!({"source": source, "components": [{"name": "web", "path": "web"}]}));
    for ((url, headers), gets_it) in [(home, true), (elsewhere, false)] {
        project.write(
            "web/kustomization.yaml",
            format!("resources: ['{url}/team/base.git//app?ref=v1']"),
        );
        assert_says(&project.fails("plan engine.yaml --source ."), &["401"]);
        let headers = String::from_iter(headers.try_iter());
        assert!(headers.contains("/team/base.git"), "{headers}");
        assert_eq!(headers.contains("the-token"), gets_it, "{headers}");
    }
}
