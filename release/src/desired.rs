//! Assembles the rendered manifests of all components into the objects that should exist.
//!
//! [`render`](crate::render()) gives each component's manifests as the chart wrote them. Here they
//! get their identity and our labels, and are checked against each other, so that the applier's
//! planner sees one object for each name.

mod allow;
mod argo;
mod coming;
pub(crate) mod facts;
mod guards;
pub(crate) mod hook;
mod namespaces;
pub(crate) mod object;
pub(crate) mod scale;
mod skip;

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::Discovery;
use secateur_crds::{Component, Lifecycle};
use secateur_inventory::{Entries, Facts, ObjectId, Seal, kinds};
use secateur_renderer::{ApiQuestions, Manifest};

pub use argo::sync_wave;
pub use facts::{History, Past};
pub use hook::{Moment, Phase, stored};
pub use object::Object;
pub use scale::Scaling;
pub use skip::Skipped;

use crate::error::{Fault, Result};
use crate::{Release, hash};
use coming::Kinds;

/// The annotation that says which inputs a Secret's random values were drawn from. See
/// [`Desired::mark_earlier_draws`].
pub const DRAWN_FROM: &str = "secateur.dev/drawn-from";

/// The result of rendering one component, and the input of [`Desired::assemble`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The component. Its entries and hooks are filled in when it is assembled.
    pub component: RenderedComponent,
    /// What the chart rendered, with the component's patches applied.
    pub manifests: Vec<Manifest>,
    /// The paths of values known only at apply, by index of manifest.
    pub(crate) unknown: BTreeMap<usize, Vec<String>>,
    /// What the chart asked `.Capabilities` about. It tells whether a CRD that the release brings
    /// would change this render.
    pub(crate) api_questions: ApiQuestions,
}

impl Output {
    /// Wraps manifests that are already at hand, without rendering a chart.
    pub fn new(settings: Component, manifests: Vec<Manifest>) -> Self {
        Self {
            component: RenderedComponent {
                settings,
                ..RenderedComponent::default()
            },
            manifests,
            unknown: BTreeMap::new(),
            api_questions: ApiQuestions::default(),
        }
    }
}

/// Everything that a release wants on the cluster. The applier plans by comparing this with what is
/// there.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Desired {
    /// The enabled components, each after those that it depends on.
    pub components: Vec<RenderedComponent>,
    /// Every object that is not a hook. If several components render one, the first writes it.
    pub objects: BTreeMap<ObjectId, Object>,
    /// The objects that templates found with `lookup`. The caller fills this in from
    /// [`Lookups::found`](crate::Lookups::found).
    pub looked_up: BTreeSet<ObjectId>,
    /// What is rendered, and left out for now.
    pub skipped: Vec<Skipped>,
    /// For an object that several components render alike, a copy that is not the first.
    duplicates: BTreeMap<ObjectId, Object>,
}

/// An enabled component, with what rendering it revealed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RenderedComponent {
    /// The component as the Engine declares it.
    pub settings: Component,
    /// What its record is to remember about this release.
    pub facts: Facts,
    /// The objects that its record is to list: all that it renders, hooks included.
    pub entries: Entries,
    /// Its hooks, in the order that they run in.
    pub hooks: Vec<Object>,
    /// Its hooks for a rollback or a test, where this release is neither. A snapshot stores them.
    pub dormant: Vec<Manifest>,
    /// Whether any template gives an object that is not a hook. CRDs from `crds` do not count, nor
    /// does [the operator's work](Object::is_operators_work) or the Namespace of `createNamespace`.
    pub renders_objects: bool,
    /// Set if the component declares `scale`.
    pub scaling: Option<Scaling>,
    /// The chart's rendered `NOTES.txt`.
    pub notes: Option<String>,
    /// Whether a template drew random values, which come from the engine's seed.
    pub used_seed: bool,
    /// Whether a template called `lookup`, so that the result depends on the cluster.
    pub used_lookup: bool,
    /// Whether any of its values came from a Secret.
    pub has_secret_values: bool,
    /// Whether it has values from a Secret or renders one. A plain digest of it could then be used
    /// to test guesses at those values.
    pub is_sensitive: bool,
    /// An API version that the chart asked about and that is down. The chart may have left objects
    /// out because of that, so their absence is no reason to prune them.
    pub doubted_api: Option<String>,
    /// Hooks of earlier runs whose objects stay in the record, so that they are not pruned as
    /// orphans: those that the chart renders only at an install, and this release's tests.
    pub install_only: Entries,
}

impl RenderedComponent {
    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// Whether it has `lifecycle: Argo`, so that each of its releases is a sync.
    pub fn is_synced(&self) -> bool {
        self.settings.lifecycle() == Lifecycle::Argo
    }

    /// The hook phases that run before and after the objects are applied.
    pub fn phases(&self) -> [Phase; 2] {
        if self.is_synced() {
            [Phase::PreSync, Phase::PostSync]
        } else if self.facts.install {
            [Phase::PreInstall, Phase::PostInstall]
        } else if self.facts.rollback {
            [Phase::PreRollback, Phase::PostRollback]
        } else {
            [Phase::PreUpgrade, Phase::PostUpgrade]
        }
    }

    /// Those two or all of a sync's, and then the tests if they are part of the release. A rollback
    /// is the way out of a failure, so no test can fail it.
    pub fn all_phases(&self) -> impl Iterator<Item = Phase> + use<> {
        let has_tests = self.settings.test() && !self.facts.rollback;
        let phases = if self.is_synced() {
            Phase::SYNC.to_vec()
        } else {
            self.phases().to_vec()
        };
        phases.into_iter().chain(has_tests.then_some(Phase::Test))
    }
}

impl Desired {
    /// Combines the outputs of [`render`](crate::render()), in the order given.
    ///
    /// It fails if a manifest is invalid, if neither the cluster nor the release provides its kind,
    /// or if one object is rendered in two different ways.
    pub fn assemble(
        release: &Release,
        mut outputs: Vec<Output>,
        discovery: &Discovery,
    ) -> Result<Self> {
        namespaces::add(&mut outputs, &release.owner.namespace);
        let manifests = || outputs.iter().flat_map(|output| &output.manifests);
        let mut kinds = Kinds::new(discovery, manifests());
        let mut desired = Self::default();
        for output in outputs {
            desired.add(release, output, &mut kinds)?;
        }
        desired.refuse_hooks_on_others_objects()?;
        desired.lend_annotations_to_hooks();
        Ok(desired)
    }

    /// The enabled component of this name.
    pub fn component(&self, name: &str) -> Option<&RenderedComponent> {
        self.components
            .iter()
            .find(|component| component.name() == name)
    }

    /// Whether the release draws values from the seed, or seals its digests with it.
    pub fn needs_seed(&self) -> bool {
        let mut components = self.components.iter();
        components.any(|component| component.used_seed || component.facts.is_sealed)
    }

    /// Annotates the Secrets of a corrected install with the digest that they were drawn from.
    ///
    /// Random values are normally derived from the seed and the component's current inputs, so they
    /// can be derived again even if the record is lost. An install that was corrected before it
    /// finished keeps the values of its first try. Without the record, only this annotation says
    /// which inputs those were.
    pub fn mark_earlier_draws(&mut self, seal: &Seal) {
        for component in self
            .components
            .iter()
            .filter(|component| component.used_seed)
        {
            let Some(digest) = &component.facts.drawn_from else {
                continue;
            };
            let is_own_secret = |it: &&mut Object| {
                it.component == component.name() && it.id.kind.pair() == kinds::SECRET
            };
            for secret in self.objects.values_mut().filter(is_own_secret) {
                secret.body["metadata"]["annotations"][DRAWN_FROM] = seal.closed(digest).into();
                secret.hash = hash(&secret.body, &[]);
            }
        }
    }

    /// The component's objects other than hooks, those that another component writes included.
    pub fn manifests_of<'a>(
        &'a self,
        component: &'a RenderedComponent,
    ) -> impl Iterator<Item = &'a Object> {
        component
            .entries
            .keys()
            .filter_map(|id| self.objects.get(id))
    }

    /// Every object that the release may write: the ordinary ones first, then the hooks.
    pub fn objects_and_hooks(&self) -> impl Iterator<Item = &Object> {
        let hooks = self
            .components
            .iter()
            .flat_map(|component| &component.hooks);
        self.objects.values().chain(hooks)
    }

    fn add(&mut self, release: &Release, output: Output, kinds: &mut Kinds) -> Result<()> {
        let Output {
            mut component,
            manifests,
            mut unknown,
            ..
        } = output;
        let namespace = component
            .settings
            .namespace(&release.owner.namespace)
            .to_owned();
        let mut names = hook::Names::new(&release.owner, &component);
        let (mut own, lifecycle) = (BTreeSet::new(), component.settings.lifecycle());
        let asked = component
            .all_phases()
            .chain(release.is_test.then_some(Phase::Test));
        let asked = Vec::from_iter(asked);
        for (index, mut manifest) in manifests.into_iter().enumerate() {
            // What Argo CD skips may be on the cluster from before, and then has to be kept.
            let is_skipped =
                component.is_synced() && skip::asked(&manifest.object, lifecycle).is_some();
            if !is_skipped && hook::is_dormant(&manifest.object, lifecycle, &asked) {
                component.dormant.push(manifest);
                continue;
            }
            if let Some(skipped) = skip::for_its_kind(&manifest, lifecycle, kinds) {
                self.skipped.push(skipped);
                continue;
            }
            names.generate(&mut manifest);
            if component.is_synced() {
                argo::lend_options(&mut manifest.object, &component.settings.sync_options);
            }
            let mut object = Object::new(
                manifest,
                component.name(),
                lifecycle,
                &namespace,
                &release.owner,
                kinds,
            )?;
            // A chart's copy of the record CRD is skipped, since the applier maintains that CRD. An
            // older schema without our fields would make the server drop every record's list.
            if object.id.kind.pair() == kinds::CRD && object.id.name == kinds::RECORD_CRD {
                continue;
            }
            if let Some(skipped) = skip::as_asked(&object) {
                self.skipped.push(skipped);
                continue;
            }
            if let Some(allow) = &component.settings.allow
                && object.source != namespaces::SOURCE
            {
                allow::check(allow, &object)?;
            }
            if !guards::apply(&mut object, &component.settings) {
                continue;
            }
            object.unknown = unknown.remove(&index).unwrap_or_default();
            if !object.is_blocked {
                component
                    .entries
                    .insert(object.id.clone(), object.resource.version.clone());
            }
            if object.hook.is_some() {
                component.hooks.push(object);
            } else {
                component.renders_objects |= !object.is_static_crd
                    && !object.is_operators_work()
                    && object.source != namespaces::SOURCE;
                own.insert(object.id.clone());
                self.insert(object)?;
            }
        }
        component
            .install_only
            .retain(|id, _| !component.entries.contains_key(id));
        component.entries.extend(component.install_only.clone());
        hook::sort(&mut component.hooks, lifecycle);
        facts::settle(&mut component, &own);
        self.components.push(component);
        Ok(())
    }

    /// Adds an object. Identical duplicates count as one. Differing ones are an error, since each
    /// would keep overwriting the other.
    fn insert(&mut self, object: Object) -> Result<()> {
        match self.objects.get(&object.id) {
            Some(first)
                if first.hash != object.hash
                    && first.component == object.component
                    && object.lifecycle == Lifecycle::Argo =>
            {
                self.skipped.push(skip::as_repeated(first, &object));
                self.objects.insert(object.id.clone(), object);
                Ok(())
            }
            Some(first) if first.hash != object.hash => Err(duplicate(first, &object).into()),
            Some(first) if first.component == object.component => Ok(()),
            Some(_) => {
                self.duplicates.insert(object.id.clone(), object);
                Ok(())
            }
            None => {
                self.objects.insert(object.id.clone(), object);
                Ok(())
            }
        }
    }

    /// Fails if a hook has the identity of another component's object, or of another component's
    /// hook that differs from it. Running the hook would overwrite that object, and may delete it.
    fn refuse_hooks_on_others_objects(&self) -> Result<()> {
        let mut first_hooks = BTreeMap::new();
        for hook in self
            .components
            .iter()
            .flat_map(|component| &component.hooks)
        {
            let first: &Object = first_hooks.entry(&hook.id).or_insert(hook);
            let rival = (first.hash != hook.hash).then_some(first);
            let others = [
                self.objects.get(&hook.id),
                self.duplicates.get(&hook.id),
                rival,
            ];
            let mut others = others.into_iter().flatten();
            if let Some(other) = others.find(|other| other.component != hook.component) {
                return Err(duplicate(other, hook).into());
            }
        }
        Ok(())
    }

    /// Where an object is both a hook and a manifest, copies the manifest's annotations to the
    /// hook. The hook's form is on the cluster for a while, and a run may end just then. A keep
    /// mark that only the manifest has must not be missing during that time.
    fn lend_annotations_to_hooks(&mut self) {
        for hook in self
            .components
            .iter_mut()
            .flat_map(|component| &mut component.hooks)
        {
            let manifest = self.objects.get(&hook.id);
            let lent = manifest.and_then(|it| it.body["metadata"]["annotations"].as_object());
            for (key, value) in lent.into_iter().flatten() {
                let own = &mut hook.body["metadata"]["annotations"][key];
                if own.is_null() {
                    *own = value.clone();
                }
            }
        }
    }
}

fn duplicate(first: &Object, second: &Object) -> Fault {
    let origin = |object: &Object| format!("component {} ({})", object.component, object.source);
    Fault::Duplicate {
        id: first.id.clone(),
        first: origin(first),
        second: origin(second),
    }
}
