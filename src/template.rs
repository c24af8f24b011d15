//! `secateur template`, which prints what `helm template` prints.
//!
//! It takes Helm's flags, and goes straight to the renderer, with no Engine and no cluster.

mod chart;
mod values;

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use secateur_renderer::{Capabilities, Context, Listing, ListingOptions};

type Error = Box<dyn std::error::Error + Send + Sync>;

const MAX_RELEASE_NAME: usize = 53;
const PIPE_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
#[command(
    allow_missing_positional = true,
    after_help = "Examples:
  secateur template web charts/web -n shop -f production.yaml --set replicas=3
  secateur template web charts/web -s templates/deployment.yaml
  secateur template web oci://registry.example.com/charts/web --version 1.4.0"
)]
pub(crate) struct Args {
    /// The release's name
    #[arg(default_value = "release-name", value_parser = release_name)]
    name: String,
    #[command(flatten)]
    chart: chart::Args,
    #[command(flatten)]
    values: values::Args,
    /// The release's namespace
    #[arg(short, long, env = "HELM_NAMESPACE", default_value = "default")]
    namespace: String,
    /// Print only what these templates write, such as templates/service.yaml
    #[arg(short, long, value_name = "PATTERN")]
    show_only: Vec<String>,
    /// The version in .Capabilities.KubeVersion
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// More entries for .Capabilities.APIVersions
    #[arg(short, long, value_name = "VERSIONS", value_delimiter = ',')]
    api_versions: Vec<String>,
    /// Print the files in crds/ too
    #[arg(long)]
    include_crds: bool,
    /// Set .Release.IsUpgrade instead of .Release.IsInstall
    #[arg(long)]
    is_upgrade: bool,
    /// Leave out hooks
    #[arg(long)]
    no_hooks: bool,
    /// Leave out the hooks that are tests
    #[arg(long)]
    skip_tests: bool,
    /// Do not check the values against values.schema.json
    #[arg(long)]
    skip_schema_validation: bool,
    /// Write one file for each template into this folder, instead of printing
    #[arg(long, value_name = "FOLDER", conflicts_with = "show_only")]
    output_dir: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result<(), Error> {
    let mut capabilities = Capabilities::default().with_api_versions(args.api_versions);
    if let Some(version) = &args.kube_version {
        capabilities = capabilities.with_kube_version(version)?;
    }
    let context = Context {
        release_name: &args.name,
        namespace: &args.namespace,
        revision: 1,
        is_upgrade: args.is_upgrade,
        capabilities: &capabilities,
        lookup: None,
        now: SystemTime::now(),
        seed: rand::random(),
    };
    let options = ListingOptions {
        include_crds: args.include_crds,
        no_hooks: args.no_hooks,
        skip_tests: args.skip_tests,
        skip_schema_validation: args.skip_schema_validation,
    };
    let (overrides, chart) = (args.values.read()?, args.chart.load()?);
    let listing = Listing::render(&chart, &overrides, &context, options)?;
    let mut out = io::stdout().lock();
    let written = match &args.output_dir {
        Some(folder) => out.write_all(write_files(&listing, folder)?.as_bytes()),
        None if args.show_only.is_empty() => {
            listing.write_to(BufWriter::with_capacity(PIPE_BYTES, out))
        }
        None => out.write_all(&listing.text_of(&args.show_only)?),
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Returns Helm's report, which has a line for each document.
fn write_files(listing: &Listing, folder: &Path) -> Result<String, Error> {
    for (source, text) in listing.files() {
        let path = folder.join(source);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    let line = |source| format!("wrote {}\n", folder.join(source).display());
    Ok(listing.sources().map(line).collect::<String>() + "\n")
}

fn release_name(name: &str) -> Result<String, String> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_label = |label: &str| {
        !label.is_empty() && label.trim_matches('-') == label && label.chars().all(is_allowed)
    };
    if name.len() > MAX_RELEASE_NAME || !name.split('.').all(is_label) {
        return Err(format!(
            "use at most {MAX_RELEASE_NAME} lower-case letters and digits, with `-` or `.` between them"
        ));
    }
    Ok(name.to_owned())
}
