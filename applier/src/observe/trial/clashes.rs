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
use crate::fields::path::Path;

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
            if let Ok(result) = self.ask(&removed(&near, &wanted)).await? {
                return self.fewest(&wanted, near, result).await.map(Ok);
            }
        }
        Ok(Err(refusal))
    }

    /// Puts back each of `gone` that the server accepts. They are tried in halves, since there may
    /// be many and most are harmless.
    async fn fewest(
        &self,
        wanted: &Value,
        mut gone: Vec<Path>,
        mut result: Value,
    ) -> Result<Settled, Failure> {
        // The server has put these back itself.
        gone.retain(|path| path.get(&result) != path.get(wanted));
        let mut doubted = halves(gone.clone());
        while let Some(batch) = doubted.pop() {
            let mut rest = gone.clone();
            rest.retain(|path| !batch.contains(path));
            match self.ask(&removed(&rest, wanted)).await? {
                Ok(better) => (gone, result) = (rest, better),
                Err(_) => doubted.extend(halves(batch)),
            }
        }
        let sent = removed(&gone, wanted);
        Ok(Settled { sent, result })
    }
}

/// The two halves of a batch that cannot be put back whole. One path alone has none.
fn halves(mut batch: Vec<Path>) -> Vec<Vec<Path>> {
    if batch.len() < 2 {
        return Vec::new();
    }
    vec![batch.split_off(batch.len() / 2), batch]
}

fn removed(paths: &[Path], object: &Value) -> Value {
    let mut object = object.clone();
    paths.iter().for_each(|path| path.remove(&mut object));
    object
}
