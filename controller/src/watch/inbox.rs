//! What has happened to an Engine since its last run began.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use kube::core::ObjectMeta;
use kube::runtime::reflector::ObjectRef;

use crate::lock;
use crate::term::{Stored, Waker};

/// More than any run writes. Past it, the versions are not worth remembering one by one.
const MOST_VERSIONS: usize = 50_000;

/// One state of one object.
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

#[derive(Clone, Copy, Debug)]
pub(crate) enum Notice {
    /// An object was written, perhaps by us.
    Changed(Version),
    /// What the last run saw no longer holds.
    Stale,
    /// The cluster serves other kinds.
    KindsChanged,
    /// The source has moved.
    Pushed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mail {
    pub(crate) is_stale: bool,
    pub(crate) kinds_changed: bool,
    pub(crate) was_pushed: bool,
}

#[derive(Clone)]
pub(crate) struct Inbox(Arc<Shared>);

struct Shared {
    engine: ObjectRef<Stored>,
    waker: Waker,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    mail: Mail,
    /// Seen by a watch, and not known to be ours.
    seen: BTreeSet<Version>,
    /// By the last run that wrote.
    written: BTreeSet<Version>,
}

impl Inbox {
    pub(crate) fn new(engine: ObjectRef<Stored>, waker: Waker) -> Self {
        Self(Arc::new(Shared {
            engine,
            waker,
            contents: Mutex::default(),
        }))
    }

    pub(crate) fn put(&self, notice: Notice) {
        let mut contents = lock(&self.0.contents);
        let before = contents.mail();
        match notice {
            Notice::Changed(version) if contents.written.contains(&version) => {}
            Notice::Changed(version) if contents.seen.len() < MOST_VERSIONS => {
                contents.seen.insert(version);
            }
            Notice::Changed(_) | Notice::Stale => contents.mail.is_stale = true,
            Notice::KindsChanged => contents.mail.kinds_changed = true,
            Notice::Pushed => contents.mail.was_pushed = true,
        }
        if contents.mail() != before {
            // Nobody listens once the term has ended.
            let _ = self.0.waker.unbounded_send(self.0.engine.clone());
        }
    }

    /// Discounts the events of our own writes, whether they have come already or not.
    pub(crate) fn discount(&self, written: BTreeSet<Version>) {
        let mut contents = lock(&self.0.contents);
        contents.seen.retain(|version| !written.contains(version));
        if !written.is_empty() {
            contents.written = written;
        }
    }

    pub(crate) fn peek(&self) -> Mail {
        lock(&self.0.contents).mail()
    }

    pub(crate) fn take(&self) -> Mail {
        let mut contents = lock(&self.0.contents);
        let mail = contents.mail();
        (contents.mail, contents.seen) = Default::default();
        mail
    }
}

impl Contents {
    fn mail(&self) -> Mail {
        Mail {
            is_stale: self.mail.is_stale || !self.seen.is_empty(),
            ..self.mail
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_writes_are_discounted_whether_their_events_come_early_or_late() {
        let inbox = Inbox::new(
            ObjectRef::new("shop"),
            futures::channel::mpsc::unbounded().0,
        );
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
