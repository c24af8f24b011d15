//! Moves an Engine's notifications along between its runs.
//!
//! One is sent only once the status lists it, and leaves the status once it was accepted. So a new
//! leader sends exactly those that are left.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::sleep;

use super::events::EngineEvent;
use super::{Context, Reconciler};

const GLANCE: Duration = Duration::from_millis(20);

impl Reconciler<'_> {
    pub(super) fn dispatch(&mut self) {
        let cache = &mut *self.cache;
        if let (Ok(engine), None) = (&cache.resource.stored().0, cache.unpublished) {
            cache
                .outbox
                .dispatch(engine, &self.context.courier, &cache.inbox);
        }
    }

    /// Writes the status at once, since a run that follows can take long.
    pub(super) async fn take_receipts(&mut self) {
        let Some(warnings) = self.cache.outbox.collect(&self.context.replica.metrics) else {
            return;
        };
        self.publish_if_due().await;
        for warning in warnings {
            Box::pin(self.record(EngineEvent::warning("NotificationFailed", warning))).await;
        }
    }
}

/// Waits for the attempts that are under way and stores how they ended, so that the next leader
/// does not repeat them. The caller limits the time.
pub(crate) async fn finish_notifying(context: &Context) {
    let finish = context.caches().into_iter().map(async |cache| {
        let cache = &mut *cache.lock().await;
        let mut reconciler = Reconciler { context, cache };
        while reconciler.cache.outbox.is_under_way() {
            sleep(GLANCE).await;
            Box::pin(reconciler.take_receipts()).await;
        }
    });
    join_all(finish).await;
}
