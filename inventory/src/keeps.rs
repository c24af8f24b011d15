//! Decides whether a live object must be left alone: because it is not ours, because it is another
//! object's child, or because it is marked to be kept.
//!
//! An orphan is an object that a record lists and no component renders any more. The planner asks
//! here about each one, and the [gate](crate::gate) asks again at the moment of the delete. See
//! rules 3, 11, 17 and 21 in docs/safety-rules.md.

use std::fmt;

use crate::{Metadata, Owner, Ownership};

/// The annotation of an object that is created once and then belongs to whoever edits it.
pub const CREATE_ONLY: &str = "installer.multicluster.openshift.io/is-editable";
/// The annotation that the objects of a component with `prune: false` get. It is on the objects, so
/// that it still holds when the component is gone from the Engine.
pub const NO_PRUNE: (&str, &str) = ("secateur.dev/prune", "disabled");
/// The same for `onRemoval`, with the value `keep` or `hold`.
pub const ON_REMOVAL: &str = "secateur.dev/on-removal";
const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// Why an object is no longer wanted. Argo CD's `Delete` marks count only in a removal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Occasion {
    /// Its component stays, but has stopped rendering it.
    #[default]
    Upgrade,
    /// Its component, or the whole engine, is being removed.
    Removal,
}

/// Why an object is not deleted. The plan shows it as the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// It lacks this engine's owner label.
    NotLabelled,
    /// Its owner label names this other engine.
    OtherEngine(String),
    /// It has another engine's owner-id.
    OtherInstall,
    /// Another object controls it. The text is that controller's kind and name.
    Child(String),
    /// It has a keep mark, with this key and value.
    Marked(&'static str, &'static str),
    /// It has the [`CREATE_ONLY`] annotation.
    CreateOnly,
    /// It is the same object as this rendered one, served through another API group.
    SameAs(String),
    /// It would be held, but is dropped from the record for the reason given: the engine is being
    /// deleted, or no delete could succeed.
    Released(String),
}

/// The first reason to leave an orphan alone, if there is one.
///
/// `helm_release` is the `namespace/name` of the Helm release that the object's component adopted,
/// if it adopted one.
pub fn keep(
    live: &Metadata,
    owner: &Owner,
    helm_release: Option<&str>,
    occasion: Occasion,
) -> Option<Keep> {
    keep_if_not_ours(live, owner, helm_release)
        .or_else(|| keep_if_child(live, owner))
        .or_else(|| keep_if_marked(live, occasion))
}

/// Keeps an object that is not this engine's. The leftovers of an adopted Helm release never got
/// our label, so for them Helm's own marks count as ours.
pub(crate) fn keep_if_not_ours(
    live: &Metadata,
    owner: &Owner,
    helm_release: Option<&str>,
) -> Option<Keep> {
    match owner.ownership(live) {
        Ownership::Ours => None,
        Ownership::Nobodys if helm_release.is_some_and(|key| is_marked_by_helm(live, key)) => None,
        Ownership::Nobodys => Some(Keep::NotLabelled),
        Ownership::OtherEngine(name) => Some(Keep::OtherEngine(name)),
        Ownership::OtherInstall(_) => Some(Keep::OtherInstall),
    }
}

fn is_marked_by_helm(live: &Metadata, release: &str) -> bool {
    let marks = live.annotation("meta.helm.sh/release-namespace");
    let marks = marks.zip(live.annotation("meta.helm.sh/release-name"));
    marks == release.split_once('/') && live.label("app.kubernetes.io/managed-by") == Some("Helm")
}

/// Controllers copy labels to what they create, so the label alone does not make it ours.
fn keep_if_child(live: &Metadata, owner: &Owner) -> Option<Keep> {
    let parent = owner.parent_of(live)?;
    Some(Keep::Child(format!("{} {}", parent.kind, parent.name)))
}

/// Keeps an object that has the keep mark of Helm, Flux, Argo CD, kapp or the hub, or is create-only. A mark
/// counts whether the chart or a person put it there.
pub fn keep_if_marked(live: &Metadata, occasion: Occasion) -> Option<Keep> {
    const MARKS: [(&str, &str); 8] = [
        NO_PRUNE,
        ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
        ("kustomize.toolkit.fluxcd.io/ssa", "Ignore"),
        ("helm.sh/resource-policy", "keep"),
        ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
        (ARGO_OPTIONS, "Prune=false"),
        ("kapp.k14s.io/delete-strategy", "orphan"),
        ("installer.open-cluster-management.io/is-editable", "true"),
    ];
    let in_removal = [(ARGO_OPTIONS, "Delete=false"), (ON_REMOVAL, "keep")];
    let in_removal = (in_removal.into_iter()).filter(|_| occasion == Occasion::Removal);
    let mut marks = MARKS.into_iter().chain(in_removal);
    let mark = marks.find(|(key, word)| has_mark(live, key, word));
    let mark = mark.map(|(key, word)| Keep::Marked(key, word));
    mark.or(is_create_only(live.annotation(CREATE_ONLY)).then_some(Keep::CreateOnly))
}

/// Describes the object's Argo CD mark that asks for a person's approval before a delete, if it has
/// one.
pub fn asks_for_confirmation(live: &Metadata, occasion: Occasion) -> Option<String> {
    if occasion == Occasion::Removal && has_mark(live, ON_REMOVAL, "hold") {
        return Some(format!("marked {ON_REMOVAL}: hold"));
    }
    let in_removal = (occasion == Occasion::Removal).then_some("Delete=confirm");
    let mut words = ["Prune=confirm"].into_iter().chain(in_removal);
    let word = words.find(|word| has_mark(live, ARGO_OPTIONS, word))?;
    Some(format!("marked {ARGO_OPTIONS}: {word}"))
}

/// Looks in both annotations and labels, and ignores case: missing a mark would cause a delete.
/// Argo CD puts several options in one value, separated by commas.
fn has_mark(live: &Metadata, key: &str, word: &str) -> bool {
    let values = [live.annotation(key), live.label(key)]
        .into_iter()
        .flatten();
    let mut words = values.flat_map(|value| value.split(','));
    words.any(|found| found.trim().eq_ignore_ascii_case(word))
}

/// Reads the value of the [`CREATE_ONLY`] annotation. Anything but `false` turns it on.
pub fn is_create_only(mark: Option<&str>) -> bool {
    mark.is_some_and(|value| !value.eq_ignore_ascii_case("false"))
}

/// Why this object must not be deleted along with another, such as its Namespace or its CRD. The
/// text is a clause that follows the object's name in the plan.
pub fn protection(live: &Metadata, owner: &Owner) -> Option<String> {
    match owner.ownership(live) {
        _ if live.is_terminating() => None,
        Ownership::OtherEngine(name) => Some(format!("which belongs to the engine {name}")),
        Ownership::OtherInstall(_) => Some("which belongs to another engine".to_owned()),
        // A child may only have inherited its mark, since controllers copy annotations to what they
        // create. Its parent is judged instead.
        _ if owner.parent_of(live).is_some() => None,
        _ => keep_if_marked(live, Occasion::Removal).map(|mark| format!("which is {mark}")),
    }
}

impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotLabelled => f.write_str("does not carry this engine's label"),
            Self::OtherEngine(name) => write!(f, "belongs to the engine {name}"),
            Self::OtherInstall => f.write_str("has another engine's owner-id"),
            Self::Child(parent) => write!(f, "controlled by {parent}"),
            Self::Marked(key, value) => write!(f, "marked {key}: {value}"),
            Self::CreateOnly => write!(f, "marked {CREATE_ONLY}"),
            Self::SameAs(other) => write!(f, "still rendered, as {other}"),
            Self::Released(why) => write!(f, "left on the cluster: {why}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn verdict(metadata: Value, helm_release: Option<&str>) -> Option<Keep> {
        let owner = Owner {
            label: "owner".into(),
            name: "mce".into(),
            namespace: "home".into(),
            id: "a1".into(),
        };
        let live = serde_json::from_str(&metadata.to_string()).expect("metadata");
        keep(&live, &owner, helm_release, Occasion::Upgrade)
    }

    #[test]
    fn rule_03_ours_needs_our_label_and_no_other_owner_id() {
        const ID: &str = "secateur.dev/owner-id";
        for (labels, expected) in [
            (json!({"owner": "mce", ID: "a1"}), None),
            (json!({"owner": "mce"}), None),
            (json!({ID: "a1"}), Some(Keep::NotLabelled)),
            (
                json!({"owner": "hub"}),
                Some(Keep::OtherEngine("hub".into())),
            ),
            (json!({"owner": "mce", ID: "b2"}), Some(Keep::OtherInstall)),
        ] {
            assert_eq!(
                verdict(json!({"labels": labels}), None),
                expected,
                "{labels}"
            );
        }
    }

    #[test]
    fn rule_04_only_what_the_adopted_helm_release_still_marks_is_prunable() {
        let live = json!({
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {"meta.helm.sh/release-namespace": "a", "meta.helm.sh/release-name": "web"},
        });
        assert_eq!(verdict(live.clone(), Some("a/web")), None);
        assert_eq!(
            verdict(live.clone(), Some("b/web")),
            Some(Keep::NotLabelled)
        );
        assert_eq!(verdict(live, None), Some(Keep::NotLabelled));
        assert_eq!(verdict(json!({}), Some("a/web")), Some(Keep::NotLabelled));
    }

    #[test]
    fn rule_11_each_keep_mark_keeps() {
        for (key, value, expected) in [
            ("helm.sh/resource-policy", " Keep", true),
            ("helm.sh/resource-policy", "delete", false),
            ("kustomize.toolkit.fluxcd.io/prune", "disabled", true),
            ("kustomize.toolkit.fluxcd.io/prune", "enabled", false),
            (
                "argocd.argoproj.io/sync-options",
                "Replace=true, Prune=false",
                true,
            ),
            ("argocd.argoproj.io/sync-options", "PruneLast=false", false),
            ("kapp.k14s.io/delete-strategy", "orphan", true),
            (
                "installer.open-cluster-management.io/is-editable",
                "true",
                true,
            ),
            (CREATE_ONLY, "true", true),
            (CREATE_ONLY, "false", false),
        ] {
            let live = json!({"labels": {"owner": "mce"}, "annotations": {key: value}});
            assert_eq!(verdict(live, None).is_some(), expected, "{key}: {value}");
        }
    }

    #[test]
    fn rule_21_argos_delete_marks_count_only_in_a_removal() {
        for (options, occasion, keeps, asks) in [
            ("Delete=false", Occasion::Upgrade, false, false),
            ("Delete=false", Occasion::Removal, true, false),
            ("Delete=confirm", Occasion::Upgrade, false, false),
            (
                "Replace=true, Delete=confirm",
                Occasion::Removal,
                false,
                true,
            ),
            ("Prune=confirm", Occasion::Upgrade, false, true),
            ("Prune=confirm", Occasion::Removal, false, true),
        ] {
            let mut live = Metadata::default();
            live.annotations.insert(ARGO_OPTIONS.into(), options.into());
            let found = (
                keep_if_marked(&live, occasion).is_some(),
                asks_for_confirmation(&live, occasion).is_some(),
            );
            assert_eq!(found, (keeps, asks), "{options} {occasion:?}");
        }
    }

    #[test]
    fn rule_17_a_child_has_a_controller_that_is_not_the_engine() {
        for (api_version, kind, name, controller, expected) in [
            ("apps/v1", "Deployment", "web", true, true),
            ("apps/v1", "Deployment", "web", false, false),
            ("secateur.dev/v1alpha1", "Engine", "mce", true, false),
            ("other.example.com/v1", "Engine", "mce", true, true),
            (
                "multicluster.openshift.io/v1",
                "MultiClusterEngine",
                "mce",
                true,
                false,
            ),
            (
                "multicluster.openshift.io/v1",
                "MultiClusterEngine",
                "hub",
                true,
                true,
            ),
        ] {
            let parent = json!({"apiVersion": api_version, "kind": kind, "name": name, "controller": controller});
            let live = json!({"labels": {"owner": "mce"}, "ownerReferences": [parent]});
            assert_eq!(verdict(live, None).is_some(), expected, "{parent}");
        }
    }
}
