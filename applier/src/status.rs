//! What an engine has installed and how it is doing, by its records alone.

use std::collections::BTreeMap;

use secateur_cluster::Form;
use secateur_crds::{Engine, HealthCheck};
use secateur_inventory::{Facts, GroupKind, ObjectId, kinds};
use secateur_release::Release;
use serde::Serialize;

use crate::error::Result;
use crate::health::{self, Health};
use crate::observe::{self, Found, Ground, Records};
use crate::{Cluster, Object};

/// A component that is enabled or has a record.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Installed {
    pub name: String,
    pub enabled: bool,
    /// `Release.Revision`. `None` if secateur has not applied the component.
    pub revision: Option<u32>,
    /// When that revision was made, in RFC 3339.
    pub time: Option<String>,
    /// Its install did not finish, or its upgrade has objects left to write or hooks left to run.
    pub pending: bool,
    /// Why the last run could not apply it, or which of its hooks failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    pub objects: Vec<InstalledObject>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct InstalledObject {
    #[serde(flatten)]
    pub object: Object,
    pub state: State,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ready,
    /// The next apply makes it again.
    Absent,
    Waiting,
    Failed,
    /// Its API group is unreachable.
    Unknown,
}

pub async fn status(cluster: &Cluster, engine: &Engine) -> Result<Vec<Installed>> {
    let client = cluster.0.session();
    let release = Release::new(engine.clone(), String::new(), BTreeMap::new());
    let ground = Ground::read(cluster, &client, &release.owner).await?;
    let records = Records::read(&client, &release, &ground, true).await?;
    let entries = records.all().flat_map(|r| &r.contents.entries);
    let wanted = entries
        .map(|(id, version)| (id, version.as_str()))
        .collect();
    // Secrets are read so that a status that quotes one can be told.
    let form = |kind: &GroupKind| match kind.pair() {
        kinds::CRD | ("", "ConfigMap") => Form::Metadata,
        _ => Form::Whole,
    };
    let found = observe::find(&client, &release.owner, &ground.discovery, wanted, form).await?;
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

/// A hook's object is gone after its run, and a Job's after its TTL.
fn may_be_absent(id: &ObjectId, facts: &Facts) -> bool {
    let key = id.key();
    facts.hooks.contains(&key) || facts.started_jobs.contains_key(&key)
}

/// With its reason.
fn state(id: &ObjectId, found: Option<&Found>, checks: &[HealthCheck]) -> (State, String) {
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
