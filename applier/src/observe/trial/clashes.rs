//! Finds the fewest fields that have to go for the server to accept a manifest.
//!
//! A field that the manifest does not set can clash with one that it does: a probe's other handler,
//! a port that was renumbered by hand, a default that fitted the old `type`. The refusal says
//! roughly where. So such fields are removed nearest first until the server accepts the object, and
//! then as many as it will take are put back.

use std::collections::BTreeSet;

use secateur_cluster::Failure;
use serde_json::Value;

use super::{Answer, Trial};
use crate::fields::merge::{self, Grain};
use crate::fields::path::{Path, Step};

/// An object that the server accepts, and what it makes of it.
pub(super) struct Settled {
    pub(super) sent: Value,
    pub(super) result: Value,
}

/// How many steps the path shares with the nearest field that was refused.
pub(super) fn nearness(path: &Path, object: &Value, refusal: &Failure) -> usize {
    let own = path.located_in(object);
    let shared = |field: &String| {
        let theirs = field.split(['.', '[', ']']).filter(|word| !word.is_empty());
        own.iter().zip(theirs).take_while(|(a, b)| a == b).count()
    };
    refusal.fields().iter().map(shared).max().unwrap_or(0)
}

impl Trial<'_> {
    /// `wanted`, less what clashes with the manifest. If the manifest itself is at fault, the
    /// refusal is that of `wanted`, since those of the later tries could be of our own making.
    pub(super) async fn accepted(&self, wanted: Value) -> Result<Answer<Settled>, Failure> {
        let refusal = match self.ask(&wanted).await? {
            Ok(result) => {
                return Ok(Ok(Settled {
                    sent: wanted,
                    result,
                }));
            }
            Err(refusal) if refusal.may_be_about_the_merge() => refusal,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let mut others = merge::beyond(&wanted, self.manifest, self.shape, Grain::Branches);
        others.retain(|path| !path.is_in("metadata"));
        let distances =
            BTreeSet::from_iter(others.iter().map(|it| nearness(it, &wanted, &refusal)));
        for least in distances.into_iter().rev() {
            let mut near = others.clone();
            near.retain(|path| nearness(path, &wanted, &refusal) >= least);
            if let Ok(result) = self.ask(&self.without(&near, &wanted)).await? {
                return self.fewest(&wanted, near, result).await.map(Ok);
            }
        }
        Ok(Err(refusal))
    }

    /// Puts back each of `gone` that the server accepts. They are tried in halves, since there may
    /// be many and most are harmless. Of a map that cannot come back whole, a part may.
    async fn fewest(
        &self,
        wanted: &Value,
        mut gone: Vec<Path>,
        mut result: Value,
    ) -> Result<Settled, Failure> {
        // The server has put these back itself.
        gone.retain(|path| path.get(&result) != path.get(wanted));
        // Each batch holds at least one field that clashes.
        let mut clashing = Vec::from_iter(Some(gone.clone()).filter(|it| !it.is_empty()));
        while let Some(mut batch) = clashing.pop() {
            if let [only] = &batch[..] {
                let fields = self.fields_of(only, wanted);
                if !fields.is_empty() {
                    gone.retain(|path| path != only);
                    gone.extend(fields.clone());
                    clashing.push(fields);
                }
                continue;
            }
            for half in [batch.split_off(batch.len() / 2), batch] {
                let mut rest = gone.clone();
                rest.retain(|path| !half.contains(path));
                match self.ask(&self.without(&rest, wanted)).await? {
                    Ok(better) => (gone, result) = (rest, better),
                    Err(_) => clashing.push(half),
                }
            }
        }
        let sent = self.without(&gone, wanted);
        Ok(Settled { sent, result })
    }

    /// The parts of the map or list at `path`. A list's item has none: a part of one is not that item.
    fn fields_of(&self, path: &Path, object: &Value) -> Vec<Path> {
        let is_field = matches!(path.steps().last(), Some(Step::Field(_)));
        let value = path.get(object).filter(|_| is_field);
        let parts = value
            .and_then(|it| self.shape.at(path).parts(it))
            .unwrap_or_default();
        parts.into_iter().map(|(step, _)| path.with(step)).collect()
    }
}
