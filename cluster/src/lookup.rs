//! Reads an object that is named as a manifest names it, with the answers that Helm's `lookup`
//! gives.
//!
//! It serves templates that call `lookup`, and `Connection::get`.

use secateur_inventory::{GroupKind, split_api_version};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::{Client, Discovery, Form, Selector, Served};

impl Client {
    /// Reads one object, or a list if `name` is empty.
    ///
    /// Returns `None` if the object or its kind does not exist. An unreachable API group is an
    /// error: a chart that was told "absent" might replace a password that is in use.
    pub async fn look_up(
        &self,
        discovery: &Discovery,
        [api_version, kind, namespace, name]: [&str; 4],
    ) -> Result<Option<Value>> {
        let kind = &GroupKind::of(api_version, kind);
        let resource = match discovery.exactly(kind, split_api_version(api_version).1) {
            Served::As(resource) => resource,
            Served::No => return Ok(None),
            Served::Unreachable => {
                let (group, object) = (kind.group.clone(), format!("{kind} {name}"));
                return Err(Error::Unreachable { group, object });
            }
        };
        if !name.is_empty() {
            if resource.namespaced && namespace.is_empty() {
                return Ok(None);
            }
            let live = self
                .get(resource, &resource.id(namespace, name), Form::Whole)
                .await?;
            return Ok(live.map(|live| live.body));
        }
        let namespace = Some(namespace).filter(|name| resource.namespaced && !name.is_empty());
        let listed = self
            .list(resource, namespace, &Selector::All, Form::Whole)
            .await?;
        let mut items: Vec<_> = listed.into_iter().map(|live| live.body).collect();
        // The server leaves these two fields out of the items of a built-in kind's list.
        for item in &mut items {
            item["apiVersion"] = api_version.into();
            item["kind"] = kind.kind.as_str().into();
        }
        let kind = format!("{}List", kind.kind);
        Ok(Some(
            json!({"apiVersion": api_version, "kind": kind, "metadata": {}, "items": items}),
        ))
    }
}
