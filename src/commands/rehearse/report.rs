//! What a rehearsal found, as text and JSON, and whether that fails the command.
//!
//! A refused write always does, and so does a rollout that does not end. Leaked objects and a
//! second run that writes do only with `--strict`.

use secateur_applier::{Action, Change, Object, Outcome};
use secateur_operations::Sides;
use secateur_report::changes;
use secateur_report::text::{clean, columns, count, note_lines};
use serde_json::{Value, json};

use crate::commands::execution::Executed;
use crate::fleet::Report;

const NOT_TRIED: &str =
    "readiness, hook Jobs, webhooks and aggregated APIs, because no pod runs in the sandbox";
const NOT_TRIED_WITH_PODS: &str =
    "images, probes, operators, webhooks and aggregated APIs, because pods are only simulated";

/// All that the report needs from the sandbox.
pub(super) struct Rehearsal {
    pub(super) compared: Sides,
    pub(super) server: String,
    /// How many objects the old release has.
    pub(super) installed: usize,
    pub(super) stand_ins: Vec<String>,
    /// What `--like` took from the real cluster, and what it could not.
    pub(super) copied: Option<String>,
    pub(super) not_copied: Vec<String>,
    pub(super) upgrade: Executed,
    /// `None` when the upgrade failed.
    pub(super) second: Option<Outcome>,
    pub(super) leaked: Vec<Object>,
    /// The pods that kept a run from ending, each with the reason.
    pub(super) stuck: Vec<String>,
    pub(super) has_pods: bool,
    pub(super) is_strict: bool,
}

impl Rehearsal {
    fn is_quiet(&self) -> Option<bool> {
        (self.second.as_ref()).map(|second| !second.wrote && second.error.is_none())
    }

    fn not_tried(&self) -> &'static str {
        if self.has_pods {
            NOT_TRIED_WITH_PODS
        } else {
            NOT_TRIED
        }
    }

    fn repeated(&self) -> Vec<&Change> {
        let done = self.second.iter().flat_map(|second| &second.done);
        done.filter(|change| change.action != Action::Unchanged)
            .collect()
    }

    fn refusal(&self) -> Option<String> {
        let again = || {
            Some(format!(
                "in the second run, {}",
                self.second.as_ref()?.error.as_ref()?
            ))
        };
        self.upgrade.failure().or_else(again)
    }

    /// Each title with its lines.
    fn verdicts(&self) -> Vec<(&'static str, Vec<String>)> {
        let (objects, server) = (count(self.installed, "object"), &self.server);
        let refusal = self.refusal().unwrap_or_default();
        let mut verdicts = vec![
            (
                "Installed",
                vec![format!("{objects} on Kubernetes {server}")],
            ),
            ("Upgrade", vec![self.summary()]),
            ("Refused", lines_or(refusal.lines(), "nothing")),
            ("Stuck", self.stuck.clone()),
        ];
        if let Some(is_quiet) = self.is_quiet() {
            let again = self.repeated().into_iter();
            let again = again.map(|change| format!("{} {} again", change.action, change.object));
            let otherwise = if is_quiet {
                "wrote nothing"
            } else {
                "was not quiet"
            };
            verdicts.push(("Leaked", lines_or(&self.leaked, "nothing")));
            verdicts.push(("Second run", lines_or(again, otherwise)));
        }
        verdicts.push(("Stand-ins", self.stand_ins.clone()));
        verdicts.push(("Copied", Vec::from_iter(self.copied.clone())));
        verdicts.push(("Not copied", self.not_copied.clone()));
        verdicts.push(("Not tried", vec![self.not_tried().to_owned()]));
        verdicts
    }
}

fn lines_or(lines: impl IntoIterator<Item = impl ToString>, otherwise: &str) -> Vec<String> {
    let lines: Vec<_> = lines.into_iter().map(|line| line.to_string()).collect();
    if lines.is_empty() {
        vec![otherwise.to_owned()]
    } else {
        lines
    }
}

impl Report for Rehearsal {
    fn text(&self) -> String {
        let rows = self.verdicts().into_iter().flat_map(|(title, lines)| {
            let titles = [title].into_iter().chain(std::iter::repeat(""));
            titles
                .zip(lines)
                .map(|(title, line)| [title, &line].map(clean))
        });
        changes::by_component(self.upgrade.changes())
            + &note_lines(&self.upgrade.all_notes())
            + &columns("", rows)
    }

    fn json(&self) -> Value {
        json!({
            "compared": self.compared,
            "kubernetesVersion": self.server,
            "installed": self.installed,
            "changes": self.upgrade.changes(),
            "refused": self.refusal(),
            "stuck": self.stuck,
            "leaked": self.leaked,
            "secondRunQuiet": self.is_quiet(),
            "secondRunChanges": self.repeated(),
            "standIns": self.stand_ins,
            "copied": self.copied,
            "notCopied": self.not_copied,
            "notTried": self.not_tried(),
            "notes": self.upgrade.all_notes(),
        })
    }

    fn summary(&self) -> String {
        self.upgrade.summary()
    }

    fn failure(&self) -> Option<String> {
        let failure = match self.refusal() {
            Some(refusal) => format!(
                "the upgrade failed: {}",
                refusal.lines().next().unwrap_or_default()
            ),
            None if !self.is_strict => return None,
            None if !self.leaked.is_empty() => {
                format!(
                    "{} leaked; `secateur bridge` computes what prunes them",
                    count(self.leaked.len(), "object")
                )
            }
            None if self.is_quiet() == Some(false) => "a second run wrote again".to_owned(),
            None => return None,
        };
        Some(failure)
    }
}
