//! Helm's hook annotations.

pub(crate) mod stored;

use serde_json::Value;

use super::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreDelete,
    PostDelete,
}

impl Phase {
    pub(crate) const DELETE: [Self; 2] = [Self::PreDelete, Self::PostDelete];
    const ALL: [Self; 6] = [
        Self::PreInstall,
        Self::PostInstall,
        Self::PreUpgrade,
        Self::PostUpgrade,
        Self::PreDelete,
        Self::PostDelete,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::PreInstall => "pre-install",
            Self::PostInstall => "post-install",
            Self::PreUpgrade => "pre-upgrade",
            Self::PostUpgrade => "post-upgrade",
            Self::PreDelete => "pre-delete",
            Self::PostDelete => "post-delete",
        }
    }

    /// How a record says that this hook has finished in this phase.
    pub(crate) fn mark(self, hook: &Object) -> String {
        format!("{}:{}", self.name(), hook.id.key())
    }
}

/// When a delete policy deletes a hook's object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    BeforeCreation,
    Success,
    Failure,
}

const POLICIES: [(&str, Moment); 3] = [
    ("before-hook-creation", Moment::BeforeCreation),
    ("hook-succeeded", Moment::Success),
    ("hook-failed", Moment::Failure),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hook {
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
            deleted_at: POLICIES
                .into_iter()
                .filter_map(|(word, moment)| has(&policy, word).then_some(moment))
                .collect(),
        })
    }
}

/// A hook for tests or rollbacks only.
pub(super) fn never_runs(manifest: &Value) -> bool {
    Hook::of(manifest).is_some_and(|hook| hook.phases.is_empty())
}

/// By weight and name, as Helm does. Ties keep the renderer's order, which is by kind.
pub(super) fn sort(hooks: &mut [Object]) {
    let weight = |object: &Object| object.hook.as_ref().map(|hook| hook.weight);
    hooks.sort_by(|a, b| (weight(a), &a.id.name).cmp(&(weight(b), &b.id.name)));
}
