//! `secateur init`: writes a first Engine, with a component for each chart and each Kustomize
//! overlay in a folder.
//!
//! The file is then loaded as any other Engine is, and removed again if that fails.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::ValueHint;
use secateur_applier::Target;
use secateur_crds::{ChartRef, Component, Engine, EngineSpec};
use secateur_engine::Request;
use secateur_kustomize::FILE_NAMES;
use secateur_operations::offline_loader;
use secateur_report::text::{clean, count};
use serde_json::Value;

use crate::arguments::{EngineArgs, SourceArgs};
use crate::engine_yaml;
use crate::error::{Error, Result};
use crate::terminal;

const FILE: &str = "engine.yaml";
const DEPTH: usize = 4;
/// Leaves room for a number within the 53 characters of a release's name.
const NAME_CHARS: usize = 48;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur init
  secateur init platform --name shop --namespace shop-system")]
pub(crate) struct Args {
    /// The folder to search for charts and Kustomize folders, and to write engine.yaml in
    #[arg(value_name = "DIR", default_value = ".", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
    /// The engine's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Its targetNamespace [default: its name]
    #[arg(long, short)]
    namespace: Option<String>,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let top = args
        .folder
        .canonicalize()
        .map_err(Error::file("read", &args.folder))?;
    let mut charts = Vec::new();
    find_charts(&top, 0, &mut charts)?;
    let bases: BTreeSet<_> = charts.iter().flat_map(|it| bases_of(it)).collect();
    charts.retain(|it| !bases.contains(it));
    if charts.is_empty() {
        let folder = args.folder.display();
        return Err(Error::Message(format!(
            "there is no Chart.yaml within {DEPTH} folders of {folder}, and no kustomization.yaml; give a folder of charts"
        )));
    }
    let name = args.name.unwrap_or_else(|| name_of(&top));
    let spec = EngineSpec {
        target_namespace: args.namespace.unwrap_or_else(|| name.clone()),
        components: components(&top, &charts),
        ..EngineSpec::default()
    };
    let file = args.folder.join(FILE);
    create(&file, &Engine::new(&name, spec))?;
    if let Err(error) = offline_loader().engine(&Request::file(&file)).await {
        fs::remove_file(&file).map_err(Error::file("remove", &file))?;
        return Err(error.into());
    }
    let overrides = SourceArgs {
        revision: None,
        source: None,
    };
    let written = format!(
        "Wrote {} with {}.",
        file.display(),
        count(charts.len(), "component")
    );
    let next = EngineArgs { file, overrides }.command("plan", &Target::default());
    terminal::print(&format!("{}\nNext: {}\n", clean(&written), clean(&next)))
}

/// What is inside a chart belongs to that chart, and a library chart cannot be installed.
fn find_charts(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> Result<()> {
    let about = folder.join("Chart.yaml");
    if about.is_file() {
        let bytes = fs::read(&about).map_err(Error::file("read", &about))?;
        let documents = secateur_renderer::yaml::documents(&about.display().to_string(), &bytes)?;
        if !documents.iter().any(|chart| chart["type"] == "library") {
            found.push(folder.to_owned());
        }
        return Ok(());
    }
    if let Some(kustomization) = kustomization(folder) {
        if kustomization["kind"] != "Component" {
            found.push(folder.to_owned());
        }
        return Ok(());
    }
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
    let entries: BTreeSet<PathBuf> = entries.map_err(Error::file("read", folder))?;
    let is_hidden = |path: &Path| {
        path.file_name()
            .is_some_and(|n| n.as_encoded_bytes().starts_with(b"."))
    };
    for path in entries
        .iter()
        .filter(|p| depth < DEPTH && p.is_dir() && !is_hidden(p))
    {
        find_charts(path, depth + 1, found)?;
    }
    Ok(())
}

/// One that cannot be parsed counts as empty, and is reported when it is first built.
fn kustomization(folder: &Path) -> Option<Value> {
    let bytes = FILE_NAMES
        .iter()
        .find_map(|name| fs::read(folder.join(name)).ok())?;
    let documents = secateur_renderer::yaml::documents("", &bytes).unwrap_or_default();
    Some(documents.into_iter().next().unwrap_or_default())
}

/// A base is applied through the overlays that use it.
fn bases_of(folder: &Path) -> Vec<PathBuf> {
    let kustomization = kustomization(folder).unwrap_or_default();
    let lists = ["resources", "bases"].map(|field| kustomization[field].as_array());
    let paths = lists
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(Value::as_str);
    paths
        .filter_map(|path| folder.join(path).canonicalize().ok())
        .collect()
}

fn components(top: &Path, charts: &[PathBuf]) -> Vec<Component> {
    let mut taken = BTreeSet::new();
    let component = |chart: &PathBuf| {
        let base = name_of(chart);
        let (mut name, mut number) = (base.clone(), 1);
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{base}-{number}");
        }
        let path = match chart.strip_prefix(top).unwrap_or(chart).to_string_lossy() {
            path if path.is_empty() => ".".to_owned(),
            path => path.into_owned(),
        };
        Component {
            name,
            chart: Some(ChartRef::Location(path)),
            ..Component::default()
        }
    };
    charts.iter().map(component).collect()
}

/// The folder's name, as Kubernetes allows it.
fn name_of(folder: &Path) -> String {
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|w| !w.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-");
    name.truncate(NAME_CHARS);
    match name.trim_end_matches('-') {
        "" => "platform".to_owned(),
        name => name.to_owned(),
    }
}

fn create(path: &Path, engine: &Engine) -> Result<()> {
    let text = engine_yaml::engine(engine);
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(Error::Message(format!(
            "{} exists already; remove it to start again",
            path.display()
        ))),
        result => result.map_err(Error::file("write", path)),
    }
}
