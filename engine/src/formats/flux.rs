//! Translates a Flux cluster folder into an Engine. docs/flux.md says what is honoured.
//!
//! `walk` follows the Kustomizations, as Flux's controller would over several reconciliations.
//! `kustomization` and `release` then make a component of each Kustomization and HelmRelease, with
//! the files that `sources`, `artifacts` and `ignore` find. What concerns several components comes
//! last: `lineage` hands a parent's settings down, `order` works out `dependsOn`, `overlap` settles
//! an object that two of them render, and `remarks` says what has no counterpart here.

mod artifacts;
mod ignore;
mod kustomization;
mod lineage;
mod order;
mod overlap;
mod release;
mod remarks;
mod resource;
mod sources;
mod walk;

use std::collections::BTreeSet;
use std::sync::Arc;

use secateur_crds::{Component, EngineSpec, OnRemoval, PatchTarget, UnsetVariables};

use super::translation::{Context, Translation, as_name};
use crate::{Error, validate};
use remarks::Remarks;
use resource::Resource;
use walk::Walk;

/// A Kustomization, a HelmRelease or a ResourceSet, on its way to being a component.
struct Part<'a> {
    resource: &'a Resource,
    /// The index of the Kustomization that renders it. Each part comes after that one.
    parent: Option<usize>,
    component: Component,
    unknown: Option<Arc<Error>>,
    /// What it asks for that cannot be kept, such as a signature on this very repository.
    restriction: Option<String>,
    comments: Vec<String>,
    /// It renders nothing but Flux's own resources, so the Engine has no need of it.
    is_scaffold: bool,
}

impl<'a> Part<'a> {
    fn new(resource: &'a Resource, parent: Option<usize>) -> Self {
        Self {
            resource,
            parent,
            component: Component::default(),
            unknown: None,
            restriction: None,
            comments: vec![resource.to_string()],
            is_scaffold: false,
        }
    }

    fn fail(&mut self, error: Error) {
        self.unknown.get_or_insert(Arc::new(error));
    }
}

pub(super) fn translate(context: &Context<'_>) -> Result<Translation, Error> {
    let walk = Walk::settled(context)?;
    let mut remarks = Remarks::default();
    let mut parts = parts(context, &walk, &mut remarks);
    name(&mut parts, &walk.root().key.namespace);
    let mut spec = EngineSpec {
        target_namespace: walk.home.clone(),
        omit: resource::flux_itself(),
        ..EngineSpec::default()
    };
    lineage::hand_down(&mut parts);
    for (part, node) in parts.iter_mut().zip(&walk.nodes) {
        // One that guards its objects must stay, or dropping the last of them would be a removal.
        let own = &part.component;
        let guards = own.suspend() || !own.prune() || own.on_removal == Some(OnRemoval::Keep);
        part.is_scaffold = !guards && node.built().is_some_and(|it| it.is_all_flux);
    }
    lineage::restrict(&mut parts, &mut spec, context, &walk);
    overlap::settle(&mut parts, &walk, &mut remarks);
    for part in &mut parts {
        check_variables(part, context, &mut remarks);
        check_fields(part);
    }
    order::add_dependencies(&mut parts, &walk, &mut remarks);
    remarks.add_unused(&walk);
    Ok(assemble(spec, parts, remarks))
}

/// The Kustomizations come first, each at the index that it has in the walk.
fn parts<'a>(context: &Context<'_>, walk: &'a Walk, remarks: &mut Remarks) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for node in &walk.nodes {
        let mut part = Part::new(&node.resource, node.parent);
        kustomization::fill(&mut part, node, remarks);
        parts.push(part);
    }
    for (resource, parent) in walk.resources.values() {
        let mut part = Part::new(resource, Some(*parent));
        match resource.key.kind.as_str() {
            "HelmRelease" => release::fill(&mut part, &parts[*parent], context, walk, remarks),
            "ResourceSet" => part.fail(Error::Invalid(format!(
                "{resource} is a template for the Flux Operator, which is not read; commit what it \
                 generates, or set the component aside"
            ))),
            _ => continue,
        }
        parts.push(part);
    }
    parts
}

/// A name depends only on the resource's own kind, namespace and name, so that no later commit
/// renames a component, which would run its chart's hooks as at an install.
fn name(parts: &mut [Part<'_>], root_namespace: &str) {
    let mut taken = BTreeSet::new();
    let mut parts = Vec::from_iter(parts);
    parts.sort_by_key(|it| &it.resource.key);
    for part in parts {
        let resource::Key {
            kind,
            namespace,
            name,
        } = &part.resource.key;
        let is_plain = namespace == root_namespace || namespace == name;
        let prefix = if is_plain { "" } else { namespace };
        let suffix = match kind.as_str() {
            "HelmRelease" => "",
            "Kustomization" => "manifests",
            other => other,
        };
        let short = as_name(&format!("{prefix}-{name}-{suffix}"));
        let long = as_name(&format!("{namespace}-{name}-{kind}"));
        let numbered = (2..).map(|it| as_name(&format!("{long}-{it}")));
        let mut choices = [short, long.clone()].into_iter().chain(numbered);
        let own = &mut part.component;
        own.name = (choices.find(|it| taken.insert(it.clone()))).unwrap_or_default();
        own.release_name.take_if(|it| *it == own.name);
    }
}

/// A resource may have had variables put into it by the Kustomization above.
fn check_variables(part: &mut Part<'_>, context: &Context<'_>, remarks: &mut Remarks) {
    let resource = part.resource;
    let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned()).join(", ");
    if !resource.unset.is_empty() {
        let names = list(&resource.unset);
        remarks.note(format!(
            "In {resource}, these variables have no value and are empty: {names}."
        ));
    }
    if resource.unread.is_empty() {
        return;
    }
    let names = list(&resource.unread);
    if context.workspace.has_cluster() {
        return part.fail(Error::Missing(format!(
            "{resource} needs {names} from an object of `substituteFrom` that does not exist; create it"
        )));
    }
    let remark =
        "Variables from an object of substituteFrom that was not read stay as they are written";
    remarks.add(remark, resource);
    (part.comments).push(format!("Give a value to {names}, which could not be read."));
}

/// A bad field makes one component unknown, and leaves the others to be shown.
fn check_fields(part: &mut Part<'_>) {
    let spec = EngineSpec {
        components: vec![std::mem::take(&mut part.component)],
        ..EngineSpec::default()
    };
    let verdict = validate::part(&spec);
    let component = spec.components.into_iter().next().unwrap_or_default();
    match verdict {
        Ok(()) => part.component = component,
        Err(fault) => {
            part.component.name = component.name;
            let (resource, problem) = (part.resource, fault.problem);
            part.fail(Error::Invalid(if resource.secrets.is_empty() {
                format!("{resource}: {problem}; {}", fault.advice)
            } else {
                format!(
                    "{resource} has a bad value for {}",
                    fault.path[3.min(fault.path.len())..].join(".")
                )
            }));
        }
    }
}

fn assemble(mut spec: EngineSpec, mut parts: Vec<Part<'_>>, remarks: Remarks) -> Translation {
    let mut translation = Translation::default();
    parts.retain(|it| !it.is_scaffold || it.unknown.is_some());
    parts.sort_by(|a, b| a.component.name.cmp(&b.component.name));
    let mut keys = parts
        .iter()
        .filter_map(|it| it.component.decryption.clone());
    spec.decryption = keys.next().filter(|first| keys.all(|it| it == *first));
    for mut part in parts {
        let (own, name) = (&part.component, part.component.name.clone());
        if !(own.substitute.is_empty() && own.substitute_from.is_empty()) {
            spec.unset_variables = Some(UnsetVariables::Empty);
        }
        (part.component.decryption).take_if(|_| spec.decryption.is_some());
        let secrets = part.resource.secrets.clone();
        translation.secrets.insert(name.clone(), secrets);
        translation.comments.insert(name.clone(), part.comments);
        match (part.unknown, part.restriction) {
            _ if part.component.externally_managed() => {}
            (Some(error), _) => _ = translation.unknown.insert(name, error),
            (None, Some(why)) => _ = translation.restricted.insert(name, why),
            (None, None) => {}
        }
        spec.components.push(part.component);
    }
    translation.notes = remarks.into_notes();
    translation.spec = spec;
    translation
}

/// Picks the objects whose fields are exactly these, where a target takes patterns.
fn exactly(group: &str, kind: &str, namespace: &str, name: &str) -> PatchTarget {
    let pattern = |text: &str| (!text.is_empty()).then(|| regex::escape(text).replace("\\-", "-"));
    PatchTarget {
        group: pattern(group),
        kind: pattern(kind),
        namespace: pattern(namespace),
        name: pattern(name),
        ..PatchTarget::default()
    }
}
