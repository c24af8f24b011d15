//! Plans the upgrade from one release to another without a cluster.
//!
//! The old release stands in for the cluster: `stand_in` turns it into what `observe` would have
//! read, and `guess` makes up for discovery. The planner is the one that real runs use, so its
//! rules are the same. The plan's notes say what could not be known.

pub(crate) mod guess;
mod lookups;
mod stand_in;

use std::collections::BTreeSet;

use secateur_cluster::Redactor;
use secateur_inventory::{GroupKind, sha256};
use secateur_release::{Desired, Release, Scope, Seed, Setting, render, render_pair};

use crate::error::Result;
use crate::plan::{self, Inputs};
use crate::{Approval, Object, Plan, UnknownComponent};
use guess::guess_kinds;

/// What upgrading from `old` to `new` would do to a cluster that holds exactly `old`.
///
/// This renders both releases on the calling thread, so async callers should run it on a blocking
/// one.
pub fn compare(old: &Release, new: &Release) -> Result<Plan> {
    let (redactor, new) = (
        Redactor::default(),
        &new.replacing(old).within(&Scope::default()),
    );
    let [before, after] = render_pair(old, new, &setting(&redactor))?;
    let (discovery, guessed) = guess_kinds(new, before.iter().chain(&after));
    let before = Desired::assemble(old, before, &discovery)?;
    let mut desired = Desired::assemble(new, after, &discovery)?;
    // Both sides were rendered as installs. A component that the old release has too is really an
    // upgrade, whose hooks are due only if its inputs changed.
    for component in &mut desired.components {
        let former = [&component.settings.name]
            .into_iter()
            .chain(&component.settings.previous_names);
        if let Some(old) = former.filter_map(|name| before.component(name)).next() {
            component.facts.install = false;
            component.facts.pending = old.facts.input_digest != component.facts.input_digest;
        }
    }
    let mut observed = stand_in::observed(old, new, &before, &discovery);
    loop {
        let inputs = Inputs {
            release: new,
            discovery: &discovery,
            desired: &desired,
            observed: &observed,
            approval: &Approval::None,
            adopt: false,
            diffs: true,
            prunes_nothing: false,
            postponed: &Default::default(),
        };
        let schedule = plan::schedule(inputs)?;
        if schedule.questions.is_empty() {
            let mut earlier = lookups::replay(
                [old, new],
                [&before, &desired],
                &discovery,
                setting(&redactor),
            );
            for name in before.components.iter().map(|it| it.name()) {
                let (chart, version) = old.chart_of(name);
                earlier
                    .charts
                    .insert(name.to_owned(), (chart.to_owned(), version.to_owned()));
            }
            let mut plan = plan::describe::plan(inputs, &schedule, &redactor, 0);
            plan::describe::review::add(inputs, &schedule, &earlier, &redactor, &mut plan);
            plan.notes.extend(unknowns([&before, &desired], &guessed));
            return Ok(plan);
        }
        for question in schedule.questions {
            stand_in::answer(question, new, &before, &desired, &discovery, &mut observed);
        }
    }
}

/// Like [`compare`], but a component that cannot be rendered on either side is
/// [marked unknown](Release::mark_unknown), and the plan lists it as [unknown](Plan::unknown).
pub fn compare_what_can_be(old: &Release, new: &Release) -> Result<Plan> {
    let (mut old, mut new) = (old.clone(), new.clone());
    // Of what is unknown in the old release, nobody can say what changes.
    let of_old = |error: &str| format!("in the old release, {error}");
    for UnknownComponent { component, error } in UnknownComponent::all_of(&old) {
        if !new.deferred.contains_key(&component) {
            new.mark_unknown(&component, of_old(&error));
        }
    }
    loop {
        let error = match compare(&old, &new) {
            Err(error) => error,
            plan => return plan,
        };
        // The error does not say which side it is from. If it is not the new one, it comes again.
        match error.unrendered_component() {
            Some(name) if new.packages.contains_key(name) => {
                new.mark_unknown(name, error.to_string())
            }
            Some(name) if old.packages.contains_key(name) => {
                old.mark_unknown(name, error.to_string());
                new.mark_unknown(name, of_old(&error.to_string()));
            }
            _ => return Err(error),
        }
    }
}

/// The objects of a release, hooks included, as rendered with no cluster. Like [`compare`], it
/// blocks the calling thread.
pub fn rendered(release: &Release) -> Result<Vec<Object>> {
    let outputs = render(release, &setting(&Redactor::default()))?;
    let (discovery, _) = guess_kinds(release, outputs.iter());
    let desired = Desired::assemble(release, outputs, &discovery)?;
    Ok(desired
        .objects_and_hooks()
        .map(|it| Object::of(&it.id, &it.resource.version))
        .collect())
}

/// Both sides are rendered as an install at one time from one seed, so only real changes show.
fn setting(redactor: &Redactor) -> Setting<'_> {
    Setting::new(redactor, Seed::provisional(sha256(["no cluster"])))
}

/// The notes that tell the reader where a real cluster could give a different plan.
fn unknowns(releases: [&Desired; 2], guessed: &BTreeSet<GroupKind>) -> Vec<String> {
    let mut notes = vec![
        "No cluster was asked. Live ownership, keep marks that people added, and anything else in a \
         Namespace or CRD are unknown."
            .to_owned(),
    ];
    let components = releases.into_iter().flat_map(|desired| &desired.components);
    let looking: BTreeSet<_> = components
        .filter(|component| component.used_lookup)
        .map(|component| component.name())
        .collect();
    if !looking.is_empty() {
        let names = Vec::from_iter(looking).join(", ");
        notes.push(format!(
            "`lookup` found nothing, so these may render differently on a cluster: {names}."
        ));
    }
    if !guessed.is_empty() {
        let names: Vec<_> = guessed.iter().map(|kind| kind.kind.as_str()).collect();
        notes.push(format!(
            "The scope of these kinds is unknown, and was guessed from their manifests: {}.",
            names.join(", ")
        ));
    }
    notes
}
