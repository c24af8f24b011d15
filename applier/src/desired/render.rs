//! Renders every enabled component. It blocks, so it runs off the async threads.

mod job;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use secateur_cluster::{Discovery, Redactor, Resource};
use secateur_crds::Component;
use secateur_inventory::kinds;
use secateur_renderer::{Capabilities, Lookup, Manifest};

use super::order::in_dependency_order;
use super::{History, Part, manifest, object};
use crate::Release;
use crate::error::{Fault, Result};
use job::Job;

/// Templates may nest as deep as the renderer's limits allow.
const STACK_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Seed {
    pub(crate) bytes: [u8; 32],
    /// It is not stored, so what is drawn from it is not what an apply will draw.
    pub(crate) is_provisional: bool,
}

pub(crate) struct Setting<'a> {
    pub(crate) release: &'a Release,
    pub(crate) history: &'a History,
    /// `None` with no cluster.
    pub(crate) discovery: Option<&'a Discovery>,
    pub(crate) lookup: Option<&'a dyn Lookup>,
    pub(crate) redactor: &'a Redactor,
    pub(crate) seed: Seed,
    pub(crate) now: i64,
    /// Finds out, by a second render, which values come from a provisional seed.
    pub(crate) find_unknown: bool,
}

pub(crate) struct Output {
    pub(crate) part: Part,
    pub(crate) manifests: Vec<Manifest>,
    /// The paths of values known only at apply, by index of manifest.
    pub(crate) unknown: BTreeMap<usize, Vec<String>>,
}

pub(crate) fn render(setting: &Setting) -> Result<Vec<Output>> {
    let packages = setting.release.packages.values();
    packages
        .flat_map(|package| &package.secrets)
        .for_each(|value| setting.redactor.learn(value));
    let now = setting
        .discovery
        .map_or_else(Capabilities::default, capabilities);
    let outputs = render_all(setting, &|_| Cow::Borrowed(&now))?;
    let Some(discovery) = setting.discovery else {
        return Ok(outputs);
    };
    let coming = coming_kinds(&outputs, discovery);
    if coming.is_empty() {
        return Ok(outputs);
    }
    drop(outputs);
    render_all(setting, &|index| {
        let seen = coming
            .iter()
            .filter(|(first_to_see, _)| index >= *first_to_see);
        let then = discovery
            .clone()
            .with(seen.map(|(_, resource)| resource.clone()));
        Cow::Owned(capabilities(&then))
    })
}

fn capabilities(discovery: &Discovery) -> Capabilities {
    Capabilities::new(discovery.git_version(), discovery.api_versions())
}

/// The kinds that this release brings, each with the first component that is to see it. Without
/// them a second run would render differently. A chart does not see the CRDs in its own templates,
/// since it may render those only while they are missing.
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

fn render_all<'a>(
    setting: &Setting,
    capabilities_of: &(dyn Fn(usize) -> Cow<'a, Capabilities> + Sync),
) -> Result<Vec<Output>> {
    let components = in_dependency_order(&setting.release.engine.spec)?;
    let (next, results) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(component) = components.get(index) else {
                return;
            };
            let output = Job {
                setting,
                capabilities: &capabilities_of(index),
                component,
            }
            .run();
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
                .spawn_scoped(scope, work)
        };
        let threads: Vec<_> = (0..cores.min(components.len())).flat_map(start).collect();
        // A thread that panicked leaves a result missing, which is reported below.
        threads.into_iter().for_each(|thread| drop(thread.join()));
    });
    let mut results = results.into_inner().unwrap_or_default();
    let result = |(index, component): (usize, &&Component)| {
        let lost = || Fault::Internal(format!("rendering {} ended abruptly", component.name));
        results.remove(&index).unwrap_or_else(|| Err(lost().into()))
    };
    components.iter().enumerate().map(result).collect()
}
