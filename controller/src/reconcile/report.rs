//! Builds the status of an Engine from the way its last run ended.
//!
//! The report is kept, so that `resource` can write it again without another run if the write fails
//! or someone overwrites it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use secateur_applier::{Action, Change, Class, Outcome};
use secateur_crds::{EngineStatus, PendingPrune};

use super::events::shortened;
use super::schedule::Request;
use crate::error::Error;
use crate::error_type::ErrorType;
use crate::metrics::{GaugeShare, Metrics};

const LONGEST_MESSAGE: usize = 4096;
/// The reason while a rollback stands in for the source's release.
pub(super) const ROLLED_BACK: &str = "RolledBack";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    Progressing,
    /// Trying again may help.
    Failing,
    /// Someone has to act.
    Stalled,
    Suspended,
}

impl State {
    pub(super) fn register(metrics: &Metrics) {
        use State::{Failing, Progressing, Ready, Stalled, Suspended};
        for state in [Ready, Progressing, Failing, Stalled, Suspended] {
            metrics.engines.with_label_values(&[state.label()]);
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Progressing => "progressing",
            Self::Failing => "failing",
            Self::Stalled => "stalled",
            Self::Suspended => "suspended",
        }
    }

    /// The `Ready`, `Reconciling` and `Stalled` conditions.
    fn conditions(self) -> [&'static str; 3] {
        match self {
            Self::Ready => ["True", "False", "False"],
            Self::Progressing | Self::Failing => ["False", "True", "False"],
            Self::Stalled => ["False", "False", "True"],
            Self::Suspended => ["Unknown", "False", "False"],
        }
    }
}

/// The state, reason and message that all three conditions are made from.
pub(super) struct Verdict {
    pub(super) state: State,
    pub(super) reason: &'static str,
    pub(super) message: String,
}

impl Verdict {
    pub(super) fn new(state: State, reason: &'static str, message: impl ToString) -> Self {
        Self {
            state,
            reason,
            message: shortened(message.to_string(), LONGEST_MESSAGE),
        }
    }

    /// The same verdict, with a remark after its message.
    pub(super) fn adding(mut self, remark: Option<String>) -> Self {
        if let Some(remark) = remark {
            self.message = format!("{}; {}", self.message, shortened(remark, LONGEST_MESSAGE));
        }
        self
    }

    pub(super) fn of_error(error: &Error) -> Self {
        let (state, reason) = match error.error_type() {
            ErrorType::Unavailable => (State::Failing, "SourceUnavailable"),
            ErrorType::Class(Class::Invalid) => (State::Stalled, "Invalid"),
            ErrorType::Class(Class::AlreadyExists) => (State::Stalled, "AlreadyExists"),
            ErrorType::Class(Class::NotFound) => (State::Failing, "NotFound"),
            ErrorType::Class(Class::Conflict) => (State::Failing, "Conflict"),
            ErrorType::Class(Class::Timeout) => (State::Failing, "Timeout"),
            ErrorType::Class(Class::Forbidden) => (State::Failing, "Forbidden"),
            ErrorType::Class(Class::RateLimited) => (State::Failing, "RateLimited"),
            ErrorType::Class(Class::Internal) => (State::Failing, "Failed"),
        };
        Self::new(state, reason, error)
    }
}

pub(super) struct Report {
    verdict: Verdict,
    /// Without conditions.
    facts: EngineStatus,
}

/// What an outcome adds to a status.
pub(super) fn facts(outcome: &Outcome, revision: Option<String>) -> EngineStatus {
    let mut components = outcome.components.clone();
    for component in &mut components {
        let message = component.message.take();
        component.message = message.map(|text| shortened(text, LONGEST_MESSAGE));
    }
    EngineStatus {
        revision,
        components,
        pending_prune: outcome
            .pending_prune
            .iter()
            .take(EngineStatus::MOST_PENDING)
            .map(pending)
            .collect(),
        prune_digest: outcome.prune_digest.clone(),
        ..EngineStatus::default()
    }
}

fn pending(change: &Change) -> PendingPrune {
    let object = change.object.clone();
    PendingPrune {
        component: change.component.clone(),
        action: change.action.to_string(),
        reason: change.reason.clone(),
        api_version: object.api_version,
        kind: object.kind,
        namespace: Some(object.namespace).filter(|namespace| !namespace.is_empty()),
        name: object.name,
    }
}

pub(super) fn held(outcome: &Outcome) -> impl Iterator<Item = &Change> {
    (outcome.pending_prune.iter()).filter(|change| change.action == Action::Hold)
}

impl Report {
    pub(super) fn new(verdict: Verdict, request: &Request, facts: EngineStatus) -> Self {
        let facts = EngineStatus {
            conditions: Vec::new(),
            observed_generation: request.generation,
            last_handled_reconcile: request.reconcile.clone(),
            ..facts
        };
        Self { verdict, facts }
    }

    pub(super) fn into_facts(self) -> EngineStatus {
        self.facts
    }

    pub(super) fn gauge_shares(&self, held: usize, metrics: &Metrics) -> Vec<GaugeShare> {
        let engines = metrics
            .engines
            .with_label_values(&[self.verdict.state.label()]);
        vec![
            GaugeShare::of(&engines, 1),
            GaugeShare::of(&metrics.held, held),
        ]
    }

    /// A condition that has not turned keeps its time, so an unchanged status is equal to `stored`.
    pub(super) fn status(&self, stored: Option<&EngineStatus>) -> EngineStatus {
        let kinds = ["Ready", "Reconciling", "Stalled"].into_iter();
        let conditions = kinds
            .zip(self.verdict.state.conditions())
            .map(|(kind, status)| {
                let mut earlier = stored.into_iter().flat_map(|stored| &stored.conditions);
                let same =
                    earlier.find(|earlier| earlier.type_ == kind && earlier.status == status);
                let since = same.map(|same| same.last_transition_time.clone());
                let says_why = kind == "Ready" || status == "True";
                Condition {
                    type_: kind.to_owned(),
                    status: status.to_owned(),
                    reason: self.verdict.reason.to_owned(),
                    message: if says_why {
                        self.verdict.message.clone()
                    } else {
                        String::new()
                    },
                    observed_generation: self.facts.observed_generation,
                    last_transition_time: since.unwrap_or_else(|| Time(Timestamp::now())),
                }
            });
        EngineStatus {
            conditions: conditions.collect(),
            ..self.facts.clone()
        }
    }
}
