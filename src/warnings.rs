//! Shows what a fetch worked around, such as a cached copy that stood in for a server.
//!
//! The source crate reports these through `tracing`, which drops them unless someone listens.

use std::fmt::Debug;

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::terminal;

/// Other libraries stay silent: they quote the bodies of requests, Secrets included.
pub(crate) fn of_sources(level: Level) -> Targets {
    Targets::new().with_target("secateur_source", level.min(Level::WARN))
}

/// For every command but the controller, which has a log.
pub(crate) fn show() {
    tracing_subscriber::registry()
        .with(of_sources(Level::WARN))
        .with(Stderr)
        .init();
}

struct Stderr;

impl<S: Subscriber> Layer<S> for Stderr {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "message" {
                terminal::say_line(&format!("warning: {value:?}"));
            }
        });
    }
}
