//! Helm's hook annotations.

pub mod stored;

use std::collections::BTreeMap;

use secateur_inventory::{Owner, hex, sha256};
use secateur_renderer::Manifest;
use serde_json::Value;

use super::{Object, Part};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreDelete,
    PostDelete,
}

impl Phase {
    pub const DELETE: [Self; 2] = [Self::PreDelete, Self::PostDelete];
    const ALL: [Self; 6] = [
        Self::PreInstall,
        Self::PostInstall,
        Self::PreUpgrade,
        Self::PostUpgrade,
        Self::PreDelete,
        Self::PostDelete,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::PreInstall => "pre-install",
            Self::PostInstall => "post-install",
            Self::PreUpgrade => "pre-upgrade",
            Self::PostUpgrade => "post-upgrade",
            Self::PreDelete => "pre-delete",
            Self::PostDelete => "post-delete",
        }
    }

    pub fn is_install(self) -> bool {
        matches!(self, Self::PreInstall | Self::PostInstall)
    }

    /// Whether the component's own objects are in place by then.
    pub fn follows_objects(self) -> bool {
        matches!(self, Self::PostInstall | Self::PostUpgrade)
    }

    /// How a record says that this hook has finished in this phase.
    pub fn mark(self, hook: &Object) -> String {
        format!("{}:{}", self.name(), hook.id.key())
    }
}

/// When a hook's object is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    BeforeCreation,
    Success,
    Failure,
    /// A delete hook's object goes with its component, whatever its policy says.
    Removal,
}

impl Moment {
    /// Those that a delete policy can name.
    pub const OF_POLICIES: [Self; 3] = [Self::BeforeCreation, Self::Success, Self::Failure];

    pub fn name(self) -> &'static str {
        match self {
            Self::BeforeCreation => "before-hook-creation",
            Self::Success => "hook-succeeded",
            Self::Failure => "hook-failed",
            Self::Removal => "component-removed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Hook {
    pub(super) phases: Vec<Phase>,
    weight: i64,
    pub(super) deleted_at: Vec<Moment>,
}

impl Hook {
    pub(super) fn of(manifest: &Value) -> Option<Self> {
        let annotation = |key: &str| manifest["metadata"]["annotations"][key].as_str();
        let words = |text: &str| -> Vec<String> {
            text.split(',')
                .map(|word| word.trim().to_lowercase())
                .collect()
        };
        let names = words(annotation("helm.sh/hook")?);
        let policy = annotation("helm.sh/hook-delete-policy");
        let policy = words(policy.unwrap_or("before-hook-creation"));
        let has = |list: &[String], word: &str| list.iter().any(|item| item == word);
        let weight = annotation("helm.sh/hook-weight").and_then(|text| text.parse().ok());
        Some(Self {
            phases: Phase::ALL
                .into_iter()
                .filter(|phase| has(&names, phase.name()))
                .collect(),
            weight: weight.unwrap_or(0),
            deleted_at: Moment::OF_POLICIES
                .into_iter()
                .filter(|moment| has(&policy, moment.name()))
                .collect(),
        })
    }
}

/// A hook for tests or rollbacks only.
pub(super) fn never_runs(manifest: &Value) -> bool {
    Hook::of(manifest).is_some_and(|hook| hook.phases.is_empty())
}

pub(crate) fn runs_at_install(manifest: &Value) -> bool {
    Hook::of(manifest).is_some_and(|hook| hook.phases.iter().any(|phase| phase.is_install()))
}

/// Names the hooks that have only a `generateName`.
///
/// A name from the server could be neither shown in the plan nor recorded ahead of the write. Ours is
/// new for each release, and the same in every run of it.
pub(super) struct Names {
    release: String,
    /// How many hooks have had each prefix.
    counts: BTreeMap<String, usize>,
}

impl Names {
    /// The server's own suffix has five letters, and it cuts the prefix to fit a label.
    const SUFFIX: usize = 5;
    const LONGEST_PREFIX: usize = 58;

    pub(super) fn new(owner: &Owner, part: &Part) -> Self {
        // Every try at an install is one release, so that a hook that succeeded is recognised.
        let revision = if part.facts.install {
            0
        } else {
            part.facts.revision
        };
        Self {
            release: format!("{} {} {revision}", owner.id, part.name()),
            counts: BTreeMap::new(),
        }
    }

    pub(super) fn generate(&mut self, Manifest { object, .. }: &mut Manifest) {
        let metadata = &object["metadata"];
        let is_unnamed = metadata["name"].is_null() || metadata["name"] == "";
        let prefix = metadata["generateName"]
            .as_str()
            .filter(|it| !it.is_empty());
        let Some(prefix) = prefix.filter(|_| is_unnamed && Hook::of(object).is_some()) else {
            return;
        };
        let prefix = &prefix[..prefix.floor_char_boundary(Self::LONGEST_PREFIX)];
        let count = self.counts.entry(prefix.to_owned()).or_default();
        *count += 1;
        let suffix = hex(&sha256([&self.release, &count.to_string()]));
        object["metadata"]["name"] = format!("{prefix}{}", &suffix[..Self::SUFFIX]).into();
    }
}

/// By weight and name, as Helm does. Ties keep the renderer's order, which is by kind.
pub(super) fn sort(hooks: &mut [Object]) {
    let weight = |object: &Object| object.hook.as_ref().map(|hook| hook.weight);
    hooks.sort_by(|a, b| (weight(a), &a.id.name).cmp(&(weight(b), &b.id.name)));
}
