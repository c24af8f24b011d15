//! Answers the `lookup` calls of templates from a live cluster.
//!
//! The renderer is synchronous and the cluster client is async. Templates run on threads of their
//! own, so each call can block on the tokio runtime until its answer arrives.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use secateur_cluster::{Client, Discovery};
use secateur_inventory::{GroupKind, ObjectId};
use serde_json::Value;
use tokio::runtime::Handle;

/// The `lookup` of one run. It remembers its answers, so do not reuse it for a later run.
#[non_exhaustive]
pub struct Lookups {
    client: Client,
    discovery: Arc<Discovery>,
    runtime: Handle,
    /// One answer for each question, so that all of a run's templates see the same cluster.
    answers: Mutex<BTreeMap<[String; 4], Option<Value>>>,
}

impl Lookups {
    /// Call this inside a tokio runtime, which will carry out the requests.
    pub fn new(client: Client, discovery: Arc<Discovery>) -> Self {
        Self {
            client,
            discovery,
            runtime: Handle::current(),
            answers: Mutex::default(),
        }
    }

    /// The objects that were asked for by name and exist.
    pub fn found(&self) -> BTreeSet<ObjectId> {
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
        let request = self
            .client
            .look_up(&self.discovery, [api_version, kind, namespace, name]);
        let answer = self.runtime.block_on(request)?;
        // The lock is not held during the request, so another thread may have asked the same thing
        // meanwhile. The first answer wins, so that both see the same.
        Ok(answers().entry(question).or_insert(answer).clone())
    }
}
