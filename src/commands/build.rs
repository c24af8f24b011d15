//! `secateur build`: prints the manifests of an Engine or a Kustomize folder, for validators, policy engines and `grep`.

use secateur_applier::Secrets;
use secateur_engine::build_kustomization;
use secateur_kustomize::{FILE_NAMES, Options, RemoteBase};
use secateur_release::load;
use secateur_report::text::{count, note_lines};
use secateur_report::yaml;
use secateur_source::{Fetcher, Mode};
use tokio::task::block_in_place;

use crate::arguments::EngineArgs;
use crate::connection::{offline_loader, offline_request};
use crate::error::{Error, Result};
use crate::runtime::interruptible;
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur build engine.yaml | grep image:
  secateur build engine.yaml --show-secrets | kubeconform -ignore-missing-schemas
  secateur build overlays/prod --enable-helm

ENGINE may also be a Kustomize folder, or the URL of one. The output is then that of
`kustomize build`, with the values of Secrets.")]
pub(crate) struct Args {
    #[command(flatten)]
    engine: EngineArgs,
    /// Print the values of Secrets, wherever they occur
    #[arg(long)]
    show_secrets: bool,
    /// Print the rest if a component cannot be fetched or rendered, and then exit with 1
    #[arg(long)]
    keep_going: bool,
    /// For a Kustomize folder: whether a kustomization may read files outside its own folder
    #[arg(long, value_name = "RULE", default_value = "LoadRestrictionsRootOnly")]
    load_restrictor: Restrictor,
    /// For a Kustomize folder: render its helmCharts
    #[arg(long)]
    enable_helm: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Restrictor {
    #[value(name = "LoadRestrictionsRootOnly")]
    RootOnly,
    #[value(name = "LoadRestrictionsNone")]
    None,
}

fn kustomize(args: &Args) -> Result<()> {
    let overrides = &args.engine.overrides;
    if overrides.revision.is_some() || overrides.source.is_some() {
        return Err(Error::Message(
            "--revision and --source are for an Engine; name a remote folder as URL//PATH?ref=REF"
                .to_owned(),
        ));
    }
    let mut options = Options::default();
    options.reads_outside = args.load_restrictor == Restrictor::None;
    options.renders_charts = args.enable_helm;
    options.seed = args.enable_helm.then(rand::random);
    let fetcher = Fetcher::new(secateur_source::Options::new(Mode::User));
    let built = build_kustomization(&fetcher, &args.engine.file, options)?;
    terminal::print_bytes(built.text().as_bytes())
}

/// A folder with no kustomization may share its name with an Engine on the cluster.
fn is_kustomize_folder(engine: &EngineArgs) -> bool {
    let place = &engine.file;
    if !place.is_dir() {
        return !place.exists() && place.to_str().and_then(RemoteBase::parse).is_some();
    }
    engine.name().is_none() || FILE_NAMES.iter().any(|name| place.join(name).exists())
}

pub(crate) fn run(args: Args) -> Result<()> {
    // Starting the runtime would take about as long as building a small folder.
    if is_kustomize_folder(&args.engine) {
        return kustomize(&args);
    }
    interruptible(engine(args))
}

async fn engine(args: Args) -> Result<()> {
    let mut request = offline_request(&args.engine).await?;
    request.keep_going = args.keep_going;
    let loaded = load(&offline_loader(), &request).await?;
    let secrets = if args.show_secrets {
        Secrets::Shown
    } else {
        Secrets::Hidden
    };
    let built =
        block_in_place(|| secateur_applier::build(&loaded.release, secrets, args.keep_going))?;
    let documents = built
        .manifests
        .iter()
        .map(|it| yaml::document(&it.source, &it.object));
    terminal::print_bytes(documents.collect::<String>().as_bytes())?;
    let mut notes = loaded.notes;
    if built.hidden_elsewhere > 0 {
        let fields = count(built.hidden_elsewhere, "other field");
        notes.push(format!(
            "A Secret's value is hidden in {fields} too; --show-secrets prints all as it is."
        ));
    }
    terminal::say(&note_lines(&notes));
    let errors = Vec::from_iter(built.unknown.into_iter().map(|it| it.error));
    if errors.is_empty() {
        Ok(())
    } else {
        Err(Error::Message(errors.join("\n")))
    }
}
