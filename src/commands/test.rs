//! `secateur test`: runs the test hooks of the release that is installed.
//!
//! They come from its snapshot, so they match what is running whatever the source has come to say.
//! An install that has no snapshot is rendered from its source.

use std::sync::Arc;
use std::time::Duration;

use secateur_applier::{Outcome, Target, TestResult};
use secateur_operations::Connection;
use secateur_release::Loaded;
use secateur_report::text::{GREEN, RED, clean, clean_lines, columns, count};
use serde_json::{Value, json};

use super::execution::Execution;
use crate::arguments::{InspectArgs, OwnershipArgs, duration};
use crate::error::Result;
use crate::fleet::{Fleet, Report};
use crate::progress::Consent;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur test shop
  secateur test engine.yaml --only storefront")]
pub(crate) struct Args {
    #[command(flatten)]
    inspect: InspectArgs,
    /// Test only this component; repeat it for several
    #[arg(long, value_name = "COMPONENT", value_delimiter = ',')]
    only: Vec<String>,
    /// How long all tests together may take
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: Duration,
    /// Take over test objects that exist and that no other engine owns, such as Helm's
    #[arg(long)]
    adopt: bool,
}

struct Tested(Outcome);

pub(crate) async fn run(args: Args) -> Result<()> {
    let args = Arc::new(args);
    let fleet = Fleet::run(&args.inspect.clusters, |target| {
        on_cluster(args.clone(), target)
    })
    .await;
    fleet.conclude(args.inspect.output)
}

async fn on_cluster(args: Arc<Args>, target: Target) -> Result<Tested> {
    let (connection, request) = Connection::open_for(&args.inspect.engine, &target).await?;
    let (engine, _) = connection.engine_as_known(&request).await?;
    let cluster = connection.cluster_for(&engine);
    let mut release = match secateur_applier::installed(&cluster, &engine).await? {
        Some(release) => release,
        None => {
            secateur_release::load(&connection.loader(), &request)
                .await?
                .release
        }
    };
    release.is_test = true;
    let mut options = OwnershipArgs {
        adopt: args.adopt,
        separate_install: true,
    }
    .options();
    options.timeout = args.timeout;
    options.scope.only = args.only.iter().cloned().collect();
    let loaded = Loaded::unconditional(release, Vec::new());
    let execution = Execution {
        loaded,
        options,
        command: String::new(),
    };
    Ok(Tested(
        execution
            .run(&connection, &target, Consent::Given)
            .await?
            .outcome,
    ))
}

fn row(test: &TestResult) -> [String; 4] {
    let (style, word) = if test.failure.is_some() {
        (RED, "failed")
    } else {
        (GREEN, "passed")
    };
    [
        format!("{style}{word}{style:#}"),
        clean(&test.component),
        clean(&test.object.to_string()),
        clean(test.failure.as_deref().unwrap_or_default()),
    ]
}

impl Report for Tested {
    fn text(&self) -> String {
        let mut text = columns("", self.0.tests.iter().map(row));
        for test in self.0.tests.iter().filter(|it| !it.log.is_empty()) {
            text += &clean_lines(&format!("\nThe log of {}:\n{}", test.object, test.log));
            text += "\n\n";
        }
        if self.0.error.is_none() {
            text += &(self.summary() + "\n");
        }
        text
    }

    fn json(&self) -> Value {
        json!({"tests": self.0.tests, "error": self.failure()})
    }

    fn summary(&self) -> String {
        match self.0.tests.len() {
            0 => "The installed charts have no test hooks.".to_owned(),
            tests => format!("{} passed.", count(tests, "test")),
        }
    }

    fn failure(&self) -> Option<String> {
        self.0.error.as_ref().map(ToString::to_string)
    }
}
