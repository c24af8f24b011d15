//! Makes a Helm release of each component, before any object is given up.
//!
//! `contents` works out what a release holds, and `storage` knows the Secrets that Helm keeps them
//! in. Each release names the record that it was made from. A run that follows one which was cut
//! off thus knows its own releases, and takes from them which objects get Helm's marks.

mod contents;
mod refusal;
mod storage;

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::{Client, Mode, Resource};
use secateur_crds::Component;
use secateur_inventory::{Entries, ObjectId, Record};
use secateur_release::Release;
use serde_json::Value;

pub(super) use refusal::Halt;
pub use refusal::HelmRefusal;

use crate::error::Result;
use crate::observe::{Prerequisites, Records};
use crate::plan::hand_back::{HELM, HelmShare};
use crate::{Action, Change, Object, Outcome};
use contents::Rendering;
use refusal::Reason;
use storage::Revision;

/// The Helm release of each component that gets one.
#[derive(Default)]
pub(super) struct Handover {
    releases: BTreeMap<String, HelmRelease>,
    notes: Vec<String>,
}

struct HelmRelease {
    namespace: String,
    name: String,
    /// What its manifest lists.
    objects: Entries,
    /// `None` if an earlier run has stored it.
    unstored: Option<Value>,
    /// Revisions from before a takeover that still count as deployed.
    outdated: Vec<Revision>,
}

/// One component, with all that is known of it.
struct Candidate<'a> {
    component: &'a Component,
    record: &'a Record,
    entries: Entries,
    /// Those that Helm has under the component's release name, oldest first.
    revisions: Vec<Revision>,
}

impl Handover {
    /// It only reads. Every reason to refuse is found here, so that none is met halfway.
    ///
    /// `foreign` are the recorded objects that are no longer ours, and so not ours to give to Helm.
    pub(super) async fn plan(
        client: &Client,
        release: &Release,
        records: &Records,
        foreign: &BTreeSet<ObjectId>,
        prerequisites: &Prerequisites,
    ) -> Result<Self, Halt> {
        let (mut handover, mut rendering, mut reasons) = (Self::default(), None, Vec::new());
        let (discovery, mut names) = (&prerequisites.discovery, BTreeMap::new());
        for component in release.engine.spec.enabled_components() {
            let Some(record) = records.latest(&component.name) else {
                continue;
            };
            let (namespace, name) = (
                component.namespace(&release.owner.namespace),
                component.release_name(),
            );
            if let Some(other) = names.insert((namespace, name), &component.name) {
                reasons.push((component.name.clone(), Reason::SharedName(other.clone())));
                continue;
            }
            let mut entries = records.entries(&component.name);
            entries.retain(|id, _| !foreign.contains(id));
            let candidate = Candidate {
                component,
                record,
                entries,
                revisions: storage::read(client, namespace, name, discovery).await?,
            };
            let mut helm = HelmRelease {
                namespace: namespace.to_owned(),
                name: name.to_owned(),
                objects: Entries::new(),
                unstored: None,
                outdated: Vec::new(),
            };
            if let Some(own) = candidate
                .revisions
                .iter()
                .find(|it| it.description() == candidate.description())
            {
                helm.objects = own.objects.clone();
            } else {
                let rendering = match &rendering {
                    Some(rendering) => rendering,
                    None => rendering
                        .insert(Rendering::of(client, release, records, prerequisites).await?),
                };
                if let Err(reason) = helm.fill(candidate, rendering, &mut handover.notes) {
                    reasons.push((component.name.clone(), reason));
                }
            }
            if !helm.objects.is_empty() || helm.unstored.is_some() {
                handover.releases.insert(component.name.clone(), helm);
            }
        }
        if reasons.is_empty() {
            Ok(handover)
        } else {
            Err(Halt::Refused(HelmRefusal(reasons)))
        }
    }

    /// With no `writer` the server is only asked whether it would accept each release.
    pub(super) async fn store(
        &self,
        reader: &Client,
        writer: Option<&Client>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let secrets = Resource::secrets();
        outcome.notes.extend(self.notes.clone());
        for (component, helm) in &self.releases {
            let Some(secret) = &helm.unstored else {
                continue;
            };
            let change = |id: &ObjectId, action, reason| {
                Change::new(component, action, reason, Object::of(id, "v1"))
            };
            for old in &helm.outdated {
                if let Some(writer) = writer {
                    writer
                        .patch_for(
                            HELM,
                            &secrets,
                            &old.id,
                            &old.resource_version,
                            old.superseded()?,
                        )
                        .await?;
                }
                outcome
                    .done
                    .push(change(&old.id, Action::Update, "is superseded".to_owned()));
            }
            let id = secrets.id(
                &helm.namespace,
                secret["metadata"]["name"].as_str().unwrap_or_default(),
            );
            let (client, mode) = writer.map_or((reader, Mode::DryRun), |it| (it, Mode::Write));
            client.create(&secrets, &id, secret, mode).await?;
            outcome.done.push(change(
                &id,
                Action::Create,
                format!("the Helm release {}", helm.name),
            ));
        }
        Ok(())
    }

    /// How an object that this component's record lists belongs to Helm, if at all. Where several
    /// components render it, one release has it.
    pub(super) fn share(&self, component: &str, id: &ObjectId) -> Option<HelmShare<'_>> {
        match self
            .releases
            .values()
            .find(|it| it.objects.contains_key(id))
        {
            Some(HelmRelease {
                namespace, name, ..
            }) => Some(HelmShare::Listed { namespace, name }),
            None => self
                .releases
                .contains_key(component)
                .then_some(HelmShare::Unlisted),
        }
    }
}

impl HelmRelease {
    /// Leaves it empty if the component has nothing that Helm would track.
    fn fill(
        &mut self,
        candidate: Candidate,
        rendering: &Rendering,
        notes: &mut Vec<String>,
    ) -> Result<(), Reason> {
        let contents = rendering.contents(&candidate, notes)?;
        if contents.objects.is_empty() && contents.hooks.is_empty() {
            return Ok(());
        }
        let place = || (self.namespace.clone(), self.name.clone());
        if !candidate.may_follow_revisions() {
            return Err(Reason::Taken(place().0, place().1));
        }
        // A chart that names a Job after `.Release.Revision` must not come to our number again.
        let after = candidate
            .revisions
            .last()
            .map_or(1, |it| it.number.saturating_add(1));
        let number = after.max(contents.revision);
        self.unstored = Some(storage::secret(
            &self.namespace,
            &self.name,
            number,
            &candidate.description(),
            &contents,
        )?);
        self.objects = contents.objects;
        self.outdated = candidate.revisions;
        self.outdated.retain(|it| it.status == "deployed");
        Ok(())
    }
}

impl Candidate<'_> {
    /// What `helm history` shows. It changes with each release and each takeover of the component.
    fn description(&self) -> String {
        let revision = self
            .record
            .contents
            .facts
            .as_ref()
            .map_or(0, |it| it.revision);
        let uid = &self.record.metadata.uid;
        format!(
            "Handed over by secateur ({}.{revision})",
            uid.get(..8).unwrap_or(uid)
        )
    }

    /// A release that lists one of our objects is the one that the component took over. Any other
    /// is someone else's, whose objects Helm would lose track of.
    fn may_follow_revisions(&self) -> bool {
        self.revisions.last().is_none_or(|last| {
            last.status == "uninstalled"
                || last.objects.keys().any(|id| self.entries.contains_key(id))
        })
    }
}
