//! The ConfigMaps and Secrets that a release renders, for those of its components that read one.
//!
//! A repository often keeps the settings for `substituteFrom` and `valuesFrom` beside what uses them.
//! Taking them from there lets a preview see a change to them, and needs no cluster.

use std::collections::BTreeMap;

use secateur_crds::ValuesKind;
use serde_json::Value;

use crate::Error;
use crate::reader::{self, Data};

/// One of these may take its variables from another. It is settled after this many rounds.
pub(crate) const ROUNDS: usize = 6;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Supplied(BTreeMap<(ValuesKind, String, String), Value>);

impl Supplied {
    /// `None` for any other kind of object.
    pub(crate) fn kind_of(object: &Value) -> Option<ValuesKind> {
        match object["kind"]
            .as_str()
            .filter(|_| object["apiVersion"] == "v1")?
        {
            "ConfigMap" => Some(ValuesKind::ConfigMap),
            "Secret" => Some(ValuesKind::Secret),
            _ => None,
        }
    }

    /// Takes the object if it is a ConfigMap or Secret, and the first of its name.
    pub(crate) fn add(&mut self, object: &Value, default_namespace: &str) {
        let text = |field: &str| object["metadata"][field].as_str();
        if let (Some(kind), Some(name)) = (Self::kind_of(object), text("name")) {
            let namespace = text("namespace").unwrap_or(default_namespace);
            let key = (kind, namespace.to_owned(), name.to_owned());
            self.0.entry(key).or_insert_with(|| object.clone());
        }
    }

    pub(crate) fn get(&self, kind: ValuesKind, namespace: &str, name: &str) -> Option<&Value> {
        self.0.get(&(kind, namespace.to_owned(), name.to_owned()))
    }

    pub(crate) fn data(
        &self,
        kind: ValuesKind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Data>, Error> {
        let decode = |object| reader::decode(kind, namespace, name, object);
        self.get(kind, namespace, name).map(decode).transpose()
    }
}
