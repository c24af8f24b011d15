//! Whose turn it is. Each lane has its own places, so neither a rollout nor a crowd of failing
//! Engines holds up a repair.

use std::num::NonZeroU16;
use std::time::Duration;

use prometheus::{Histogram, IntGauge};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::metrics::{Metrics, Share};

/// A run that takes longer is probably waiting for a server, and gives up its place.
const SLOW: Duration = Duration::from_secs(2);
const MOST_SLOW_RUNS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    /// A watch saw a change.
    Repair,
    /// The Engine changed, or its source may have.
    Release,
    /// The last run failed.
    Retry,
}

pub(crate) struct Lanes {
    repair: Queue,
    release: Queue,
    retry: Queue,
    slow: Semaphore,
}

struct Queue {
    places: Semaphore,
    depth: IntGauge,
    seconds: Histogram,
}

pub(crate) struct Place<'a> {
    permit: Option<SemaphorePermit<'a>>,
    slow: &'a Semaphore,
}

impl Lanes {
    pub(crate) fn new(concurrency: NonZeroU16, metrics: &Metrics) -> Self {
        let queue = |name, places| Queue {
            places: Semaphore::new(places),
            depth: metrics.queue_depth.with_label_values(&[name]),
            seconds: metrics.queue_seconds.with_label_values(&[name]),
        };
        let all = usize::from(concurrency.get());
        Self {
            repair: queue("repair", all.div_ceil(2)),
            release: queue("release", all),
            retry: queue("retry", all.div_ceil(2)),
            slow: Semaphore::new(MOST_SLOW_RUNS),
        }
    }

    pub(crate) async fn enter(&self, lane: Lane) -> Place<'_> {
        let queue = match lane {
            Lane::Repair => &self.repair,
            Lane::Release => &self.release,
            Lane::Retry => &self.retry,
        };
        let _waiting = (Share::of(&queue.depth, 1), queue.seconds.start_timer());
        Place {
            permit: queue.places.acquire().await.ok(),
            slow: &self.slow,
        }
    }
}

impl Place<'_> {
    pub(crate) async fn hold_for<F: Future + Unpin>(self, mut work: F) -> F::Output {
        let step_aside = async {
            tokio::time::sleep(SLOW).await;
            self.slow.acquire().await
        };
        tokio::select! {
            output = &mut work => output,
            _aside = step_aside => {
                drop(self.permit);
                work.await
            }
        }
    }
}
