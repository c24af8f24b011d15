//! `secateur approve`: shows what an Engine's controller holds, asks, and lets it be deleted.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use kube::ResourceExt;
use secateur_applier::Target;
use secateur_crds::{Engine, PendingPrune};
use secateur_operations::engines::Verdict;
use secateur_operations::steering::{self, held};
use secateur_report::text::{clean, columns, count};

use super::steer::{self, Answer};
use crate::error::{Error, Result};
use crate::fleet::Fleet;
use crate::{progress, terminal};

#[derive(clap::Args)]
#[group(id = "approval")]
#[command(after_help = "\
Examples:
  secateur approve shop
  secateur approve shop --digest 3f2a9c0d41b7e6a85c1d9e07b2f4a613")]
pub(crate) struct Args {
    #[command(flatten)]
    request: steer::Args,
    /// Approve the set that has this digest and no other, without asking
    #[arg(long, value_name = "DIGEST")]
    digest: Option<String>,
    /// Approve whatever is held, without asking
    #[arg(long, short, conflicts_with = "digest")]
    yes: bool,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let args = Arc::new(args);
    let each = |target| on_cluster(args.clone(), target);
    Fleet::run(&args.request.clusters, each)
        .await
        .conclude(args.request.output)
}

pub(super) fn lines<'a>(pending: impl IntoIterator<Item = &'a PendingPrune>) -> String {
    let row = |it: &PendingPrune| {
        let place = it
            .namespace
            .as_ref()
            .map_or(String::new(), |it| format!("{it}/"));
        let object = format!("{} {place}{}", it.kind, it.name);
        [&it.action, &it.component, &object, &it.reason].map(|it| clean(it))
    };
    columns("  ", pending.into_iter().map(row))
}

async fn on_cluster(args: Arc<Args>, target: Target) -> Result<Answer> {
    let (cluster, engine) = args.request.find(&target).await?;
    steering::refuse_if_suspended(&engine)?;
    let Some(digest) = args.digest.clone().or(steering::listed_digest(&engine)) else {
        let mut answer = Answer::of(&engine, None);
        answer.verdict = Verdict::of(&engine);
        "nothing is held".clone_into(&mut answer.verdict.message);
        return Ok(answer);
    };
    steering::check_approval(&engine, &digest)?;
    let shown = held(&engine);
    confirm(&args, &engine, &digest)?;
    let asked = steering::approve(&cluster, &engine, &digest).await?;
    let is_spent = |engine: &Engine| steering::approval(engine).is_none();
    let answered = args.request.answer(&cluster, &asked, is_spent).await?;
    let mut answer = Answer::of(&engine, answered.as_ref());
    let identity = |it: &PendingPrune| (it.kind.clone(), it.namespace.clone(), it.name.clone());
    let left = answered.iter().flat_map(held);
    let left = lines(left.filter(|it| shown.iter().any(|shown| identity(shown) == identity(it))));
    if !left.is_empty() {
        answer.failure = Some(format!(
            "these are still held, since no approval frees them or the set changed meanwhile:\n{left}"
        ));
    } else if answered.is_some() {
        // The approval has done its work, also where the Engine waits after a rollback.
        answer
            .failure
            .take_if(|_| answer.verdict.state == "RolledBack");
    }
    Ok(answer)
}

fn confirm(args: &Args, engine: &Engine, digest: &str) -> Result<()> {
    let (name, held) = (&engine.name_any(), held(engine));
    let mut list = format!(
        "Engine {} holds:\n{}",
        clean(name),
        lines(held.iter().copied())
    );
    if steering::is_cut_off(engine) {
        list += &format!(
            "The status lists no more, and the approval covers any others too. `secateur plan {}` shows all.\n",
            clean(name)
        );
    }
    if args.yes || args.digest.is_some() {
        terminal::say(&list);
        return Ok(());
    }
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        terminal::say(&list);
        return Err(Error::Message(format!(
            "nothing was approved, since there is no terminal to ask on; to approve this set, pass --digest {digest}"
        )));
    }
    let question = format!("{list}Delete {}? [y/N] ", count(held.len(), "object"));
    match tokio::task::block_in_place(|| progress::ask(&question)).as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::Message("nothing was approved".to_owned())),
    }
}
