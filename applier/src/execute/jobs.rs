//! Remembers the Jobs that have a TTL, and how they ended.
//!
//! Once its TTL has removed a Job, only the record knows that it ran and whether it succeeded.
//! Without that, the next run would start it again, or take its absence for success. See rules 15
//! and 24 in docs/safety-rules.md.

use std::collections::BTreeMap;

use secateur_inventory::{Facts, ObjectId, kinds};
use secateur_release::{Object, RenderedComponent};

use super::Executor;
use crate::error::{Fault, Result};
use crate::health::{self, Health};
use crate::{Action, Error, Wait, plan};

fn with_ttl<'a>(objects: &'a [&'a Object]) -> impl Iterator<Item = &'a Object> {
    objects.iter().copied().filter(|it| it.is_job_with_ttl())
}

fn failed(component: &RenderedComponent, job: &Object, reason: &str) -> Result<()> {
    let fault = Fault::Failed {
        component: component.name().to_owned(),
        id: job.id.clone(),
        reason: reason.to_owned(),
    };
    Err(fault.into())
}

impl Executor<'_> {
    /// Records the Jobs with a TTL that have been applied. Fails if one of them is gone and had
    /// failed. What the record says of the objects of `other_waves` stays as it is.
    pub(super) async fn note_started_jobs(
        &self,
        home: &str,
        component: &RenderedComponent,
        objects: &[&Object],
        other_waves: &[&Object],
    ) -> Result<()> {
        let started = with_ttl(objects).map(|job| (job.id.key(), job.hash.clone()));
        let started: BTreeMap<_, _> = started.collect();
        let mut ended = component.facts.ended_jobs.clone();
        ended.retain(|key, _| started.contains_key(key));
        for job in with_ttl(objects) {
            let action = self
                .execution
                .schedule
                .steps
                .get(&job.id)
                .map(|step| step.action);
            if matches!(action, Some(Action::Create | Action::Replace)) {
                ended.remove(&job.id.key());
            }
        }
        let is_gone = |job: &&Object| self.execution.inputs.observed.live(&job.id).is_none();
        let lost = with_ttl(objects).filter(is_gone);
        let lost = lost.filter(|job| ended.get(&job.id.key()) == Some(&false));
        let reason = "its TTL has removed it since; change its manifest to run it again";
        let verdict = Error::of_all(lost.map(|job| failed(component, job, reason)));
        let others = Vec::from_iter(with_ttl(other_waves).map(|job| job.id.key()));
        let note = |facts: &mut Facts| {
            facts.started_jobs.retain(|key, _| others.contains(key));
            facts.ended_jobs.retain(|key, _| others.contains(key));
            facts.started_jobs.extend(started);
            facts.ended_jobs.extend(ended);
        };
        self.update_facts(home, note).await?;
        verdict
    }

    /// Records how the Jobs ended. It is called after the wait for readiness, even one that failed.
    pub(super) async fn note_ended_jobs(
        &self,
        home: &str,
        component: &RenderedComponent,
        objects: &[&Object],
    ) -> Result<()> {
        let mut verdicts = Vec::new();
        for job in objects.iter().filter(|it| it.id.kind.pair() == kinds::JOB) {
            if self.execution.options.wait == Wait::OnlyForOrder && job.is_job_with_ttl() {
                verdicts.push(self.glance_at(component, job).await);
            } else if !self.progress().vanished_jobs.contains(&job.id) {
                continue;
            } else if job.is_job_with_ttl() {
                self.progress().notes.push(plan::unseen_end(&job.id));
            } else {
                verdicts.push(failed(component, job, "it was deleted during the wait"));
            }
        }
        let seen = |job: &Object| Some((job.id.key(), *self.progress().ended_jobs.get(&job.id)?));
        let ended: Vec<_> = with_ttl(objects).filter_map(seen).collect();
        if !ended.is_empty() {
            self.update_facts(home, |facts| facts.ended_jobs.extend(ended))
                .await?;
        }
        Error::of_all(verdicts)
    }

    /// Reads a Job once, without waiting. A run that does not wait may still be the only one to see
    /// the Job between its end and its removal.
    async fn glance_at(&self, component: &RenderedComponent, job: &Object) -> Result<()> {
        let has_succeeded = component.facts.ended_jobs.get(&job.id.key()) == Some(&true);
        if has_succeeded || self.execution.inputs.observed.live(&job.id).is_none() {
            return Ok(());
        }
        let Some(live) = self.read(job).await? else {
            return Ok(());
        };
        let health = health::of(&job.id, &live.body, &component.settings.health_checks);
        self.note_job(&job.id, &health);
        match health {
            Health::Failed(reason) => failed(component, job, &self.client.redactor().text(&reason)),
            Health::Ready | Health::Waiting(_) => Ok(()),
        }
    }

    /// Takes note of what was seen of an object, if it is a Job that has ended.
    pub(super) fn note_job(&self, id: &ObjectId, health: &Health) {
        if id.kind.pair() == kinds::JOB && !matches!(health, Health::Waiting(_)) {
            let ended = &mut self.progress().ended_jobs;
            ended.insert(id.clone(), *health == Health::Ready);
        }
    }
}
