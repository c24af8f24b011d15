//! Reads the annotations that order the objects of a component with `lifecycle: Argo`.
//!
//! Argo CD has no installs, upgrades or rollbacks. Each release is a sync, which goes through its
//! phases, and through each phase in waves. It takes Helm's hook annotations too, where a manifest
//! has none of its own.

use serde_json::Value;

use super::hook::{Moment, Phase};

pub(super) const HOOK: &str = "argocd.argoproj.io/hook";
const DELETE_POLICY: &str = "argocd.argoproj.io/hook-delete-policy";
const WAVE: &str = "argocd.argoproj.io/sync-wave";
const OPTIONS: &str = "argocd.argoproj.io/sync-options";
const HELM_HOOK: &str = "helm.sh/hook";

const PHASES: [(&str, Phase); 6] = [
    ("PreSync", Phase::PreSync),
    ("Sync", Phase::Sync),
    ("PostSync", Phase::PostSync),
    ("SyncFail", Phase::SyncFail),
    ("PreDelete", Phase::PreDelete),
    ("PostDelete", Phase::PostDelete),
];
/// A chart's tests are no part of a sync, and still run when someone asks for them.
const HELM_PHASES: [(&str, Phase); 8] = [
    ("pre-install", Phase::PreSync),
    ("pre-upgrade", Phase::PreSync),
    ("post-install", Phase::PostSync),
    ("post-upgrade", Phase::PostSync),
    ("pre-delete", Phase::PreDelete),
    ("post-delete", Phase::PostDelete),
    ("test", Phase::Test),
    ("test-success", Phase::Test),
];
const POLICIES: [(&str, Moment); 3] = [
    ("BeforeHookCreation", Moment::BeforeCreation),
    ("HookSucceeded", Moment::Success),
    ("HookFailed", Moment::Failure),
];

fn annotation<'a>(manifest: &'a Value, key: &str) -> Option<&'a str> {
    manifest["metadata"]["annotations"][key].as_str()
}

fn words<'a>(manifest: &'a Value, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let words = annotation(manifest, key).unwrap_or_default().split(',');
    words.map(str::trim).filter(|word| !word.is_empty())
}

fn named<T: Copy>(manifest: &Value, key: &str, table: &[(&str, T)]) -> Vec<T> {
    let is_named = |name: &str| words(manifest, key).any(|word| word == name);
    let found = table.iter().filter(|(name, _)| is_named(name));
    found.map(|(_, meaning)| *meaning).collect()
}

/// The phases that the manifest runs in, or `None` if it is no hook.
pub(super) fn phases(manifest: &Value) -> Option<Vec<Phase>> {
    let is_helms = annotation(manifest, HELM_HOOK).is_some_and(|it| it != "crd-install");
    if annotation(manifest, HOOK).is_none() && !is_helms {
        return None;
    }
    let mut phases = named(manifest, HOOK, &PHASES);
    let has_own = words(manifest, HOOK).any(|word| word == "Skip")
        || phases.iter().any(|it| it.is_of_a_sync());
    let helms = named(manifest, HELM_HOOK, &HELM_PHASES).into_iter();
    // Argo CD looks for delete hooks under both annotations, whatever else they say.
    phases.extend(helms.filter(|it| !has_own || Phase::DELETE.contains(it)));
    Some(phases)
}

pub(super) fn deleted_at(manifest: &Value) -> Vec<Moment> {
    let mut moments = named(manifest, DELETE_POLICY, &POLICIES);
    let helms = Moment::OF_POLICIES.map(|moment| (moment.name(), moment));
    moments.extend(named(manifest, "helm.sh/hook-delete-policy", &helms));
    if moments.is_empty() {
        moments.push(Moment::BeforeCreation);
    }
    moments
}

/// Why the manifest is never applied, if its hook annotation has that effect.
pub(super) fn reason_to_skip(manifest: &Value) -> Option<String> {
    annotation(manifest, HOOK).filter(|_| phases(manifest).is_some_and(|it| it.is_empty()))?;
    Some(if words(manifest, HOOK).any(|word| word == "Skip") {
        format!("it is marked {HOOK}: Skip")
    } else {
        format!("its {HOOK} names no phase that Argo CD knows")
    })
}

/// The sync wave of an object whose annotations are found by `annotation`.
pub fn sync_wave<'a>(annotation: impl Fn(&str) -> Option<&'a str>) -> i64 {
    let mut keys = [WAVE, "helm.sh/hook-weight"].into_iter();
    keys.find_map(|key| annotation(key)?.parse().ok())
        .unwrap_or(0)
}

pub(super) fn wave(manifest: &Value) -> i64 {
    sync_wave(|key| annotation(manifest, key))
}

pub(super) fn has_option(manifest: &Value, option: &str) -> bool {
    words(manifest, OPTIONS).any(|word| word == option)
}

/// Adds each of a component's options that the manifest has no value of its own for. They go into
/// its annotation, since a mark that keeps an object has to be found when it is no longer rendered.
/// A hook gets none, as such a mark would keep it from running again.
pub(super) fn lend_options(manifest: &mut Value, options: &[String]) {
    if phases(manifest).is_some() {
        return;
    }
    let key = |option: &str| option.split('=').next().map(str::to_owned);
    let mut all = Vec::from_iter(words(manifest, OPTIONS));
    let own = all.len();
    for option in options {
        if all.iter().all(|other| key(other) != key(option)) {
            all.push(option);
        }
    }
    let (metadata, has_more) = (&manifest["metadata"], all.len() > own);
    // Anything else is refused when the manifest is checked.
    let annotations = &metadata["annotations"];
    if has_more && metadata.is_object() && (annotations.is_object() || annotations.is_null()) {
        let all = all.join(",");
        manifest["metadata"]["annotations"][OPTIONS] = all.into();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Phase::{PostSync, PreDelete, PreSync, SyncFail, Test};
    use super::*;

    #[test]
    fn argos_own_annotation_wins_over_helms() {
        for (own, helms, expected, is_skipped) in [
            (None, None, None, false),
            (None, Some("crd-install"), None, false),
            (
                None,
                Some("pre-upgrade, post-install"),
                Some(vec![PreSync, PostSync]),
                false,
            ),
            (None, Some("pre-rollback"), Some(vec![]), false),
            (None, Some("test"), Some(vec![Test]), false),
            (
                Some("SyncFail"),
                Some("pre-install"),
                Some(vec![SyncFail]),
                false,
            ),
            (
                Some("PostSync"),
                Some("pre-delete"),
                Some(vec![PostSync, PreDelete]),
                false,
            ),
            (Some("Skip"), Some("pre-install"), Some(vec![]), true),
            (Some("Skip,PreSync"), None, Some(vec![PreSync]), false),
            (Some("presync"), None, Some(vec![]), true),
        ] {
            let manifest = json!({"metadata": {"annotations": {HOOK: own, HELM_HOOK: helms}}});
            assert_eq!(phases(&manifest), expected, "{manifest}");
            assert_eq!(
                reason_to_skip(&manifest).is_some(),
                is_skipped,
                "{manifest}"
            );
        }
    }
}
