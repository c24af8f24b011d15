//! Replaces `${NAME}` in the manifests of a component that is not a chart, as Flux's `postBuild` does.
//!
//! The Engine's variables come first and then the component's own, and each level has ConfigMaps and
//! Secrets, then inline ones. A later one wins. `forms` expands one text, and `objects` finds the
//! texts of a manifest and gives each result its type.

mod forms;
mod objects;
mod pattern;

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use secateur_crds::{ChartRef, Component, EngineSpec, ValuesKind};
use secateur_renderer::{
    Capabilities, Chart, Context, Files, Manifest, Package, Weight, manifest_files,
};

use super::inputs::Inputs;
use crate::Error;
use forms::{Expander, Variable};

/// The variables of one component.
pub(crate) struct Variables {
    known: BTreeMap<String, Variable>,
    /// With no cluster, a variable that is not known may be in an object that was not read.
    is_complete: bool,
}

impl Variables {
    /// `None` if neither the Engine nor the component asks for substitution.
    pub(crate) fn of(
        inputs: &Inputs<'_>,
        spec: &EngineSpec,
        component: &Component,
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
                let (kind, namespace, name) =
                    (source.kind.as_str(), inputs.namespace, &source.name);
                let Some(reader) = inputs.reader else {
                    is_complete = false;
                    inputs.notes.add(format!(
                        "substituteFrom needs the cluster, so {kind} {name} was left out, and \
                         variables with no value stay as they are written."
                    ));
                    continue;
                };
                let data = reader.data(source.kind, namespace, name)?;
                if data.is_none() && !source.optional() {
                    return Err(Error::Missing(format!(
                        "{kind} {namespace}/{name} does not exist; create it, or mark it `optional: true`"
                    )));
                }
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
        Ok(Some(Self { known, is_complete }))
    }

    /// Substitutes in every key and value. `folder` goes before a manifest's `source` in errors.
    /// `secrets` holds the secret values that are in the manifests, and gains those that are put in.
    pub(crate) fn substitute(
        &self,
        folder: &str,
        manifests: &mut [Manifest],
        secrets: &mut Vec<String>,
    ) -> Result<(), Error> {
        let mut expander = Expander::new(&self.known, self.is_complete);
        let mut substitution = objects::Substitution::new(&mut expander, secrets);
        for Manifest { source, object } in manifests {
            substitution.in_object(object).map_err(|problem| {
                Error::Invalid(format!(
                    "{}/{source}: {problem}",
                    folder.trim_end_matches('/')
                ))
            })?;
        }
        Ok(())
    }
}

/// The same manifests with the component's variables in them. A real chart is left as it is.
pub(crate) fn in_chart(
    inputs: &Inputs<'_>,
    spec: &EngineSpec,
    component: &Component,
    chart: Chart,
    secrets: &mut Vec<String>,
) -> Result<Chart, Error> {
    let (Some(ChartRef::Location(path)), ("", _)) = (&component.chart, chart.name_and_version())
    else {
        if !(component.substitute.is_empty() && component.substitute_from.is_empty()) {
            inputs.notes.add(format!(
                "Component {} is a chart, so its variables are not used; give it values.",
                component.name
            ));
        }
        return Ok(chart);
    };
    let Some(variables) = Variables::of(inputs, spec, component)? else {
        return Ok(chart);
    };
    let label = inputs.tree(path)?.label(path);
    let mut manifests = manifests_of(&chart)?;
    let before = manifests.clone();
    variables.substitute(&label, &mut manifests, secrets)?;
    if manifests == before {
        return Ok(chart);
    }
    let chart = Chart::from_files(&label, as_files(&label, &manifests))?;
    inputs.budget.charge(chart.weight())?;
    Ok(chart)
}

/// Plain manifests depend on nothing in the context.
fn manifests_of(chart: &Chart) -> Result<Vec<Manifest>, Error> {
    let package = Package {
        chart: chart.clone(),
        values: serde_json::Map::new(),
        crds: Files::new(),
        secrets: Vec::new(),
    };
    let context = Context {
        release_name: "",
        namespace: "",
        revision: 1,
        is_upgrade: false,
        capabilities: &Capabilities::default(),
        lookup: None,
        now: UNIX_EPOCH,
        seed: [0; 32],
    };
    Ok(package.render(&context)?.manifests)
}

fn as_files(label: &str, manifests: &[Manifest]) -> Files {
    let mut texts = BTreeMap::<&str, String>::new();
    for Manifest { source, object } in manifests {
        let text = texts.entry(source).or_default();
        text.push_str("---\n");
        for letter in object.to_string().chars() {
            match letter {
                // JSON leaves these as they are, and YAML would refuse them or take them for breaks.
                '\u{7f}'..='\u{9f}'
                | '\u{2028}'
                | '\u{2029}'
                | '\u{feff}'
                | '\u{fffe}'
                | '\u{ffff}' => {
                    *text += &format!("\\u{:04x}", u32::from(letter));
                }
                _ => text.push(letter),
            }
        }
        text.push('\n');
    }
    let files = Files::from_iter(
        texts
            .into_iter()
            .map(|(name, text)| (name.to_owned(), text.into())),
    );
    // A folder passes over some names, and the objects under such a name would then be pruned.
    if manifest_files(label, files.clone()).is_ok_and(|kept| kept.len() == files.len()) {
        return files;
    }
    let joined = Vec::from_iter(files.into_values()).concat();
    Files::from([("manifests.yaml".to_owned(), joined.into())])
}
