//! A folder of charts with an `engine.yaml`, in which the binary runs.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Api, Run};

pub(crate) struct Project {
    /// Of the engine, and of its target namespace.
    pub(crate) name: String,
    pub(crate) kubeconfig: PathBuf,
    folder: TempDir,
}

impl Project {
    /// With no kubeconfig.
    pub(crate) fn offline() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            name: "shop".to_owned(),
            kubeconfig: folder.path().join("no-kubeconfig"),
            folder,
        }
    }

    /// On [`Api::shared`], so `name` must be this test's alone.
    pub(crate) fn on_cluster(name: &str) -> Self {
        Self::on(Api::shared(), name)
    }

    pub(crate) fn on(api: &Api, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            kubeconfig: api.kubeconfig().to_owned(),
            ..Self::offline()
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Replaces the chart at `path` by one with these templates.
    pub(crate) fn chart(&self, path: &str, templates: &[String]) {
        if self.path(path).exists() {
            fs::remove_dir_all(self.path(path)).unwrap();
        }
        let name = path.rsplit('/').next().unwrap();
        self.write(
            &format!("{path}/Chart.yaml"),
            format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"),
        );
        for (index, template) in templates.iter().enumerate() {
            self.write(&format!("{path}/templates/{index:03}.yaml"), template);
        }
    }

    /// Writes `engine.yaml` with this spec and the target namespace.
    pub(crate) fn engine(&self, mut spec: Value) {
        spec["targetNamespace"] = json!(self.name);
        let metadata = json!({"name": self.name});
        let engine = json!({"apiVersion": "secateur.dev/v1alpha1", "kind": "Engine", "metadata": metadata, "spec": spec});
        self.write("engine.yaml", serde_yaml::to_string(&engine).unwrap());
    }

    /// A release of one component, `web`.
    pub(crate) fn release(&self, templates: &[String]) {
        self.chart("charts/web", templates);
        self.engine(json!({"components": [{"name": "web", "chart": "charts/web"}]}));
    }

    pub(crate) fn git(&self, arguments: &[&str]) {
        let mut git = self.program("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        Run::of(git.args(["-c", "init.defaultBranch=main"]).args(arguments)).exits(0);
    }

    pub(crate) fn commit(&self, tag: &str) {
        self.git(&["init"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "--allow-empty", "-m", tag]);
        self.git(&["tag", tag]);
    }

    /// Makes this repository sign with a new SSH key, and gives its line for `allowed_signers`.
    pub(crate) fn sign_with_new_key(&self) -> String {
        self.git(&["init"]);
        Run::of(
            self.program("ssh-keygen")
                .args(["-t", "ed25519", "-N", "", "-f", ".git/key"]),
        )
        .exits(0);
        self.git(&["config", "gpg.format", "ssh"]);
        self.git(&[
            "config",
            "user.signingKey",
            self.path(".git/key").to_str().unwrap(),
        ]);
        self.git(&["config", "commit.gpgSign", "true"]);
        format!("test@example.com {}", self.read(".git/key.pub"))
    }

    /// Creates or replaces a Secret in the target namespace of [`Api::shared`].
    pub(crate) fn store_secret(&self, name: &str, data: Value) {
        let (api, home) = (Api::shared(), &self.name);
        api.apply(
            &format!("/api/v1/namespaces/{home}"),
            "test",
            super::namespace(home),
        );
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
        api.apply(&self.object("secrets", name), "test", secret);
    }

    /// Any program, in this folder and with this kubeconfig.
    pub(crate) fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command
            .env("KUBECONFIG", &self.kubeconfig)
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        for variable in [
            "KUBERNETES_SERVICE_HOST",
            "NO_COLOR",
            "CLICOLOR_FORCE",
            "HTTPS_PROXY",
            "https_proxy",
        ] {
            command.env_remove(variable);
        }
        command
    }

    /// The binary, with arguments that are split at spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.program(Self::binary());
        command.args(line.split_whitespace());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    #[track_caller]
    pub(crate) fn succeeds(&self, line: &str) -> Run {
        self.run(line).exits(0)
    }

    /// What it says on stderr.
    #[track_caller]
    pub(crate) fn fails(&self, line: &str) -> String {
        self.run(line).exits(1).stderr
    }

    /// The API path of an object of the core group in the target namespace.
    pub(crate) fn object(&self, plural: &str, name: &str) -> String {
        format!("/api/v1/namespaces/{}/{plural}/{name}", self.name)
    }

    pub(crate) fn record(&self, component: &str) -> String {
        let group = "/apis/multicluster.openshift.io/v1";
        format!(
            "{group}/namespaces/{}/internalenginecomponents/{component}",
            self.name
        )
    }

    pub(crate) fn binary() -> &'static Path {
        Path::new(env!("CARGO_BIN_EXE_secateur"))
    }

    /// A file of this repository.
    pub(crate) fn shipped(path: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
    }
}
