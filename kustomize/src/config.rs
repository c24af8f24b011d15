//! Which fields each built-in transformer changes, and which fields name other objects.
//!
//! `defaults` has Kustomize's own lists. A kustomization adds to them with `configurations` and
//! `crds`, and passes its additions on to the overlays that use it.

mod crds;
mod defaults;

use std::sync::Arc;

use serde_json::Value;

use crate::budget::Budget;
use crate::error::Result;
use crate::field_spec::{self, FieldSpec, Types};
use crate::fields::{Fields, Rigour};

#[derive(Clone, Copy)]
pub(crate) enum List {
    Prefix,
    Suffix,
    Namespace,
    CommonLabels,
    Labels,
    TemplateLabels,
    Annotations,
    Vars,
    Images,
    Replicas,
}

/// In the order of [`List`].
const LIST_NAMES: [&str; 10] = [
    "namePrefix",
    "nameSuffix",
    "namespace",
    "commonLabels",
    "labels",
    "templateLabels",
    "commonAnnotations",
    "varReference",
    "images",
    "replicas",
];

/// The fields that name objects of some types.
#[derive(Clone, PartialEq)]
pub(crate) struct Reference {
    pub(crate) to: Types,
    pub(crate) from: Vec<FieldSpec>,
}

/// Lists are shared, since nearly all are the default ones.
#[derive(Clone, Default)]
pub(crate) struct Config {
    lists: [Arc<Vec<FieldSpec>>; 10],
    /// Only those that kustomizations have added.
    references: Vec<Reference>,
}

impl Config {
    pub(crate) fn defaults() -> Self {
        defaults::CONFIG.clone()
    }

    /// A file of `configurations`.
    pub(crate) fn read(document: &Value) -> Result<Self> {
        Fields::read(document, String::new(), Rigour::Strict, |fields| {
            let mut config = Self::default();
            for (list, name) in config.lists.iter_mut().zip(LIST_NAMES) {
                let mut specs = fields.each(name, FieldSpec::read)?;
                specs.sort_by_cached_key(|spec| spec.types.sort_key());
                *list = Arc::new(specs);
            }
            config.references = fields.each("nameReference", |it| {
                let (to, from) = (Types::read(it)?, it.each("fieldSpecs", FieldSpec::read)?);
                Ok(Reference { to, from })
            })?;
            Ok(config)
        })
    }

    pub(crate) fn list(&self, list: List) -> &[FieldSpec] {
        &self.lists[list as usize]
    }

    pub(crate) fn add(&mut self, other: &Self, budget: &Budget) -> Result<()> {
        for ((list, more), default) in self
            .lists
            .iter_mut()
            .zip(&other.lists)
            .zip(&defaults::CONFIG.lists)
        {
            let is_default = Arc::ptr_eq(more, default);
            if list.is_empty() && is_default {
                *list = Arc::clone(more);
            } else if !more.is_empty() && !Arc::ptr_eq(list, more) {
                budget.steps((list.len() + more.len()) * more.len())?;
                let specs = Arc::make_mut(list);
                let before = specs.len();
                field_spec::extend(specs, more)?;
                if specs.len() > before {
                    specs.sort_by_cached_key(|spec| spec.types.sort_key());
                }
            }
        }
        add_references(&mut self.references, &other.references, budget)
    }

    /// All of them, in the order in which they are followed.
    pub(crate) fn references(&self, budget: &Budget) -> Result<Vec<Reference>> {
        let mut all = defaults::references();
        add_references(&mut all, &self.references, budget)?;
        all.sort_by_cached_key(|reference| reference.to.sort_key());
        Ok(all)
    }
}

fn add_references(
    references: &mut Vec<Reference>,
    more: &[Reference],
    budget: &Budget,
) -> Result<()> {
    for new in more {
        budget.steps(references.len())?;
        match references.iter_mut().find(|old| old.to == new.to) {
            Some(old) => {
                budget.steps((old.from.len() + new.from.len()) * new.from.len())?;
                field_spec::extend(&mut old.from, &new.from)?;
            }
            None => references.push(new.clone()),
        }
    }
    Ok(())
}
