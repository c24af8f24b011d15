//! Records Kubernetes Events about an Engine, and writes each to the log as well.
//!
//! A failing Engine says the same thing at every retry, so repeats are held back from the cluster.

use std::time::Duration;

use kube::Resource;
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use tokio::time::Instant;

use crate::deadline::request;
use crate::error::Result;
use crate::replica::Replica;
use crate::stored::StoredEngine;

/// The API server refuses a longer one.
const LONGEST_NOTE: usize = 1024;
/// The same Event is not recorded twice within this time.
const QUIET: Duration = Duration::from_secs(600);

/// An Event that is still to be recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct EngineEvent {
    kind: EventType,
    pub(super) reason: &'static str,
    pub(super) note: String,
}

impl EngineEvent {
    pub(super) fn normal(reason: &'static str, note: String) -> Self {
        let (kind, note) = (EventType::Normal, shortened(note, LONGEST_NOTE));
        Self { kind, reason, note }
    }

    pub(super) fn warning(reason: &'static str, note: String) -> Self {
        let kind = EventType::Warning;
        Self {
            kind,
            ..Self::normal(reason, note)
        }
    }
}

/// The last Event of each reason about one Engine, and when it was recorded.
#[derive(Default)]
pub(super) struct EventLog(Vec<(EngineEvent, Instant)>);

impl EventLog {
    pub(super) async fn record(
        &mut self,
        event: EngineEvent,
        engine: &StoredEngine,
        replica: &Replica,
    ) -> Result<()> {
        let (name, reason) = (engine.meta().name.as_deref(), event.reason);
        match event.kind {
            EventType::Normal => tracing::info!(engine = name, reason, "{}", event.note),
            EventType::Warning => tracing::warn!(engine = name, reason, "{}", event.note),
        }
        if (self.0.iter()).any(|(told, at)| *told == event && at.elapsed() < QUIET) {
            return Ok(());
        }
        self.0.retain(|(told, _)| told.reason != reason);
        self.0.reserve_exact(1);
        self.0.push((event.clone(), Instant::now()));
        let reporter = Reporter {
            controller: "secateur.dev/controller".to_owned(),
            instance: Some(shortened(replica.identity.clone(), 128)),
        };
        let published = Event {
            type_: event.kind,
            reason: reason.to_owned(),
            note: Some(event.note),
            action: "Reconcile".to_owned(),
            secondary: None,
        };
        // A recorder that is kept folds Events of one reason into the first, and drops their notes.
        let recorder = Recorder::new(replica.cluster.client(), reporter);
        request(
            "record an Event",
            recorder.publish(&published, &engine.object_ref(&())),
        )
        .await
    }
}

pub(super) fn shortened(mut text: String, most_bytes: usize) -> String {
    const CUT: &str = "...";
    if text.len() > most_bytes {
        text.truncate(text.floor_char_boundary(most_bytes - CUT.len()));
        text += CUT;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_letters() {
        assert_eq!(shortened("ééééé".into(), 8), "éé...");
        assert_eq!(shortened("éééé".into(), 8), "éééé");
    }
}
