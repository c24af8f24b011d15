//! Leaves out the components whose `valuesFrom` or `substituteFrom` objects one of their dependencies may yet bring.
//!
//! The applier takes the rest of the release first, and has it loaded again once those objects have
//! come. See rule 30 in docs/safety-rules.md.

use secateur_crds::{Component, ValuesFrom};

use super::context::LoadContext;
use super::finish;
use crate::reader::ClusterReader;
use crate::{Error, Resolved};

pub(super) fn resolve(context: &LoadContext) -> Result<Resolved, Error> {
    let mut draft = context.draft()?;
    let (spec, mut awaited) = (&mut draft.engine.spec, Vec::new());
    if let Some(reader) = &context.reader {
        for component in spec.components.iter_mut().filter(|it| it.enabled()) {
            if let Some(source) = first_missing(reader, &spec.target_namespace, component)? {
                awaited.push((component.name.clone(), source));
                component.externally_managed = Some(true);
            }
        }
    }
    let mut resolved = finish(context, draft)?;
    resolved.awaited = awaited;
    Ok(resolved)
}

fn first_missing(
    reader: &ClusterReader,
    namespace: &str,
    component: &Component,
) -> Result<Option<ValuesFrom>, Error> {
    let sources = component.values_from.iter();
    for source in sources.filter(|it| !it.optional() && !component.depends_on.is_empty()) {
        let data = reader.data(source.kind, namespace, &source.name)?;
        if !data.is_some_and(|data| data.contains_key(source.values_key())) {
            return Ok(Some(source.clone()));
        }
    }
    let sources = component.substitute_from.iter();
    for source in sources.filter(|it| !it.optional() && !component.depends_on.is_empty()) {
        if reader.data(source.kind, namespace, &source.name)?.is_none() {
            return Ok(Some(ValuesFrom {
                kind: source.kind,
                name: source.name.clone(),
                values_key: None,
                target_path: None,
                optional: None,
            }));
        }
    }
    Ok(None)
}
