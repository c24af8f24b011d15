//! Kubernetes Events about an Engine, each also a line in the log.

use std::time::Duration;

use kube::Resource;
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use tokio::time::Instant;

use crate::deadline::request;
use crate::error::Result;
use crate::service::Service;
use crate::term::Stored;

/// The API server refuses a longer one.
const LONGEST_NOTE: usize = 1024;
/// The same news is not told twice within this time.
const QUIET: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct News {
    kind: EventType,
    reason: &'static str,
    note: String,
}

impl News {
    pub(crate) fn normal(reason: &'static str, note: String) -> Self {
        let (kind, note) = (EventType::Normal, shortened(note, LONGEST_NOTE));
        Self { kind, reason, note }
    }

    pub(crate) fn warning(reason: &'static str, note: String) -> Self {
        let kind = EventType::Warning;
        Self {
            kind,
            ..Self::normal(reason, note)
        }
    }
}

/// The last news of each reason about one Engine.
#[derive(Default)]
pub(crate) struct Journal(Vec<(News, Instant)>);

impl Journal {
    pub(crate) async fn tell(
        &mut self,
        news: News,
        engine: &Stored,
        service: &Service,
    ) -> Result<()> {
        let (name, reason) = (engine.meta().name.as_deref(), news.reason);
        match news.kind {
            EventType::Normal => tracing::info!(engine = name, reason, "{}", news.note),
            EventType::Warning => tracing::warn!(engine = name, reason, "{}", news.note),
        }
        if (self.0.iter()).any(|(told, at)| *told == news && at.elapsed() < QUIET) {
            return Ok(());
        }
        self.0.retain(|(told, _)| told.reason != reason);
        self.0.push((news.clone(), Instant::now()));
        let reporter = Reporter {
            controller: "secateur.dev/controller".to_owned(),
            instance: Some(shortened(service.identity.clone(), 128)),
        };
        let event = Event {
            type_: news.kind,
            reason: reason.to_owned(),
            note: Some(news.note),
            action: "Reconcile".to_owned(),
            secondary: None,
        };
        // A recorder that is kept folds Events of one reason into the first, and drops their notes.
        let recorder = Recorder::new(service.cluster.client(), reporter);
        request(
            "record an Event",
            recorder.publish(&event, &engine.object_ref(&())),
        )
        .await
    }
}

pub(crate) fn shortened(mut text: String, most_bytes: usize) -> String {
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
