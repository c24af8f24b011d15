//! Gives each Engine a task, which reconciles it when it is woken or when its next run is due.
//!
//! kube has a controller loop for this. But each time one reconcile ends, that loop polls all the
//! others, so with thousands waiting for a lane it costs as much as the work itself.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use kube::runtime::reflector::store::Writer;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::timeout_at;

use crate::reconcile::{Context, reconcile};
use crate::stored::StoredEngine;

/// Returns when the context has been stopped and every run has ended, or when a task has panicked.
pub(super) async fn reconcile_all(context: Arc<Context>, writer: Writer<StoredEngine>) {
    let mut changes = pin!(context.clone().changes(writer));
    let mut tasks = Tasks::default();
    loop {
        tokio::select! {
            biased;
            () = context.stop.stopped() => break,
            Some(ended) = tasks.running.join_next() => {
                let Ok(name) = ended else { return };
                tasks.wakers.remove(&name);
                // Another Engine may have taken the name while the task was ending.
                tasks.wake(name, &context);
            }
            Some(name) = changes.next() => tasks.wake(name, &context),
        }
    }
    tasks.wakers.values().for_each(|waker| waker.notify_one());
    while tasks.running.join_next().await.is_some() {}
}

/// One for each name and not each UID, so that an Engine which is deleted and made again never
/// runs beside its predecessor.
#[derive(Default)]
struct Tasks {
    wakers: HashMap<String, Arc<Notify>>,
    running: JoinSet<String>,
}

impl Tasks {
    fn wake(&mut self, name: String, context: &Arc<Context>) {
        if let Some(waker) = self.wakers.get(&name) {
            waker.notify_one();
        } else if context.named(&name).is_some() {
            let waker = Arc::<Notify>::default();
            self.wakers.insert(name.clone(), waker.clone());
            self.running.spawn(attend(name, waker, context.clone()));
        }
    }
}

/// Gives the name back once no Engine has it.
async fn attend(name: String, waker: Arc<Notify>, context: Arc<Context>) -> String {
    while !context.stop.is_stopped()
        && let Some(engine) = context.named(&name)
    {
        // Boxed, so that an Engine at rest does not keep the memory of a reconcile.
        match Box::pin(reconcile(engine, &waker, &context)).await {
            Some(due) => drop(timeout_at(due, waker.notified()).await),
            None => waker.notified().await,
        }
    }
    name
}
