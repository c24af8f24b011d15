//! The objects that a kustomization has gathered, with an index by name so that many patches do not
//! each look at every object.

use foldhash::HashMap;

use crate::error::Result;
use crate::resource::{Id, Resource};

#[derive(Clone, Default)]
pub(crate) struct Set {
    items: Vec<Resource>,
    /// Positions by every name, past and present. It may list too many, never too few.
    index: Option<HashMap<String, Vec<usize>>>,
}

impl Set {
    pub(crate) fn all(&self) -> &[Resource] {
        &self.items
    }

    pub(crate) fn all_mut(&mut self) -> &mut Vec<Resource> {
        self.index = None;
        &mut self.items
    }

    pub(crate) fn push(&mut self, resource: Resource) {
        self.items.push(resource);
        self.note_name(self.items.len() - 1);
    }

    /// Changes one object. An error names it.
    pub(crate) fn edit(
        &mut self,
        at: usize,
        edit: impl FnOnce(&mut Resource) -> Result<()>,
    ) -> Result<()> {
        let resource = &mut self.items[at];
        let name = resource.id().to_string();
        edit(resource).map_err(|error| error.within(name))?;
        self.note_name(at);
        Ok(())
    }

    /// Changes every object. An error names the one that it is about.
    pub(crate) fn edit_all(
        &mut self,
        mut edit: impl FnMut(&mut Resource) -> Result<()>,
    ) -> Result<()> {
        (self.all_mut().iter_mut())
            .try_for_each(|it| edit(it).map_err(|error| error.within(it.id())))
    }

    fn note_name(&mut self, at: usize) {
        if let Some(index) = &mut self.index {
            for id in self.items[at].ids() {
                let positions = index.entry(id.name.to_owned()).or_default();
                if let Err(place) = positions.binary_search(&at) {
                    positions.insert(place, at);
                }
            }
        }
    }

    /// The positions of the objects that may have had this name, or of all.
    pub(crate) fn candidates(&mut self, name: Option<&str>) -> Vec<usize> {
        let Some(name) = name else {
            return (0..self.items.len()).collect();
        };
        if self.index.is_none() {
            self.index = Some(HashMap::default());
            (0..self.items.len()).for_each(|at| self.note_name(at));
        }
        let found = self.index.as_ref().and_then(|index| index.get(name));
        found.cloned().unwrap_or_default()
    }

    /// The one object that is or was `wanted`.
    pub(crate) fn find(&mut self, wanted: &Id) -> Result<Option<usize>> {
        let mut found = self.candidates(Some(wanted.name));
        found.retain(|&at| self.items[at].answers_to(wanted));
        match found[..] {
            [one, other, ..] => {
                let (one, other) = (self.items[one].id(), self.items[other].id());
                Err(format!("{wanted} could mean {one} or {other}; use its present name").into())
            }
            _ => Ok(found.pop()),
        }
    }

    /// Drops those of these objects that a patch has emptied.
    pub(crate) fn drop_deleted(&mut self, patched: &[usize]) {
        if patched.iter().any(|&at| self.items[at].node.is_empty()) {
            self.all_mut().retain(|it| !it.node.is_empty());
        }
    }

    pub(crate) fn check_unique(&self) -> Result<()> {
        let mut seen = HashMap::default();
        for resource in &self.items {
            let id = resource.id();
            let key = Id {
                namespace: id.scope(),
                ..id
            };
            if let Some(first) = seen.insert(key, &resource.source) {
                let second = &resource.source;
                return Err(format!("{id} comes from both {first} and {second}; keep one").into());
            }
        }
        Ok(())
    }
}
