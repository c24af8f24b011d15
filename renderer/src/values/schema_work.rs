//! Bounds the work that a schema may cause, before the validator starts, since it cannot be stopped.
//!
//! A few `$ref`s can double the work at each of many levels. This walks every branch that the
//! validator could take for these values, and gives up at the limit.

use std::collections::HashMap;

use serde_json::Value;

use crate::convert::JsonMap;
use crate::limits::{SCHEMA_DEPTH, SCHEMA_STEPS};

pub(super) fn check(schema: &Value, values: &Value) -> Result<(), String> {
    let mut walk = Walk {
        documents: vec![schema],
        names: HashMap::new(),
        steps: 0,
    };
    walk.index(schema);
    walk.visit(schema, values, 0).ok_or_else(|| {
        format!("checking takes more than {SCHEMA_STEPS} steps or {SCHEMA_DEPTH} levels, which is the limit")
    })
}

struct Walk<'a> {
    /// The root and every schema with an id: what a pointer may start from.
    documents: Vec<&'a Value>,
    /// Schemas by anchor, or by the last part of their id.
    names: HashMap<&'a str, Vec<&'a Value>>,
    steps: usize,
}

fn last_part(uri: &str) -> &str {
    uri.trim_end_matches('#')
        .rsplit(['/', '#'])
        .next()
        .unwrap_or(uri)
}

impl<'a> Walk<'a> {
    fn index(&mut self, schema: &'a Value) {
        for keyword in ["$id", "id", "$anchor", "$dynamicAnchor"] {
            if let Some(name) = schema.get(keyword).and_then(Value::as_str) {
                self.names.entry(last_part(name)).or_default().push(schema);
                let is_root = std::ptr::eq(schema, self.documents[0]);
                if keyword.ends_with("id") && !is_root && !name.starts_with('#') {
                    self.documents.push(schema);
                }
            }
        }
        children(schema).for_each(|child| self.index(child));
    }

    /// Whatever the reference could mean. Too many is safe, where too few is not.
    fn targets(&mut self, reference: &str) -> Vec<&'a Value> {
        self.steps += self.documents.len();
        match reference.split_once('#') {
            Some(("", "")) => self.documents.clone(),
            Some((_, pointer)) if pointer.starts_with(['/', '%']) => {
                let pointer = percent_encoding::percent_decode_str(pointer).decode_utf8_lossy();
                let documents = self.documents.iter();
                documents
                    .filter_map(|document| document.pointer(&pointer))
                    .collect()
            }
            _ => self
                .names
                .get(last_part(reference))
                .cloned()
                .unwrap_or_else(|| self.documents.clone()),
        }
    }

    fn visit(&mut self, schema: &'a Value, value: &Value, depth: usize) -> Option<()> {
        self.steps += 1;
        if self.steps > SCHEMA_STEPS || depth > SCHEMA_DEPTH {
            return None;
        }
        match schema {
            Value::Array(schemas) => schemas
                .iter()
                .try_for_each(|one| self.visit(one, value, depth)),
            Value::Object(keywords) => self.keywords(keywords, value, depth + 1),
            _ => Some(()),
        }
    }

    fn keywords(&mut self, keywords: &'a JsonMap, value: &Value, depth: usize) -> Option<()> {
        for (keyword, operand) in keywords {
            self.steps += 1;
            match (keyword.as_str(), value) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", _)
                    if let Some(uri) = operand.as_str() =>
                {
                    self.targets(uri)
                        .into_iter()
                        .try_for_each(|one| self.visit(one, value, depth))?;
                }
                ("allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else", _) => {
                    self.visit(operand, value, depth)?;
                }
                ("dependencies" | "dependentSchemas", Value::Object(_)) => {
                    children(operand).try_for_each(|one| self.visit(one, value, depth))?;
                }
                ("properties", Value::Object(map)) => {
                    for (key, inner) in map {
                        self.visit(&operand[key], inner, depth)?;
                    }
                }
                ("patternProperties", Value::Object(map)) => {
                    for one in children(operand) {
                        map.values()
                            .try_for_each(|inner| self.visit(one, inner, depth))?;
                    }
                }
                ("propertyNames", Value::Object(map)) => {
                    map.keys()
                        .try_for_each(|_| self.visit(operand, &Value::Null, depth))?;
                }
                ("additionalProperties" | "unevaluatedProperties", Value::Object(_))
                | (
                    "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "contains",
                    Value::Array(_),
                ) => {
                    children(value).try_for_each(|inner| self.visit(operand, inner, depth))?;
                }
                _ => {}
            }
        }
        Some(())
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(JsonMap::values);
    members.chain(value.as_array().into_iter().flatten())
}
