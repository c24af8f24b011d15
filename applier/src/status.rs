//! Reports what an engine has installed and how it is doing, for `secateur status`.
//!
//! It reads the records and the objects that they list, and judges each with `health`. Nothing is
//! rendered or written, so it works without the charts.

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::{Client, Form};
use secateur_crds::{Engine, HealthCheck};
use secateur_inventory::{Facts, GroupKind, ObjectId, kinds};
use secateur_release::Release;
use serde::Serialize;

use crate::error::Result;
use crate::health::{self, Health, claims, pods};
use crate::observe::{self, Found, Prerequisites, Records};
use crate::{Cluster, Object};

/// A component that is enabled or has a record.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Installed {
    pub name: String,
    /// `false` if the component is disabled or removed, and only its record is left.
    pub enabled: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub suspended: bool,
    /// `Release.Revision`. `None` if secateur has not applied the component.
    pub revision: Option<u32>,
    /// When that revision was made, in RFC 3339.
    pub time: Option<String>,
    /// Its install did not finish, or its upgrade has objects left to write or hooks left to run.
    pub pending: bool,
    /// Why the last run could not apply it, or which of its hooks failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The objects that its records list, except hooks and Jobs that are expected to be gone.
    pub objects: Vec<InstalledObject>,
}

/// An object that a record lists, and how it is doing.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct InstalledObject {
    #[serde(flatten)]
    pub object: Object,
    pub state: State,
    /// Why it is in that state. Empty if it is ready or absent.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// How an installed object is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It exists and, if its kind reports a status, that status is good.
    Ready,
    /// It is in a record, but not on the cluster. The next apply creates it if it is still
    /// rendered.
    Absent,
    /// It is not ready yet, or is being deleted.
    Waiting,
    /// Its status reports a failure, or it is a Job that failed before its TTL removed it.
    Failed,
    /// Its API group is unreachable.
    Unknown,
}

/// The state of each component that is enabled or has a record, sorted by name.
pub async fn status(cluster: &Cluster, engine: &Engine) -> Result<Vec<Installed>> {
    let client = cluster.0.session();
    let release = Release::new(engine.clone(), String::new(), BTreeMap::new());
    let prerequisites = Prerequisites::read(cluster, &client, &release.owner).await?;
    let records = Records::read(&client, &release, &prerequisites, true).await?;
    let entries = records.all().flat_map(|r| &r.contents.entries);
    let wanted = entries
        .map(|(id, version)| (id, version.as_str()))
        .collect();
    // Secrets are read whole so that the redactor learns their values, and can hide one that
    // another object's status quotes.
    let form = |kind: &GroupKind| match kind.pair() {
        kinds::CRD | ("", "ConfigMap") => Form::Metadata,
        _ => Form::Whole,
    };
    let found = observe::find(
        &client,
        &release.owner,
        &prerequisites.discovery,
        wanted,
        form,
    )
    .await?;
    let idle_claims = idle_claims(&client, &found).await?;
    let explained = explained(&client, &found).await;
    let mut names: Vec<_> = engine.spec.enabled_components().map(|c| &c.name).collect();
    names.extend(records.iter().map(|(name, _)| name));
    names.sort();
    names.dedup();
    let installed = |name: &String| {
        let (component, facts) = (engine.spec.component(name), records.facts(name));
        let checks = component.map_or(&[][..], |component| &component.health_checks);
        let object = |(id, version): (ObjectId, String)| {
            let has_failed = facts.is_some_and(|it| it.ended_jobs.get(&id.key()) == Some(&false));
            let (state, reason) = match state(&id, found.get(&id), checks) {
                (State::Absent, _) if has_failed => {
                    (State::Failed, "its TTL has removed it since".to_owned())
                }
                (State::Waiting, _)
                    if idle_claims.contains(&id) && claims::is_claim(&id, checks) =>
                {
                    (State::Ready, claims::IDLE.to_owned())
                }
                (state @ (State::Waiting | State::Failed), why) => {
                    (state, why + explained.get(&id).map_or("", String::as_str))
                }
                found => found,
            };
            let is_expected =
                state == State::Absent && facts.is_some_and(|f| may_be_absent(&id, f));
            (!is_expected).then(|| InstalledObject {
                object: Object::of(&id, &version),
                state,
                reason: client.redactor().text(&reason),
            })
        };
        let facts = facts.filter(|facts| facts.revision > 0);
        let time = facts.and_then(|facts| jiff::Timestamp::from_second(facts.time).ok());
        Installed {
            name: name.clone(),
            enabled: !release.removes(name),
            suspended: component.is_some_and(|it| it.suspend()),
            revision: facts.map(|facts| facts.revision),
            time: time.map(|time| time.to_string()),
            pending: facts.is_some_and(|facts| facts.pending || facts.unapplied),
            failure: facts.and_then(|facts| facts.failure.clone()),
            objects: records
                .entries(name)
                .into_iter()
                .filter_map(object)
                .collect(),
        }
    };
    Ok(names.into_iter().map(installed).collect())
}

/// For each workload that is not ready, what its pods add to the reason.
async fn explained<'a>(
    client: &Client,
    found: &'a BTreeMap<ObjectId, Found>,
) -> BTreeMap<&'a ObjectId, String> {
    let (mut ids, mut looks) = (Vec::new(), Vec::new());
    for (id, found) in found {
        if let Found::Present(_, live) = found
            && matches!(
                state(id, Some(found), &[]).0,
                State::Waiting | State::Failed
            )
        {
            ids.push(id);
            looks.push(pods::explained(client, id, &live.body, ""));
        }
    }
    ids.into_iter()
        .zip(futures::future::join_all(looks).await)
        .collect()
}

/// The volume claims that wait for their first pod, which an apply does not wait for either.
async fn idle_claims<'a>(
    client: &Client,
    found: &'a BTreeMap<ObjectId, Found>,
) -> Result<BTreeSet<&'a ObjectId>> {
    let mut idle = BTreeSet::new();
    for (id, found) in found
        .iter()
        .filter(|(id, _)| id.kind.pair() == kinds::CLAIM)
    {
        if let Found::Present(_, live) = found
            && claims::awaits_consumer(client, &live.body).await?
        {
            idle.insert(id);
        }
    }
    Ok(idle)
}

/// A hook's object is gone after its run, and a Job's after its TTL.
fn may_be_absent(id: &ObjectId, facts: &Facts) -> bool {
    let key = id.key();
    facts.hooks.contains(&key) || facts.started_jobs.contains_key(&key)
}

/// The state of one object, and the reason for it.
pub(crate) fn state(
    id: &ObjectId,
    found: Option<&Found>,
    checks: &[HealthCheck],
) -> (State, String) {
    match found {
        Some(Found::Present(_, live)) if !live.body.is_null() && health::has_status(id, checks) => {
            match health::of(id, &live.body, checks) {
                Health::Ready => (State::Ready, String::new()),
                Health::Waiting(why) => (State::Waiting, why),
                Health::Failed(why) => (State::Failed, why),
            }
        }
        Some(Found::Present(_, live)) if live.metadata.is_terminating() => {
            (State::Waiting, "it is being deleted".to_owned())
        }
        Some(Found::Present(..)) => (State::Ready, String::new()),
        Some(Found::Absent | Found::Unserved) => (State::Absent, String::new()),
        Some(Found::Unreachable) | None => {
            (State::Unknown, "its kind cannot be reached".to_owned())
        }
    }
}
