//! Renders every enabled component, on as many threads as there are cores.
//!
//! This is the step between loading a [`Release`] and assembling the desired objects. It blocks, so
//! callers run it off the async threads.
//!
//! A component may be rendered more than once. This module renders it again if it asked about a
//! kind that the release itself brings. The `component` submodule does so for its replicas, for a
//! new seed, and for a chart that reads its own Secret.

mod budget;
mod cache;
mod component;
mod lookups;
mod memo;
mod read_back;
mod replayed;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use secateur_cluster::{Discovery, Redactor, Resource};
use secateur_crds::{Component, dependency_order};
use secateur_inventory::kinds;
use secateur_renderer::{Capabilities, Lookup};

pub use cache::RenderCache;
pub use lookups::Lookups;
pub use memo::Memo;

use crate::desired::{History, Output, object};
use crate::error::{Fault, Result};
use crate::{Release, manifest};
use budget::Budget;
use component::ComponentRender;

/// The stack of a render thread, which must fit templates that nest as deep as the renderer allows.
const STACK_BYTES: usize = 64 << 20;

/// The engine's secret, from which every random value of its charts is derived.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Seed {
    pub bytes: [u8; 32],
    /// Whether the seed is only a stand-in. Values drawn from it differ from those of a real apply.
    pub is_provisional: bool,
}

impl Seed {
    /// The seed that an apply uses.
    pub fn stored(bytes: [u8; 32]) -> Self {
        Self {
            bytes,
            is_provisional: false,
        }
    }

    /// A stand-in, for planning an engine that has no seed yet.
    pub fn provisional(bytes: [u8; 32]) -> Self {
        Self {
            bytes,
            is_provisional: true,
        }
    }
}

/// All that a render depends on besides the release itself.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Setting<'a> {
    /// What each component's last release was.
    pub history: &'a History,
    /// The kinds that the cluster serves. With `None`, charts see default `.Capabilities`.
    pub discovery: Option<&'a Discovery>,
    /// Answers the templates' `lookup` calls. `None` when there is no cluster to ask.
    pub lookup: Option<&'a dyn Lookup>,
    /// Learns the values of each rendered Secret, and keeps them out of errors.
    pub redactor: &'a Redactor,
    pub seed: Seed,
    /// The time of a new release, in seconds since 1970.
    pub now: i64,
    /// Whether to find out, by a second render, which values come from a provisional seed.
    pub find_unknown: bool,
    /// Earlier renders of the same release to reuse, if it may be rendered more than once.
    pub memo: Option<&'a Memo>,
    /// The renders of earlier runs.
    pub cache: Option<&'a RenderCache>,
}

impl<'a> Setting<'a> {
    /// The setting of a first install with no cluster. Change the fields to describe anything else.
    pub fn new(redactor: &'a Redactor, seed: Seed) -> Self {
        static NO_HISTORY: History = History::new();
        Self {
            history: &NO_HISTORY,
            discovery: None,
            lookup: None,
            redactor,
            seed,
            now: 0,
            find_unknown: true,
            memo: None,
            cache: None,
        }
    }
}

/// One render to make: a component of a release, and the APIs that it is to see.
type Work<'a> = (&'a Release, &'a Component, Arc<Capabilities>);

/// Renders each enabled component. Each output comes after those of the components that it depends
/// on.
pub fn render(release: &Release, setting: &Setting) -> Result<Vec<Output>> {
    let (components, now) = (in_order(release, setting)?, capabilities_now(setting));
    let work = components.iter().map(|it| (release, *it, now.clone()));
    let mut outputs = render_all(setting, work.collect(), Budget::of_releases(1))?;
    let Some(discovery) = setting.discovery else {
        return Ok(outputs);
    };
    // A chart may ask whether a kind exists that this very release brings. Such charts are rendered
    // again as if it did, or the next run would give different objects.
    let coming = coming_kinds(&outputs, discovery);
    let (mut indexes, mut work) = (Vec::new(), Vec::new());
    for (index, output) in outputs.iter().enumerate() {
        let seen = || coming.iter().filter(|it| index >= it.0).map(|it| &it.1);
        let matters = |new: &Resource| {
            output
                .api_questions
                .concern_kind(&new.api_version(), &new.kind.kind)
        };
        if seen().any(matters) {
            let then = capabilities(&discovery.clone().with(seen().cloned()));
            indexes.push(index);
            work.push((release, components[index], then));
        }
    }
    let again = render_all(setting, work, Budget::of_releases(1))?;
    for (index, output) in indexes.into_iter().zip(again) {
        outputs[index] = output;
    }
    Ok(outputs)
}

/// Renders two releases in order to compare them, and returns the old one's outputs first. A
/// component that is the same in both is rendered once.
pub fn render_pair(old: &Release, new: &Release, setting: &Setting) -> Result<[Vec<Output>; 2]> {
    let (before, after) = (in_order(old, setting)?, in_order(new, setting)?);
    let inputs = |release: &Release, component: &Component| {
        let namespace = component.namespace(&release.owner.namespace);
        let package = release.packages.get(&component.name)?;
        Some(package.digest(component.release_name(), namespace))
    };
    let indexes: BTreeMap<_, _> = after.iter().map(|it| &it.name).zip(0..).collect();
    let twin = |component: &&Component| {
        let index = indexes.get(&component.name).copied();
        let index = index.filter(|&index: &usize| after[index] == *component)?;
        (inputs(old, component)? == inputs(new, component)?).then_some(index)
    };
    let twins: Vec<_> = before.iter().map(twin).collect();
    let now = capabilities_now(setting);
    let changed = before.iter().zip(&twins).filter(|(_, twin)| twin.is_none());
    let work = changed
        .map(|(it, _)| (old, *it))
        .chain(after.iter().map(|it| (new, *it)));
    let work = work.map(|(release, it)| (release, it, now.clone()));
    let mut changed = render_all(setting, work.collect(), Budget::of_releases(2))?;
    let after = changed.split_off(changed.len() - after.len());
    let mut changed = changed.into_iter();
    let output = |twin: Option<usize>| twin.map(|it| after[it].clone()).or_else(|| changed.next());
    Ok([twins.into_iter().filter_map(output).collect(), after])
}

/// The enabled components in dependency order. It also tells the redactor of the release's secret
/// values, before any error can quote one.
fn in_order<'a>(release: &'a Release, setting: &Setting) -> Result<Vec<&'a Component>> {
    let secrets = release.packages.values().flat_map(|it| &it.secrets);
    secrets.for_each(|value| setting.redactor.learn(value));
    let ordered = dependency_order(release.engine.spec.enabled_components());
    Ok(ordered.map_err(|cycle| Fault::Cycle(cycle.names))?)
}

fn capabilities_now(setting: &Setting) -> Arc<Capabilities> {
    setting.discovery.map_or_else(Arc::default, capabilities)
}

fn capabilities(discovery: &Discovery) -> Arc<Capabilities> {
    Capabilities::new(discovery.git_version(), discovery.api_versions()).into()
}

/// The new kinds that this release brings, each with the index of the first component to see it.
///
/// CRDs from a `crds` folder are seen by every component. Those from templates are seen only by
/// later components, since a chart may render a CRD only while it is missing.
fn coming_kinds(outputs: &[Output], discovery: &Discovery) -> Vec<(usize, Resource)> {
    let mut coming = Vec::new();
    for (index, output) in outputs.iter().enumerate() {
        let manifests = output.manifests.iter();
        for crd in manifests.filter(|m| manifest::kind_of(&m.object).pair() == kinds::CRD) {
            let first_to_see = if object::is_static_crd(crd) {
                0
            } else {
                index + 1
            };
            coming.extend(
                Resource::defined_by(&crd.object)
                    .into_iter()
                    .map(|new| (first_to_see, new)),
            );
        }
    }
    coming.retain(|(first_to_see, new)| *first_to_see < outputs.len() && !discovery.serves(new));
    coming
}

/// Runs the renders in parallel. The outputs, and the choice of error if several fail, follow the
/// order of `work` and not the timing of the threads.
fn render_all(setting: &Setting, work: Vec<Work>, budget: Budget) -> Result<Vec<Output>> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
    let take_turns = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some((release, component, capabilities)) = work.get(index) else {
                return;
            };
            let render = ComponentRender {
                setting,
                release,
                capabilities,
                component,
            };
            let output = budget.admit(|| match setting.memo {
                Some(memo) => memo.run(&render),
                None => render.run(),
            });
            if output.is_err() {
                // All earlier work has been taken, and no later error would be reported.
                next.store(work.len(), Ordering::Relaxed);
            }
            if let Ok(mut results) = results.lock() {
                results.insert(index, output);
            }
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let start = |_| {
            std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, take_turns)
        };
        let threads: Vec<_> = (0..cores.min(work.len())).flat_map(start).collect();
        // A thread that panicked leaves a result missing, which is reported below.
        threads.into_iter().for_each(|thread| drop(thread.join()));
    });
    let mut results = results.into_inner().unwrap_or_default();
    let result = |(index, (_, component, _)): (usize, &Work)| {
        let lost = || Err(Fault::Abrupt(component.name.clone()).into());
        results.remove(&index).unwrap_or_else(lost)
    };
    work.iter().enumerate().map(result).collect()
}
