//! Gives an install up: every object stays, and all that secateur stored or marked goes.
//!
//! The steps are ordered so that a run which is killed anywhere can be run again:
//!
//! 1. The Engine on the cluster, if there is one, is suspended, so that no controller takes the
//!    objects again.
//! 2. If the heir is Helm, each component gets a Helm release (`helm`).
//! 3. Each object gets one patch, which `plan::hand_back` works out.
//! 4. The records go, or become the operator's again. Until then they say which objects there are.
//! 5. Our Secrets and the Lease go, through the gate.

mod helm;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use secateur_cluster::{Client, Form, Resource, Selector};
use secateur_crds::Engine;
use secateur_inventory::gate::Gate;
use secateur_inventory::{ENGINE_LABEL, Metadata, OWNER_ID_LABEL, ObjectId, Owner, Record, kinds};
use secateur_release::{Operator, Release};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::error::{Fault, Result};
use crate::execute::Lock;
use crate::fields::leftovers;
use crate::observe::{self, Found, Prerequisites, Records, Snapshots};
use crate::plan::hand_back::{Heir, HelmShare};
use crate::{Action, Change, Cluster, Object, Observer, Outcome, changes};
pub use helm::HelmRefusal;
use helm::{Halt, Handover};

const ATTEMPTS: usize = 10;
const AT_ONCE: usize = 32;
/// How long to wait for another run of the engine to end.
const PATIENCE: Duration = Duration::from_secs(300);

/// The commit that the engine's newest snapshot is of, if it has one from git.
pub async fn last_commit(cluster: &Cluster, engine: &Engine) -> Result<Option<String>> {
    let snapshots = Snapshots::list(&cluster.0.session(), &Owner::of(engine)).await?;
    let revision = snapshots
        .readable()
        .next()
        .map(|(_, it)| it.revision.clone());
    Ok(revision.filter(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_hexdigit())))
}

/// Leaves the engine's objects to `operator`, or to nobody.
///
/// With no `observer` it writes nothing, and the outcome says what it would have done.
pub async fn hand_back(
    cluster: &Cluster,
    engine: &Engine,
    operator: Option<&Operator>,
    observer: Option<&dyn Observer>,
) -> Outcome {
    let release = Release::new(engine.clone(), String::new(), BTreeMap::new());
    run(cluster, &release, operator, false, observer).await.0
}

/// Leaves each component as a Helm release. `release` has to be the one that is installed.
///
/// With no `observer` it writes nothing, and the outcome says what it would have done.
pub async fn hand_to_helm(
    cluster: &Cluster,
    release: &Release,
    observer: Option<&dyn Observer>,
) -> Result<Outcome, HelmRefusal> {
    // A dry run comes first, since a refusal must not leave the Engine suspended.
    let mut ended = run(cluster, release, None, true, None).await;
    if observer.is_some() && ended.0.error.is_none() && ended.1.is_none() {
        ended = run(cluster, release, None, true, observer).await;
    }
    ended.1.map_or(Ok(ended.0), Err)
}

async fn run(
    cluster: &Cluster,
    release: &Release,
    operator: Option<&Operator>,
    is_for_helm: bool,
    observer: Option<&dyn Observer>,
) -> (Outcome, Option<HelmRefusal>) {
    let client = cluster.0.session();
    let lock = Lock::new(&client, &release.owner);
    let run = HandBack {
        cluster,
        reader: &client,
        writer: observer.map(|_| lock.client()),
        release,
        is_for_helm,
        heir: Heir {
            owner: &release.owner,
            operator,
            helm: None,
        },
    };
    let (mut outcome, mut refusal) = (Outcome::default(), None);
    match run.perform(&lock, observer, &mut outcome).await {
        Ok(()) => {}
        Err(Halt::Failed(error)) => outcome.error = Some(error),
        Err(Halt::Refused(why)) => refusal = Some(why),
    }
    lock.release().await;
    changes::sort(&mut outcome.done);
    outcome.wrote = client.has_written();
    (outcome, refusal)
}

struct HandBack<'a> {
    cluster: &'a Cluster,
    reader: &'a Client,
    /// `None` in a dry run.
    writer: Option<Client>,
    release: &'a Release,
    is_for_helm: bool,
    heir: Heir<'a>,
}

/// An object to give up, and the component whose record lists it.
struct Item {
    resource: Resource,
    id: ObjectId,
    live: Metadata,
    component: Option<String>,
}

impl HandBack<'_> {
    async fn perform(
        &self,
        lock: &Lock,
        observer: Option<&dyn Observer>,
        outcome: &mut Outcome,
    ) -> Result<(), Halt> {
        let owner = self.heir.owner;
        outcome.notes.extend(self.suspend_engine().await?);
        let prerequisites = Prerequisites::read(self.cluster, self.reader, owner).await?;
        if let Some(observer) = observer {
            if prerequisites.lacks_namespace || prerequisites.is_namespace_going {
                lock.go_without();
            } else {
                lock.take_when_free(Some(Instant::now() + PATIENCE), observer)
                    .await?;
            }
        }
        let records = Records::read(self.reader, self.release, &prerequisites, true).await?;
        let items = self.items(&records, &prerequisites).await?;
        let (items, foreign): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|it| owner.owns(&it.live));
        let mut handover = Handover::default();
        if self.is_for_helm {
            let foreign = foreign.into_iter().map(|it| it.id).collect();
            handover = Handover::plan(
                self.reader,
                self.release,
                &records,
                &foreign,
                &prerequisites,
            )
            .await?;
            handover
                .store(self.reader, self.writer.as_ref(), outcome)
                .await?;
        }
        let patches = Vec::from_iter(items.into_iter().map(|item| self.give_up(item, &handover)));
        let mut patched = stream::iter(patches).buffer_unordered(AT_ONCE);
        while let Some(change) = patched.try_next().await? {
            outcome.done.extend(change);
        }
        for record in records.all() {
            self.give_up_record(record).await?;
        }
        outcome.notes.extend(self.free_record_crd().await?);
        self.delete_secrets().await?;
        Ok(lock.delete(&Gate::default(), owner).await?)
    }

    /// Returns a note if there is such an Engine.
    async fn suspend_engine(&self) -> Result<Option<String>> {
        let (owner, engines) = (
            self.heir.owner,
            Resource::known(kinds::ENGINE, "engines").in_version("v1alpha1"),
        );
        let id = engines.id("", &owner.name);
        for _ in 0..ATTEMPTS {
            let live = match self.reader.get(&engines, &id, Form::Whole).await {
                Err(failure) if failure.is_unknown_path() => None,
                Err(failure) if failure.is_forbidden() => {
                    return Ok(Some(format!(
                        "If a controller runs this engine, suspend it first: {failure}"
                    )));
                }
                live => live?,
            };
            let is_this_install = |spec: &Value| {
                spec["targetNamespace"] == *owner.namespace
                    && spec["kubeConfig"].is_null()
                    && spec["mode"] != "Sweep"
            };
            let Some(live) = live.filter(|it| is_this_install(&it.body["spec"])) else {
                return Ok(None);
            };
            if self.writer.is_some() && live.body["spec"]["suspend"] != true {
                let (version, patch) = (
                    &live.metadata.resource_version,
                    json!({"spec": {"suspend": true}}),
                );
                match self.reader.patch(&engines, &id, version, patch).await {
                    Err(failure) if failure.is_conflict() => continue,
                    patched => _ = patched?,
                }
            }
            return Ok(Some(format!(
                "Engine {0} is suspended by this, so that no controller takes the objects again. While it \
                 is, `kubectl delete engine {0}` deletes nothing else.",
                owner.name
            )));
        }
        Err(Fault::Restless(id).into())
    }

    /// What the records list, and whatever else has our owner-id, as an object that was kept has.
    async fn items(&self, records: &Records, prerequisites: &Prerequisites) -> Result<Vec<Item>> {
        let (owner, discovery) = (self.heir.owner, &prerequisites.discovery);
        let mut listed = BTreeMap::new();
        for (component, records) in records.iter() {
            let entries = records.iter().flat_map(|it| &it.contents.entries);
            listed.extend(entries.map(|(id, version)| (id, (version.as_str(), component))));
        }
        let wanted = listed
            .iter()
            .map(|(id, (version, _))| (*id, *version))
            .collect();
        let (mut items, mut uids) = (Vec::new(), BTreeSet::new());
        for (id, found) in
            observe::find(self.reader, owner, discovery, wanted, |_| Form::Metadata).await?
        {
            match found {
                Found::Present(resource, live) => items.push(Item {
                    component: listed
                        .get(&id)
                        .map(|(_, component)| String::clone(component)),
                    resource: Resource::clone(&resource),
                    live: live.metadata,
                    id,
                }),
                Found::Absent | Found::Unserved => {}
                Found::Unreachable => {
                    return Err(Fault::Unreachable {
                        group: id.kind.group.clone(),
                        objects: vec![id.to_string()],
                    }
                    .into());
                }
            }
        }
        let marked = Selector::Labels(format!("{OWNER_ID_LABEL}={}", owner.id));
        let resources = Vec::from_iter(
            discovery
                .stored()
                .filter(|it| it.kind.pair() != kinds::RECORD),
        );
        let lists = Vec::from_iter(
            resources
                .iter()
                .map(|it| self.reader.list(it, None, &marked, Form::Metadata)),
        );
        for (resource, lives) in resources.into_iter().zip(join_all(lists).await) {
            // A mark that stays on an object which no record lists does no harm.
            items.extend(lives.into_iter().flatten().map(|live| Item {
                id: live.id(resource),
                resource: resource.clone(),
                live: live.metadata,
                component: None,
            }));
        }
        items.retain(|it| uids.insert(it.live.uid.clone()));
        Ok(items)
    }

    async fn give_up(&self, item: Item, handover: &Handover) -> Result<Option<Change>> {
        let Item {
            resource,
            id,
            live,
            component,
        } = item;
        let helm = component.as_ref().and_then(|it| handover.share(it, &id));
        let heir = Heir { helm, ..self.heir };
        let patch = |live: &Metadata| {
            let patch = heir.patch(&id, live, component.is_some());
            patch.filter(|_| self.heir.owner.owns(live))
        };
        let Some(sent) = self.patch(heir, &resource, &id, live, patch).await? else {
            return Ok(None);
        };
        let reason = match (&sent["metadata"]["ownerReferences"], helm) {
            (_, Some(HelmShare::Listed { .. })) => "loses our marks, and gets Helm's",
            _ if self.is_for_helm => "loses our marks, and is in no Helm release's manifest",
            (Value::Null, _) => "loses our marks",
            _ => "loses our marks, and is the operator's again",
        };
        let object = Object::of(&id, &resource.version);
        Ok(Some(Change::new(
            &component.unwrap_or_default(),
            Action::Update,
            reason.to_owned(),
            object,
        )))
    }

    /// Sends the patch that `make` gives for the object as it is then, and returns it.
    async fn patch(
        &self,
        heir: Heir<'_>,
        resource: &Resource,
        id: &ObjectId,
        mut live: Metadata,
        make: impl Fn(&Metadata) -> Option<Value>,
    ) -> Result<Option<Value>> {
        let manager = heir.manager().unwrap_or("hand-back");
        for _ in 0..ATTEMPTS {
            let (Some(patch), Some(writer)) = (make(&live), &self.writer) else {
                return Ok(make(&live));
            };
            match writer
                .patch_for(manager, resource, id, &live.resource_version, patch.clone())
                .await
            {
                Ok(_) => return Ok(Some(patch)),
                Err(failure) if !failure.is_conflict() && !failure.is_gone() => {
                    return Err(failure.into());
                }
                Err(_) => match self.reader.get(resource, id, Form::Metadata).await? {
                    Some(now) => live = now.metadata,
                    None => return Ok(None),
                },
            }
        }
        Err(Fault::Restless(id.clone()).into())
    }

    /// A record stays if the operator made it or would, or if an operand has a finalizer on it: to delete that
    /// one would tell the operand to clean up.
    async fn give_up_record(&self, record: &Record) -> Result<()> {
        let (records, live) = (Resource::records(), &record.metadata);
        let id = records.id(&self.heir.owner.namespace, &live.name);
        let is_enabled = self
            .release
            .engine
            .spec
            .component(&live.name)
            .is_some_and(|it| it.enabled());
        let is_operators = self.heir.operator.is_some_and(|operator| {
            leftovers::is_operators(live) || (is_enabled && operator.recorded.contains(&live.name))
        });
        let is_marked = live.label(ENGINE_LABEL).is_some();
        if is_marked && !is_operators && live.finalizers.is_empty() {
            return self.delete(&records, &id, live).await;
        }
        let emptied = |live: &Metadata| {
            let mut patch = self.heir.patch(&id, live, false)?;
            patch["spec"] = json!({"managedResources": null, "replicas": null});
            Some(patch)
        };
        self.patch(self.heir, &records, &id, live.clone(), emptied)
            .await
            .map(drop)
    }

    /// Lets the operator have its own CRD of the records again, unless that would erase the lists of
    /// another engine. Then it returns a note.
    async fn free_record_crd(&self) -> Result<Option<String>> {
        let crds = Resource::crds();
        let id = crds.id("", kinds::RECORD_CRD);
        if self.heir.operator.is_none() {
            return Ok(None);
        }
        let Some(crd) = self.reader.get(&crds, &id, Form::Metadata).await? else {
            return Ok(None);
        };
        let others = Selector::Labels(format!(
            "{OWNER_ID_LABEL},{OWNER_ID_LABEL}!={}",
            self.heir.owner.id
        ));
        let records = Resource::records();
        let others = self
            .reader
            .list_up_to(1, &records, None, &others, Form::Metadata)
            .await?;
        if let Some(other) = others.items.first() {
            let other = other.id(&records);
            return Ok(Some(format!(
                "{id} stays guarded against the operator, since another engine has {other}."
            )));
        }
        self.patch(self.heir, &crds, &id, crd.metadata, |live| {
            self.heir.patch(&id, live, false)
        })
        .await?;
        Ok(None)
    }

    /// The seed, the delete hooks and the snapshots.
    async fn delete_secrets(&self) -> Result<()> {
        let (owner, secrets) = (self.heir.owner, Resource::secrets());
        let ours = Selector::Labels(format!("{ENGINE_LABEL}={}", owner.name));
        let listed = match self
            .reader
            .list(&secrets, Some(&owner.namespace), &ours, Form::Metadata)
            .await
        {
            // Then this user has stored none either.
            Err(failure) if failure.is_forbidden() => Vec::new(),
            listed => listed?,
        };
        for secret in listed {
            self.delete(&secrets, &secret.id(&secrets), &secret.metadata)
                .await?;
        }
        Ok(())
    }

    async fn delete(&self, resource: &Resource, id: &ObjectId, live: &Metadata) -> Result<()> {
        if let Some(writer) = &self.writer
            && let Ok(permit) = Gate::default().pass_bookkeeping(id, live, self.heir.owner)
        {
            writer.delete(resource, permit).await?;
        }
        Ok(())
    }
}
