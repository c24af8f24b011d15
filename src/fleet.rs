//! Runs one command on each cluster that `--context` names, and prints the results together.
//!
//! A command supplies the work for one cluster and a [`Report`] of its result. One cluster is a
//! fleet of one, which is printed without headings or the `clusters` list of JSON.

use futures::{StreamExt, stream};
use secateur_applier::Target;
use secateur_report::text::{BOLD, clean, columns};
use serde_json::{Value, json};

use crate::arguments::{ClusterArgs, Format};
use crate::error::{Error, Result};
use crate::terminal;

/// What a command has to say about one cluster.
pub(crate) trait Report: Send + 'static {
    fn text(&self) -> String;
    fn json(&self) -> Value;
    /// One line, for the summary of a fleet.
    fn summary(&self) -> String;
    /// Why a run that has something to report failed all the same.
    fn failure(&self) -> Option<String> {
        None
    }
}

/// What a command gave on one cluster. `context` is empty if none was named.
pub(crate) struct ClusterResult<T> {
    pub(crate) context: String,
    pub(crate) result: Result<T>,
}

/// The results of a run, in the order of the contexts. There is at least one.
pub(crate) struct Fleet<T>(pub(crate) Vec<ClusterResult<T>>);

impl<T: Report> Fleet<T> {
    /// A failure on one cluster does not stop the others.
    pub(crate) async fn run<F>(clusters: &ClusterArgs, each: impl Fn(Target) -> F) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let runs = clusters
            .targets()
            .into_iter()
            .enumerate()
            .map(|(index, target)| {
                let context = target.context.clone().unwrap_or_default();
                let run = each(target);
                async move {
                    let result = tokio::spawn(run).await.unwrap_or_else(|e| Err(e.into()));
                    (index, ClusterResult { context, result })
                }
            });
        let mut results: Vec<_> = stream::iter(runs)
            .buffer_unordered(clusters.parallel.into())
            .collect()
            .await;
        results.sort_by_key(|(index, _)| *index);
        Self(results.into_iter().map(|(_, cluster)| cluster).collect())
    }

    /// For a command that uses no cluster of the user's.
    pub(crate) fn of_one(report: T) -> Self {
        Self(vec![ClusterResult {
            context: String::new(),
            result: Ok(report),
        }])
    }

    /// Leaves out the clusters that gave an error.
    pub(crate) fn reports(&self) -> impl Iterator<Item = &T> {
        self.0
            .iter()
            .filter_map(|cluster| cluster.result.as_ref().ok())
    }

    /// Errors are left to [`Self::verdict`], so a single cluster that gave one prints nothing here.
    pub(crate) fn print(&self, format: Format) -> Result<()> {
        let only = match &self.0[..] {
            [cluster] => Some(&cluster.result),
            _ => None,
        };
        match (only, format) {
            (Some(Err(_)), _) => Ok(()),
            (Some(Ok(report)), Format::Text) => terminal::print(&report.text()),
            (Some(Ok(report)), Format::Json) => terminal::print_json(&report.json()),
            (None, Format::Text) => terminal::print(&self.text()),
            (None, Format::Json) => {
                let clusters: Vec<Value> = self.0.iter().map(ClusterResult::json).collect();
                terminal::print_json(&json!({"clusters": clusters}))
            }
        }
    }

    /// Prints the results, then gives the verdict.
    pub(crate) fn conclude(&self, format: Format) -> Result<()> {
        self.print(format)?;
        self.verdict()
    }

    /// An error if the run failed on any cluster.
    pub(crate) fn verdict(&self) -> Result<()> {
        let failures = self
            .0
            .iter()
            .filter_map(|it| Some((&it.context, it.failure()?)));
        let mut failures: Vec<_> = failures.collect();
        if failures.is_empty() {
            return Ok(());
        }
        if self.0.len() == 1 {
            return Err(Error::Message(failures.remove(0).1));
        }
        let mut message = format!("{} of {} clusters failed", failures.len(), self.0.len());
        for (context, failure) in failures {
            message += &format!("\n{context}: {failure}");
        }
        Err(Error::Message(message))
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for ClusterResult { context, result } in &self.0 {
            if let Ok(report) = result {
                text += &format!(
                    "{BOLD}== {} =={BOLD:#}\n{}\n",
                    clean(context),
                    report.text()
                );
            }
        }
        text += &format!("{BOLD}== {} clusters =={BOLD:#}\n", self.0.len());
        let row = |cluster: &ClusterResult<T>| match (&cluster.result, cluster.failure()) {
            (Ok(report), None) => [clean(&cluster.context), report.summary()],
            _ => [clean(&cluster.context), "failed".to_owned()],
        };
        text + &columns("", self.0.iter().map(row))
    }
}

impl<T: Report> ClusterResult<T> {
    fn failure(&self) -> Option<String> {
        match &self.result {
            Ok(report) => report.failure(),
            Err(error) => Some(error.to_string()),
        }
    }

    fn json(&self) -> Value {
        let mut entry = self
            .result
            .as_ref()
            .map_or_else(|_| json!({}), Report::json);
        entry["context"] = self.context.as_str().into();
        if let Some(failure) = self.failure() {
            entry["error"] = failure.into();
        }
        entry
    }
}
