//! Works out what a component's past was, where its record is lost or cannot be unsealed.
//!
//! A missing record is no proof of a first install: install hooks would create the database again.
//! So the objects on the cluster are asked instead. If they are what the chart renders now, nothing
//! has changed and no hook is due. If not, the run is an upgrade. See rule 22 in
//! docs/safety-rules.md.

use std::collections::BTreeSet;

use secateur_inventory::keeps::{Occasion, keep_if_marked};
use secateur_inventory::{HASH_ANNOTATION, Metadata, OWNER_ID_LABEL, Seal, kinds};
use secateur_release::{DRAWN_FROM, Desired, History, Object, Past, Release, RenderedComponent};

use crate::fields::hidden;
use crate::observe::Observed;

/// The components whose past is unknown.
#[derive(Default)]
pub(super) struct Gaps {
    /// They have objects on the cluster, and no record.
    pub(super) unrecorded: BTreeSet<String>,
    /// Their record's digest is sealed with a seed that is lost or that this user may not read.
    unreadable: BTreeSet<String>,
}

impl Gaps {
    /// Whether [`find`](Self::find) could find any, as far as the records alone can tell.
    pub(super) fn are_possible(release: &Release, history: &History) -> bool {
        let is_sealed = |past: &Past| Seal::covers(&past.facts.input_digest);
        let mut components = release.engine.spec.enabled_components();
        components.any(|component| history.get(&component.name).is_none_or(is_sealed))
    }

    /// Finds the gaps, from a first render and the objects that were read for it.
    pub(super) fn find(
        release: &Release,
        history: &History,
        desired: &Desired,
        observed: &Observed,
    ) -> Self {
        let mut gaps = Self::default();
        for component in &desired.components {
            let gap = match history.get(component.name()) {
                None if was_installed(component, release, desired, observed) => {
                    &mut gaps.unrecorded
                }
                Some(past) if Seal::covers(&past.facts.input_digest) => &mut gaps.unreadable,
                _ => continue,
            };
            gap.insert(component.name().to_owned());
        }
        gaps
    }

    /// Changes `history` to the next guess for each gap whose objects differ from its render.
    /// Returns whether it changed anything, in which case the caller renders again.
    ///
    /// The first guess is that the random values were drawn as a mark on the live objects says. The
    /// last is that the component is installed and this run upgrades it.
    pub(super) fn guess(
        &self,
        history: &mut History,
        desired: &Desired,
        observed: &Observed,
        seal: Option<Seal>,
    ) -> bool {
        let is_gap = |name| self.unrecorded.contains(name) || self.unreadable.contains(name);
        let gaps = desired
            .components
            .iter()
            .filter(|component| is_gap(component.name()));
        let mut has_guessed = false;
        for component in gaps.filter(|component| !is_in_place(component, desired, observed)) {
            let past = history.entry(component.name().to_owned()).or_default();
            let mut lives = desired
                .manifests_of(component)
                .filter_map(|it| observed.live(&it.id));
            let mark = lives.find_map(|live| live.metadata.annotation(DRAWN_FROM));
            if Seal::covers(&past.facts.input_digest) {
                past.facts.input_digest.clear();
            } else if past.facts.revision > 0 {
                continue;
            } else if let Some((mark, seal)) = mark.zip(seal).filter(|_| past.drawn_from.is_none())
            {
                past.drawn_from = Some(seal.opened(mark));
            } else {
                take_as_installed(past, component);
            }
            has_guessed = true;
        }
        has_guessed
    }

    /// Lets no hook run for a release that turns out to be in place. Returns the notes for the
    /// plan.
    pub(super) fn conclude(&self, desired: &mut Desired, observed: &Observed) -> Vec<String> {
        let mut notes = Vec::new();
        for index in 0..desired.components.len() {
            let component = &desired.components[index];
            if !self.unrecorded.contains(component.name()) {
                continue;
            }
            let is_in_place = is_in_place(component, desired, observed);
            let verdict = if is_in_place {
                "They are as rendered, so no hook runs"
            } else {
                "This counts as an upgrade, so no install hook runs"
            };
            notes.push(format!(
                "Component {} has no record, but its objects are on the cluster. {verdict}. \
                 `secateur orphans` finds any that only the lost record listed.",
                component.name()
            ));
            desired.components[index].facts.pending &= !is_in_place;
        }
        notes
    }
}

/// Makes up the past of a component that was installed once. Which of its fields hold secret values
/// is unknown, so all are hidden.
fn take_as_installed(past: &mut Past, component: &RenderedComponent) {
    let entry = |hook: &Object| (hook.id.clone(), hook.resource.version.clone());
    past.hooks = component.hooks.iter().map(entry).collect();
    past.facts.revision = 1;
    past.facts.hidden_fields = hidden::everything();
}

/// Whether the component was installed, judging by an object of it that a removal would have
/// deleted.
///
/// Only namespaced objects count: the others outlive a deleted Namespace, after which the install
/// hooks are needed again. One that a record lists is moving here from another component.
fn was_installed(
    component: &RenderedComponent,
    release: &Release,
    desired: &Desired,
    observed: &Observed,
) -> bool {
    let remains = |object: &Object| {
        let live = &observed.live(&object.id)?.metadata;
        let is_ours = live.label(OWNER_ID_LABEL) == Some(&release.owner.id);
        let is_own = object.id.namespace.is_some() && !observed.tracked.contains_key(&object.id);
        (is_ours && is_own && !live.is_terminating()).then_some(live)
    };
    let is_left_by_removal = |object: &Object, live: &Metadata| {
        kinds::holds_data(&object.id.kind) || keep_if_marked(live, Occasion::Removal).is_some()
    };
    let would_be_gone =
        |object: &Object| remains(object).is_some_and(|it| !is_left_by_removal(object, it));
    let manifests = || desired.manifests_of(component);
    // A hook's object alone may be from an install that failed before it made anything else.
    manifests().any(would_be_gone)
        || (component.hooks.iter().any(would_be_gone)
            && manifests().any(|it| remains(it).is_some()))
}

/// Whether every manifest is on the cluster as rendered, by the hash that each apply leaves on it.
fn is_in_place(component: &RenderedComponent, desired: &Desired, observed: &Observed) -> bool {
    desired
        .manifests_of(component)
        .all(|object| match observed.live(&object.id) {
            Some(live) => live.metadata.annotation(HASH_ANNOTATION) == Some(&object.hash),
            None => object.is_job_with_ttl(),
        })
}
