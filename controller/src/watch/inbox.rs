//! Collects what has happened to one Engine since its last run began, and wakes it.
//!
//! Many events become a few flags, so a burst causes one run. The controller's own writes come back
//! as events too, and are recognised here, or every run that wrote would cause another.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use kube::core::ObjectMeta;
use tokio::sync::Notify;

use crate::lock;

/// More than any run writes. Past it, the versions are not worth remembering one by one.
const MOST_VERSIONS: usize = 50_000;

/// A hash of an object's UID and `resourceVersion`, by which a write is matched with its event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(u64);

impl Version {
    pub(crate) fn new(uid: &str, resource_version: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        (uid, resource_version).hash(&mut hasher);
        Self(hasher.finish())
    }

    pub(super) fn of(object: &ObjectMeta) -> Self {
        let (uid, version) = (object.uid.as_deref(), object.resource_version.as_deref());
        Self::new(uid.unwrap_or_default(), version.unwrap_or_default())
    }
}

/// One thing that an Engine is told.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Notice {
    /// An object was written, perhaps by us.
    Changed(Version),
    /// What the last run saw no longer holds.
    Stale,
    /// The cluster serves other kinds.
    KindsChanged,
    /// The source has moved, or an Engine that has a say in which commit is taken.
    Pushed,
}

/// The reasons to run that have gathered in an inbox.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Triggers {
    /// An object or an input changed, or a watch may have missed such a change.
    pub(crate) is_stale: bool,
    pub(crate) kinds_changed: bool,
    pub(crate) was_pushed: bool,
}

#[derive(Clone)]
pub(crate) struct Inbox(Arc<Shared>);

struct Shared {
    /// What the Engine's task waits for.
    waker: Arc<Notify>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    triggers: Triggers,
    /// Seen by a watch, and not known to be ours.
    seen: BTreeSet<Version>,
    /// By the last run that wrote.
    written: BTreeSet<Version>,
}

impl Inbox {
    pub(crate) fn new(waker: Arc<Notify>) -> Self {
        Self(Arc::new(Shared {
            waker,
            contents: Mutex::default(),
        }))
    }

    pub(crate) fn put(&self, notice: Notice) {
        let mut contents = lock(&self.0.contents);
        let before = contents.triggers();
        match notice {
            Notice::Changed(version) if contents.written.contains(&version) => {}
            Notice::Changed(version) if contents.seen.len() < MOST_VERSIONS => {
                contents.seen.insert(version);
            }
            Notice::Changed(_) | Notice::Stale => contents.triggers.is_stale = true,
            Notice::KindsChanged => contents.triggers.kinds_changed = true,
            Notice::Pushed => contents.triggers.was_pushed = true,
        }
        if contents.triggers() != before {
            self.wake();
        }
    }

    /// Has the Engine reconciled, which causes no run unless one is due.
    pub(crate) fn wake(&self) {
        self.0.waker.notify_one();
    }

    /// Discounts the events of our own writes, whether they have come already or not.
    pub(crate) fn discount(&self, written: BTreeSet<Version>) {
        let mut contents = lock(&self.0.contents);
        contents.seen.retain(|version| !written.contains(version));
        if !written.is_empty() {
            contents.written = written;
        }
    }

    pub(crate) fn peek(&self) -> Triggers {
        lock(&self.0.contents).triggers()
    }

    /// Whether an object or an input has changed. The other triggers stay for the next run.
    pub(crate) fn take_staleness(&self) -> bool {
        let mut contents = lock(&self.0.contents);
        let is_stale = contents.triggers().is_stale;
        (contents.triggers.is_stale, contents.seen) = Default::default();
        is_stale
    }

    pub(crate) fn take(&self) -> Triggers {
        let mut contents = lock(&self.0.contents);
        let triggers = contents.triggers();
        (contents.triggers, contents.seen) = Default::default();
        triggers
    }
}

impl Contents {
    fn triggers(&self) -> Triggers {
        Triggers {
            is_stale: self.triggers.is_stale || !self.seen.is_empty(),
            ..self.triggers
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_writes_are_discounted_whether_their_events_come_early_or_late() {
        let inbox = Inbox::new(Arc::default());
        let [early, late, foreign] = ["1", "2", "3"].map(|version| Version::new("uid", version));
        inbox.put(Notice::Changed(early));
        inbox.discount([early, late].into());
        inbox.put(Notice::Changed(late));
        assert!(!inbox.peek().is_stale);

        inbox.put(Notice::Changed(foreign));
        inbox.discount([early].into());
        assert!(inbox.take().is_stale);
        assert!(!inbox.peek().is_stale);
    }
}
