//! Files that the real `sops` encrypted, and variables from Secrets.

use serde_json::json;

use crate::support::{Api, Project, Run, assert_says, config_map, namespace};

const LOGIN: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n\
    stringData: {password: hunter22, user: someone}\n";
pub(crate) const ONLY_DATA: &[&str] = &["--encrypted-regex", "^(data|stringData)$"];

fn tool(project: &Project, program: &str, arguments: &[&str]) -> String {
    let mut command = project.program(program);
    Run::of(command.env("SOPS_AGE_KEY_FILE", "key").args(arguments))
        .exits(0)
        .stdout
}

/// Makes a key in the file `name`, and gives its recipient.
pub(crate) fn new_key(project: &Project, name: &str) -> String {
    tool(project, "age-keygen", &["-o", name]);
    tool(project, "age-keygen", &["-y", name]).trim().to_owned()
}

pub(crate) fn encrypt(project: &Project, recipient: &str, flags: &[&str], path: &str, text: &str) {
    project.write(path, text);
    tool(
        project,
        "sops",
        &[&["encrypt", "-i", "--age", recipient], flags, &[path]].concat(),
    );
}

/// With no key but those in `variables`.
pub(crate) fn run(project: &Project, line: &str, variables: &[(&str, &str)]) -> Run {
    let mut command = project.command(line);
    command
        .env_remove("SOPS_AGE_KEY")
        .env_remove("SOPS_AGE_KEY_FILE");
    command
        .env("HOME", project.path("home"))
        .env("XDG_CONFIG_HOME", project.path("home"));
    Run::of(command.envs(variables.iter().copied()))
}

fn store(project: &Project, name: &str, data: &serde_json::Value) {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
    Api::shared().apply(&project.object("secrets", name), "test", secret);
}

#[test]
fn rule_16_encrypted_manifests_and_values_are_applied_and_never_shown() {
    let (api, project) = (Api::shared(), Project::on_cluster("encrypted"));
    let recipient = new_key(&project, "key");
    encrypt(&project, &recipient, &[], "app/login.yaml", LOGIN);
    encrypt(&project, &recipient, &[], "values.yaml", "token: swordfish");
    project.chart("chart", &[config_map("out", "db://{{ .Values.token }}")]);
    project.engine(
        json!({"decryption": {"secretRef": {"name": "keys"}}, "components": [
            {"name": "app", "chart": "app"},
            {"name": "web", "chart": "chart", "valuesFiles": ["values.yaml"]},
        ]}),
    );
    let said = run(&project, "apply engine.yaml", &[]).exits(1).stderr;
    assert_says(
        &said,
        &["app/login.yaml", "Secret encrypted/keys does not exist"],
    );
    assert!(api.get("/api/v1/namespaces/encrypted").is_none());

    run(
        &project,
        "apply engine.yaml",
        &[("SOPS_AGE_KEY_FILE", "key")],
    )
    .exits(0);
    let (login, out) = (
        project.object("secrets", "login"),
        project.object("configmaps", "out"),
    );
    assert_eq!(api.get(&login).unwrap()["data"]["password"], "aHVudGVyMjI=");
    assert_eq!(api.get(&out).unwrap()["data"]["key"], "db://swordfish");

    store(
        &project,
        "keys",
        &json!({"team.agekey": project.read("key")}),
    );
    encrypt(
        &project,
        &recipient,
        &[],
        "values.yaml",
        "token: marlinspike",
    );
    for line in [
        "plan engine.yaml",
        "plan engine.yaml -o json",
        "apply engine.yaml",
    ] {
        let run = run(&project, line, &[]).exits(0);
        let said = run.stdout + &run.stderr;
        assert!(
            ["swordfish", "marlinspike", "hunter22"]
                .iter()
                .all(|it| !said.contains(it)),
            "{said}"
        );
    }
    assert_eq!(api.get(&out).unwrap()["data"]["key"], "db://marlinspike");

    encrypt(
        &project,
        &new_key(&project, "other"),
        &[],
        "app/login.yaml",
        LOGIN,
    );
    let said = run(&project, "apply engine.yaml", &[]).exits(1).stderr;
    assert_says(&said, &["app/login.yaml", "for other keys"]);
}

#[test]
fn with_no_key_a_change_can_be_reviewed_but_not_applied() {
    let project = Project::on_cluster("keyless");
    encrypt(
        &project,
        &new_key(&project, "key"),
        ONLY_DATA,
        "app/login.yaml",
        LOGIN,
    );
    project.engine(json!({"components": [{"name": "app", "chart": "app"}]}));
    project.commit("v1");
    tool(
        &project,
        "sops",
        &[
            "set",
            "app/login.yaml",
            r#"["stringData"]["password"]"#,
            r#""other""#,
        ],
    );
    let plan = run(&project, "plan engine.yaml --from v1", &[]).exits(0);
    let said = plan.stdout + &plan.stderr;
    assert_says(&said, &["data.password", "placeholders"]);
    assert!(!said.contains("data.user"), "{said}");
    assert_says(
        &run(&project, "build engine.yaml", &[]).exits(0).stdout,
        &["password"],
    );
    let said = run(&project, "apply engine.yaml", &[]).exits(1).stderr;
    assert_says(&said, &["app/login.yaml", "there is no key"]);
    assert!(Api::shared().get("/api/v1/namespaces/keyless").is_none());
}

#[test]
fn other_kinds_of_key_go_through_the_users_sops() {
    let project = Project::offline();
    tool(
        &project,
        "ssh-keygen",
        &["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", "ssh"],
    );
    encrypt(
        &project,
        project.read("ssh.pub").trim(),
        &[],
        "app/map.yaml",
        &config_map("map", "hunter22"),
    );
    project.engine(json!({"components": [{"name": "app", "chart": "app"}]}));
    let key = [("SOPS_AGE_SSH_PRIVATE_KEY_FILE", "ssh")];
    assert_says(
        &run(&project, "build engine.yaml --show-secrets", &key)
            .exits(0)
            .stdout,
        &["hunter22"],
    );
    let hidden = run(&project, "build engine.yaml", &key).exits(0).stdout;
    assert!(
        hidden.contains("name: map") && !hidden.contains("hunter22"),
        "{hidden}"
    );
    assert_says(
        &run(&project, "build engine.yaml", &[]).exits(0).stderr,
        &["placeholders"],
    );
    project.write(
        "app/map.yaml",
        format!("a_unencrypted: b\n{}", project.read("app/map.yaml")),
    );
    assert_says(
        &run(&project, "build engine.yaml", &key).exits(1).stderr,
        &["app/map.yaml", "MAC"],
    );
}

#[test]
fn rule_16_variable_from_a_secret_is_hidden_in_any_form() {
    let (api, project) = (Api::shared(), Project::on_cluster("variables"));
    api.apply(
        "/api/v1/namespaces/variables",
        "test",
        namespace("variables"),
    );
    store(&project, "facts", &json!({"TOKEN": "swordfish\n"}));
    let from = json!([{"kind": "Secret", "name": "facts"}, {"kind": "ConfigMap", "name": "absent", "optional": true}]);
    project
        .engine(json!({"substituteFrom": from, "components": [{"name": "app", "chart": "app"}]}));
    project.write("app/out.yaml", config_map("out", "a-${TOKEN}"));
    project.succeeds("apply engine.yaml");
    assert_eq!(
        api.get(&project.object("configmaps", "out")).unwrap()["data"]["key"],
        "a-swordfish"
    );
    project.write("app/out.yaml", config_map("out", "b-${TOKEN^^}"));
    let said = project.succeeds("plan engine.yaml").stdout.to_lowercase();
    assert!(
        said.contains("data.key") && !said.contains("swordfish"),
        "{said}"
    );
}

#[test]
fn rule_30_component_waits_for_the_variables_that_its_dependency_brings() {
    let project = Project::on_cluster("brought-variables");
    project.write("facts/a.yaml", config_map("facts", "brought"));
    project.write("app/a.yaml", config_map("out", "${key}"));
    project.engine(json!({"components": [
        {"name": "facts", "chart": "facts"},
        {"name": "app", "chart": "app", "dependsOn": ["facts"], "substituteFrom": [{"kind": "ConfigMap", "name": "facts"}]},
    ]}));
    project.succeeds("apply engine.yaml");
    let out = Api::shared().get(&project.object("configmaps", "out"));
    assert_eq!(out.unwrap()["data"]["key"], "brought");
}

#[test]
fn rule_16_a_kustomization_reads_encrypted_files_and_has_its_variables_filled() {
    let project = Project::offline();
    let recipient = new_key(&project, "key");
    encrypt(&project, &recipient, ONLY_DATA, "app/login.yaml", LOGIN);
    encrypt(&project, &recipient, &[], "app/db.env", "TOKEN=swordfish\n");
    project.write("app/settings.yaml", config_map("settings", "${DOMAIN}"));
    let kustomization =
        "resources: [login.yaml, settings.yaml]\nsecretGenerator: [{name: db, envs: [db.env]}]\n";
    project.write("app/kustomization.yaml", kustomization);
    project.engine(json!({"substitute": {"DOMAIN": "shop.example"}, "components": [{"name": "app", "path": "app"}]}));
    let key = [("SOPS_AGE_KEY_FILE", "key")];
    let shown = run(&project, "build engine.yaml --show-secrets", &key)
        .exits(0)
        .stdout;
    assert_says(&shown, &["c3dvcmRmaXNo", "shop.example"]);
    for variables in [&key[..], &[]] {
        let hidden = run(&project, "build engine.yaml", variables)
            .exits(0)
            .stdout;
        assert_says(&hidden, &["TOKEN", "password"]);
        assert!(
            ["c3dvcmRmaXNo", "hunter22", "ENC["]
                .iter()
                .all(|it| !hidden.contains(it)),
            "{hidden}"
        );
    }
}

#[test]
fn rule_16_a_kustomize_error_hides_a_decrypted_value_in_base64_too() {
    let project = Project::offline();
    let recipient = new_key(&project, "key");
    encrypt(
        &project,
        &recipient,
        &[],
        "app/login.env",
        "password=hunter22\n",
    );
    project.write("app/out.yaml", config_map("out", "value"));
    let copy = |to| {
        let target = json!({"select": {"kind": "ConfigMap"}, "fieldPaths": [to]});
        json!({"source": {"kind": "Secret", "fieldPath": "data.password"}, "targets": [target]})
    };
    let kustomization = json!({
        "resources": ["out.yaml"],
        "secretGenerator": [{"name": "login", "envs": ["login.env"]}],
        "replacements": [copy("metadata.name"), copy("data.absent")],
    });
    project.write("app/kustomization.yaml", kustomization.to_string());
    project.engine(json!({"components": [{"name": "app", "path": "app"}]}));
    let said = run(
        &project,
        "build engine.yaml",
        &[("SOPS_AGE_KEY_FILE", "key")],
    )
    .exits(1)
    .stderr;
    assert!(
        said.contains("(hidden)") && !said.contains("aHVudGVyMjI"),
        "{said}"
    );
}
