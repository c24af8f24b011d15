//! Git through OpenSSH's server.

use std::process::Stdio;
use std::{env, fs};

use secateur_source::Reference::DefaultBranch;
use secateur_source::{Class, Remote};

use crate::fixtures::repository::{Host, file, noise};
use crate::fixtures::server::{Running, Server};
use crate::fixtures::{Home, NOW, PASSWORD, assert_fails, run, wait_until, with_secret};

struct Sshd {
    host: Host,
    server: Server,
    user: String,
    url: String,
}

impl Sshd {
    /// With a repository, and two host keys.
    fn start() -> Self {
        let host = Host::new();
        let app = host.repository("app");
        let home = host.0.clone();
        key(&home, "host_ed25519", "-t ed25519", "");
        key(&home, "host_ecdsa", "-t ecdsa", "");
        let (folder, path) = (
            home.path("").display().to_string(),
            &home.environment["PATH"],
        );
        let config = format!(
            "HostKey {folder}host_ed25519\nHostKey {folder}host_ecdsa\nStrictModes no\n\
             AuthorizedKeysFile {folder}authorized\nAuthenticationMethods publickey\n\
             PermitUserRC no\nSetEnv \"PATH={path}\"\n"
        );
        let config = home.write("sshd_config", config);
        let sshd = env::split_paths(path)
            .map(|folder| folder.join("sshd"))
            .find(|p| p.is_file());
        let sshd = sshd.expect("sshd is not on PATH; run scripts/test");
        let user = run(home.command("id").arg("-un"));
        let server = Server::inetd(move || {
            let mut command = home.command(sshd.to_str().unwrap());
            command.args(["-i", "-e", "-f", &config]);
            command
        });
        let url = format!("ssh://{user}@127.0.0.1:{}{}", server.port, app.path());
        Self {
            host,
            server,
            user,
            url,
        }
    }

    fn known(&self, key: &str) -> String {
        let key = fs::read_to_string(self.host.0.path(&format!("{key}.pub"))).unwrap();
        format!("[127.0.0.1]:{} {key}", self.server.port)
    }

    /// Makes the one key that may log in, and gives its private half.
    fn authorize(&self, home: &Home, path: &str, kind: &str, passphrase: &str) -> String {
        let private = key(home, path, kind, passphrase);
        self.host.0.write(
            "authorized",
            fs::read(home.path(&format!("{path}.pub"))).unwrap(),
        );
        private
    }
}

fn key(home: &Home, path: &str, kind: &str, passphrase: &str) -> String {
    fs::create_dir_all(home.path(".ssh")).unwrap();
    let mut keygen = home.command("ssh-keygen");
    run(keygen
        .args(["-q", "-a", "1", "-f", path, "-N", passphrase])
        .args(kind.split(' ')));
    fs::read_to_string(home.path(path)).unwrap()
}

#[test]
fn a_secrets_identity_may_be_of_any_common_kind() {
    let sshd = Sshd::start();
    let known_hosts = sshd.known("host_ecdsa");
    for (kind, passphrase) in [
        ("-t ed25519", ""),
        ("-t ed25519", PASSWORD),
        ("-t ecdsa -b 384 -m PKCS8", ""),
        ("-t rsa -b 2048 -m PEM", ""),
    ] {
        let home = Home::new();
        let identity = sshd.authorize(&home, "key", kind, passphrase);
        let data = [
            ("identity", &*identity),
            ("password", passphrase),
            ("known_hosts", &known_hosts),
        ];
        let tree = home
            .service()
            .git(&with_secret(&sshd.url, &data), DefaultBranch, NOW);
        assert_eq!(file(tree), "app", "{kind}");
    }
}

#[test]
fn a_host_key_that_is_unknown_changed_or_revoked_is_an_error() {
    let (sshd, home) = (Sshd::start(), Home::new());
    sshd.authorize(&home, ".ssh/id_ed25519", "-t ed25519", "");
    key(&sshd.host.0, "other", "-t ed25519", "");
    let right = sshd.known("host_ed25519");
    for (known_hosts, words) in [
        (String::new(), "is unknown"),
        (right.replace("]:", "]:1"), "is unknown"),
        (sshd.known("other"), "is not the one in known_hosts"),
        (format!("{right}@revoked {right}"), "is revoked"),
    ] {
        home.write(".ssh/known_hosts", known_hosts);
        let tree = home.user().git(&Remote::new(&sshd.url), DefaultBranch, NOW);
        assert_fails(tree, Class::Forbidden, words);
    }
}

#[test]
fn a_users_key_file_and_hashed_known_hosts_serve_the_user_and_no_tenant() {
    let (sshd, home) = (Sshd::start(), Home::new());
    sshd.authorize(&home, ".ssh/id_ecdsa", "-t ecdsa", "");
    key(&home, ".ssh/id_ed25519", "-t ed25519", "");
    let known = sshd.known("host_ed25519");
    home.write(".ssh/known_hosts", &known);
    run(home
        .command("ssh-keygen")
        .args(["-H", "-f", ".ssh/known_hosts"]));
    let remote = Remote::new(&sshd.url);
    assert_eq!(file(home.user().git(&remote, DefaultBranch, NOW)), "app");
    let missing = home.user().git(
        &Remote::new(format!("{}-gone", sshd.url)),
        DefaultBranch,
        NOW,
    );
    assert_fails(
        missing,
        Class::NotFound,
        "does not appear to be a git repository",
    );

    assert_fails(
        home.service().git(&remote, DefaultBranch, NOW),
        Class::Forbidden,
        "is unknown",
    );
    let tenant = with_secret(&sshd.url, &[("known_hosts", &known)]);
    assert_fails(
        home.service().git(&tenant, DefaultBranch, NOW),
        Class::Forbidden,
        "accepts no key",
    );
}

#[test]
fn ssh_config_may_hold_quoted_paths_and_a_comment_in_latin_1() {
    let (sshd, home) = (Sshd::start(), Home::new());
    sshd.authorize(&home, "my key", "-t ed25519", "");
    home.write("hôtes connus", sshd.known("host_ed25519"));
    let config = "IdentityFile \"~/my key\" # why\nUserKnownHostsFile ~/none \"~/hôtes connus\"\n";
    home.write(".ssh/config", [b"# caf\xe9\n", config.as_bytes()].concat());
    let tree = home.user().git(&Remote::new(&sshd.url), DefaultBranch, NOW);
    assert_eq!(file(tree), "app");
}

#[test]
fn settings_that_cannot_be_read_are_not_taken_for_empty() {
    let server = Server::start(drop);
    let remote = Remote::new(format!("ssh://127.0.0.1:{}/app", server.port));
    for path in [".ssh/config", ".ssh/known_hosts"] {
        let home = Home::new();
        fs::create_dir_all(home.path(path)).unwrap();
        assert_fails(
            home.user().git(&remote, DefaultBranch, NOW),
            Class::Internal,
            path,
        );
    }
}

#[test]
fn the_agent_signs_for_a_host_named_in_ssh_config() {
    let (sshd, mut home) = (Sshd::start(), Home::new());
    let large = sshd.host.repository("large");
    // More than one window of the ssh channel.
    large.add("noise", noise(3_000_000));
    large.commit("large");
    sshd.authorize(&home, "key", "-t rsa -b 2048", "");
    home.write("hosts", sshd.known("host_ed25519"));
    let (port, user) = (sshd.server.port, &sshd.user);
    let config = format!(
        "Host other\n User nobody\nHost 127.0.0.?\n HostName 127.0.0.1\n Port={port}\n User {user}\n \
         UserKnownHostsFile ~/hosts\nHost *\n User nobody\n"
    );
    home.write(".ssh/config", config);
    let socket = home.path("agent");
    let mut agent = home.command("ssh-agent");
    let _agent = Running(
        agent
            .args(["-D", "-a"])
            .arg(&socket)
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    home.set("SSH_AUTH_SOCK", socket.display());
    wait_until("the agent", || {
        home.command("ssh-add")
            .arg("key")
            .output()
            .unwrap()
            .status
            .success()
    });
    let remote = Remote::new(format!("127.0.0.9:{}", large.path()));
    assert_eq!(file(home.user().git(&remote, DefaultBranch, NOW)), "large");
}

#[test]
fn gits_ssh_command_names_the_key_and_the_known_hosts() {
    let (sshd, mut home) = (Sshd::start(), Home::new());
    sshd.authorize(&home, "deploy key", "-t ed25519", "");
    home.write("hosts", sshd.known("host_ed25519"));
    home.write(
        "other",
        "IdentityFile \"~/deploy key\"\nUserKnownHostsFile ~/hosts\n",
    );
    let remote = Remote::new(&sshd.url);
    let fetch = |home: &Home| home.user().git(&remote, DefaultBranch, NOW);
    home.write(".gitconfig", "[core]\nsshCommand = ssh -F ~/other\n");
    assert_eq!(file(fetch(&home)), "app");

    let key = r#"ssh -i "$HOME/deploy key""#;
    home.set(
        "GIT_SSH_COMMAND",
        format!("{key} -o StrictHostKeyChecking=no"),
    );
    assert_fails(fetch(&home), Class::Forbidden, "is unknown");
    home.set(
        "GIT_SSH_COMMAND",
        format!("{key} -o UserKnownHostsFile=~/hosts"),
    );
    assert_eq!(file(fetch(&home)), "app");
    let as_tenant = home.service().git(&remote, DefaultBranch, NOW);
    assert_fails(as_tenant, Class::Forbidden, "known_hosts");
}
