//! Waits until objects reach a `Goal`, such as ready or gone.
//!
//! The components of a run share one watch for each kind and namespace. An object that no watch
//! shows is polled instead, so a user who may not list its kind can still wait.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::future::{select_all, try_join_all};
use secateur_cluster::{Feed, Form, Resource, Selector, View};
use secateur_inventory::{ObjectId, kinds};
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep, sleep_until};

use super::Executor;
use super::goal::{Goal, Target};
use crate::Event;
use crate::error::{Fault, Result};
use crate::health::{Health, claims, pods};

/// How often an object is read that no watch shows, as for a user who may not list it.
const POLL: Duration = Duration::from_secs(1);
/// The pause after an event, so that a burst of them is handled in one look.
const SETTLE: Duration = Duration::from_millis(20);
/// The least time allowed for a CRD to be established, even with a timeout of zero. The API server
/// does that itself, so it is quick, and the objects of that kind cannot be applied before.
const CRD_PATIENCE: Duration = Duration::from_secs(30);

/// Of how many workloads the pods are asked, when a wait runs out of time.
const EXPLAINED: usize = 10;

type FeedKey = (Arc<Resource>, Option<String>, Selector);

/// The watches that this run has started.
#[derive(Default)]
pub(super) struct Feeds(Mutex<BTreeMap<FeedKey, Feed>>);

/// A target that has not reached its goal yet.
struct Awaited {
    target: Target,
    view: Receiver<View>,
    why: String,
    /// `why` before redaction. It is kept so that thousands of unchanged reasons are not searched
    /// for secrets at every event.
    unredacted: String,
}

impl Executor<'_> {
    /// Waits until every target has reached the goal, one has failed, or the time is up.
    pub(super) async fn wait(
        &self,
        subject: &str,
        targets: Vec<Target>,
        goal: Goal<'_>,
    ) -> Result<()> {
        self.wait_and_tell(subject, targets, goal, &|_| ()).await
    }

    /// Like `wait`, and calls `reached` for each target as it gets there, even if others never do.
    pub(super) async fn wait_and_tell(
        &self,
        subject: &str,
        targets: Vec<Target>,
        goal: Goal<'_>,
        reached: &(dyn Fn(&ObjectId) + Sync),
    ) -> Result<()> {
        let idle = targets.iter().map(|it| self.is_idle_claim(it, goal));
        let idle = try_join_all(Vec::from_iter(idle)).await?;
        let mut awaited = Vec::new();
        for (target, is_idle) in targets.into_iter().zip(idle) {
            if is_idle {
                reached(&target.id);
            } else {
                awaited.push(self.follow(target, goal));
            }
        }
        for Awaited { view, .. } in &mut awaited {
            // If the feed has ended, the object is read instead.
            let _ = view
                .wait_for(|view| view.is_listed || view.failure.is_some())
                .await;
        }
        let deadline = match goal {
            Goal::Established => self.execution.deadline.max(Instant::now() + CRD_PATIENCE),
            _ => self.execution.deadline,
        };
        let (mut next_poll, mut shown) = (Instant::now(), Vec::new());
        let result = loop {
            let may_poll = Instant::now() >= next_poll;
            if may_poll {
                next_poll = Instant::now() + POLL;
            }
            if let Err(error) = self
                .look(subject, &mut awaited, goal, may_poll, reached)
                .await
            {
                break Err(error);
            }
            let waiting: Vec<_> = awaited
                .iter()
                .map(|a| format!("{}: {}", a.target.id, a.why))
                .collect();
            let is_cut_short =
                self.failure.is_stopped() || self.execution.options.stop.is_stopped();
            if waiting.is_empty() {
                break Ok(());
            } else if Instant::now() >= deadline || is_cut_short {
                let options = self.execution.options;
                let is_final = !is_cut_short && (options.is_overdue || !options.timeout.is_zero());
                let mut waiting = waiting;
                for (line, item) in waiting.iter_mut().zip(&awaited).take(EXPLAINED) {
                    if is_final && matches!(goal, Goal::Ready(_) | Goal::Finished) {
                        *line = self.explained(&item.target, line).await;
                    }
                }
                break Err(Fault::NotReady {
                    what: goal.timed_out(subject),
                    waiting,
                }
                .into());
            } else if waiting != shown {
                self.execution.observer.event(Event::Waiting {
                    subject,
                    on: &waiting,
                });
                shown = waiting;
            }
            self.next_change(&mut awaited, next_poll.min(deadline))
                .await;
        };
        if shown.is_empty() {
            return result;
        }
        self.execution
            .observer
            .event(Event::Waiting { subject, on: &[] });
        result?;
        // The wait may have been long, so check that the Lease is still ours.
        self.execution.lock.confirm().await
    }

    /// `why` the target has not got there, with what its pods say.
    async fn explained(&self, target: &Target, why: &str) -> String {
        match self
            .client
            .get(&target.resource, &target.id, Form::Whole)
            .await
        {
            Ok(Some(live)) => pods::explained(&self.client, &target.id, &live.body, why).await,
            // The wait's own error is the one to report.
            Ok(None) | Err(_) => why.to_owned(),
        }
    }

    /// Starts a watch that shows the target, or joins one that is running.
    fn follow(&self, target: Target, goal: Goal) -> Awaited {
        let selector = match goal {
            // A CRD is watched by name, since all of an engine's together can be tens of megabytes.
            _ if target.id.kind.pair() == kinds::CRD => {
                Selector::Field("metadata.name", target.id.name.clone())
            }
            Goal::CleanedUp => Selector::Field("metadata.name", target.id.name.clone()),
            _ => Selector::Labels(self.owner.selector()),
        };
        let key = (
            target.resource.clone(),
            target.id.namespace.clone(),
            selector,
        );
        let mut feeds = self.feeds.0.lock().unwrap_or_else(PoisonError::into_inner);
        let feed = feeds
            .entry(key)
            .or_insert_with_key(|(resource, namespace, selector)| {
                Feed::start(
                    &self.client,
                    resource,
                    namespace.as_deref(),
                    selector.clone(),
                )
            });
        Awaited {
            target,
            view: feed.view.clone(),
            why: "it has not been seen yet".to_owned(),
            unredacted: String::new(),
        }
    }

    /// Whether the target is a volume claim that no pod uses yet, and that needs one to be bound.
    async fn is_idle_claim(&self, target: &Target, goal: Goal<'_>) -> Result<bool> {
        if !matches!(goal, Goal::Ready(checks) if claims::is_claim(&target.id, checks)) {
            return Ok(false);
        }
        match self
            .client
            .get(&target.resource, &target.id, Form::Whole)
            .await?
        {
            Some(live) => Ok(claims::awaits_consumer(&self.client, &live.body).await?),
            None => Ok(false),
        }
    }

    /// Drops from `awaited` what has reached the goal.
    async fn look(
        &self,
        subject: &str,
        awaited: &mut Vec<Awaited>,
        goal: Goal<'_>,
        may_poll: bool,
        reached: &(dyn Fn(&ObjectId) + Sync),
    ) -> Result<()> {
        let mut looks = Vec::new();
        for Awaited { target, view, .. } in awaited.iter_mut() {
            let view = view.borrow_and_update();
            let may_read = may_poll || view.deleted.contains_key(&target.uid);
            looks.push(self.health(target, goal, target.in_view(&view, goal), may_read));
        }
        let healths = try_join_all(looks).await?;
        for (mut item, health) in std::mem::take(awaited).into_iter().zip(healths) {
            match health {
                Some(Health::Ready) => {
                    reached(&item.target.id);
                    continue;
                }
                Some(Health::Failed(reason)) => {
                    let (component, reason) =
                        (subject.to_owned(), self.client.redactor().text(&reason));
                    let reason = self.explained(&item.target, &reason).await;
                    return Err(Fault::Failed {
                        component,
                        id: item.target.id,
                        reason,
                    }
                    .into());
                }
                Some(Health::Waiting(why)) if why != item.unredacted => {
                    item.why = self.client.redactor().text(&why);
                    item.unredacted = why;
                }
                Some(Health::Waiting(_)) | None => {}
            }
            awaited.push(item);
        }
        Ok(())
    }

    /// The target's health by its watch, or else by a read. `None` if neither is to be had yet.
    async fn health(
        &self,
        target: &Target,
        goal: Goal<'_>,
        in_view: Option<Health>,
        may_read: bool,
    ) -> Result<Option<Health>> {
        let awaits_job = matches!(goal, Goal::Ready(_)) && target.id.kind.pair() == kinds::JOB;
        let health = match in_view {
            Some(health) => health,
            None if !may_read => return Ok(None),
            None => {
                let live = self
                    .client
                    .get(&target.resource, &target.id, Form::Whole)
                    .await?;
                // Whether that is all right depends on the Job's TTL, which `jobs` looks at.
                if awaits_job && live.is_none() {
                    self.progress().vanished_jobs.insert(target.id.clone());
                    return Ok(Some(Health::Ready));
                }
                goal.of(target, live.as_ref())
            }
        };
        if awaits_job {
            self.note_job(&target.id, &health);
        }
        Ok(Some(health))
    }

    async fn next_change(&self, awaited: &mut [Awaited], at_latest: Instant) {
        let mut views: Vec<&mut Receiver<View>> = Vec::new();
        for Awaited { view, .. } in awaited {
            if !views.iter().any(|other| other.same_channel(view)) {
                views.push(view);
            }
        }
        let mut changes = Vec::new();
        for view in views {
            changes.push(Box::pin(changed(view)));
        }
        tokio::select! {
            _ = select_all(changes) => sleep(SETTLE).await,
            () = sleep_until(at_latest) => {}
            () = self.failure.stopped() => {}
            () = self.execution.options.stop.stopped() => {}
        }
    }
}

/// Waits for the view to change. If its feed has ended this never returns, since returning at once
/// would make the caller spin.
async fn changed(view: &mut Receiver<View>) {
    if view.changed().await.is_err() {
        std::future::pending().await
    }
}
