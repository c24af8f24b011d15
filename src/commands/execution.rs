//! Carries out a release on one cluster, and reports the outcome.
//!
//! `apply`, `rollback`, `test` and `delete` each prepare an [`Execution`] and run it. `rehearse` calls the applier
//! itself, and uses only the report, [`Executed`].

use std::io::{self, IsTerminal};

use secateur_applier::{Action, Change, Options, Outcome, Target};
use secateur_operations::{Connection, planning};
use secateur_release::Loaded;
use secateur_report::changes::{self, Tense};
use secateur_report::text::{BOLD, clean, clean_lines, count, note_lines};
use serde_json::{Value, json};

use super::plan::Planned;
use crate::arguments::{ClusterArgs, Format};
use crate::error::Result;
use crate::fleet::{Fleet, Report};
use crate::progress::{Consent, Progress};

/// A release that is ready to be applied, with what the loader had to say of it.
pub(super) struct Execution {
    pub(super) loaded: Loaded,
    pub(super) options: Options,
    /// How to run it again, with an approval.
    pub(super) command: String,
}

/// A run that succeeded, or that failed after it had written something.
pub(super) struct Executed {
    pub(super) outcome: Outcome,
    pub(super) notes: Vec<String>,
    pub(super) command: String,
}

/// Runs what `prepare` gives on each cluster, or with `dry_run` shows its plan.
pub(super) async fn on_fleet<F>(
    clusters: &ClusterArgs,
    (dry_run, consent, output): (bool, Consent, Format),
    prepare: impl Fn(Target) -> F,
) -> Result<()>
where
    F: Future<Output = Result<(Connection, Execution)>> + Send + 'static,
{
    if dry_run {
        let preview = |target| {
            let prepared = prepare(target);
            async move {
                let (connection, execution) = prepared.await?;
                execution.preview(&connection).await
            }
        };
        return Fleet::run(clusters, preview).await.conclude(output);
    }
    let run = |target: Target| {
        let prepared = prepare(target.clone());
        async move {
            let (connection, execution) = prepared.await?;
            execution.run(&connection, &target, consent).await
        }
    };
    Fleet::run(clusters, run).await.conclude(output)
}

impl Execution {
    /// What [`run`](Self::run) would do.
    pub(super) async fn preview(self, connection: &Connection) -> Result<Planned> {
        let plan = planning::preview(connection, &self.loaded, &self.options).await?;
        Ok(Planned {
            plan,
            command: Some(self.command),
            compared: None,
        })
    }

    /// A failure before the first write is only an error. After it, the user must also learn what
    /// was done, so the failure is part of the report.
    pub(super) async fn run(
        self,
        connection: &Connection,
        target: &Target,
        consent: Consent,
    ) -> Result<Executed> {
        self.attempt(connection, target, consent)
            .await?
            .reportable()
    }

    /// Like [`run`](Self::run), but any failure of the run itself stays in its outcome.
    pub(super) async fn attempt(
        self,
        connection: &Connection,
        target: &Target,
        consent: Consent,
    ) -> Result<Executed> {
        self.loaded.check(connection).await?;
        let Loaded { release, notes, .. } = self.loaded;
        let progress = Progress::new(target.context.as_deref(), consent);
        let cluster = connection.cluster_for(release.engine());
        let outcome = planning::apply(&cluster, &release, &self.options, &progress).await;
        Ok(Executed {
            outcome,
            notes,
            command: self.command,
        })
    }
}

impl Executed {
    /// Only the error, if the run failed before its first write.
    pub(super) fn reportable(mut self) -> Result<Self> {
        let error = self.outcome.error.take_if(|_| !self.outcome.wrote);
        error.map_or(Ok(self), |error| Err(error.into()))
    }

    /// What was done, what is held, and what needed nothing.
    pub(super) fn changes(&self) -> Vec<&Change> {
        let outcome = &self.outcome;
        let is_idle = |change: &&Change| matches!(change.action, Action::Unchanged | Action::Hold);
        let done = outcome.done.iter().filter(|change| !is_idle(change));
        let held = outcome
            .pending_prune
            .iter()
            .filter(|c| c.action == Action::Hold);
        let planned = outcome.plan.iter().flat_map(|plan| &plan.changes);
        let unchanged = planned.filter(|change| change.action == Action::Unchanged);
        let mut changes: Vec<&Change> = done.chain(held).chain(unchanged).collect();
        changes.sort_by_key(|change| (&change.component, change.action, &change.object));
        changes
    }

    /// The plan's, the run's and the loader's.
    pub(super) fn all_notes(&self) -> Vec<String> {
        let planned = self.outcome.plan.iter().flat_map(|plan| &plan.notes);
        planned
            .chain(&self.outcome.notes)
            .chain(&self.notes)
            .cloned()
            .collect()
    }

    fn still_to_prune(&self) -> Vec<&Change> {
        let pending = self.outcome.pending_prune.iter();
        pending
            .filter(|change| change.action != Action::Hold)
            .collect()
    }
}

impl Report for Executed {
    fn text(&self) -> String {
        let outcome = &self.outcome;
        let mut text = changes::by_component(self.changes());
        for (component, notes) in outcome
            .release_notes
            .iter()
            .filter(|_| io::stdout().is_terminal())
        {
            text += &format!(
                "{BOLD}Notes of {}{BOLD:#}\n{}\n\n",
                clean(component),
                clean_lines(notes.trim())
            );
        }
        text += &note_lines(&self.all_notes());
        // After a failure, "No objects." would read as if the release had none.
        if outcome.error.is_none() || !self.changes().is_empty() {
            text += &(self.summary() + "\n");
        }
        if let pending @ 1.. = self.still_to_prune().len() {
            text += &format!(
                "Not gone yet: {}, which the next run sees to.\n",
                count(pending, "object")
            );
        }
        if let Some(digest) = outcome
            .prune_digest
            .as_ref()
            .filter(|_| outcome.error.is_none())
        {
            text += &changes::approval_hint(&outcome.pending_prune, &self.command, digest);
        }
        text
    }

    fn json(&self) -> Value {
        let (outcome, plan) = (&self.outcome, self.outcome.plan.as_ref());
        json!({
            "engine": plan.map(|plan| &plan.engine),
            "revision": plan.map(|plan| &plan.revision),
            "changes": self.changes(),
            "pendingPrune": outcome.pending_prune,
            "pruneDigest": outcome.prune_digest,
            "components": outcome.components,
            "release": outcome.number,
            "notes": self.all_notes(),
            "error": self.failure(),
        })
    }

    fn summary(&self) -> String {
        changes::summary(self.changes(), Tense::Done)
    }

    fn failure(&self) -> Option<String> {
        self.outcome.error.as_ref().map(ToString::to_string)
    }
}
