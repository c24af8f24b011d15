//! What the real `oras`, `helm` and `cosign` put in a real registry, as an Engine's files.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Api, Project, Registry, Run, assert_says, config_map, named};

/// No transparency log, and no list of services from Sigstore's own servers.
const SIGN: &str =
    "cosign sign --key cosign.key --yes --use-signing-config=false --tlog-upload=false";

struct Publisher {
    project: Project,
    host: String,
    /// The tools' proxy for all but loopback. It never answers, and must never be asked.
    outside: TcpListener,
    registry: Option<Registry>,
}

impl Publisher {
    fn new(project: Project) -> Self {
        let (registry, outside) = (
            Registry::start(&project),
            TcpListener::bind("127.0.0.1:0").unwrap(),
        );
        outside.set_nonblocking(true).unwrap();
        Self {
            project,
            host: registry.address.to_string(),
            outside,
            registry: Some(registry),
        }
    }

    /// `HOST` in the line stands for the registry. Gives the digest that the tool printed, if any.
    fn tool(&self, line: &str) -> String {
        let line = line.replace("HOST", &self.host);
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut command = self.project.program(program);
        let proxy = format!("http://{}", self.outside.local_addr().unwrap());
        command.envs([
            ("HTTPS_PROXY", &*proxy),
            ("HTTP_PROXY", &proxy),
            ("NO_PROXY", "127.0.0.1"),
        ]);
        command
            .env("HOME", self.project.path("home"))
            .env("COSIGN_PASSWORD", "");
        let run = Run::of(command.args(arguments.split(' '))).exits(0);
        assert!(self.outside.accept().is_err(), "{program} called out");
        let printed = run.stdout + &run.stderr;
        let digest = printed
            .lines()
            .find_map(|line| line.strip_prefix("Digest: "));
        digest.unwrap_or_default().to_owned()
    }

    fn run(&self, line: &str) -> Run {
        let mut command = self.project.command(line);
        Run::of(command.env("XDG_CACHE_HOME", self.project.path("cache")))
    }

    fn source(&self, name: &str, mut fields: Value) -> Value {
        fields["url"] = json!(format!("oci://{}/{name}", self.host));
        json!({"oci": fields})
    }
}

#[test]
fn files_folders_and_archives_are_read_by_tag_range_digest_and_mirror() {
    let it = Publisher::new(Project::offline());
    let project = &it.project;
    project.write("deploy/app/one.yaml", config_map("one", "first"));
    project.write("two.yaml", config_map("two", "file"));
    let first = it.tool("oras push --plain-http HOST/app:1.0.0 deploy/app two.yaml:text/yaml");
    project.write("deploy/app/one.yaml", config_map("one", "second"));
    it.tool("oras push --plain-http HOST/app:1.1.0,latest deploy");
    it.tool("tar czf packed.tgz -C deploy app");
    it.tool("oras push --plain-http HOST/app:packed packed.tgz");
    let declare = |fields: Value, path: &str| {
        project.engine(json!({"source": it.source("app", fields), "components": [{"name": "web", "path": path}]}));
    };
    for (fields, path, flags, expected) in [
        (json!({}), "deploy/app", "", "second"),
        (json!({"tag": "1.0.0"}), ".", "", "file first"),
        (
            json!({"semver": "1.x", "path": "deploy"}),
            "app",
            "",
            "second",
        ),
        (
            json!({"digest": first, "insecure": true}),
            "deploy",
            "",
            "first",
        ),
        (
            json!({}),
            "deploy",
            &*format!("--revision {first}"),
            "first",
        ),
        (json!({"tag": "packed"}), "app", "", "second"),
        (
            json!({"tag": "1.0.0", "layerSelector": {"mediaType": "text/yaml"}}),
            ".",
            "",
            "file",
        ),
    ] {
        declare(fields.clone(), path);
        let built = it
            .run(&format!("build engine.yaml {flags}"))
            .exits(0)
            .stdout;
        let mut values = Vec::from_iter(built.lines().filter_map(|it| it.strip_prefix("  key: ")));
        values.sort_unstable();
        assert_eq!(values.join(" "), expected, "{fields}");
    }
    declare(json!({"layerSelector": {"mediaType": "other"}}), ".");
    assert_says(
        &it.run("build engine.yaml").exits(1).stderr,
        &["no layer of the type other, only "],
    );

    declare(json!({}), ".");
    let plan = it
        .run("plan engine.yaml --from 1.0.0 -o json")
        .exits(0)
        .json();
    assert_eq!(
        [named(&plan, "update"), named(&plan, "prune")],
        [["one"], ["two"]]
    );

    let elsewhere = json!({"oci": {"url": "oci://127.0.0.1:1/team/app"}});
    project.engine(json!({"components": [{"name": "web", "source": elsewhere, "path": "."}]}));
    let mirrored = it.run(&format!(
        "build engine.yaml --mirror oci://127.0.0.1:1/team=oci://{}",
        it.host
    ));
    assert_says(&mirrored.exits(0).stdout, &["key: second"]);
}

#[test]
fn only_what_cosign_signed_is_applied_in_either_of_its_layouts() {
    let mut it = Publisher::new(Project::on_cluster("cosigned"));
    let project = &it.project;
    it.tool("cosign generate-key-pair");
    let stranger = rcgen::KeyPair::generate().unwrap().public_key_pem();
    project.store_secret(
        "keys",
        json!({"a.pub": stranger, "b.pub": project.read("cosign.pub")}),
    );
    project.store_secret("others", json!({"a.pub": stranger}));
    project.write("app/one.yaml", config_map("one", "signed"));
    let artifact = it.tool("oras push --plain-http HOST/app:1.0.0 app");
    project.chart("web", &[config_map("two", "signed")]);
    it.tool("helm package web");
    let chart = it.tool("helm push web-1.0.0.tgz oci://HOST/charts --plain-http");
    let declare = |it: &Publisher, secret: &str, range: &str| {
        let verify = json!({"secretRef": {"name": secret}});
        let chart = json!({"name": "web", "repository": format!("oci://{}/charts", it.host), "version": range, "verify": verify});
        it.project.engine(json!({
            "source": it.source("app", json!({"tag": "1.0.0", "verify": verify})),
            "components": [{"name": "app", "path": "app"}, {"name": "web", "chart": chart}],
        }));
    };
    let refusal = |it: &Publisher, flags: &str| {
        it.run(&format!("apply engine.yaml {flags}"))
            .exits(1)
            .stderr
    };
    let value =
        |name| Some(Api::shared().get(&project.object("configmaps", name))?["data"]["key"].take());

    declare(&it, "keys", "^1");
    assert_says(
        &it.run("build engine.yaml").exits(0).stderr,
        &["no signature was checked"],
    );
    assert_says(
        &refusal(&it, ""),
        &["cannot verify oci://", &artifact, "no cosign signature"],
    );
    it.tool(&format!("{SIGN} HOST/app@{artifact}"));
    assert_says(
        &refusal(&it, ""),
        &["component `web`", &chart, "no cosign signature"],
    );
    assert_eq!(value("one"), None);
    it.tool(&format!(
        "{SIGN} --new-bundle-format=false HOST/charts/web@{chart}"
    ));
    it.run("apply engine.yaml").exits(0);
    let history = it.run("history engine.yaml -o json").exits(0).json();
    assert_eq!(history["releases"][0]["revision"], artifact);

    project.write("app/one.yaml", config_map("one", "unsigned"));
    it.tool("oras push --plain-http HOST/app:later app");
    assert_says(&refusal(&it, "--revision later"), &["no cosign signature"]);
    assert_says(&refusal(&it, "--source ."), &["were not verified"]);
    declare(&it, "others", "^1");
    assert_says(&refusal(&it, ""), &["none of the Secret's keys"]);
    assert_eq!(
        [value("one"), value("two")],
        [Some(json!("signed")), Some(json!("signed"))]
    );

    it.registry = None;
    assert_says(&refusal(&it, ""), &["cannot verify"]);
    declare(&it, "keys", "1.0.0");
    it.run("plan engine.yaml --detailed-exitcode").exits(0);
}
