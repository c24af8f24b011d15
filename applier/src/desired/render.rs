//! Renders every enabled component. It blocks, so it runs off the async threads.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use secateur_crds::Component;
use secateur_inventory::{Facts, hex, sha256};
use secateur_renderer::{Capabilities, Context, Lookup, Manifest, Package, Rendered};

use super::read_back::{self, ReadBack};
use super::{History, Part, Scaling, facts, in_dependency_order, manifest, object, scale};
use crate::cluster::{Discovery, Resource, Served};
use crate::error::{Fault, Result};
use crate::plan::diff;
use crate::redact::Redactor;
use crate::{Class, Error, Release, kinds, patches};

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
        .map_or_else(Capabilities::default, Discovery::capabilities);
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
        Cow::Owned(then.capabilities())
    })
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
    coming.retain(|(first_to_see, new)| {
        *first_to_see < outputs.len()
            && !matches!(discovery.exactly(&new.kind, &new.version), Served::As(_))
    });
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

struct Job<'a> {
    setting: &'a Setting<'a>,
    capabilities: &'a Capabilities,
    component: &'a Component,
}

impl Job<'_> {
    fn run(&self) -> Result<Output> {
        let (setting, component) = (self.setting, self.component);
        let package = setting.release.packages.get(&component.name);
        let package = package.ok_or_else(|| self.invalid("it has no chart".to_owned()))?;
        let past = setting.history.get(&component.name);
        let digest = hex(&package.digest(component.release_name(), self.namespace()));
        let facts = facts::next(past.map(|past| &past.facts), digest, setting.now);
        let mut rendered = self.render(package, &facts, &setting.seed.bytes)?;
        let mut scaling = self.scaling(&rendered)?;
        let mut scaled = None;
        if let (Some(scaling), Some(scale)) = (&mut scaling, &component.scale)
            && facts.source_replicas == Some(scaling.source_replicas)
            && let Some(replicas) = past.and_then(|past| past.replicas)
            && replicas != scaling.replicas
        {
            let package = scaled.insert(package.clone());
            scale::set_replicas(&mut package.values, &scale.values_path, replicas);
            rendered = self.render(package, &facts, &setting.seed.bytes)?;
            scaling.replicas = replicas;
        }
        let unknown = self.unknown(scaled.as_ref().unwrap_or(package), &facts, &rendered)?;
        let secrets = rendered.manifests.iter().map(|manifest| &manifest.object);
        for secret in secrets.filter(|object| manifest::kind_of(object).pair() == kinds::SECRET) {
            setting.redactor.learn_secret(secret);
        }
        let part = Part {
            settings: component.clone(),
            facts,
            scaling,
            notes: rendered.notes,
            used_seed: rendered.used_seed,
            used_lookup: rendered.used_lookup,
            has_secret_values: !package.secrets.is_empty(),
            ..Part::default()
        };
        Ok(Output {
            part,
            manifests: rendered.manifests,
            unknown,
        })
    }

    fn namespace(&self) -> &str {
        self.component
            .namespace(&self.setting.release.owner.namespace)
    }

    fn render(&self, package: &Package, facts: &Facts, seed: &[u8]) -> Result<Rendered> {
        let Some(mut lookup) = self.setting.lookup.map(ReadBack::new) else {
            return self.render_once(package, facts, seed, None);
        };
        let mut rendered = self.render_once(package, facts, seed, Some(&lookup))?;
        if lookup.foresee(&rendered.manifests, self.namespace())
            && let Ok(again) = self.render_once(package, facts, seed, Some(&lookup))
            && read_back::is_same_release(&rendered.manifests, &again.manifests)
        {
            rendered.manifests = again.manifests;
        }
        Ok(rendered)
    }

    fn render_once(
        &self,
        package: &Package,
        facts: &Facts,
        seed: &[u8],
        lookup: Option<&dyn Lookup>,
    ) -> Result<Rendered> {
        let context = Context {
            release_name: self.component.release_name(),
            namespace: self.namespace(),
            revision: facts.revision,
            is_upgrade: !facts.install,
            capabilities: self.capabilities,
            lookup,
            now: UNIX_EPOCH + Duration::from_secs(facts.time.try_into().unwrap_or(0)),
            seed: sha256([seed, facts.input_digest.as_bytes()]),
        };
        let mut rendered = package.render(&context).map_err(|error| {
            let cause = std::error::Error::source(&error).and_then(|e| e.downcast_ref::<Error>());
            self.failed(
                error.to_string(),
                cause.map_or(Class::Invalid, Error::class),
            )
        })?;
        rendered.manifests = manifest::flatten(std::mem::take(&mut rendered.manifests));
        patches::apply(
            &self.component.patches,
            &mut rendered.manifests,
            self.namespace(),
        )
        .map_err(|error| self.invalid(error.to_string()))?;
        Ok(rendered)
    }

    fn scaling(&self, rendered: &Rendered) -> Result<Option<Scaling>> {
        let find = |scale| Scaling::find(scale, &rendered.manifests, self.namespace());
        let found = self.component.scale.as_ref().map(find).transpose();
        found.map_err(|problem| self.invalid(problem))
    }

    fn unknown(
        &self,
        package: &Package,
        facts: &Facts,
        rendered: &Rendered,
    ) -> Result<BTreeMap<usize, Vec<String>>> {
        let setting = self.setting;
        if !(setting.find_unknown && setting.seed.is_provisional && rendered.used_seed) {
            return Ok(BTreeMap::new());
        }
        let twin = self.render(package, facts, &sha256([setting.seed.bytes]))?;
        let paths = |(one, other): (&Manifest, &Manifest)| {
            let changes = diff::between(&one.object, &other.object).into_iter();
            changes
                .map(|change| change.path.replacen("stringData", "data", 1))
                .collect()
        };
        let pairs = rendered.manifests.iter().zip(&twin.manifests);
        Ok(pairs.map(paths).enumerate().collect())
    }

    fn invalid(&self, message: String) -> Error {
        self.failed(message, Class::Invalid)
    }

    fn failed(&self, message: String, class: Class) -> Error {
        let fault = Fault::Render {
            component: self.component.name.clone(),
            message: self.setting.redactor.text(&message),
            class,
        };
        fault.into()
    }
}
