//! `secateur import`: prints the Engine that a Flux or Argo CD repository stands for.

use clap::ValueHint;
use secateur_engine::Request;
use secateur_operations::offline_loader;
use secateur_report::text::note_lines;

use crate::error::Result;
use crate::{engine_yaml, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur import flux:clusters/prod > engine.yaml
  secateur import argo:apps > engine.yaml

Save it at the top of the repository. It needs no cluster, and decrypts nothing.")]
pub(crate) struct Args {
    /// flux:PATH for a cluster folder, or argo:PATH for a file or folder of Applications
    #[arg(value_name = "FORMAT:PATH", value_hint = ValueHint::Other)]
    repository: String,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let request = Request::file(&args.repository);
    let imported = offline_loader().import(&request).await?;
    terminal::print_bytes(engine_yaml::imported(&imported).as_bytes())?;
    terminal::say(&note_lines(&imported.notes));
    Ok(())
}
