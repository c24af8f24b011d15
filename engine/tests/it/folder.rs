//! A scratch folder of Engines and charts.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use secateur_engine::{Loader, Request, Resolved};
use secateur_renderer::{Capabilities, Context, Manifest, Package};
use secateur_source::{Fetcher, Mode, Options};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const HEAD: &str =
    "apiVersion: secateur.dev/v1alpha1\nkind: Engine\nmetadata: {name: shop}\n";

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix("grüne Kiste")
                .tempdir()
                .unwrap(),
        )
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A chart that renders one ConfigMap.
    pub(crate) fn chart(&self, path: &str, object: &str) {
        let name = path.rsplit('/').next().unwrap();
        let about = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
        self.write(&format!("{path}/Chart.yaml"), about);
        self.write(&format!("{path}/templates/map.yaml"), config_map(object));
    }

    /// `engine.yaml`, with these lines under `spec`.
    pub(crate) fn engine(&self, spec: &str) -> Request {
        let spec = spec.replace('\n', "\n  ");
        let text = format!("{HEAD}spec:\n  targetNamespace: shop\n  {spec}\n");
        Request::file(self.write("engine.yaml", text))
    }

    pub(crate) fn loader(&self) -> Loader {
        let mut options = Options::new(Mode::User);
        options.cache = self.path(".git/cache");
        Loader::new(Fetcher::new(options))
    }

    pub(crate) async fn load(&self, request: &Request) -> Resolved {
        let loaded = self.loader().load(request).await;
        loaded.unwrap_or_else(|error| panic!("{error}"))
    }

    /// The error, with this folder's path left out.
    pub(crate) async fn refusal(&self, request: &Request) -> String {
        let error = self.loader().load(request).await.err().unwrap();
        let prefix = format!("{}/", self.0.path().display());
        error.to_string().replace(&prefix, "")
    }

    pub(crate) fn commit(&self, tag: &str) {
        let steps: [&[&str]; 4] = [
            &["-c", "init.defaultBranch=main", "init", "-q"],
            &["add", "-A"],
            &["commit", "--allow-empty", "-qm", tag],
            &["tag", tag],
        ];
        for step in steps {
            let mut git = Command::new("git");
            git.current_dir(self.0.path())
                .env("GIT_CONFIG_GLOBAL", "/dev/null");
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
            assert!(git.args(step).status().unwrap().success());
        }
    }
}

pub(crate) fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

pub(crate) fn manifests(package: &Package) -> Vec<Manifest> {
    let context = Context {
        release_name: "test",
        namespace: "shop",
        revision: 1,
        is_upgrade: false,
        capabilities: &Capabilities::default(),
        lookup: None,
        now: SystemTime::UNIX_EPOCH,
        seed: [0; 32],
    };
    package.render(&context).unwrap().manifests
}

/// The names of the objects that a package renders, sorted.
pub(crate) fn names(package: &Package) -> Vec<String> {
    let manifests = manifests(package);
    let name = |object: &Value| object["metadata"]["name"].as_str().unwrap().to_owned();
    let mut names: Vec<String> = manifests.iter().map(|m| name(&m.object)).collect();
    names.sort();
    names
}

#[track_caller]
pub(crate) fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "no `{part}` in:\n{message}");
    }
}
