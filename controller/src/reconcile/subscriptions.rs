//! The watches and topics that one run of an Engine asked for.
//!
//! The Engine's cache holds them until the next run has made its own. A watch that no Engine asks
//! for any more then ends by itself.

use std::sync::{Arc, Mutex};

use tokio::time::Instant;

use crate::lock;
use crate::watch::{Connection, Inbox, Notice, Route, Topic, Watch, WatchTarget};

pub(super) struct Subscriptions {
    inbox: Inbox,
    /// Before the run's first read.
    began: Instant,
    /// Sorted by topic. A map would take three times the room, for every Engine.
    held: Mutex<Vec<Subscription>>,
}

struct Subscription {
    watch: Option<Arc<Watch>>,
    route: Route,
    _connection: Arc<Connection>,
}

impl Subscriptions {
    pub(super) fn new(inbox: &Inbox) -> Arc<Self> {
        Arc::new(Self {
            inbox: inbox.clone(),
            began: Instant::now(),
            held: Mutex::default(),
        })
    }

    pub(super) fn listen(&self, connection: &Arc<Connection>, topic: Topic) {
        self.hold(connection, topic, None);
    }

    pub(super) fn watch(&self, connection: &Arc<Connection>, target: WatchTarget) {
        let (watch, is_of_kinds) = (connection.watch(&target), target.is_of_kinds());
        self.hold(connection, Topic::Watchers(target), Some(watch.clone()));
        // It began during this run, so it may have missed a change to what the run has read.
        if !is_of_kinds && watch.since().is_some_and(|since| since > self.began) {
            self.inbox.put(Notice::Stale);
        }
    }

    fn hold(&self, connection: &Arc<Connection>, topic: Topic, watch: Option<Arc<Watch>>) {
        let subscription = Subscription {
            watch,
            route: connection.routes.open(topic, &self.inbox),
            _connection: connection.clone(),
        };
        let mut held = lock(&self.held);
        match place_of(&subscription, &held) {
            Ok(same) => held[same] = subscription,
            Err(gap) => {
                held.reserve_exact(1);
                held.insert(gap, subscription);
            }
        }
    }

    /// Keeps the earlier run's subscriptions too, for a run that ended before it knew all of its
    /// own.
    pub(super) fn inherit(&self, earlier: &Self) {
        let inherited = std::mem::take(&mut *lock(&earlier.held));
        let mut held = lock(&self.held);
        for subscription in inherited {
            if let Err(gap) = place_of(&subscription, &held) {
                held.insert(gap, subscription);
            }
        }
    }

    /// Whether a watch is not working, so that only a run can find out what has changed.
    pub(super) fn has_broken_watch(&self) -> bool {
        let held = lock(&self.held);
        let mut watches = held.iter().flat_map(|subscription| &subscription.watch);
        watches.any(|watch| watch.since().is_none())
    }
}

fn place_of(subscription: &Subscription, held: &[Subscription]) -> Result<usize, usize> {
    held.binary_search_by_key(&subscription.route.topic(), |it| it.route.topic())
}
