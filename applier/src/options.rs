//! What a caller decides about a run, and how it follows one.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::{Change, Fingerprint, Plan};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Takes existing objects that no other live engine owns. The Engine's `adopt` does too.
    pub adopt: bool,
    pub approval: Approval,
    pub wait: Wait,
    /// For all waits of the run together. At zero the run looks once and ends with an error that
    /// is [`waiting`](crate::Error::waiting) or [`is_busy`](crate::Error::is_busy); the next
    /// run goes on from there.
    pub timeout: Duration,
    /// Records of this engine's name in another namespace belong to another install.
    pub separate_install: bool,
    /// Refuses to write unless the plan still has the basis of this saved one.
    pub expected: Option<Fingerprint>,
    /// Whether a hook that failed in an earlier run is run again. If not, the run fails as that one
    /// did, and leaves the hook's Job as it is.
    pub retry_hooks: bool,
    pub stop: Stop,
}

/// Ends a run early and cleanly: no new write is sent, and the Lease is released.
#[derive(Clone, Debug, Default)]
pub struct Stop(tokio::sync::watch::Sender<bool>);

impl Stop {
    /// Stops every run that was given a clone of this.
    pub fn stop(&self) {
        self.0.send_replace(true);
    }

    pub fn is_stopped(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn stopped(&self) {
        // The sender is in `self`, so the channel cannot close.
        let _ = self.0.subscribe().wait_for(|stopped| *stopped).await;
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            adopt: false,
            approval: Approval::None,
            wait: Wait::Ready,
            timeout: Duration::from_secs(300),
            separate_install: false,
            expected: None,
            retry_hooks: true,
            stop: Stop::default(),
        }
    }
}

/// What frees held objects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    #[default]
    None,
    /// The plan's prune digest. Any other is an error before any write.
    Digest(String),
    /// [`Outcome::approved`](crate::Outcome::approved) of an earlier run. Pruning part of a set
    /// changes its digest, so a caller that runs again carries the rest over this way.
    Carried(BTreeSet<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wait {
    /// For the release to be ready before pruning, and for what is pruned to be gone.
    Ready,
    /// Only for what order needs: CRDs, hooks, and finalizers that the next delete would strand.
    OnlyForOrder,
    /// On a cluster that runs no pods: for deletes, but not for readiness or hook Jobs.
    NoPods,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Review {
    Proceed,
    /// Proceed, and prune the held objects that an approval can free.
    Approve,
    Abort,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A change was carried out.
    Done(&'a Change),
    /// What `subject` (a component, `prune` or `lease`) waits for, each with the reason. An empty
    /// list ends the wait.
    Waiting { subject: &'a str, on: &'a [String] },
}

pub trait Observer: Send + Sync {
    /// Called before any write, and again if another run came in between. It may block.
    fn review(&self, _plan: &Plan) -> Review {
        Review::Proceed
    }

    fn event(&self, _event: Event<'_>) {}
}

impl Observer for () {}
