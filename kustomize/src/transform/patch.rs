//! Finds the objects that a patch is for, and applies it: `patches`, and the deprecated
//! `patchesStrategicMerge` and `patchesJson6902`.

use bytes::Bytes;

use crate::error::Result;
use crate::fields::Fields;
use crate::host::Surroundings;
use crate::merge::Merger;
use crate::node::Node;
use crate::operations::{self, Operation};
use crate::resource::{Id, Resource, stringify};
use crate::schema::Schema;
use crate::set::Set;
use crate::target::Target;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Either,
    Operations,
    Merges,
}

enum Source {
    File(String),
    Inline(String),
}

pub(super) struct Patch {
    form: Form,
    sources: Vec<Source>,
    target: Option<Target>,
    may_change_name: bool,
    may_change_kind: bool,
}

impl Patch {
    /// Each entry is a path or a patch.
    pub(super) fn merges(entries: Vec<String>) -> Box<Self> {
        let source = |entry: String| {
            if entry.contains("kind") && entry.contains(':') {
                Source::Inline(entry)
            } else {
                Source::File(entry)
            }
        };
        Box::new(Self {
            form: Form::Merges,
            sources: entries.into_iter().map(source).collect(),
            target: None,
            may_change_name: false,
            may_change_kind: false,
        })
    }

    /// `inline` is the field that holds the patch's text.
    pub(super) fn read(fields: &Fields, inline: &'static str, form: Form) -> Result<Box<Self>> {
        let (path, text) = (fields.text("path")?, fields.text(inline)?);
        let source = match (path.is_empty(), text.trim()) {
            (false, "") => Source::File(path),
            (true, text) if !text.is_empty() => Source::Inline(text.to_owned()),
            _ => return Err(fields.wrong("path", &format!("given, or `{inline}`, but not both"))),
        };
        let target = fields.value("target");
        if form == Form::Operations && target.get("name").is_none() {
            return Err(fields.wrong("target.name", "given"));
        }
        let options = fields.value("options");
        Ok(Box::new(Self {
            form,
            sources: vec![source],
            target: fields.optional("target", Target::read)?,
            may_change_name: options["allowNameChange"] == true,
            may_change_kind: options["allowKindChange"] == true,
        }))
    }

    pub(super) fn run(
        &self,
        set: &mut Set,
        schema: &Schema,
        around: &dyn Surroundings,
    ) -> Result<()> {
        let merger = Merger {
            schema,
            budget: around.budget(),
        };
        for source in &self.sources {
            let (label, text) = match source {
                Source::File(path) => (path.as_str(), around.read(path)?),
                Source::Inline(text) => ("the patch", Bytes::from(text.clone())),
            };
            let is_list = self.form != Form::Merges && !text.starts_with(b"apiVersion:");
            match is_list
                .then(|| operations::parse(label, &text))
                .transpose()?
                .flatten()
            {
                Some(operations) => self.operate(&operations, set, &merger)?,
                None if self.form == Form::Operations => {
                    return Err(format!("{label} is no list of operations").into());
                }
                None => self.merge_all(around.objects(label, &text)?, set, &merger)?,
            }
        }
        Ok(())
    }

    fn operate(&self, operations: &[Operation], set: &mut Set, merger: &Merger) -> Result<()> {
        let target = self
            .target
            .as_ref()
            .ok_or("a list of operations needs a `target`")?;
        let found = target.select(set, merger.budget)?;
        for &at in &found {
            set.edit(at, |resource| {
                if self.form == Form::Either {
                    resource.remember_id()?;
                }
                operations::apply(operations, &mut resource.node, merger.budget)?;
                stringify(&mut resource.node, "annotations");
                if resource.past_ids().next().is_some() {
                    resource.metadata()?.map_at("annotations")?;
                }
                resource.is_cluster_scoped = merger.schema.is_cluster_scoped(&resource.node);
                Ok(())
            })?;
        }
        set.drop_deleted(&found);
        Ok(())
    }

    fn merge_all(&self, patches: Vec<Node>, set: &mut Set, merger: &Merger) -> Result<()> {
        if self.target.is_some() && patches.len() > 1 {
            return Err("a patch with a `target` must be one document; give each an entry".into());
        }
        for mut patch in patches {
            let found = match &self.target {
                Some(target) => target.select(set, merger.budget)?,
                None => {
                    let id = Id::of(&patch);
                    let absent = || {
                        let version = patch.text("apiVersion");
                        format!(
                            "there is no {id} of {version} to patch; check its namespace, or give a `target`"
                        )
                    };
                    vec![set.find(&id)?.ok_or_else(absent)?]
                }
            };
            // On this way through Kustomize, even a null among them becomes a string.
            if self.target.is_some() || self.form == Form::Merges {
                stringify(&mut patch, "labels");
                stringify(&mut patch, "annotations");
            }
            patch.remove("apiVersion");
            for &at in &found {
                set.edit(at, |resource| self.merge(&patch, resource, merger))?;
            }
            set.drop_deleted(&found);
        }
        Ok(())
    }

    fn merge(&self, patch: &Node, resource: &mut Resource, merger: &Merger) -> Result<()> {
        if self.may_change_name || self.may_change_kind {
            resource.remember_id()?;
        }
        let id = resource.id();
        let version = resource.node.text("apiVersion");
        let [version, kind, name, namespace] =
            [version, id.kind, id.name, id.namespace].map(Node::string);
        let Some(mut merged) = merger.object(resource.node.clone(), patch)? else {
            resource.node = Node::empty_map();
            return Ok(());
        };
        if !version.written().is_empty() {
            merged.set("apiVersion", version)?;
        }
        if !self.may_change_kind {
            merged.set("kind", kind)?;
        }
        let metadata = merged.map_at("metadata")?;
        if !self.may_change_name {
            metadata.set("name", name)?;
        }
        match namespace.written() {
            "" => drop(metadata.remove("namespace")),
            _ => metadata.set("namespace", namespace)?,
        }
        resource.is_cluster_scoped = merger.schema.is_cluster_scoped(&merged);
        resource.node = merged;
        Ok(())
    }
}
