//! Reads a file of `crds`: OpenAPI definitions whose `x-kubernetes-` marks say which fields hold
//! labels, annotations or the names of other objects.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Config, List, Reference};
use crate::budget::{Budget, MOST_LEVELS};
use crate::error::Result;
use crate::field_spec::{FieldSpec, Types};

const MARKS: [(&str, List); 3] = [
    ("x-kubernetes-annotation", List::Annotations),
    ("x-kubernetes-label-selector", List::CommonLabels),
    ("x-kubernetes-identity", List::Prefix),
];

impl Config {
    pub(crate) fn of_definitions(document: &Value, budget: &Budget) -> Result<Self> {
        let definitions = document
            .as_object()
            .ok_or("it must be a map of definitions")?;
        if definitions
            .values()
            .any(|it| !it.is_object() && !it.is_null())
        {
            return Err("it must hold OpenAPI definitions by name; \
                        list a CustomResourceDefinition under `resources`"
                .into());
        }
        let mut walk = Walk {
            definitions,
            budget,
            config: Self::default(),
        };
        for name in definitions.keys() {
            let has = |field| {
                walk.properties(name)
                    .is_some_and(|it| it.contains_key(field))
            };
            if ["apiVersion", "kind", "metadata"].into_iter().all(has) {
                let kind = name.rsplit('.').next().unwrap_or(name).to_owned();
                walk.definition(
                    name,
                    &Types {
                        kind,
                        ..Types::default()
                    },
                    &mut Vec::new(),
                )?;
            }
        }
        Ok(walk.config)
    }
}

struct Walk<'a> {
    definitions: &'a Map<String, Value>,
    budget: &'a Budget,
    config: Config,
}

impl<'a> Walk<'a> {
    fn properties(&self, name: &str) -> Option<&'a Map<String, Value>> {
        let definition = self.definitions.get(name)?;
        definition.get("Schema").or(definition.get("schema"))?["properties"].as_object()
    }

    fn definition(&mut self, name: &str, types: &Types, path: &mut Vec<String>) -> Result<()> {
        if path.len() > MOST_LEVELS {
            return Err(format!("the definition {name} contains itself").into());
        }
        for (field, property) in self.properties(name).into_iter().flatten() {
            self.budget.bytes(256 * (path.len() + 1))?;
            path.push(field.clone());
            let spec = |path: &[String]| FieldSpec {
                types: types.clone(),
                path: path.into(),
                creates: false,
            };
            for (_, list) in MARKS
                .into_iter()
                .filter(|(mark, _)| property.get(mark).is_some())
            {
                Arc::make_mut(&mut self.config.lists[list as usize]).push(spec(path));
            }
            let mark = |name: &str| property[format!("x-kubernetes-object-ref-{name}")].as_str();
            if let (Some(version), Some(kind)) = (mark("api-version"), mark("kind")) {
                let key = mark("name-key").unwrap_or("name").to_owned();
                self.config.references.push(Reference {
                    to: Types {
                        group: String::new(),
                        version: version.to_owned(),
                        kind: kind.to_owned(),
                    },
                    from: vec![spec(&[&path[..], &[key]].concat())],
                });
            }
            if let Some(inner) = property["$ref"].as_str() {
                self.definition(inner, types, path)?;
            }
            path.pop();
        }
        Ok(())
    }
}
