//! What one run of an Engine asked to hear of. Holding it keeps those routes and watches open.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use tokio::time::Instant;

use crate::connection::Connection;
use crate::lock;
use crate::watch::{Address, Inbox, Notice, Route, Subject, Watch};

pub(super) struct Interests {
    inbox: Inbox,
    /// Before the run's first read.
    began: Instant,
    held: Mutex<BTreeMap<Address, Interest>>,
}

struct Interest {
    watch: Option<Arc<Watch>>,
    _route: Route,
    _connection: Arc<Connection>,
}

impl Interests {
    pub(super) fn new(inbox: &Inbox) -> Arc<Self> {
        Arc::new(Self {
            inbox: inbox.clone(),
            began: Instant::now(),
            held: Mutex::default(),
        })
    }

    pub(super) fn listen(&self, connection: &Arc<Connection>, address: Address) {
        self.hold(connection, address, None);
    }

    pub(super) fn watch(&self, connection: &Arc<Connection>, subject: Subject) {
        let (watch, is_of_kinds) = (connection.watch(&subject), subject.is_of_kinds());
        self.hold(connection, Address::Watchers(subject), Some(watch.clone()));
        // It began during this run, so it may have missed a change to what the run has read.
        if !is_of_kinds && watch.since().is_some_and(|since| since > self.began) {
            self.inbox.put(Notice::Stale);
        }
    }

    fn hold(&self, connection: &Arc<Connection>, address: Address, watch: Option<Arc<Watch>>) {
        let interest = Interest {
            watch,
            _route: connection.routes.open(address.clone(), &self.inbox),
            _connection: connection.clone(),
        };
        lock(&self.held).insert(address, interest);
    }

    /// For a run that did not come far enough to know all of its own.
    pub(super) fn inherit(&self, earlier: &Self) {
        let mut held = std::mem::take(&mut *lock(&earlier.held));
        let mut own = lock(&self.held);
        held.append(&mut own);
        *own = held;
    }

    /// Whether a watch is not working, so that only a run can find out what has changed.
    pub(super) fn is_blind(&self) -> bool {
        let held = lock(&self.held);
        let mut watches = held.values().flat_map(|interest| &interest.watch);
        watches.any(|watch| watch.since().is_none())
    }
}
