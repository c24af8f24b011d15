//! `secateur why`: which engine, component, template and revision made an object, or why it is held
//! or kept.

use std::sync::Arc;

use secateur_applier::{Explanation, Target};
use secateur_operations::{Connection, history};
use secateur_report::text::{BOLD, clean, columns, count};
use serde_json::{Value, json};

use crate::arguments::{ClusterArgs, Format};
use crate::error::Result;
use crate::fleet::{Fleet, Report};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur why deployment/storefront
  secateur why pvc/orders -n shop")]
pub(crate) struct Args {
    /// The object, with its kind spelt as for kubectl
    #[arg(value_name = "KIND/NAME", value_parser = object)]
    object: (String, String),
    /// Its namespace [default: any]
    #[arg(long, short, value_name = "NAMESPACE")]
    namespace: Option<String>,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    clusters: ClusterArgs,
}

struct Explained(Vec<Explanation>);

fn object(text: &str) -> Result<(String, String), &'static str> {
    let parts = text
        .split_once('/')
        .filter(|(kind, name)| !kind.is_empty() && !name.is_empty() && !name.contains('/'));
    let (kind, name) = parts
        .ok_or("give a kind and a name, such as deployment/web; the namespace goes after -n")?;
    Ok((kind.to_owned(), name.to_owned()))
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let args = Arc::new(args);
    let fleet = Fleet::run(&args.clusters, |target| on_cluster(args.clone(), target)).await;
    fleet.conclude(args.output)
}

async fn on_cluster(args: Arc<Args>, target: Target) -> Result<Explained> {
    let (cluster, (kind, name)) = (Connection::open(&target).await?.home, &args.object);
    Ok(Explained(
        history::why(&cluster, kind, name, args.namespace.as_deref()).await?,
    ))
}

fn paragraph(it: &Explanation) -> String {
    let rows = history::facts(it)
        .into_iter()
        .map(|(name, fact)| [format!("{name}:"), clean(&fact)]);
    format!(
        "{BOLD}{}{BOLD:#}\n{}",
        clean(&it.object.to_string()),
        columns("  ", rows)
    )
}

impl Report for Explained {
    fn text(&self) -> String {
        Vec::from_iter(self.0.iter().map(paragraph)).join("\n")
    }

    fn json(&self) -> Value {
        json!({"objects": self.0})
    }

    fn summary(&self) -> String {
        count(self.0.len(), "object") + "."
    }
}
