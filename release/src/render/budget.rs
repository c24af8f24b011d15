//! Bounds the memory and time that the renders of one release take together.
//!
//! The renderer's limits hold for one chart, and a few lines of an Engine can render that chart a
//! thousand times. `render_all` asks here before it starts a component, and reports each output.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use secateur_renderer::{Manifest, Weight};

use crate::desired::Output;
use crate::error::{Fault, Result};

const MOST_MIB: usize = 256;
const MOST_MINUTES: u64 = 5;

pub(super) struct Budget {
    most_bytes: usize,
    bytes: AtomicUsize,
    deadline: Instant,
}

impl Budget {
    /// For this many releases, rendered together.
    pub(super) fn of_releases(count: u8) -> Self {
        Self {
            most_bytes: usize::from(count) * (MOST_MIB << 20),
            bytes: AtomicUsize::new(0),
            deadline: Instant::now() + Duration::from_mins(u64::from(count) * MOST_MINUTES),
        }
    }

    /// Runs a render if there is time left, and keeps its output if there is room.
    pub(super) fn admit(&self, render: impl FnOnce() -> Result<Output>) -> Result<Output> {
        if Instant::now() >= self.deadline {
            return Err(Fault::TooSlow(MOST_MINUTES).into());
        }
        let output = render()?;
        let bytes = weight(&output);
        if self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > self.most_bytes {
            return Err(Fault::TooLarge(MOST_MIB).into());
        }
        Ok(output)
    }
}

/// The planner gives each object its own list of ignored fields, so those count with the object.
fn weight(output: &Output) -> usize {
    let mut ignored = BTreeMap::<_, usize>::new();
    for rule in &output.component.settings.ignore_fields {
        let paths = rule.paths.iter().map(|it| size_of::<String>() + it.len());
        let key = (Some(rule.kind.as_str()), rule.name.as_deref());
        *ignored.entry(key).or_default() += paths.sum::<usize>();
    }
    let objects = output.manifests.iter().map(|Manifest { object, .. }| {
        let (kind, name) = (object["kind"].as_str(), object["metadata"]["name"].as_str());
        let rules = [(kind, None), (kind, name)].map(|key| ignored.get(&key));
        object.weight() + rules.into_iter().flatten().sum::<usize>()
    });
    objects.sum::<usize>() + output.component.notes.as_ref().map_or(0, String::len)
}

#[cfg(test)]
mod tests {
    use secateur_crds::Component;

    use super::*;

    #[test]
    fn no_render_starts_once_the_time_is_up() {
        let mut budget = Budget::of_releases(1);
        let empty = || Ok(Output::new(Component::default(), Vec::new()));
        assert!(budget.admit(empty).is_ok());
        budget.deadline = Instant::now();
        let error = budget.admit(|| panic!("it was started")).unwrap_err();
        assert!(error.to_string().contains("limit of 5 min"), "{error}");
    }
}
