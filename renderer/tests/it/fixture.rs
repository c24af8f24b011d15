//! Small charts, and what we and Helm make of them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::SystemTime;

use secateur_renderer::{
    Capabilities, Chart, Context, Error, Files, Listing, ListingOptions, Overrides, Package,
};

pub(crate) const CHART_YAML: &str = "apiVersion: v2\nname: cases\nversion: 1.0.0\n";

static CAPABILITIES: LazyLock<Capabilities> = LazyLock::new(Capabilities::default);

pub(crate) fn context() -> Context<'static> {
    Context {
        release_name: "cases",
        namespace: "default",
        revision: 1,
        is_upgrade: false,
        capabilities: &CAPABILITIES,
        lookup: None,
        now: SystemTime::now(),
        seed: [7; 32],
    }
}

pub(crate) fn files(files: &[(&str, &str)]) -> Files {
    let entry = |&(path, text): &(&str, &str)| (path.to_owned(), text.to_owned().into());
    files.iter().map(entry).collect()
}

/// With a Chart.yaml, unless there is one among the files.
pub(crate) fn chart_files(more: &[(&str, &str)]) -> Files {
    let mut all = files(&[("Chart.yaml", CHART_YAML)]);
    all.extend(files(more));
    all
}

pub(crate) fn package(files: Files) -> Result<Package, Error> {
    Ok(Package {
        chart: Chart::from_files("cases", files)?,
        values: serde_json::Map::new(),
        crds: Files::new(),
        secrets: Vec::new(),
    })
}

/// What `template` prints for these files, with a Chart.yaml added.
pub(crate) fn render(files: &[(&str, &str)]) -> Result<String, Error> {
    let chart = Chart::from_files("cases", chart_files(files))?;
    let options = ListingOptions::default();
    let listing = Listing::render(&chart, &Overrides::default(), &context(), options)?;
    Ok(String::from_utf8_lossy(&listing.text()).into())
}

#[track_caller]
pub(crate) fn refusal<T>(result: Result<T, Error>) -> String {
    result.err().expect("it should be refused").to_string()
}

pub(crate) fn write(folder: &Path, files: &Files) {
    for (path, contents) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a new folder");
        fs::write(path, contents).expect("a new file");
    }
}

/// What `helm template` prints, or `None` if it refuses.
pub(crate) fn helm(files: &Files, flags: &[&str]) -> Option<String> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    write(folder.path(), files);
    let mut command = Command::new("helm");
    command
        .args(["template", "cases"])
        .arg(folder.path())
        .args(flags);
    let output = command
        .env_remove("HELM_NAMESPACE")
        .env("KUBECONFIG", "/dev/null")
        .output();
    let output = output.expect("Helm 4.2 should be on PATH; scripts/test puts it there");
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).into())
}

/// The `.txt` files in a folder of `tests/`, with their contents.
pub(crate) fn text_files(folder: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(folder);
    let paths = fs::read_dir(folder)
        .expect("the folder")
        .map(|entry| entry.expect("an entry").path());
    let texts = paths.filter(|path| path.extension().is_some_and(|extension| extension == "txt"));
    let files: Vec<_> = texts
        .map(|path| (path.clone(), fs::read_to_string(path).expect("text")))
        .collect();
    assert!(!files.is_empty());
    files
}
