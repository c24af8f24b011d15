//! Hands a release to the applier with the Engine's approval, and takes note of what it did.

use std::time::Duration;

use secateur_applier::{Approval, Options, Outcome, Release};
use secateur_release::Rejected;
use tokio::time::Instant;

use super::{Run, was_executed};
use crate::reconcile::access::Access;
use crate::reconcile::events::EngineEvent;
use crate::watch::{Version, WatchTarget};

impl Run<'_> {
    pub(super) async fn apply(
        &mut self,
        access: &Access,
        release: &Release,
        wanted: Option<Rejected>,
    ) -> &Outcome {
        let digest = self.due.request.approve.clone();
        let mut options = self.options();
        // To search all namespaces for records, the server goes through those of every engine.
        // Once is enough, since `targetNamespace` is immutable, and for a new name the watch knows
        // the answer.
        let records = access.target.watch(&WatchTarget::Records);
        options.separate_install =
            self.cache.seen.applied.is_some() || records.rules_out_records_of(&release.owner.name);
        options.retry_hooks = self.due.retry_hooks && !self.cache.attempts.is_spent();
        self.is_overdue = self.cache.attempts.is_overdue(Instant::now());
        (options.wanted, options.is_overdue) = (wanted, self.is_overdue);
        options.approval = self.cache.approvals.of(digest.as_deref());
        let mut outcome = secateur_applier::apply(&access.cluster, release, &options, &()).await;
        if outcome.error.as_ref().is_some_and(|it| it.is_rejected()) {
            return self.outcome.insert(outcome);
        }
        if let Some(digest) = digest {
            if outcome
                .error
                .as_ref()
                .is_some_and(|error| error.is_stale_digest())
            {
                let note =
                    format!("{digest} is not the digest of what is pending, so it was ignored");
                self.events
                    .push(EngineEvent::warning("StaleApproval", note));
                self.cache.approvals.leave(&digest, [].into());
                options.approval = Approval::None;
                outcome = secateur_applier::apply(&access.cluster, release, &options, &()).await;
            } else if was_executed(&outcome) {
                self.cache
                    .approvals
                    .leave(&digest, outcome.approved.clone());
            }
        }
        if outcome
            .error
            .as_ref()
            .is_some_and(|it| it.is_hook_failure())
        {
            self.cache.schedule.note_failed_hook();
        }
        let planned = outcome.plan.iter().flat_map(|plan| &plan.notes);
        let notes = Vec::from_iter(planned.chain(&outcome.notes).cloned()).join(" ");
        if self.cache.seen.notes != notes {
            self.events
                .extend((!notes.is_empty()).then(|| EngineEvent::normal("Note", notes.clone())));
            self.cache.seen.notes = notes;
        }
        self.follow_up(&outcome, access);
        if self.cache.approvals.is_spent() && !self.context.stop.is_stopped() {
            self.remove_approval().await;
        }
        self.outcome.insert(outcome)
    }

    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        options.timeout = Duration::ZERO;
        options.stop = self.context.stop.clone();
        options.renders = Some(self.context.replica.renders.clone());
        options.postponed = self.cache.contests.postponed(self.began);
        options
    }

    /// Watches what a run is about, and remembers what it wrote.
    pub(super) fn follow_up(&mut self, outcome: &Outcome, access: &Access) {
        let written = outcome.versions.iter();
        let written = written.map(|(uid, at)| Version::new(uid, at));
        self.cache.inbox.discount(written.collect());
        for kind in &outcome.kinds {
            self.subscriptions
                .watch(&access.target, WatchTarget::Objects(kind.clone()));
        }
        self.cache.seen.is_watching |= !outcome.kinds.is_empty();
        self.cache.contests.note(&outcome.done, Instant::now());
    }

    async fn remove_approval(&mut self) {
        match self
            .cache
            .resource
            .remove_approval(&self.context.engines)
            .await
        {
            Ok(()) => {
                self.cache.approvals.clear();
                self.cache.schedule.forget_approval();
            }
            Err(error) => self.errors.push(error),
        }
    }
}
