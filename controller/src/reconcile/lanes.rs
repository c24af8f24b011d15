//! Limits how many Engines run at once.
//!
//! A due run queues in one of three lanes, each with its own slots, so neither a rollout of many
//! Engines nor a crowd of failing ones delays the repair of drift.

use std::num::NonZeroU16;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use prometheus::{Histogram, IntGauge};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::metrics::{GaugeShare, Metrics};

/// A run that takes longer is probably waiting for a server. It moves to a separate pool if that
/// has room, which frees its slot for the next Engine.
const SLOW: Duration = Duration::from_secs(2);
const MOST_SLOW_RUNS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    /// A watch saw a change.
    Repair,
    /// The Engine changed, or its source may have.
    Release,
    /// The last run failed.
    Retry,
}

pub(super) struct Lanes {
    repair: Queue,
    release: Queue,
    retry: Queue,
    slow: Semaphore,
    /// Few, because when our own API server is the slow one, more runs would only swamp it.
    slow_here: Semaphore,
}

struct Queue {
    slots: Semaphore,
    depth: IntGauge,
    seconds: Histogram,
}

/// Permission to run.
pub(super) struct Slot<'a> {
    permit: Option<SemaphorePermit<'a>>,
    lanes: &'a Lanes,
}

impl Lanes {
    pub(super) fn new(concurrency: NonZeroU16, metrics: &Metrics) -> Self {
        let queue = |name, slots| Queue {
            slots: Semaphore::new(slots),
            depth: metrics.queue_depth.with_label_values(&[name]),
            seconds: metrics.queue_seconds.with_label_values(&[name]),
        };
        let all = usize::from(concurrency.get());
        Self {
            repair: queue("repair", all.div_ceil(2)),
            release: queue("release", all),
            retry: queue("retry", all.div_ceil(2)),
            slow: Semaphore::new(MOST_SLOW_RUNS),
            slow_here: Semaphore::new(all.div_ceil(2)),
        }
    }

    pub(super) async fn enter(&self, lane: Lane) -> Slot<'_> {
        let queue = match lane {
            Lane::Repair => &self.repair,
            Lane::Release => &self.release,
            Lane::Retry => &self.retry,
        };
        let _waiting = (GaugeShare::of(&queue.depth, 1), queue.seconds.start_timer());
        Slot {
            permit: queue.slots.acquire().await.ok(),
            lanes: self,
        }
    }
}

impl Slot<'_> {
    /// Runs `work`, and gives the slot up if it turns out slow. `is_on_own_cluster` is set once the
    /// work has got past its source to the controller's own cluster, and picks the pool that it
    /// moves to.
    pub(super) async fn hold_for<F: Future + Unpin>(
        self,
        mut work: F,
        is_on_own_cluster: &AtomicBool,
    ) -> F::Output {
        let step_aside = async {
            tokio::time::sleep(SLOW).await;
            if is_on_own_cluster.load(Ordering::Relaxed) {
                self.lanes.slow_here.acquire().await
            } else {
                self.lanes.slow.acquire().await
            }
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

#[cfg(test)]
mod tests {
    use futures::future::{join_all, pending};

    use super::*;

    #[tokio::test]
    async fn slow_api_server_is_not_sent_ever_more_runs() {
        let lanes = Lanes::new(NonZeroU16::new(8).unwrap(), &Metrics::new().unwrap());
        let is_on_own_cluster = AtomicBool::new(true);
        let run = async |_| {
            let slot = lanes.enter(Lane::Release).await;
            slot.hold_for(pending::<()>(), &is_on_own_cluster).await;
        };
        let some_step_aside = async {
            while !(1..=100 - 8 - 4).contains(&lanes.release.depth.get()) {
                tokio::time::sleep(SLOW / 20).await;
            }
            (
                lanes.slow_here.available_permits(),
                lanes.slow.available_permits(),
            )
        };
        tokio::select! {
            biased;
            _ = join_all((0..100).map(run)) => unreachable!(),
            room = tokio::time::timeout(SLOW * 60, some_step_aside) => assert_eq!(room, Ok((0, MOST_SLOW_RUNS))),
        }
    }
}
