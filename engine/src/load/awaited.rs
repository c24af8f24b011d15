//! Leaves out the components whose `valuesFrom` or `substituteFrom` objects one of their dependencies may yet bring.
//!
//! The applier takes the rest of the release first, and has it loaded again once those objects have
//! come. See rule 30 in docs/safety-rules.md.

use secateur_crds::{Component, ValuesFrom};

use super::context::LoadContext;
use super::inputs::Inputs;
use super::{finish, folders};
use crate::{Error, Resolved};

pub(super) fn resolve(context: &LoadContext) -> Result<Resolved, Error> {
    let mut draft = context.draft()?;
    let mut awaited = Vec::new();
    if context.reader.is_some() {
        let (inputs, spec) = (context.inputs(&draft), &draft.engine.spec);
        (inputs.supplied).get_or_init(|| folders::supplied(&inputs, spec));
        for component in spec.enabled_components() {
            // One that is unknown is an error, which waiting would hide.
            if !component.depends_on.is_empty()
                && !inputs.translation.unknown.contains_key(&component.name)
                && let Some(source) = first_missing(&inputs, component)?
            {
                awaited.push((component.name.clone(), source));
            }
        }
    }
    for component in &mut draft.engine.spec.components {
        if awaited.iter().any(|(name, _)| *name == component.name) {
            component.externally_managed = Some(true);
        }
    }
    let mut resolved = finish(context, draft)?;
    resolved.awaited = awaited;
    Ok(resolved)
}

fn first_missing(inputs: &Inputs<'_>, component: &Component) -> Result<Option<ValuesFrom>, Error> {
    let supplied = inputs.supplied.get();
    for source in component.values_from.iter().filter(|it| !it.optional()) {
        let namespace = source.namespace.as_deref();
        let data = inputs.data(supplied, source.kind, namespace, &source.name)?;
        if !data.is_some_and(|data| data.contains_key(source.values_key())) {
            return Ok(Some(source.clone()));
        }
    }
    for source in component.substitute_from.iter().filter(|it| !it.optional()) {
        let namespace = source.namespace.as_deref();
        if (inputs.data(supplied, source.kind, namespace, &source.name)?).is_none() {
            return Ok(Some(ValuesFrom {
                namespace: source.namespace.clone(),
                ..ValuesFrom::new(source.kind, &source.name)
            }));
        }
    }
    Ok(None)
}
