//! The `lookup` of templates, which call it from a blocking thread.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use secateur_inventory::{GroupKind, ObjectId, split_api_version};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::{Client, Discovery, Form, Selector, Served};
use crate::error::{Fault, Result};

pub(crate) struct Lookups {
    client: Client,
    discovery: Arc<Discovery>,
    runtime: Handle,
    /// One answer for each question, so that all of a run's templates see the same cluster.
    answers: Mutex<BTreeMap<[String; 4], Option<Value>>>,
}

impl Lookups {
    pub(crate) fn new(client: Client, discovery: Arc<Discovery>) -> Self {
        Self {
            client,
            discovery,
            runtime: Handle::current(),
            answers: Mutex::default(),
        }
    }

    /// The objects that were asked for by name and exist.
    pub(crate) fn found(&self) -> BTreeSet<ObjectId> {
        let answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let id = |([api_version, kind, _, name], answer): (&[String; 4], &Option<Value>)| {
            let namespace = answer.as_ref()?["metadata"]["namespace"].as_str();
            (!name.is_empty()).then(|| GroupKind::of(api_version, kind).object(namespace, name))
        };
        answers.iter().filter_map(id).collect()
    }
}

impl secateur_renderer::Lookup for Lookups {
    fn lookup(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, Box<dyn std::error::Error + Send + Sync>> {
        let question = [api_version, kind, namespace, name].map(str::to_owned);
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = answers().get(&question) {
            return Ok(answer.clone());
        }
        let request = find(
            &self.client,
            &self.discovery,
            [api_version, kind, namespace, name],
        );
        let answer = self.runtime.block_on(request)?;
        Ok(answers().entry(question).or_insert(answer).clone())
    }
}

pub(super) async fn find(
    client: &Client,
    discovery: &Discovery,
    [api_version, kind, namespace, name]: [&str; 4],
) -> Result<Option<Value>> {
    let kind = &GroupKind::of(api_version, kind);
    let resource = match discovery.exactly(kind, split_api_version(api_version).1) {
        Served::As(resource) => resource,
        Served::No => return Ok(None),
        Served::Unreachable => {
            let (group, objects) = (kind.group.clone(), vec![format!("{kind} {name}")]);
            return Err(Fault::Unreachable { group, objects }.into());
        }
    };
    if !name.is_empty() {
        if resource.namespaced && namespace.is_empty() {
            return Ok(None);
        }
        let live = client
            .get(resource, &resource.id(namespace, name), Form::Whole)
            .await?;
        return Ok(live.map(|live| live.body));
    }
    let namespace = Some(namespace).filter(|name| resource.namespaced && !name.is_empty());
    let listed = client
        .list(resource, namespace, &Selector::All, Form::Whole)
        .await?;
    let mut items: Vec<_> = listed.into_iter().map(|live| live.body).collect();
    for item in &mut items {
        item["apiVersion"] = api_version.into();
        item["kind"] = kind.kind.as_str().into();
    }
    let kind = format!("{}List", kind.kind);
    Ok(Some(
        json!({"apiVersion": api_version, "kind": kind, "metadata": {}, "items": items}),
    ))
}
