//! Keeps a watch going through errors, with a backoff. The watches on Engines, on their objects and
//! on pushes are all made here.

use std::fmt::Debug;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use kube::runtime::watcher::{self, Config, Event, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use crate::backoff::Backoff;
use crate::error::describe;
use crate::metrics::Metrics;

const UNREACHABLE: Backoff = Backoff {
    first: Duration::from_millis(200),
    longest: Duration::from_secs(3),
};
const REFUSED: Backoff = Backoff {
    first: Duration::from_millis(200),
    longest: Duration::from_secs(30),
};
/// Longer than any pause: errors this far apart are not in a row.
const CALM: Duration = Duration::from_secs(60);
/// A page is held in memory whole.
const PAGE: u32 = 250;

/// Events may be missed from here until the next [`Event::InitDone`].
pub(crate) struct Broken;

/// After any error it lists again. kube's watcher would resume instead, and then never get past a
/// server that refuses its `resourceVersion` outright, as one with a restored etcd does.
pub(crate) fn follow<K>(
    api: Api<K>,
    config: Config,
    metrics: &Metrics,
) -> impl Stream<Item = Result<Event<K>, Broken>> + Send + use<K>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let (counter, path) = (metrics.watch_errors.clone(), api.resource_url().to_owned());
    let (mut streak, config) = (Streak::default(), config.page_size(PAGE));
    let mut next = move |error: Option<&watcher::Error>| {
        let pause = error.map_or(Duration::ZERO, |error| {
            let (code, text) = explain(error);
            if code == Some(410) {
                tracing::debug!(path, "the watch expired");
            } else {
                counter.inc();
                tracing::warn!(path, "cannot watch: {text}");
            }
            streak.pause(code)
        });
        let events = watcher(api.clone(), config.clone());
        stream::once(sleep(pause))
            .filter_map(async |()| None)
            .chain(events)
            .boxed()
    };
    stream::unfold((next(None), next), |(mut events, mut next)| async move {
        let event = events.next().await?.map_err(|error| {
            events = next(Some(&error));
            Broken
        });
        Some((event, (events, next)))
    })
}

#[derive(Default)]
struct Streak {
    outages: u32,
    refusals: u32,
    last: Option<Instant>,
}

impl Streak {
    fn pause(&mut self, code: Option<u16>) -> Duration {
        if self.last.is_some_and(|last| last.elapsed() > CALM) {
            *self = Self::default();
        }
        self.last = Some(Instant::now());
        let (backoff, count) = match code {
            Some(_) => (REFUSED, &mut self.refusals),
            None => (UNREACHABLE, &mut self.outages),
        };
        *count = count.saturating_add(1);
        backoff.after(*count)
    }
}

/// The server's status code, if it answered, and what went wrong.
fn explain(error: &watcher::Error) -> (Option<u16>, String) {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(cause) | WatchStartFailed(cause) | WatchFailed(cause) => match cause {
            kube::Error::Api(status) => (Some(status.code), describe(cause)),
            _ => (None, describe(cause)),
        },
        WatchError(status) => (Some(status.code), status.message.clone()),
        other => (None, other.to_string()),
    }
}
