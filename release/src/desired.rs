//! A release as objects: rendered, identified, marked and hashed.
//!
//! [`render`](crate::render) gives each component's manifests as the chart wrote them. Here they get
//! their identity and our labels, and are checked against each other, so that the planner sees one
//! object for each name.

mod coming;
pub(crate) mod facts;
pub(crate) mod hook;
pub(crate) mod object;
pub(crate) mod scale;

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::Discovery;
use secateur_crds::Component;
use secateur_inventory::{Entries, Facts, ObjectId, Seal, kinds};
use secateur_renderer::{ApiQuestions, Manifest};

pub use facts::{History, Past};
pub use hook::{Moment, Phase, stored};
pub use object::Object;
pub use scale::Scaling;

use crate::error::{Fault, Result};
use crate::{Release, hash};
use coming::Kinds;

/// See [`Desired::mark_earlier_draws`].
pub const DRAWN_FROM: &str = "secateur.dev/drawn-from";

/// What rendering one component gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    pub part: Part,
    pub manifests: Vec<Manifest>,
    /// The paths of values known only at apply, by index of manifest.
    pub(crate) unknown: BTreeMap<usize, Vec<String>>,
    /// Tells whether a kind that the release brings would change this render.
    pub(crate) api_questions: ApiQuestions,
}

impl Output {
    /// For a component whose manifests are already at hand.
    pub fn new(settings: Component, manifests: Vec<Manifest>) -> Self {
        Self {
            part: Part {
                settings,
                ..Part::default()
            },
            manifests,
            unknown: BTreeMap::new(),
            api_questions: ApiQuestions::default(),
        }
    }
}

/// All that a release wants on the cluster.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Desired {
    /// The enabled components, each after those that it depends on.
    pub parts: Vec<Part>,
    /// All but the hooks. One that several components render is the first one's to write.
    pub objects: BTreeMap<ObjectId, Object>,
    /// What a template found with `lookup`.
    pub looked_up: BTreeSet<ObjectId>,
    /// For an object that several components render alike, a copy that is not the first.
    duplicates: BTreeMap<ObjectId, Object>,
}

/// An enabled component.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Part {
    pub settings: Component,
    pub facts: Facts,
    /// All that it renders, hooks included.
    pub entries: Entries,
    /// In the order that they run in.
    pub hooks: Vec<Object>,
    /// Whether any template gives an object that is not a hook.
    pub renders_objects: bool,
    pub scaling: Option<Scaling>,
    pub notes: Option<String>,
    pub used_seed: bool,
    pub used_lookup: bool,
    pub has_secret_values: bool,
    /// It has values from a Secret or renders one, so a digest of it could be used to guess them.
    pub is_sensitive: bool,
    /// An API version that is down, and that the chart asked about. It may have left objects out.
    pub doubted_api: Option<String>,
    /// Hooks of earlier releases that the chart renders only at an install. They are no orphans.
    pub install_only: Entries,
}

impl Part {
    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// The phases before and after the objects are applied.
    pub fn phases(&self) -> [Phase; 2] {
        match self.facts.install {
            true => [Phase::PreInstall, Phase::PostInstall],
            false => [Phase::PreUpgrade, Phase::PostUpgrade],
        }
    }
}

impl Desired {
    pub fn assemble(
        release: &Release,
        outputs: Vec<Output>,
        discovery: &Discovery,
    ) -> Result<Self> {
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

    pub fn part(&self, name: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.name() == name)
    }

    /// Whether the release draws values from the seed, or seals its digests with it.
    pub fn needs_seed(&self) -> bool {
        let mut parts = self.parts.iter();
        parts.any(|part| part.used_seed || part.facts.is_sealed)
    }

    /// Values are drawn from a component's inputs, so they can be drawn again with its record lost.
    /// A corrected install draws from earlier inputs instead, and so its Secrets have to name them.
    pub fn mark_earlier_draws(&mut self, seal: &Seal) {
        for part in self.parts.iter().filter(|part| part.used_seed) {
            let Some(digest) = &part.facts.drawn_from else {
                continue;
            };
            let is_own_secret = |it: &&mut Object| {
                it.component == part.name() && it.id.kind.pair() == kinds::SECRET
            };
            for secret in self.objects.values_mut().filter(is_own_secret) {
                secret.body["metadata"]["annotations"][DRAWN_FROM] = seal.closed(digest).into();
                secret.hash = hash(&secret.body, &[]);
            }
        }
    }

    /// The component's objects other than hooks, those that another component writes included.
    pub fn manifests_of<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = &'a Object> {
        part.entries.keys().filter_map(|id| self.objects.get(id))
    }

    pub fn objects_and_hooks(&self) -> impl Iterator<Item = &Object> {
        let hooks = self.parts.iter().flat_map(|part| &part.hooks);
        self.objects.values().chain(hooks)
    }

    fn add(&mut self, release: &Release, output: Output, kinds: &mut Kinds) -> Result<()> {
        let Output {
            mut part,
            manifests,
            mut unknown,
            ..
        } = output;
        let namespace = part.settings.namespace(&release.owner.namespace).to_owned();
        let mut names = hook::Names::new(&release.owner, &part);
        let mut own = BTreeSet::new();
        for (index, mut manifest) in manifests.into_iter().enumerate() {
            if hook::never_runs(&manifest.object) {
                continue;
            }
            names.generate(&mut manifest);
            let mut object = Object::new(manifest, part.name(), &namespace, &release.owner, kinds)?;
            // We keep that one wide enough ourselves, and an older copy would erase every list.
            if object.id.kind.pair() == kinds::CRD && object.id.name == kinds::RECORD_CRD {
                continue;
            }
            object.unknown = unknown.remove(&index).unwrap_or_default();
            if !object.is_blocked {
                part.entries
                    .insert(object.id.clone(), object.resource.version.clone());
            }
            if object.hook.is_some() {
                part.hooks.push(object);
            } else {
                part.renders_objects |= !object.is_static_crd;
                own.insert(object.id.clone());
                self.insert(object)?;
            }
        }
        part.install_only
            .retain(|id, _| !part.entries.contains_key(id));
        part.entries.extend(part.install_only.clone());
        hook::sort(&mut part.hooks);
        facts::settle(&mut part, &own);
        self.parts.push(part);
        Ok(())
    }

    /// Identical duplicates are one object. Of different ones, neither could win for long.
    fn insert(&mut self, object: Object) -> Result<()> {
        match self.objects.get(&object.id) {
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

    /// A hook overwrites its object and may delete it, which only its own component can allow for.
    fn refuse_hooks_on_others_objects(&self) -> Result<()> {
        let mut first_hooks = BTreeMap::new();
        for hook in self.parts.iter().flat_map(|part| &part.hooks) {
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

    /// An object that is a hook and a manifest is the hook for a while. A run may end there, so the
    /// manifest's keep marks must not lapse meanwhile.
    fn lend_annotations_to_hooks(&mut self) {
        for hook in self.parts.iter_mut().flat_map(|part| &mut part.hooks) {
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
