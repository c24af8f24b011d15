//! A release as objects: rendered, identified, marked and hashed.

mod coming;
mod facts;
mod hash;
mod hook;
mod manifest;
mod object;
mod order;
mod read_back;
mod render;
mod scale;

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::Component;
use secateur_inventory::{Entries, Facts, ObjectId};

pub(crate) use facts::{History, Past};
pub(crate) use hash::hash;
pub(crate) use hook::{Hook, Moment, Phase, stored};
pub(crate) use manifest::kind_of;
pub(crate) use object::Object;
pub(crate) use render::{Output, Seed, Setting, render};
pub(crate) use scale::Scaling;

use crate::cluster::Discovery;
use crate::error::{Fault, Result};
use crate::{Release, kinds};
use coming::Kinds;

#[derive(Debug, Default)]
pub(crate) struct Desired {
    /// The enabled components, each after those that it depends on.
    pub(crate) parts: Vec<Part>,
    /// All but the hooks. One that several components render is the first one's to write.
    pub(crate) objects: BTreeMap<ObjectId, Object>,
    /// What a template found with `lookup`.
    pub(crate) looked_up: BTreeSet<ObjectId>,
}

/// An enabled component.
#[derive(Debug, Default)]
pub(crate) struct Part {
    pub(crate) settings: Component,
    pub(crate) facts: Facts,
    /// All that it renders, hooks included.
    pub(crate) entries: Entries,
    /// In the order that they run in.
    pub(crate) hooks: Vec<Object>,
    /// Whether any template gives an object that is not a hook.
    pub(crate) renders_objects: bool,
    pub(crate) scaling: Option<Scaling>,
    pub(crate) notes: Option<String>,
    pub(crate) used_seed: bool,
    pub(crate) used_lookup: bool,
    pub(crate) has_secret_values: bool,
}

impl Part {
    pub(crate) fn name(&self) -> &str {
        &self.settings.name
    }

    /// The phases before and after the objects are applied.
    pub(crate) fn phases(&self) -> [Phase; 2] {
        match self.facts.install {
            true => [Phase::PreInstall, Phase::PostInstall],
            false => [Phase::PreUpgrade, Phase::PostUpgrade],
        }
    }
}

impl Desired {
    pub(crate) fn assemble(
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
        desired.refuse_hooks_that_are_objects()?;
        Ok(desired)
    }

    pub(crate) fn part(&self, name: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.name() == name)
    }

    pub(crate) fn objects_and_hooks(&self) -> impl Iterator<Item = &Object> {
        let hooks = self.parts.iter().flat_map(|part| &part.hooks);
        self.objects.values().chain(hooks)
    }

    fn add(&mut self, release: &Release, output: Output, kinds: &mut Kinds) -> Result<()> {
        let Output {
            mut part,
            manifests,
            mut unknown,
        } = output;
        let namespace = part.settings.namespace(&release.owner.namespace).to_owned();
        for (index, manifest) in manifests.into_iter().enumerate() {
            if hook::never_runs(&manifest.object) {
                continue;
            }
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
                self.insert(object)?;
            }
        }
        hook::sort(&mut part.hooks);
        facts::settle(&mut part);
        self.parts.push(part);
        Ok(())
    }

    /// Rule 2.
    fn insert(&mut self, object: Object) -> Result<()> {
        match self.objects.get(&object.id) {
            Some(first) if first.hash != object.hash => Err(duplicate(first, &object).into()),
            Some(_) => Ok(()),
            None => {
                self.objects.insert(object.id.clone(), object);
                Ok(())
            }
        }
    }

    /// The hook's delete policy would delete the object.
    fn refuse_hooks_that_are_objects(&self) -> Result<()> {
        let mut hooks = self.parts.iter().flat_map(|part| &part.hooks);
        match hooks.find_map(|hook| Some(duplicate(self.objects.get(&hook.id)?, hook))) {
            Some(fault) => Err(fault.into()),
            None => Ok(()),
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
