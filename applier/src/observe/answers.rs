//! Answers the planner's questions.
//!
//! Some reads are too costly to make for every object, and only the planner can tell where they are
//! needed. It does no I/O, so it returns `Question`s. `run` has them answered here, and plans
//! again.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use secateur_cluster::{Client, Discovery, Failure, Form, Resource, Selector};
use secateur_inventory::{ENGINE_LABEL, OWNER_ID_LABEL, ObjectId, Owner, kinds};
use secateur_release::Desired;
use serde_json::Value;

use super::claims::Claims;
use super::contents::of_namespaces;
use super::{Contents, Detail, DryRun, Observed, contents, dry_runs};
use crate::fields::intent::Intent;

/// Bounds the whole objects that are in memory at once.
const AT_ONCE: usize = 32;

/// A fact that the planner needs and that has not been read yet.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    /// What would writing it do, with these paths left to others?
    DryRun(ObjectId, Vec<String>, Detail),
    /// What is in this Namespace, CRD or Engine?
    Contents(ObjectId),
    /// Which volume claims does the object with this UID own?
    Claims(ObjectId, String),
    /// Is there an engine of this name?
    EngineExists(String),
    /// Is there an engine with this owner-id?
    InstallExists(String),
    /// Does this Namespace exist?
    NamespaceExists(String),
    /// Does this Namespace exist, and is it not being deleted?
    NamespaceIsActive(String),
}

/// The answers so far. They add up over the rounds of planning, so no question is asked twice.
#[derive(Debug, Default)]
pub(crate) struct Answers {
    pub(crate) dry_runs: BTreeMap<ObjectId, DryRun>,
    /// The answers to both `Contents` and `Claims`.
    pub(crate) contents: BTreeMap<ObjectId, Contents>,
    /// The answers to the yes-or-no questions.
    pub(crate) exists: BTreeMap<Question, bool>,
}

enum Answer {
    DryRun(ObjectId, Box<DryRun>),
    Contents(ObjectId, Contents),
    Exists(Question, bool),
}

/// What is needed to answer one round of questions.
struct Asker<'a> {
    client: &'a Client,
    owner: &'a Owner,
    discovery: &'a Discovery,
    desired: &'a Desired,
    observed: &'a Observed,
    previous: BTreeMap<ObjectId, Value>,
    claims: Claims,
}

impl Observed {
    /// Asks the cluster all of `questions`, several at a time, and stores the answers.
    pub(crate) async fn ask(
        &mut self,
        client: &Client,
        owner: &Owner,
        discovery: &Discovery,
        desired: &Desired,
        mut questions: BTreeSet<Question>,
    ) -> Result<(), Failure> {
        // These are answered together, since one list can serve them all.
        let mut namespaces = Vec::new();
        questions.retain(|question| match question {
            Question::Contents(id) if id.kind.pair() == kinds::NAMESPACE => {
                namespaces.push(id.name.clone());
                false
            }
            _ => true,
        });
        let mut answers = std::mem::take(&mut self.answers);
        let names = Vec::from_iter(namespaces.iter().map(String::as_str));
        for (name, found) in of_namespaces(client, owner, discovery, &names).await? {
            (answers.contents).insert(Resource::namespaces().id("", &name), found);
        }
        let written = questions.iter().filter_map(|question| match question {
            Question::DryRun(id, ..) => Some(id),
            _ => None,
        });
        let previous =
            dry_runs::previous_manifests(client, owner, (desired, self), written.collect());
        let asker = Asker {
            previous: previous.await?,
            observed: self,
            client,
            owner,
            discovery,
            desired,
            claims: Claims::default(),
        };
        let (mut questions, mut asked) = (questions.into_iter(), FuturesUnordered::new());
        loop {
            while asked.len() < AT_ONCE
                && let Some(question) = questions.next()
            {
                asked.push(asker.answer(question));
            }
            match asked.next().await.transpose()? {
                Some(Answer::DryRun(id, dry_run)) => _ = answers.dry_runs.insert(id, *dry_run),
                Some(Answer::Contents(id, contents)) => _ = answers.contents.insert(id, contents),
                Some(Answer::Exists(question, yes)) => _ = answers.exists.insert(question, yes),
                None => break,
            }
        }
        drop(asked);
        self.answers = answers;
        Ok(())
    }
}

impl Asker<'_> {
    async fn answer(&self, question: Question) -> Result<Answer, Failure> {
        let exists = match &question {
            Question::DryRun(id, yielded, detail) => {
                let dry_run = match self.desired.objects.get(id) {
                    Some(object) => {
                        let previous = self.previous.get(id);
                        let intent = Intent {
                            object,
                            yielded,
                            previous,
                        };
                        dry_runs::of(self.client, intent, self.observed.live(id), *detail).await?
                    }
                    None => DryRun::default(),
                };
                return Ok(Answer::DryRun(id.clone(), Box::new(dry_run)));
            }
            Question::Contents(id) => {
                let found = contents(self.client, self.owner, self.discovery, id).await?;
                return Ok(Answer::Contents(id.clone(), found));
            }
            Question::Claims(id, uid) => {
                let found = self
                    .claims
                    .owned_by(self.client, self.owner, id, uid)
                    .await?;
                return Ok(Answer::Contents(id.clone(), found));
            }
            Question::NamespaceIsActive(name) => self.is_active(name).await,
            Question::EngineExists(name) => self.engine_exists(name).await,
            Question::InstallExists(id) => self.has_records(OWNER_ID_LABEL, id).await,
            Question::NamespaceExists(name) => self.has(&Resource::namespaces(), name).await,
        };
        match exists {
            // What this user may not see is taken to exist. Then nothing is adopted from an engine
            // that may be alive, and a hidden Namespace does not fail the run.
            Err(failure) if failure.is_forbidden() => Ok(Answer::Exists(question, true)),
            exists => Ok(Answer::Exists(question, exists?)),
        }
    }

    async fn is_active(&self, namespace: &str) -> Result<bool, Failure> {
        let namespaces = Resource::namespaces();
        let id = namespaces.id("", namespace);
        let live = self.client.get(&namespaces, &id, Form::Metadata).await?;
        Ok(live.is_some_and(|live| !live.metadata.is_terminating()))
    }

    /// Whether an Engine, a MultiClusterEngine or a record has this engine's name. If that cannot
    /// be found out, the answer is yes.
    async fn engine_exists(&self, name: &str) -> Result<bool, Failure> {
        for kind in [
            kinds::ENGINE,
            ("multicluster.openshift.io", "MultiClusterEngine"),
        ] {
            if self.discovery.unreachable_groups().contains(kind.0) {
                return Ok(true);
            }
            if let Some(resource) = self.discovery.versions(&kinds::kind(kind)).first()
                && self.has(resource, name).await?
            {
                return Ok(true);
            }
        }
        self.has_records(ENGINE_LABEL, name).await
    }

    async fn has(&self, resource: &Resource, name: &str) -> Result<bool, Failure> {
        if name.is_empty() {
            return Ok(false);
        }
        let id = resource.id("", name);
        Ok(self
            .client
            .get(resource, &id, Form::Metadata)
            .await?
            .is_some())
    }

    async fn has_records(&self, label: &str, value: &str) -> Result<bool, Failure> {
        let (records, selector) = (
            Resource::records(),
            Selector::Labels(format!("{label}={value}")),
        );
        match self
            .client
            .list_up_to(1, &records, None, &selector, Form::Metadata)
            .await
        {
            Err(failure) if failure.is_unknown_path() => Ok(false),
            listing => Ok(!listing?.items.is_empty()),
        }
    }
}
