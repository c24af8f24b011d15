//! Reads hook annotations, Helm's here and Argo CD's in `argo`, and names and orders a component's
//! hooks.
//!
//! A hook is an object, often a Job, that is applied at a set point of an install, upgrade or
//! removal and not with the other objects. This module only describes hooks. The applier runs them.

pub mod stored;

use std::collections::BTreeMap;

use secateur_crds::Lifecycle;
use secateur_inventory::{Owner, hex, sha256};
use secateur_renderer::Manifest;
use serde_json::Value;

use super::{Object, RenderedComponent, argo};

/// When a hook runs, as its annotation says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreDelete,
    PostDelete,
    PreRollback,
    PostRollback,
    Test,
    PreSync,
    /// Among the objects of its sync wave.
    Sync,
    PostSync,
    /// Only after one of the other three phases of a sync has failed.
    SyncFail,
}

impl Phase {
    /// The phases of a removal, in the order that they run in.
    pub const DELETE: [Self; 2] = [Self::PreDelete, Self::PostDelete];
    /// The phases of a release under `lifecycle: Argo`.
    pub const SYNC: [Self; 4] = [Self::PreSync, Self::Sync, Self::PostSync, Self::SyncFail];
    const HELMS: [Self; 9] = [
        Self::PreInstall,
        Self::PostInstall,
        Self::PreUpgrade,
        Self::PostUpgrade,
        Self::PreDelete,
        Self::PostDelete,
        Self::PreRollback,
        Self::PostRollback,
        Self::Test,
    ];

    /// The phase as its annotation spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::PreInstall => "pre-install",
            Self::PostInstall => "post-install",
            Self::PreUpgrade => "pre-upgrade",
            Self::PostUpgrade => "post-upgrade",
            Self::PreDelete => "pre-delete",
            Self::PostDelete => "post-delete",
            Self::PreRollback => "pre-rollback",
            Self::PostRollback => "post-rollback",
            Self::Test => "test",
            Self::PreSync => "PreSync",
            Self::Sync => "Sync",
            Self::PostSync => "PostSync",
            Self::SyncFail => "SyncFail",
        }
    }

    pub fn is_of_a_sync(self) -> bool {
        Self::SYNC.contains(&self)
    }

    pub fn is_install(self) -> bool {
        matches!(self, Self::PreInstall | Self::PostInstall)
    }

    /// Whether the phase runs after the component's objects are applied.
    pub fn follows_objects(self) -> bool {
        matches!(
            self,
            Self::PostInstall | Self::PostUpgrade | Self::PostRollback | Self::Test
        ) || (self.is_of_a_sync() && self != Self::PreSync)
    }

    /// The key under which a record notes that this hook has finished in this phase.
    pub fn mark(self, hook: &Object) -> String {
        format!("{}:{}", self.name(), hook.id.key())
    }
}

/// When a hook's object is deleted. All but `Removal` come from `helm.sh/hook-delete-policy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Just before the hook runs, to clear away its last run. This is Helm's default.
    BeforeCreation,
    Success,
    Failure,
    /// When the component is removed. A delete hook's object goes then, whatever its policy says.
    Removal,
}

impl Moment {
    /// The moments that a delete policy can name.
    pub(crate) const OF_POLICIES: [Self; 3] = [Self::BeforeCreation, Self::Success, Self::Failure];

    /// The name of Helm's policy. `component-removed` is our own.
    pub fn name(self) -> &'static str {
        match self {
            Self::BeforeCreation => "before-hook-creation",
            Self::Success => "hook-succeeded",
            Self::Failure => "hook-failed",
            Self::Removal => "component-removed",
        }
    }
}

/// The hook annotations of one manifest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Hook {
    pub(super) phases: Vec<Phase>,
    weight: i64,
    pub(super) deleted_at: Vec<Moment>,
}

impl Hook {
    pub(super) fn of(manifest: &Value, lifecycle: Lifecycle) -> Option<Self> {
        if lifecycle == Lifecycle::Argo {
            return Some(Self {
                phases: argo::phases(manifest)?,
                weight: argo::wave(manifest),
                deleted_at: argo::deleted_at(manifest),
            });
        }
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
        // Helm still takes the name that tests had in Helm 2.
        let is_named = |phase: &Phase| {
            has(&names, phase.name()) || (*phase == Phase::Test && has(&names, "test-success"))
        };
        let weight = annotation("helm.sh/hook-weight").and_then(|text| text.parse().ok());
        Some(Self {
            phases: Phase::HELMS.into_iter().filter(is_named).collect(),
            weight: weight.unwrap_or(0),
            deleted_at: Moment::OF_POLICIES
                .into_iter()
                .filter(|moment| has(&policy, moment.name()))
                .collect(),
        })
    }
}

/// Whether the manifest is a hook that takes no part in this release: one only for a rollback or a
/// test, where that is not among `asked`, or one with no phase that we know.
pub(super) fn is_dormant(manifest: &Value, lifecycle: Lifecycle, asked: &[Phase]) -> bool {
    let is_idle = |phase: &Phase| {
        matches!(
            phase,
            Phase::PreRollback | Phase::PostRollback | Phase::Test
        ) && !asked.contains(phase)
    };
    Hook::of(manifest, lifecycle).is_some_and(|hook| hook.phases.iter().all(is_idle))
}

pub(crate) fn is_test(manifest: &Value) -> bool {
    Hook::of(manifest, Lifecycle::Helm).is_some_and(|hook| hook.phases.contains(&Phase::Test))
}

pub(crate) fn runs_at_install(manifest: &Value, lifecycle: Lifecycle) -> bool {
    let is_of_install = |phase: &Phase| phase.is_install() || phase.is_of_a_sync();
    Hook::of(manifest, lifecycle).is_some_and(|hook| hook.phases.iter().any(is_of_install))
}

/// Names the hooks that have only a `generateName`.
///
/// A name from the server could be neither shown in the plan nor recorded ahead of the write. Ours
/// is new for each release, and the same in every run of it.
pub(super) struct Names {
    release: String,
    lifecycle: Lifecycle,
    /// How many hooks have had each prefix.
    counts: BTreeMap<String, usize>,
}

impl Names {
    /// As with the server's own names, a five-character suffix follows a prefix that is cut so that
    /// the whole fits the 63 characters of a label.
    const SUFFIX: usize = 5;
    const LONGEST_PREFIX: usize = 58;

    pub(super) fn new(owner: &Owner, component: &RenderedComponent) -> Self {
        // Every try at an install is one release, so that a hook that succeeded is recognised.
        let revision = if component.facts.install {
            0
        } else {
            component.facts.revision
        };
        Self {
            release: format!("{} {} {revision}", owner.id, component.name()),
            lifecycle: component.settings.lifecycle(),
            counts: BTreeMap::new(),
        }
    }

    pub(super) fn generate(&mut self, Manifest { object, .. }: &mut Manifest) {
        let metadata = &object["metadata"];
        let is_unnamed = metadata["name"].is_null() || metadata["name"] == "";
        let prefix = metadata["generateName"]
            .as_str()
            .filter(|it| !it.is_empty());
        let is_hook = || Hook::of(object, self.lifecycle).is_some();
        let Some(prefix) = prefix.filter(|_| is_unnamed && is_hook()) else {
            return;
        };
        let prefix = &prefix[..prefix.floor_char_boundary(Self::LONGEST_PREFIX)];
        let count = self.counts.entry(prefix.to_owned()).or_default();
        *count += 1;
        let suffix = hex(&sha256([&self.release, &count.to_string()]));
        object["metadata"]["name"] = format!("{prefix}{}", &suffix[..Self::SUFFIX]).into();
    }
}

/// Sorts by weight and then name, as Helm does. Ties keep the renderer's order, which is by kind.
///
/// Argo CD starts the hooks of a wave all at once. We run one after another, so a Job has to come
/// after all else in its wave, which it may need.
pub(super) fn sort(hooks: &mut [Object], lifecycle: Lifecycle) {
    if lifecycle == Lifecycle::Argo {
        let place = |it: &Object| (it.wave(), it.runs_to_an_end(), it.stage());
        return hooks.sort_by(|a, b| (place(a), &a.id.name).cmp(&(place(b), &b.id.name)));
    }
    let weight = |object: &Object| object.hook.as_ref().map(|hook| hook.weight);
    hooks.sort_by(|a, b| (weight(a), &a.id.name).cmp(&(weight(b), &b.id.name)));
}
