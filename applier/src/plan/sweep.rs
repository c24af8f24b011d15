//! Plans a sweep: the deletes of what `legacyResources` lists, and nothing else.
//!
//! Something else installs the release, so no object is written and no record kept. The orphans,
//! holds and gate are those of any run.

use secateur_inventory::keeps::Keep;
use secateur_release::Sweep;

use super::{Fate, Inputs, Schedule, deletes, digest, holds, orphans};

pub(super) fn schedule(inputs: Inputs, sweep: &Sweep) -> Schedule {
    let mut schedule = Schedule {
        orphans: orphans::find(inputs),
        ..Schedule::default()
    };
    // A branch has only the newest commit of its release, and the installed one may render more.
    for (id, orphan) in schedule
        .orphans
        .iter_mut()
        .filter(|(_, it)| it.fate == Fate::Prune)
    {
        if let Some(((key, version), live)) = sweep.mark.as_ref().zip(inputs.observed.live(id))
            && live.metadata.annotation(key) == Some(version)
        {
            let why = format!("the installed operator, {version}, has written it");
            orphan.fate = Fate::Keep(Keep::Released(why));
        }
    }
    holds::place(inputs, &mut schedule.orphans, &mut schedule.questions);
    let pending = schedule.orphans.iter().filter(|(_, it)| it.is_pending());
    schedule.digest = digest(&inputs.release.owner, pending.map(|(id, _)| id));
    holds::approve(inputs, &mut schedule, Default::default());
    holds::spread(inputs, &mut schedule.orphans);
    schedule.gate = deletes::gate(inputs, &schedule);
    schedule
}
