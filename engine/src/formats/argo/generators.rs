//! Runs an ApplicationSet's generators, each of which gives sets of parameters.
//!
//! Only those that need nothing but files can be run. Any other is an error, and never an empty
//! list, since that would prune all that its Applications have installed.

mod git;

use std::collections::BTreeMap;

use secateur_crds::Values;
use secateur_renderer::{merge_values, yaml};
use serde::Deserialize;
use serde_json::Value;

use super::application::typed;
use super::repositories::Repositories;
use super::templating::{Syntax, flattened};
use crate::Error;

/// An Engine can have no more components than this.
const MOST_SETS: usize = 5000;
/// Argo CD allows one level of matrix or merge within another.
const DEEPEST: usize = 2;

pub(super) struct Generators<'a> {
    pub(super) repositories: &'a Repositories<'a>,
    pub(super) syntax: Syntax,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct List {
    elements: Vec<Values>,
    elements_yaml: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Combination {
    generators: Vec<Values>,
    merge_keys: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Selector {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<Requirement>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirement {
    key: String,
    operator: String,
    values: Vec<String>,
}

impl Selector {
    pub(super) fn selects(&self, labels: &Values) -> Result<bool, Error> {
        let label = |key: &String| labels.get(key).and_then(Value::as_str);
        let mut holds = (self.match_labels.iter()).all(|(key, value)| label(key) == Some(value));
        for Requirement {
            key,
            operator,
            values,
        } in &self.match_expressions
        {
            let is_listed = values.iter().any(|value| label(key) == Some(value));
            holds &= match operator.as_str() {
                "In" => is_listed,
                "NotIn" => !is_listed,
                "Exists" => label(key).is_some(),
                "DoesNotExist" => label(key).is_none(),
                _ => {
                    return invalid(format!(
                        "a selector has the operator `{operator}`; use In, NotIn, Exists or DoesNotExist"
                    ));
                }
            };
        }
        Ok(holds)
    }
}

fn invalid<T>(problem: impl Into<String>) -> Result<T, Error> {
    Err(Error::Invalid(problem.into()))
}

fn bounded(sets: &[Values]) -> Result<(), Error> {
    if sets.len() > MOST_SETS {
        return invalid(format!(
            "a generator passes the limit of {MOST_SETS} Applications"
        ));
    }
    Ok(())
}

/// The kind of a generator, and its settings.
pub(super) fn kind_of(generator: &Values) -> Result<(&str, &Value), Error> {
    let mut kinds = generator.iter().filter(|(key, _)| *key != "selector");
    match (kinds.next(), kinds.next()) {
        (Some((kind, settings)), None) => Ok((kind, settings)),
        _ => invalid("each entry of `generators` must hold one generator; check its indentation"),
    }
}

impl Generators<'_> {
    pub(super) fn run(&self, generator: &Values) -> Result<Vec<Values>, Error> {
        self.run_within(generator, &Values::new(), 0)
    }

    /// `outer` are the parameters of the first generator of the matrix that this is the second of.
    fn run_within(
        &self,
        generator: &Values,
        outer: &Values,
        depth: usize,
    ) -> Result<Vec<Values>, Error> {
        let (kind, settings) = kind_of(generator)?;
        let needs = |what: &str| invalid(format!("its `{kind}` generator needs {what}"));
        let settings = || self.filled(kind, settings, outer);
        let sets = match kind {
            "list" => self.list(typed(settings()?)?)?,
            "git" => self.git(typed(settings()?)?)?,
            "matrix" | "merge" if depth == DEEPEST => {
                return invalid("its matrix and merge generators are nested too deeply");
            }
            "matrix" => self.matrix(typed(settings()?)?, depth + 1)?,
            "merge" => self.merge(typed(settings()?)?, depth + 1)?,
            "clusters" | "clusterDecisionResource" => needs("Argo CD's list of clusters")?,
            "scmProvider" | "pullRequest" => needs("a forge's API")?,
            "plugin" => needs("a plugin's server")?,
            _ => return invalid(format!("`{kind}` is no generator that secateur knows")),
        };
        bounded(&sets)?;
        let selector: Selector = match generator.get("selector") {
            Some(selector) => typed(selector.clone())?,
            None => return Ok(sets),
        };
        let mut selected = Vec::new();
        for set in sets {
            if selector.selects(&flattened(&set))? {
                selected.push(set);
            }
        }
        Ok(selected)
    }

    /// A generator's settings with the outer parameters in them. Its `values` may name parameters
    /// of its own too, so those that cannot be filled yet are left for later.
    fn filled(&self, kind: &str, settings: &Value, outer: &Values) -> Result<Value, Error> {
        let mut settings = settings.clone();
        let Some(fields) = settings.as_object_mut().filter(|_| !outer.is_empty()) else {
            return Ok(settings);
        };
        fields.remove("template");
        let mut values = fields.remove("values").unwrap_or_default();
        for value in values
            .as_object_mut()
            .into_iter()
            .flat_map(Values::values_mut)
        {
            if let Ok(filled) = self.syntax.strict().fill(value, outer) {
                *value = filled;
            }
        }
        let mut inner = fields.remove("generators").unwrap_or_default();
        let nested = inner.as_array_mut().into_iter().flatten();
        for (kind, settings) in nested.filter_map(Value::as_object_mut).flatten() {
            *settings = self.filled(kind, settings, outer)?;
        }
        let mut settings = self.syntax.fill(&settings, outer)?;
        match kind {
            "matrix" | "merge" => settings["generators"] = inner,
            _ => settings["values"] = values,
        }
        Ok(settings)
    }

    fn list(&self, list: List) -> Result<Vec<Values>, Error> {
        let mut sets = list.elements;
        if self.syntax == Syntax::Names {
            sets = sets.iter().map(flattened).collect();
        }
        for document in yaml::documents("elementsYaml", list.elements_yaml.as_bytes())? {
            let more: Result<Vec<Values>, _> = serde_json::from_value(document);
            sets.extend(more.or_else(|_| invalid("elementsYaml is not a list of maps"))?);
        }
        Ok(sets)
    }

    fn matrix(&self, matrix: Combination, depth: usize) -> Result<Vec<Values>, Error> {
        let [first, second] = &matrix.generators[..] else {
            return invalid("a matrix takes exactly two generators");
        };
        let mut sets = Vec::new();
        for outer in self.run_within(first, &Values::new(), depth)? {
            for mut set in self.run_within(second, &outer, depth)? {
                let differs = |key: &&String| set.get(*key).is_some_and(|it| *it != outer[*key]);
                if let Some(key) = outer
                    .keys()
                    .find(differs)
                    .filter(|_| self.syntax == Syntax::Names)
                {
                    return invalid(format!(
                        "both generators of a matrix give `{key}`; set pathParamPrefix, or rename one"
                    ));
                }
                merge_values(&mut set, outer.clone());
                sets.push(set);
            }
            bounded(&sets)?;
        }
        Ok(sets)
    }

    fn merge(&self, merge: Combination, depth: usize) -> Result<Vec<Values>, Error> {
        let ([first, rest @ ..], false) = (&merge.generators[..], merge.merge_keys.is_empty())
        else {
            return invalid("a merge takes generators and mergeKeys");
        };
        let by_key = |generator| {
            let mut sets = BTreeMap::new();
            for set in self.run_within(generator, &Values::new(), depth)? {
                let key = merge.merge_keys.iter().map(|key| set.get(key).cloned());
                let key = Value::from_iter(key).to_string();
                if sets.insert(key.clone(), set).is_some() {
                    return invalid(format!(
                        "a generator of a merge gives the mergeKeys {key} twice"
                    ));
                }
            }
            Ok(sets)
        };
        let mut sets = by_key(first)?;
        for generator in rest {
            for (key, over) in by_key(generator)? {
                if let Some(set) = sets.get_mut(&key) {
                    merge_values(set, over);
                }
            }
        }
        Ok(sets.into_values().collect())
    }
}
