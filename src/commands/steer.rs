//! `secateur reconcile`, `suspend` and `resume`: ask an Engine's controller, and wait for its answer.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use secateur_applier::{Cluster, Target};
use secateur_crds::Engine;
use secateur_operations::engines::{self, Verdict};
pub(crate) use secateur_operations::steering::Request;
use secateur_operations::{Connection, steering};
use secateur_report::text::{clean, clean_lines};
use serde_json::{Value, json};

use crate::arguments::{ClusterArgs, EngineArgs, Format, SourceArgs, duration};
use crate::error::{Error, Result};
use crate::fleet::{Fleet, Report};
use crate::terminal::{say_line, short};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The name of an Engine on the cluster, or its file
    #[arg(value_name = "ENGINE")]
    engine: std::path::PathBuf,
    /// Do not wait for the controller's answer
    #[arg(long)]
    no_wait: bool,
    /// How long to wait for it
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: Duration,
    /// The form of the output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    pub(super) output: Format,
    #[command(flatten)]
    pub(super) clusters: ClusterArgs,
}

/// The controller's answer, or the request if that was not waited for.
pub(super) struct Answer {
    pub(super) verdict: Verdict,
    pub(super) failure: Option<String>,
}

impl Args {
    pub(super) async fn find(&self, target: &Target) -> Result<(Cluster, Engine)> {
        let overrides = SourceArgs {
            revision: None,
            source: None,
        };
        let engine = EngineArgs {
            file: self.engine.clone(),
            overrides,
        };
        if let Some(name) = engine.name() {
            let (connection, stored) = Connection::open_with(name, target).await?;
            return Ok((connection.home, stored));
        }
        let connection = Connection::open(target).await?;
        let name = connection
            .engine_as_known(&engine.request(None))
            .await?
            .0
            .name_any();
        let missing = || {
            Error::Message(format!(
                "the cluster has no Engine {name}, so no controller runs it; `secateur apply` applies the file"
            ))
        };
        let stored = engines::find(&connection.home, &name)
            .await?
            .ok_or_else(missing)?;
        Ok((connection.home, stored))
    }

    /// The Engine once the controller has answered what it was `asked`, or `None` with `--no-wait`.
    pub(super) async fn answer(
        &self,
        cluster: &Cluster,
        asked: &Engine,
        is_done: fn(&Engine) -> bool,
    ) -> Result<Option<Engine>> {
        if self.no_wait {
            return Ok(None);
        }
        let answered = engines::answer(cluster, asked, self.timeout, is_done, say_line);
        Ok(Some(answered.await?))
    }
}

pub(crate) async fn run(args: Args, request: Request) -> Result<()> {
    let args = Arc::new(args);
    let each = |target| on_cluster(args.clone(), request, target);
    Fleet::run(&args.clusters, each).await.conclude(args.output)
}

async fn on_cluster(args: Arc<Args>, request: Request, target: Target) -> Result<Answer> {
    let (cluster, engine) = args.find(&target).await?;
    let asked = steering::steer(&cluster, &engine, request).await?;
    let answered = args.answer(&cluster, &asked, |_| true).await?;
    let mut answer = Answer::of(&engine, answered.as_ref());
    answer
        .failure
        .take_if(|_| request == Request::Suspend && answer.verdict.state == "Suspended");
    Ok(answer)
}

impl Answer {
    pub(super) fn of(engine: &Engine, answered: Option<&Engine>) -> Self {
        let mut verdict = Verdict::of(answered.unwrap_or(engine));
        let has_failed = answered.is_some() && !verdict.ready;
        if answered.is_none() {
            (verdict.ready, verdict.state) = (false, "Pending".to_owned());
            "the controller was asked".clone_into(&mut verdict.message);
        }
        let failure = has_failed.then(|| format!("Engine {} is not ready", verdict.name));
        Self { verdict, failure }
    }
}

impl Report for Answer {
    fn text(&self) -> String {
        format!("{}: {}\n", clean(&self.verdict.name), self.summary())
    }

    fn json(&self) -> Value {
        json!(self.verdict)
    }

    fn summary(&self) -> String {
        let Verdict {
            message,
            revision,
            ready,
            ..
        } = &self.verdict;
        let revision = revision.as_ref().filter(|_| *ready);
        clean_lines(&revision.map_or(message.clone(), |it| {
            format!("{message} (revision {})", short(it))
        }))
    }

    fn failure(&self) -> Option<String> {
        self.failure.clone()
    }
}
