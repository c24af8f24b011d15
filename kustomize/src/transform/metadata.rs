//! The transformers that set one value in listed fields: namespaces, names, labels, annotations and
//! replicas.

use std::collections::BTreeMap;

use crate::budget::Budget;
use crate::error::Result;
use crate::field_spec::FieldSpec;
use crate::fields::Fields;
use crate::node::{Node, Scalar, Text};
use crate::resource::Resource;
use crate::set::Set;

pub(super) struct Namespace {
    pub(super) name: String,
    pub(super) only_unset: bool,
    pub(super) subjects: Subjects,
}

/// Which subjects of a binding are moved too.
#[derive(Clone, Copy)]
pub(super) enum Subjects {
    Default,
    Accounts,
    None,
}

fn set_scalar(field: &mut Node, value: Node) -> Result<()> {
    if !matches!(field, Node::Scalar(_)) {
        return Err(format!("it is {}, not a single value", field.sort()).into());
    }
    field.assign(value);
    Ok(())
}

impl Namespace {
    pub(super) fn read(fields: &Fields) -> Result<Self> {
        const SUBJECTS: &str = "setRoleBindingSubjects";
        Ok(Self {
            name: fields.inner("metadata", |it| it.text("namespace"))?,
            only_unset: fields.flag("unsetOnly")?,
            subjects: match &*fields.text(SUBJECTS)? {
                "" | "defaultOnly" => Subjects::Default,
                "allServiceAccounts" => Subjects::Accounts,
                "none" => Subjects::None,
                _ => return Err(fields.wrong(SUBJECTS, "defaultOnly, allServiceAccounts or none")),
            },
        })
    }

    pub(super) fn run(&self, set: &mut Set, specs: &[FieldSpec], budget: &Budget) -> Result<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        let name = Node::string(self.name.as_str());
        let mut put = |field: &mut Node| {
            if self.only_unset && !field.is_null() && !field.written().is_empty() {
                return Ok(());
            }
            budget.bytes(self.name.len())?;
            set_scalar(field, name.clone())
        };
        set.edit_all(|it| {
            if it.is_from_chart {
                Ok(())
            } else {
                self.relocate(it, specs, &mut put)
            }
        })?;
        set.check_unique()
    }

    pub(super) fn relocate(
        &self,
        resource: &mut Resource,
        specs: &[FieldSpec],
        put: &mut dyn FnMut(&mut Node) -> Result<()>,
    ) -> Result<()> {
        resource.remember_id()?;
        if !resource.is_cluster_scoped {
            put(resource.metadata()?.field_or("namespace", Node::open)?)?;
        }
        let object = &mut resource.node;
        let is_binding = matches!(object.text("kind"), "RoleBinding" | "ClusterRoleBinding");
        let is_core = object.text("apiVersion") == "v1";
        let subjects = object.get_mut("subjects").filter(|_| is_binding);
        for subject in subjects.and_then(Node::items_mut).into_iter().flatten() {
            let is_moved = match self.subjects {
                Subjects::Default => subject.text("name") == "default",
                Subjects::Accounts => subject.text("kind") == "ServiceAccount",
                Subjects::None => false,
            };
            if is_moved {
                put(subject.field_or("namespace", Node::open)?)?;
            }
        }
        let is_settled = |spec: &FieldSpec| {
            spec.has_path(&["metadata", "namespace"])
                || !is_core && spec.has_path(&["metadata", "name"])
                || is_binding
                    && !spec.types.kind.is_empty()
                    && (spec.has_path(&["subjects"]) || spec.has_path(&["subjects", "namespace"]))
        };
        let mut specs = specs.iter().filter(|spec| !is_settled(spec));
        specs.try_for_each(|spec| spec.visit(object, Some(Node::open), put))
    }
}

#[derive(Clone, Copy)]
pub(super) enum End {
    Front,
    Back,
}

pub(super) fn affix(
    set: &mut Set,
    specs: &[FieldSpec],
    end: End,
    text: &str,
    budget: &Budget,
) -> Result<()> {
    let affix = Text::from(text);
    set.edit_all(|resource| {
        let id = resource.first_id();
        // These names mean something to Kubernetes.
        if matches!(
            (id.group, id.kind),
            (_, "CustomResourceDefinition" | "Namespace")
                | ("apiregistration.k8s.io", "APIService")
        ) {
            return Ok(());
        }
        for spec in Vec::from_iter(specs.iter().filter(|spec| spec.types.include(&id))) {
            if spec.has_path(&["metadata", "name"]) && !text.is_empty() {
                resource.remember_id()?;
                match end {
                    End::Front => resource.prefixes.push(affix.clone()),
                    End::Back => resource.suffixes.push(affix.clone()),
                }
            }
            spec.visit(&mut resource.node, Some(Node::open), &mut |field| {
                let new = match end {
                    End::Front => [text, field.written()].concat(),
                    End::Back => [field.written(), text].concat(),
                };
                budget.bytes(new.len())?;
                set_scalar(field, Node::string(new))
            })?;
        }
        Ok(())
    })
}

pub(super) fn add_pairs(
    set: &mut Set,
    specs: &[FieldSpec],
    pairs: &BTreeMap<String, String>,
    budget: &Budget,
) -> Result<()> {
    if pairs.is_empty() {
        return Ok(());
    }
    let pairs = Vec::from_iter(
        pairs
            .iter()
            .map(|(key, it)| (key, Node::string(it.as_str()))),
    );
    let bytes = pairs
        .iter()
        .map(|(key, it)| key.len() + it.measure().0)
        .sum();
    set.edit_all(|resource| {
        let id = resource.id();
        for spec in Vec::from_iter(specs.iter().filter(|spec| spec.types.include(&id))) {
            spec.visit(&mut resource.node, Some(Node::empty_map), &mut |map| {
                if map.is_null() {
                    return Ok(());
                }
                budget.bytes(bytes)?;
                budget.steps(pairs.len() * (pairs.len() + map.entries().len()))?;
                pairs
                    .iter()
                    .try_for_each(|(key, it)| map.set(key, it.clone()))
            })?;
        }
        Ok(())
    })
}

pub(super) fn set_replicas(
    set: &mut Set,
    specs: &[FieldSpec],
    name: &str,
    count: i64,
) -> Result<()> {
    let (count, mut is_found) = (Node::Scalar(Scalar::plain(count.to_string())), false);
    for at in set.candidates(Some(name)) {
        for spec in specs {
            if set.all()[at]
                .ids()
                .any(|id| id.name == name && spec.types.include(&id))
            {
                is_found = true;
                let mut put = |field: &mut Node| set_scalar(field, count.clone());
                set.edit(at, |it| {
                    spec.visit(&mut it.node, Some(Node::open), &mut put)
                })?;
            }
        }
    }
    is_found
        .then_some(())
        .ok_or_else(|| format!("no object with replicas is named {name}").into())
}
