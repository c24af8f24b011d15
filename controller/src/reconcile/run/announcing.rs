//! Sums a run up as the news that `notify` passes on.

use secateur_applier::Outcome;
use secateur_crds::Occasion;

use super::{Run, was_executed};
use crate::notify::{Hold, News, Standing};
use crate::reconcile::events::shortened;
use crate::reconcile::messages::listed;
use crate::reconcile::report::{ROLLED_BACK, State, Verdict, held};

/// Pending notifications are kept in the status.
const LONGEST_MESSAGE: usize = 1024;

/// What is held, once a run has come far enough for that to be all that is left.
pub(super) fn hold_of(outcome: &Outcome) -> Option<Option<Hold>> {
    let objects = Vec::from_iter(held(outcome).map(|it| it.object.to_string()));
    if objects.is_empty() {
        return (was_executed(outcome) && outcome.pending_prune.is_empty()).then_some(None);
    }
    outcome.error.is_none().then(|| {
        Some(Hold {
            message: shortened(
                format!("{} held: {}", objects.len(), listed(&objects)),
                LONGEST_MESSAGE,
            ),
            digest: outcome.prune_digest.clone()?,
            is_approvable: held(outcome).any(|it| it.approvable),
        })
    })
}

impl Run<'_> {
    pub(super) fn announce(&mut self, verdict: Option<&Verdict>, hold: Option<Option<Hold>>) {
        let stored = self.cache.resource.stored().clone();
        let Ok(engine) = &stored.0 else { return };
        let changes = self.events.iter().filter_map(|event| {
            let occasion = match event.reason {
                "Applied" => Occasion::Applied,
                "Pruned" => Occasion::Pruned,
                "DriftRepaired" => Occasion::DriftRepaired,
                _ => return None,
            };
            Some((occasion, event.note.clone()))
        });
        let running = self.cache.trail.0.first().map(|it| it.revision.clone());
        let news = News {
            revision: running.or_else(|| self.loaded.clone()),
            changes: changes.collect(),
            standing: verdict.and_then(|it| self.standing(it)),
            hold,
        };
        self.cache
            .outbox
            .add(&engine.spec.notify, &news, &self.context.replica.metrics);
    }

    fn standing(&self, verdict: &Verdict) -> Option<Standing> {
        let message = shortened(verdict.message.clone(), LONGEST_MESSAGE);
        // An error that is retried can be worded anew each time.
        let wording = if verdict.state == State::Stalled && self.attempted.is_none() {
            &*message
        } else {
            ""
        };
        let cause = format!(
            "{:?} {} {wording}",
            self.due.request.generation, verdict.reason
        );
        match (verdict.state, verdict.reason) {
            (_, ROLLED_BACK) => Some(Standing::RolledBack(message)),
            (State::Ready, _) => Some(Standing::Ready(message)),
            (State::Progressing | State::Suspended, _) | (_, "Held") => None,
            (State::Failing | State::Stalled, _) => Some(Standing::Failed {
                message,
                revision: self.attempted.clone(),
                cause,
            }),
        }
    }
}
