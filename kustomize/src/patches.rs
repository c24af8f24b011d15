//! Applies a component's `patches` to its rendered manifests, as Flux applies them.
//!
//! A patch is YAML text. Each document in it is either a list of JSON 6902 operations or a
//! strategic merge patch, and its shape tells which. `target` picks the manifests to change, and
//! `strategic` does the merging.

mod budget;
mod strategic;
mod target;

use json_patch::PatchOperation;
use secateur_crds::{Patch, PatchTarget};
use secateur_renderer::{Manifest, yaml};
use serde_json::Value;

use budget::{Budget, Exceeded};
use target::{Identity, Target};

/// A patch that could not be applied. It names fields and objects, never their values.
#[derive(Debug, thiserror::Error)]
#[error("patches[{index}] {problem}")]
#[non_exhaustive]
pub struct Error {
    index: usize,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("is not valid YAML: {0}")]
    Yaml(String),
    #[error("is neither a list of JSON 6902 operations nor a strategic merge patch")]
    Shape,
    #[error(
        "has an invalid operation at index {0}; give `op` (add, remove, replace, move, copy or \
         test), a `path` that starts with `/`, and its `value` or `from`"
    )]
    Operation(usize),
    #[error("needs a `target`, or a patch with `kind` and `metadata.name`")]
    NoTarget,
    #[error("has an invalid `target.{field}`: {reason}")]
    Target { field: &'static str, reason: String },
    #[error("matches no rendered object ({0}); correct its target or remove it")]
    NoMatch(String),
    #[error("fails on {object}: {reason}")]
    Failed { object: String, reason: String },
    #[error(transparent)]
    Limit(#[from] Exceeded),
}

/// The objects that any of some targets picks, as in `omit`.
pub struct Selection(Vec<Target>);

impl Selection {
    /// Fails if a pattern or a selector cannot be read.
    pub fn new(targets: &[PatchTarget]) -> Result<Self, crate::Error> {
        let compile = |it| Target::new(it).map_err(|why| format!("an entry {why}").into());
        let targets = targets.iter().map(compile);
        targets.collect::<Result<_, _>>().map(Self)
    }

    /// An object without a namespace counts as being in `default_namespace`.
    pub fn has(&self, object: &Value, default_namespace: &str) -> bool {
        (self.0.iter()).any(|it| it.matches(object, default_namespace))
    }
}

/// One YAML document of a patch.
enum Change {
    Operations(Vec<PatchOperation>),
    Merge(Value),
}

/// Applies the patches in order, so that each sees the result of those before it.
///
/// A manifest without a namespace counts as being in `default_namespace`. A patch may delete
/// manifests. One that matches nothing is an error, unless it is marked `optional`.
pub fn apply(
    patches: &[Patch],
    manifests: &mut Vec<Manifest>,
    default_namespace: &str,
) -> Result<(), Error> {
    let mut budget = Budget::default();
    patches.iter().enumerate().try_for_each(|(index, patch)| {
        apply_one(patch, manifests, default_namespace, &mut budget)
            .map_err(|problem| Error { index, problem })
    })
}

fn apply_one(
    patch: &Patch,
    manifests: &mut Vec<Manifest>,
    namespace: &str,
    budget: &mut Budget,
) -> Result<(), Problem> {
    for change in parse(&patch.patch)? {
        let target = change.target(patch.target.as_ref())?;
        budget.charge_tries(manifests.len())?;
        let mut matched = false;
        for Manifest { object, .. } in manifests.iter_mut() {
            if target.matches(object, namespace) {
                matched = true;
                change.apply(object, budget)?;
            }
        }
        if !matched && patch.optional != Some(true) {
            return Err(Problem::NoMatch(target.to_string()));
        }
        manifests.retain(|manifest| !manifest.object.is_null());
    }
    Ok(())
}

fn parse(text: &str) -> Result<Vec<Change>, Problem> {
    let documents = yaml::documents("patch", text.as_bytes());
    let documents = documents.map_err(|error| Problem::Yaml(error.to_string()))?;
    let changes: Vec<_> = documents
        .into_iter()
        .map(Change::new)
        .collect::<Result<_, _>>()?;
    if changes.is_empty() {
        return Err(Problem::Shape);
    }
    Ok(changes)
}

impl Change {
    fn new(document: Value) -> Result<Self, Problem> {
        match document {
            Value::Array(items) => {
                let operation = |(index, item)| {
                    serde_json::from_value(item).map_err(|_| Problem::Operation(index))
                };
                let operations = items.into_iter().enumerate().map(operation);
                operations.collect::<Result<_, _>>().map(Self::Operations)
            }
            // A map with `op` is an operation whose list was forgotten. It must not be merged into
            // the object as fields.
            Value::Object(ref fields) if !fields.contains_key("op") => Ok(Self::Merge(document)),
            _ => Err(Problem::Shape),
        }
    }

    /// Without a `target`, a merge patch names its own object. A list of operations cannot.
    fn target(&self, given: Option<&PatchTarget>) -> Result<Target, Problem> {
        match (given, self) {
            (Some(target), _) => Target::new(target),
            (None, Self::Merge(patch)) => Target::named_by(patch),
            (None, Self::Operations(_)) => Err(Problem::NoTarget),
        }
    }

    /// Leaves `Null` in place of an object that the patch deletes.
    fn apply(&self, object: &mut Value, budget: &mut Budget) -> Result<(), Problem> {
        let Identity { kind, name, .. } = Identity::of(object);
        let label = format!("{kind} {name}");
        let failed = |reason| Problem::Failed {
            object: label.clone(),
            reason,
        };
        match self {
            Self::Operations(operations) => {
                for (index, operation) in operations.iter().enumerate() {
                    budget.charge_operation(operation, object)?;
                    run(index, operation, object).map_err(failed)?;
                }
                let lost = || failed("the result is not an object".to_owned());
                object.is_object().then_some(()).ok_or_else(lost)
            }
            Self::Merge(patch) => {
                budget.charge_value(patch)?;
                strategic::merge(object, patch).map_err(failed)
            }
        }
    }
}

fn run(index: usize, operation: &PatchOperation, object: &mut Value) -> Result<(), String> {
    json_patch::patch(object, std::slice::from_ref(operation))
        .map_err(|error| format!("operation {index} at {}: {}", error.path, error.kind))
}

#[cfg(test)]
mod tests;
