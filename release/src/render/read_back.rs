//! Lets a chart see its own Secrets as they will be once they are applied.
//!
//! A chart that reads its own Secret with `lookup` renders one checksum of it before the Secret
//! exists, and another after. The run after an install would then restart its pods. So
//! `ComponentRender` renders the chart a second time, as if its Secrets were already applied.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use secateur_inventory::kinds;
use secateur_renderer::{Lookup, Manifest};
use serde_json::Value;

use crate::{diff, kind_of, manifest};

/// Namespace and name.
type Place = (String, String);

/// Answers from the cluster, except for the Secrets that it has been told to foresee.
pub(super) struct ReadBack<'a> {
    cluster: &'a dyn Lookup,
    asked: Mutex<BTreeMap<Place, Option<Value>>>,
    foreseen: BTreeMap<Place, Value>,
}

impl<'a> ReadBack<'a> {
    pub(super) fn new(cluster: &'a dyn Lookup) -> Self {
        Self {
            cluster,
            asked: Mutex::default(),
            foreseen: BTreeMap::new(),
        }
    }

    /// Notes each rendered Secret that the chart looked up and found missing or different, so that
    /// later lookups return the rendered one. Returns whether there is any.
    pub(super) fn foresee(&mut self, manifests: &[Manifest], default_namespace: &str) -> bool {
        let asked = self.asked.get_mut().unwrap_or_else(PoisonError::into_inner);
        for Manifest { object, .. } in manifests.iter().filter(|m| is_secret(&m.object)) {
            let text = |key: &str| {
                object["metadata"][key]
                    .as_str()
                    .filter(|text| !text.is_empty())
            };
            let namespace = text("namespace").unwrap_or(default_namespace).to_owned();
            let place = (namespace, text("name").unwrap_or_default().to_owned());
            let mut secret = object.clone();
            if let Some(live) = asked.get(&place)
                && manifest::check(&secret)
                    .and_then(|()| manifest::normalise(&mut secret, false))
                    .is_ok()
                && live
                    .as_ref()
                    .is_none_or(|live| live["data"] != secret["data"])
            {
                secret["metadata"]["namespace"] = place.0.as_str().into();
                self.foreseen.insert(place, secret);
            }
        }
        !self.foreseen.is_empty()
    }
}

impl Lookup for ReadBack<'_> {
    fn lookup(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, Box<dyn std::error::Error + Send + Sync>> {
        let answer = self.cluster.lookup(api_version, kind, namespace, name)?;
        if (api_version, kind) != ("v1", "Secret") {
            return Ok(answer);
        }
        let place = (namespace.to_owned(), name.to_owned());
        let foreseen = self.foreseen.get(&place).cloned();
        self.asked
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(place, answer.clone());
        Ok(foreseen.or(answer))
    }
}

fn is_secret(object: &Value) -> bool {
    kind_of(object).pair() == kinds::SECRET
}

/// Whether two renders differ only in annotations and in the values of Secrets. Any other
/// difference means that the chart takes its Secret's absence for a first install, and the first
/// render must stand.
pub(super) fn is_same_release(first: &[Manifest], second: &[Manifest]) -> bool {
    let is_same = |(first, second): (&Manifest, &Manifest)| {
        diff::between(&first.object, &second.object)
            .iter()
            .all(|difference| {
                let path = &difference.path;
                let is_value = is_secret(&first.object)
                    && (path.starts_with("data") || path.starts_with("stringData"));
                difference.after.is_some() && (is_value || path.contains("metadata.annotations"))
            })
    };
    first.len() == second.len() && first.iter().zip(second).all(is_same)
}
