//! Replaces `${NAME}` in the manifests of a component that is not a chart, as Flux's `postBuild` does.
//!
//! The Engine's variables come first and then the component's own, and each level has ConfigMaps and
//! Secrets, then inline ones. A later one wins. `forms` expands one text, and `objects` finds the
//! texts of a manifest and gives each result its type.

mod forms;
mod objects;
mod pattern;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::{
    ChartRef, Component, EngineSpec, SubstituteFrom, UnsetVariables, Values, ValuesKind,
};
use secateur_kustomize::as_yaml;
use secateur_kustomize::patches::Selection;
use secateur_renderer::{Chart, Files, Manifest, Weight, manifest_files};
use serde_json::{Value, json};

use super::folders::Loaded;
use super::inputs::Inputs;
use crate::Error;
use crate::formats::translation::{Contents, Substituted};
use crate::reader::Data;
use crate::supplied::Supplied;
use forms::{Expander, Variable};

/// The variables of one component.
pub(crate) struct Variables {
    known: BTreeMap<String, Variable>,
    /// With no cluster, a variable that is not known may be in an object that was not read.
    is_complete: bool,
    is_lenient: bool,
}

/// What an object of `substituteFrom` that cannot be found means.
#[derive(Clone, Copy)]
pub(crate) enum Demand<'a> {
    /// An error, or with no cluster a note.
    All,
    /// Nothing yet: it is still being found out what the release supplies.
    WhatThereIs(&'a Supplied),
}

impl Variables {
    /// `None` if neither the Engine nor the component asks for substitution.
    pub(crate) fn of(
        inputs: &Inputs<'_>,
        spec: &EngineSpec,
        component: &Component,
        demand: Demand<'_>,
    ) -> Result<Option<Self>, Error> {
        let levels = [
            (&spec.substitute_from, &spec.substitute),
            (&component.substitute_from, &component.substitute),
        ];
        if levels
            .iter()
            .all(|(from, inline)| from.is_empty() && inline.is_empty())
        {
            return Ok(None);
        }
        let is_lenient = spec.unset_variables == Some(UnsetVariables::Empty);
        let (mut known, mut is_complete) = (BTreeMap::new(), true);
        let mut set = |name: String, text: &str, is_secret| {
            // Flux drops line breaks, such as the one that ends a Secret made from a file.
            let text = text.replace('\n', "");
            inputs.budget.charge(name.len() + text.len())?;
            known.insert(name, Variable { text, is_secret });
            Ok::<_, Error>(())
        };
        for (objects, inline) in levels {
            for source in objects {
                let data = read(inputs, source, demand, is_lenient)?;
                is_complete &= data.is_some();
                for (key, bytes) in data.into_iter().flatten() {
                    if let Ok(text) = str::from_utf8(&bytes) {
                        set(key, text, source.kind == ValuesKind::Secret)?;
                    }
                }
            }
            for (name, text) in inline {
                set(name.clone(), text, false)?;
            }
        }
        // With no variable at all, Flux leaves every `${` as it is.
        let is_idle = is_lenient && is_complete && known.is_empty();
        Ok((!is_idle).then_some(Self {
            known,
            is_complete,
            is_lenient,
        }))
    }

    fn expander(&self) -> Expander<'_> {
        let mut expander = Expander::new(&self.known, self.is_complete);
        expander.is_lenient = self.is_lenient;
        expander
    }

    /// Substitutes in every key and value. `folder` goes before a manifest's `source` in errors.
    /// `secrets` holds the secret values that are in the manifests, and gains those that are put in.
    fn substitute(
        &self,
        inputs: &Inputs<'_>,
        component: &Component,
        folder: &str,
        manifests: &mut [Manifest],
        secrets: &mut Vec<String>,
    ) -> Result<(), Error> {
        let mut expander = self.expander();
        let mut substitution = objects::Substitution::new(&mut expander, secrets);
        for Manifest { source, object } in manifests {
            substitution.in_object(object).map_err(|problem| {
                Error::Invalid(format!(
                    "{}/{source}: {problem}",
                    folder.trim_end_matches('/')
                ))
            })?;
        }
        if self.is_complete && !expander.missed.is_empty() {
            inputs.notes.add(format!(
                "In component {}, these variables have no value and are empty: {}.",
                component.name,
                Vec::from_iter(expander.missed).join(", ")
            ));
        }
        Ok(())
    }

    /// Each of the `chosen` objects that has a `$`, by its index. One may fail and the others not.
    pub(crate) fn in_each(
        &self,
        contents: &Contents,
        chosen: impl Fn(&Value) -> bool,
    ) -> BTreeMap<usize, Substituted> {
        let mut expander = self.expander();
        let decrypted = Vec::from_iter(contents.secrets.iter().filter(|it| it.contains('$')));
        let objects = contents.manifests.iter().map(|it| &it.object).enumerate();
        let substituted = |(index, object): (usize, &Value)| {
            let mut object = object.clone();
            let mut secrets = Vec::from_iter(decrypted.iter().copied().cloned());
            let result =
                objects::Substitution::new(&mut expander, &mut secrets).in_object(&mut object);
            let mut missed = (std::mem::take(&mut expander.missed), BTreeSet::new());
            if !self.is_complete {
                missed = (missed.1, missed.0);
            }
            let substituted = Substituted {
                object: result.map(|()| object),
                secrets: secrets.split_off(decrypted.len()),
                unset: missed.0,
                unread: missed.1,
            };
            (index, substituted)
        };
        let objects = objects.filter(|(_, it)| chosen(it) && has_dollar(it));
        objects.map(substituted).collect()
    }
}

fn has_dollar(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('$'),
        Value::Array(items) => items.iter().any(has_dollar),
        Value::Object(fields) => (fields.iter()).any(|it| it.0.contains('$') || has_dollar(it.1)),
        _ => false,
    }
}

/// `None` if the object may have variables that cannot be known.
fn read(
    inputs: &Inputs<'_>,
    source: &SubstituteFrom,
    demand: Demand<'_>,
    is_lenient: bool,
) -> Result<Option<Data>, Error> {
    let (kind, named, name) = (source.kind, source.namespace.as_deref(), &source.name);
    let supplied = match demand {
        Demand::All => inputs.supplied.get(),
        Demand::WhatThereIs(supplied) => Some(supplied),
    };
    if kind == ValuesKind::Secret && inputs.withholds_secrets {
        return Ok(None);
    }
    if let Some(data) = inputs.data(supplied, kind, named, name)? {
        return Ok(Some(data));
    }
    let (kind, namespace) = (kind.as_str(), named.unwrap_or(inputs.namespace));
    match (inputs.reader, demand) {
        (Some(_), _) if source.optional() => {}
        (None, _) if source.optional() && is_lenient => {
            if matches!(demand, Demand::All) {
                inputs.notes.add(format!(
                    "{kind} {namespace}/{name} is optional and nothing renders it, so with no \
                     cluster it counts as absent."
                ));
            }
        }
        (_, Demand::WhatThereIs(_)) => return Ok(None),
        (Some(_), Demand::All) => {
            return Err(Error::Missing(format!(
                "{kind} {namespace}/{name} does not exist; create it, or mark it `optional: true`"
            )));
        }
        (None, Demand::All) => {
            inputs.notes.add(format!(
                "substituteFrom needs the cluster, so {kind} {name} was left out, and \
                 variables with no value stay as they are written."
            ));
            return Ok(None);
        }
    }
    Ok(Some(Data::new()))
}

/// The same manifests without those of the Engine's `omit`, and with the component's variables in
/// them. A real chart is left as it is.
pub(crate) fn in_chart(
    inputs: &Inputs<'_>,
    spec: &EngineSpec,
    component: &Component,
    loaded: &Loaded,
    secrets: &mut Vec<String>,
) -> Result<Chart, Error> {
    let chart = loaded.chart.clone();
    let (Some(ChartRef::Location(path)), ("", _)) = (&component.chart, chart.name_and_version())
    else {
        let has_none = component.substitute.is_empty() && component.substitute_from.is_empty();
        if !has_none && component.substitute_values != Some(true) {
            inputs.notes.add(format!(
                "Component {} is a chart, so its variables are not used; give it values.",
                component.name
            ));
        }
        return Ok(chart);
    };
    let variables = Variables::of(inputs, spec, component, Demand::All)?;
    if variables.is_none() && spec.omit.is_empty() {
        return Ok(chart);
    }
    let Some(contents) = loaded.contents()? else {
        return Ok(chart);
    };
    let label = inputs.tree(path)?.label(path);
    let omitted = Selection::new(&spec.omit).map_err(|it| Error::Invalid(format!("omit: {it}")))?;
    let namespace = component.namespace(inputs.namespace);
    let kept = (contents.manifests.iter()).filter(|it| !omitted.has(&it.object, namespace));
    let mut manifests = Vec::from_iter(kept.cloned());
    if let Some(variables) = variables {
        variables.substitute(inputs, component, &label, &mut manifests, secrets)?;
    }
    if manifests == contents.manifests {
        return Ok(chart);
    }
    let chart = if spec.omit.is_empty() && component.kustomize.is_none() {
        Chart::from_files(&label, as_folder(&label, as_files(&manifests)))?
    } else {
        Chart::from_manifests(&label, as_files(&manifests))
    };
    inputs.budget.charge(chart.weight())?;
    Ok(chart)
}

/// The component's inline values, with its variables in them if it has `substituteValues`.
pub(crate) fn in_values<'a>(
    inputs: &Inputs<'_>,
    spec: &EngineSpec,
    component: &'a Component,
    secrets: &mut Vec<String>,
) -> Result<Cow<'a, Values>, Error> {
    let asked = component.substitute_values.filter(|it| *it);
    let variables = asked.map(|_| Variables::of(inputs, spec, component, Demand::All));
    let Some(variables) = variables.transpose()?.flatten() else {
        return Ok(Cow::Borrowed(&component.values));
    };
    let metadata = json!({"name": component.name});
    let mut whole = [Manifest {
        source: "values".to_owned(),
        object: json!({"kind": "component", "metadata": metadata, "values": component.values}),
    }];
    variables.substitute(inputs, component, &component.name, &mut whole, secrets)?;
    let values = whole[0].object["values"].as_object_mut();
    Ok(Cow::Owned(values.map(std::mem::take).unwrap_or_default()))
}

fn as_files(manifests: &[Manifest]) -> Files {
    let mut texts = BTreeMap::<&str, String>::new();
    for Manifest { source, object } in manifests {
        (texts.entry(source).or_default()).extend(["---\n", &as_yaml(object), "\n"]);
    }
    Files::from_iter((texts.into_iter()).map(|(name, text)| (name.to_owned(), text.into())))
}

fn as_folder(label: &str, files: Files) -> Files {
    // A folder passes over some names, and the objects under such a name would then be pruned.
    if manifest_files(label, files.clone()).is_ok_and(|kept| kept.len() == files.len()) {
        return files;
    }
    let joined = Vec::from_iter(files.into_values()).concat();
    Files::from([("manifests.yaml".to_owned(), joined.into())])
}
