//! `secateur build`: prints an Engine's manifests, for validators, policy engines and `grep`.

use secateur_applier::Secrets;
use secateur_release::load;
use secateur_report::text::{count, note_lines};
use secateur_report::yaml;
use tokio::task::block_in_place;

use crate::arguments::EngineArgs;
use crate::connection::{offline_loader, offline_request};
use crate::error::{Error, Result};
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur build engine.yaml | grep image:
  secateur build engine.yaml --show-secrets | kubeconform -ignore-missing-schemas")]
pub(crate) struct Args {
    #[command(flatten)]
    engine: EngineArgs,
    /// Print the values of Secrets, wherever they occur
    #[arg(long)]
    show_secrets: bool,
    /// Print the rest if a component cannot be fetched or rendered, and then exit with 1
    #[arg(long)]
    keep_going: bool,
}

pub(crate) async fn run(args: Args) -> Result<()> {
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
