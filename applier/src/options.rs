//! What a caller decides about a run, and how it follows the run's progress.
//!
//! [`Options`] go into [`plan`](crate::plan()) and [`apply`](crate::apply). An [`Observer`] is
//! called back during an apply, to review the plan and to show progress.

use std::collections::BTreeSet;
use std::time::Duration;

use secateur_release::{Rejected, RenderCache, Scope};

use crate::{Change, Fingerprint, Object, Plan};

/// The settings of one run. Start from [`Options::default`] and change the fields that matter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Take over existing objects that no other live engine owns. The Engine's `spec.adopt` has the
    /// same effect.
    pub adopt: bool,
    /// Which held deletes may go ahead.
    pub approval: Approval,
    /// What the run waits for.
    pub wait: Wait,
    /// Whether the programs that the release installs really run. If not, as on a simulated node, no
    /// custom resource is awaited, nor a kind that one of them would register.
    pub has_operators: bool,
    /// The time allowed for all waits of the run together.
    ///
    /// At zero the run does not block on a rollout. It does what it can and ends with an error that
    /// is [`waiting`](crate::Error::waiting) or [`is_busy`](crate::Error::is_busy), and the next
    /// run goes on from there.
    pub timeout: Duration,
    /// Treat records of this engine's name in another namespace as a different install. Otherwise
    /// they are taken as a sign that `targetNamespace` was changed, and a first install is refused.
    pub separate_install: bool,
    /// The fingerprint of a saved plan. An apply writes nothing unless its own plan has the same
    /// one.
    pub expected: Option<Fingerprint>,
    /// Whether a hook that failed in an earlier run is run again. If not, the run fails as that one
    /// did, and leaves the hook's Job as it is.
    pub retry_hooks: bool,
    /// Edits that are not undone yet, each as an object and a [`ContestedField::pointer`]. An object
    /// is still written if anything else about it has changed.
    ///
    /// [`ContestedField::pointer`]: crate::ContestedField::pointer
    pub postponed: BTreeSet<(Object, String)>,
    /// Which components and hooks the run is about.
    pub scope: Scope,
    /// What the Engine asks for, if a controller runs it. While a rollback has rejected just that,
    /// the run writes nothing, and ends with an error that [`is_rejected`](crate::Error::is_rejected).
    pub wanted: Option<Rejected>,
    /// For a caller that runs again and again with no `timeout`: the release has had all its time, so
    /// if anything is still awaited, it has failed.
    pub is_overdue: bool,
    /// Whether [`plan`](crate::plan()) also finds risks and the charts and images that change, which
    /// takes more reads. A field that cannot change is then in [`Plan::refusals`], and no error.
    pub for_review: bool,
    /// For a caller that runs again and again: where renders are kept between runs.
    pub renders: Option<RenderCache>,
    /// Lets the caller end an apply early.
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

    /// Whether [`stop`](Self::stop) has been called.
    pub fn is_stopped(&self) -> bool {
        *self.0.borrow()
    }

    /// Waits until [`stop`](Self::stop) has been called.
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
            has_operators: true,
            timeout: Duration::from_secs(300),
            separate_install: false,
            expected: None,
            retry_hooks: true,
            postponed: BTreeSet::new(),
            scope: Scope::default(),
            wanted: None,
            is_overdue: false,
            for_review: false,
            renders: None,
            stop: Stop::default(),
        }
    }
}

/// A person's permission to delete objects that the plan holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    /// Nothing is approved, so held objects stay.
    #[default]
    None,
    /// Approves the plan with this [`prune_digest`](Plan::prune_digest). If the plan has another
    /// digest, the run fails before any write.
    Digest(String),
    /// [`Outcome::approved`](crate::Outcome::approved) of an earlier run. Pruning part of a set
    /// changes its digest, so a caller that runs again carries the rest over this way.
    Carried(BTreeSet<String>),
}

/// How much an apply waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wait {
    /// Wait for the release to be ready before pruning, and for what is pruned to be gone.
    Ready,
    /// Wait only where a later step depends on it: for CRDs, for hooks, and for finalizers whose
    /// controller is about to be deleted.
    OnlyForOrder,
    /// For a cluster that runs no pods: wait for deletes, but not for readiness or hook Jobs.
    NoPods,
}

/// An [`Observer`]'s answer to the plan that it was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Review {
    /// Carry out the plan as it is.
    Proceed,
    /// Proceed, and prune the held objects that an approval can free.
    Approve,
    /// End the run with an error, without carrying out the plan.
    Abort,
}

/// A piece of progress that an [`Observer`] is told about.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A change was carried out.
    Done(&'a Change),
    /// What `subject` (a component, `prune` or `lease`) waits for, each with the reason. An empty
    /// list ends the wait.
    Waiting { subject: &'a str, on: &'a [String] },
}

/// Follows an apply as it goes. `()` is the observer that accepts every plan and shows nothing.
pub trait Observer: Send + Sync {
    /// Decides whether the plan is carried out. It may block, for example to ask a person.
    ///
    /// It is called before the plan's first write, and again with a new plan if another run came in
    /// between.
    fn review(&self, _plan: &Plan) -> Review {
        Review::Proceed
    }

    /// Reports progress. It is called from the run's own task, so it should return quickly.
    fn event(&self, _event: Event<'_>) {}
}

impl Observer for () {}
