//! One Engine's notifications, from when they are queued until a receiver has accepted them.
//!
//! Each receiver has a queue and a backoff of its own, so a dead one holds up no other.

use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use secateur_crds::{Engine, Notification, Receiver, ReceiverStatus};
use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::time::Instant;

use super::delivery::{Courier, Receipts};
use super::{News, payload};
use crate::backoff::Backoff;
use crate::metrics::Metrics;
use crate::watch::Inbox;

const RETRY: Backoff = Backoff {
    first: Duration::from_secs(1),
    longest: Duration::from_secs(300),
};
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// The status has to fit into the Engine, however long a receiver is down.
const MOST_PENDING: usize = 20;
const OLDEST: SignedDuration = SignedDuration::from_hours(24);

#[derive(Default)]
pub(crate) struct Outbox(Vec<Queue>);

#[derive(Default)]
struct Queue {
    status: ReceiverStatus,
    under_way: Option<oneshot::Receiver<Receipts>>,
    /// How many attempts in a row have failed, and when to make the next.
    failed: Option<(u32, Instant)>,
}

impl Outbox {
    /// Carries on from what an earlier leader stored.
    pub(crate) fn after(stored: &[ReceiverStatus]) -> Self {
        let queue = |status: &ReceiverStatus| Queue {
            status: status.clone(),
            ..Queue::default()
        };
        Self(stored.iter().map(queue).collect())
    }

    pub(crate) fn status(&self) -> Vec<ReceiverStatus> {
        self.0.iter().map(|it| it.status.clone()).collect()
    }

    /// Queues what is news to each of `receivers`, and forgets any other receiver.
    pub(crate) fn add(&mut self, receivers: &[Receiver], news: &News, metrics: &Metrics) {
        let mut former = std::mem::take(&mut self.0);
        for receiver in receivers {
            let label = receiver.label();
            let known = former.iter().position(|it| it.status.receiver == label);
            let mut queue = known.map(|at| former.swap_remove(at)).unwrap_or_default();
            let status = &mut queue.status;
            status.receiver = label;
            let is_wanted = |it: &Notification| {
                receiver.wants(it.event) && payload::suits(receiver.service, it)
            };
            status.pending.extend(
                news.for_receiver(&mut status.announced)
                    .into_iter()
                    .filter(is_wanted),
            );
            while status.pending.len() > MOST_PENDING {
                status.pending.remove(least_missed(&status.pending));
                count(metrics, "dropped");
            }
            self.0.push(queue);
        }
    }

    /// Starts an attempt for each receiver that is due one.
    pub(crate) fn dispatch(&mut self, engine: &Engine, courier: &Courier, inbox: &Inbox) {
        let now = Instant::now();
        for queue in self
            .0
            .iter_mut()
            .filter(|it| it.due(now).is_some_and(|at| at <= now))
        {
            match engine
                .spec
                .notify
                .iter()
                .find(|it| it.label() == queue.status.receiver)
            {
                Some(receiver) => {
                    let pending = queue.status.pending.clone();
                    queue.under_way = Some(courier.start(engine, receiver, pending, inbox.clone()));
                }
                None => queue.status.pending.clear(),
            }
        }
    }

    /// When a failed attempt is to be made again.
    pub(crate) fn next_retry(&self) -> Option<Instant> {
        let now = Instant::now();
        let waiting = self.0.iter().filter(|it| it.failed.is_some());
        waiting.filter_map(|it| it.due(now)).min()
    }

    pub(crate) fn is_under_way(&self) -> bool {
        self.0.iter().any(|it| it.under_way.is_some())
    }

    /// Takes in the attempts that have ended. `None` if none has, and else what to warn of.
    pub(crate) fn collect(&mut self, metrics: &Metrics) -> Option<Vec<String>> {
        let mut warnings = None;
        for queue in &mut self.0 {
            let receipts = match queue.under_way.as_mut().map(oneshot::Receiver::try_recv) {
                None | Some(Err(TryRecvError::Empty)) => continue,
                Some(ended) => ended.unwrap_or_default(),
            };
            warnings
                .get_or_insert_with(Vec::new)
                .extend(queue.settle(receipts, metrics));
        }
        warnings
    }
}

impl Queue {
    fn due(&self, now: Instant) -> Option<Instant> {
        let has_work = self.under_way.is_none() && !self.status.pending.is_empty();
        has_work.then(|| self.failed.map_or(now, |(_, at)| at))
    }

    /// Gives a warning, unless it is the same as at the last attempt.
    fn settle(&mut self, receipts: Receipts, metrics: &Metrics) -> Option<String> {
        let failures = self
            .failed
            .take()
            .map_or(1, |(count, _)| count.saturating_add(1));
        let (status, mut error) = (&mut self.status, None);
        self.under_way = None;
        for (id, result) in receipts {
            match &result {
                Ok(()) => count(metrics, "sent"),
                Err(failure) if failure.is_final() => {
                    count(metrics, "dropped");
                    error = Some(format!("{failure}, so a notification was dropped"));
                }
                Err(failure) => {
                    count(metrics, "failed");
                    error = Some(failure.to_string());
                    let asked = failure
                        .retry_after()
                        .unwrap_or_default()
                        .min(LONGEST_RETRY_AFTER);
                    self.failed =
                        Some((failures, Instant::now() + RETRY.after(failures).max(asked)));
                    let is_old =
                        |it: &mut Notification| Timestamp::now().duration_since(it.time.0) > OLDEST;
                    status
                        .pending
                        .extract_if(.., is_old)
                        .for_each(|_| count(metrics, "dropped"));
                    continue;
                }
            }
            status.pending.retain(|it| it.id != id);
        }
        let is_new = std::mem::replace(&mut status.error, error.clone()) != error;
        error
            .filter(|_| is_new)
            .map(|it| format!("cannot notify {}: {it}", status.receiver))
    }
}

/// The oldest, except that a run of repairs must not push out a failure or a hold.
fn least_missed(pending: &[Notification]) -> usize {
    let is_repair = |it: &Notification| it.event == secateur_crds::Occasion::DriftRepaired;
    pending.iter().position(is_repair).unwrap_or(0)
}

fn count(metrics: &Metrics, result: &str) {
    metrics.notifications.with_label_values(&[result]).inc();
}

#[cfg(test)]
mod tests {
    use secateur_crds::Occasion;
    use serde_json::json;

    use super::super::failure::Failure;
    use super::*;

    fn outbox_of(occasions: &[Occasion], metrics: &Metrics) -> Outbox {
        let receiver = json!([{"type": "Slack", "secretRef": {"name": "chat"}}]);
        let receivers: Vec<Receiver> = serde_json::from_value(receiver).unwrap();
        let changes = occasions.iter().map(|it| (*it, String::new())).collect();
        let mut outbox = Outbox::default();
        outbox.add(
            &receivers,
            &News {
                changes,
                ..News::default()
            },
            metrics,
        );
        outbox
    }

    #[test]
    fn full_queue_gives_up_repairs_first() {
        let occasions = [&[Occasion::Pruned][..], &[Occasion::DriftRepaired; 30]].concat();
        let pending = &outbox_of(&occasions, &Metrics::new().unwrap()).status()[0].pending;
        assert_eq!(
            (pending.len(), pending[0].event),
            (MOST_PENDING, Occasion::Pruned)
        );
    }

    #[test]
    fn answer_decides_whether_and_when_it_is_tried_again() {
        let metrics = Metrics::new().unwrap();
        for (status, asked, expected) in [
            (500, None, Some(0..=1)),
            (401, None, Some(0..=1)),
            (429, Some(60), Some(50..=60)),
            (429, Some(u64::MAX), Some(3500..=3600)),
            (422, None, None),
        ] {
            let mut outbox = outbox_of(&[Occasion::Pruned], &metrics);
            let id = outbox.status()[0].pending[0].id.clone();
            let failure = Failure::Answer {
                status,
                retry_after: asked.map(Duration::from_secs),
            };
            assert!(
                outbox.0[0]
                    .settle(vec![(id, Err(failure))], &metrics)
                    .is_some()
            );
            let wait = outbox
                .next_retry()
                .map(|at| (at - Instant::now()).as_secs());
            assert_eq!(wait.is_some(), expected.is_some(), "{status}");
            assert!(
                expected
                    .zip(wait)
                    .is_none_or(|(range, wait)| range.contains(&wait)),
                "{status}"
            );
        }
    }
}
