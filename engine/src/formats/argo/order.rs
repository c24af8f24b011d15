//! Turns the sync waves of Applications, and the steps of a rollout, into `dependsOn`.

use std::collections::BTreeMap;

use secateur_crds::Component;
use serde_json::Value;

/// Components, by index, that are synced from one wave to another.
pub(super) struct Group {
    waves: (i64, i64),
    members: Vec<usize>,
}

pub(super) fn wave_of(object: &Value) -> i64 {
    let wave = object["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"].as_str();
    wave.and_then(|it| it.parse().ok()).unwrap_or(0)
}

impl Group {
    pub(super) fn at(wave: i64, members: Vec<usize>) -> Self {
        let waves = (wave, wave);
        Self { waves, members }
    }

    /// Components whose objects are in these waves.
    pub(super) fn spanning(waves: &[i64], members: Vec<usize>) -> Self {
        let waves = waves.iter().copied();
        let waves = waves.clone().min().zip(waves.max()).unwrap_or_default();
        Self { waves, members }
    }
}

/// Makes each group wait for the last ones that end before it starts, and gives the members of all.
///
/// A member that has a dependency already has it within its own group, and so waits by way of that.
pub(super) fn link(groups: &[Group], components: &mut [Component]) -> Vec<usize> {
    let mut by_waves = BTreeMap::<_, Vec<usize>>::new();
    for group in groups.iter().filter(|it| !it.members.is_empty()) {
        by_waves
            .entry(group.waves)
            .or_default()
            .extend(&group.members);
    }
    for ((first, _), members) in &by_waves {
        let earlier = || by_waves.iter().filter(|((_, last), _)| last < first);
        let latest_start = earlier().map(|((first, _), _)| *first).max();
        let nearest = earlier().filter(|((_, last), _)| Some(*last) >= latest_start);
        let nearest = nearest.flat_map(|(_, members)| members);
        let names = Vec::from_iter(nearest.map(|&it| components[it].name.clone()));
        for &member in members {
            if components[member].depends_on.is_empty() {
                components[member].depends_on.clone_from(&names);
            }
        }
    }
    by_waves.into_values().flatten().collect()
}
