//! Keeps `status.revisions`: what an Engine has run, and how long each revision was ready.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use secateur_crds::{EngineSpec, RevisionStatus, Source};
use secateur_inventory::{hex, sha256};
use serde_json::json;

use crate::watch::repository_key;

const LONGEST: usize = 20;

/// Newest first.
#[derive(Default)]
pub(crate) struct Trail(pub(crate) Vec<RevisionStatus>);

/// The same for Engines that follow one branch, tag or range of one repository.
pub(crate) fn reference_digest(spec: &EngineSpec) -> String {
    let followed = spec.source.as_ref().map(|source| {
        let [branch, tag, commit, semver] = followed(source);
        json!([repository_key(source.url()), branch, tag, commit, semver])
    });
    hex(&sha256([json!(followed).to_string()])[..6])
}

/// The branch, the tag, the commit or digest, and the range.
pub(crate) fn followed(source: &Source) -> [&Option<String>; 4] {
    let git = &source.git;
    match &source.oci {
        Some(oci) => [&None, &oci.tag, &oci.digest, &oci.semver],
        None => [&git.branch, &git.tag, &git.commit, &git.semver],
    }
}

impl Trail {
    /// Notes how a run found the objects of `revision`.
    pub(crate) fn note(
        &mut self,
        revision: &str,
        reference: String,
        generation: Option<i64>,
        is_ready: bool,
        now: Timestamp,
    ) {
        let goes_on = |it: &RevisionStatus| {
            it.revision == revision && it.reference == reference && it.ready_until.is_none()
        };
        if !self.0.first().is_some_and(goes_on) {
            self.look_away(now);
            self.make_room();
            self.0.reserve_exact(1);
            self.0.insert(
                0,
                RevisionStatus::new(revision.to_owned(), reference, stored(now)),
            );
        }
        let newest = &mut self.0[0];
        newest.generation = generation;
        newest.ready_since = is_ready.then(|| newest.ready_since.take().unwrap_or(stored(now)));
    }

    /// From now on nobody knows whether the newest revision is ready. The time so far still counts.
    pub(crate) fn look_away(&mut self, now: Timestamp) {
        if let Some(newest) = self.0.first_mut().filter(|it| it.ready_since.is_some()) {
            newest.ready_until.get_or_insert(stored(now));
        }
    }

    /// Forgets the oldest entry that a newer one outlasted. So however many commits come and go,
    /// the newest that satisfies any given `readyFor` stays.
    fn make_room(&mut self) {
        if self.0.len() < LONGEST {
            return;
        }
        let lengths = Vec::from_iter(self.0.iter().map(length));
        let is_outlasted = |&at: &usize| {
            lengths[at].is_none() || lengths[..at].iter().any(|it| *it >= lengths[at])
        };
        let at = (1..lengths.len()).rev().find(is_outlasted);
        self.0.remove(at.unwrap_or(lengths.len() - 1));
    }
}

fn length(entry: &RevisionStatus) -> Option<SignedDuration> {
    Some(
        entry
            .ready_until
            .as_ref()?
            .0
            .duration_since(entry.ready_since.as_ref()?.0),
    )
}

/// As it will be read back, so that an unchanged status is not written again.
fn stored(time: Timestamp) -> MicroTime {
    MicroTime(Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn busy_branch_does_not_push_out_the_last_long_stay() {
        let (mut trail, at) = (Trail::default(), |it| Timestamp::from_second(it).unwrap());
        trail.note("long", String::new(), None, true, at(0));
        for commit in 0..100 {
            trail.note(
                &commit.to_string(),
                String::new(),
                None,
                commit % 3 > 0,
                at(3600 + commit),
            );
        }
        let names = Vec::from_iter(trail.0.iter().map(|it| &*it.revision));
        assert_eq!(
            (names.len(), names[0], names[LONGEST - 1]),
            (LONGEST, "99", "long")
        );
    }
}
