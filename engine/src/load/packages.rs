//! The second step of a load: pairs each enabled component's chart with its values, as the
//! [`Package`] that the renderer takes. Components are loaded side by side.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use secateur_crds::Component;
use secateur_renderer::{Chart, Files, Package, Weight};

use super::context::Draft;
use super::inputs::Inputs;
use super::values::MergedValues;
use super::{folders, helm, manifests, variables};
use crate::Error;

/// Most of the time goes in waiting for registries.
const CONCURRENT_COMPONENTS: usize = 8;
/// Each has a record to write and an entry in the Engine's status. It is checked here and not in
/// validation, so that an engine with more can still be deleted.
const MOST_COMPONENTS: usize = 5000;

/// The values that every component starts from. Their copies are charged here, before any is made.
pub(crate) fn shared_values(inputs: &Inputs<'_>, draft: &Draft) -> Result<MergedValues, Error> {
    let mut layers = MergedValues::default();
    if let Some(adapter) = &draft.adapter {
        layers.values = adapter.values.clone();
    }
    let spec = &draft.engine.spec;
    (inputs.supplied).get_or_init(|| folders::supplied(inputs, spec));
    layers.add(inputs, &spec.values_files, &spec.values_from, &spec.values)?;
    let copies = spec.enabled_components().count();
    (inputs.budget).charge(layers.weight().saturating_mul(copies))?;
    Ok(layers)
}

/// Each enabled component's package or error. Without `keep_going`, some may be missing after an
/// error.
pub(crate) fn each(
    inputs: &Inputs<'_>,
    draft: &Draft,
    keep_going: bool,
) -> Result<BTreeMap<String, Result<Package, Error>>, Error> {
    let mut components: Vec<&Component> = draft.engine.spec.enabled_components().collect();
    if components.len() > MOST_COMPONENTS {
        return Err(Error::Invalid(format!(
            "the Engine has {} enabled components, past the limit of {MOST_COMPONENTS}; split it",
            components.len()
        )));
    }
    let known = (components.iter()).filter(|c| !inputs.translation.unknown.contains_key(&c.name));
    let sources = known.filter_map(|c| c.source.as_ref());
    (inputs.context).prefetch(sources.map(|source| (source, inputs.namespace)));
    let shared = shared_values(inputs, draft)?;
    // No component is started after a failure. Those before it by name have been started by then, so
    // the error that is reported does not depend on timing.
    components.sort_unstable_by_key(|c| &c.name);
    let next = AtomicUsize::new(0);
    let work = || {
        let queue = std::iter::from_fn(|| components.get(next.fetch_add(1, Ordering::Relaxed)));
        let stop = |_: &Error| {
            if !keep_going {
                next.store(components.len(), Ordering::Relaxed);
            }
        };
        let load = |c| one(inputs, draft, &shared, c).inspect_err(stop);
        let loaded = queue.map(|c| (c.name.clone(), load(c)));
        loaded.collect::<Vec<_>>()
    };
    let loaded: BTreeMap<_, _> = thread::scope(|scope| {
        let count = components.len().min(CONCURRENT_COMPONENTS);
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        let joined = workers.into_iter().map(|worker| worker.join());
        joined
            .flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    // Which component went past the limit is a matter of chance, so none is blamed.
    inputs.budget.check()?;
    Ok(loaded)
}

pub(crate) fn one(
    inputs: &Inputs<'_>,
    draft: &Draft,
    shared: &MergedValues,
    component: &Component,
) -> Result<Package, Error> {
    let (name, translation) = (&component.name, inputs.translation);
    if let Some(error) = translation.unknown.get(name) {
        return Err(Error::Earlier(error.clone()));
    }
    if let Some(restriction) = translation.restricted.get(name) {
        if !inputs.context.request.keep_going {
            return Err(Error::Refused(format!(
                "{restriction}; --keep-going shows its objects all the same"
            )));
        }
        (inputs.notes).add(format!(
            "Component {name} cannot be applied: {restriction}."
        ));
    }
    let own = inputs.open_own(component)?;
    let inputs = &inputs.of(component, own.as_ref());
    let provided = draft
        .adapter
        .as_ref()
        .filter(|_| own.is_none())
        .and_then(|adapter| adapter.chart(component));
    let spec = &draft.engine.spec;
    let mut secrets = translation.secrets.get(name).cloned().unwrap_or_default();
    let mut chart = match (provided.transpose()?, &component.chart) {
        (Some(chart), _) => inputs.budget.charge(chart.weight()).map(|()| chart)?,
        (None, Some(_)) => {
            let loaded = folders::load(inputs, component)?;
            (inputs.budget).charge(loaded.secrets.iter().map(String::len).sum())?;
            secrets.extend_from_slice(&loaded.secrets);
            variables::in_chart(inputs, spec, component, &loaded, &mut secrets)?
        }
        (None, None) => Chart::from_files(name, Files::new())?,
    };
    if component.skip_crds == Some(true) {
        chart = chart.templates_only();
    }
    let mut layers = shared.clone();
    let (files, objects) = (&component.values_files, &component.values_from);
    let inline = variables::in_values(inputs, spec, component, &mut secrets)?;
    if let Some(helm) = helm::Flags::of(inputs, draft, component) {
        helm.add_files(&chart, files, &mut layers)?;
        layers.add(inputs, &[], objects, &inline)?;
        chart = helm.finish(chart, &mut layers)?;
    } else {
        layers.add(inputs, files, objects, &inline)?;
    }
    let (crds, in_crds) = inputs.gathering(|inputs| manifests::crds(inputs, &component.crds))?;
    Ok(Package {
        chart,
        values: layers.values,
        crds,
        secrets: [layers.secrets, secrets, in_crds].concat(),
    })
}
