//! Tells where an object came from, or why it is still there, for `secateur why`.
//!
//! It starts from the object and not from an Engine. The records say whose it is, the snapshots
//! which template and revision made it, and a plan of the newest snapshot what is to become of it.

use std::collections::BTreeMap;

use secateur_cluster::{Client, Discovery, Form, Live, Resource, Selector};
use secateur_crds::{Engine, EngineSpec};
use secateur_inventory::keeps::{self, Occasion};
use secateur_inventory::{ENGINE_LABEL, OWNER_ID_LABEL, ObjectId, Owner, Record};
use serde::Serialize;
use serde::de::IgnoredAny;

use crate::error::{Fault, Result};
use crate::history::Archive;
use crate::{Action, Change, Cluster, Object, Options};

/// What is known of one object.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Explanation {
    #[serde(flatten)]
    pub object: Object,
    /// Whether it is on the cluster.
    pub exists: bool,
    /// The engine that lists it, or whose marks it has.
    pub engine: Option<String>,
    /// The components whose records list it.
    pub components: Vec<String>,
    /// The last stored release that rendered it.
    pub rendered: Option<Rendering>,
    /// The first stored release after that, if there is one.
    pub dropped_in: Option<u32>,
    /// What the next run would do with it, unless that is nothing; or `keep`, if no record lists it.
    pub action: Option<Action>,
    pub reason: Option<String>,
    /// The digest that approves its delete, if it is held and an approval can free it.
    pub prune_digest: Option<String>,
}

/// Where a manifest came from.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rendering {
    pub component: String,
    pub chart: String,
    pub version: String,
    pub template: String,
    /// The first stored release that rendered it just like this, and that release's revision.
    pub release: u32,
    pub revision: String,
}

/// Explains each object of this kind and name, in `namespace` or in any. The kind is spelt as for
/// kubectl: `Deployment`, `deploy` or `deployments.apps`.
pub async fn why(
    cluster: &Cluster,
    kind: &str,
    name: &str,
    namespace: Option<&str>,
) -> Result<Vec<Explanation>> {
    let client = cluster.0.session();
    let (discovery, _) = cluster.0.discovery(&client).await?;
    let resources = discovery.called(kind);
    if resources.is_empty() {
        let text = format!("the cluster has no kind {kind}; `kubectl api-resources` lists them");
        return Err(Fault::NoSuch(text).into());
    }
    let records = records(&client, &discovery, namespace).await?;
    let mut explanations = Vec::new();
    for resource in resources {
        let (scope, named) = (
            namespace.filter(|_| resource.namespaced),
            Selector::Field("metadata.name", name.to_owned()),
        );
        let lives = client.list(resource, scope, &named, Form::Metadata).await?;
        let mut found =
            BTreeMap::from_iter(lives.into_iter().map(|it| (it.id(resource), Some(it))));
        let is_meant = |id: &&ObjectId| {
            id.kind == resource.kind
                && id.name == name
                && scope.is_none_or(|it| id.namespace.as_deref() == Some(it))
        };
        for id in records
            .iter()
            .flat_map(|it| it.contents.entries.keys())
            .filter(is_meant)
        {
            found.entry(id.clone()).or_default();
        }
        for (id, live) in found {
            explanations.push(explain(cluster, &id, resource, live.as_ref(), &records).await?);
        }
    }
    if explanations.is_empty() {
        let place = namespace.map_or("any namespace".to_owned(), |it| format!("namespace {it}"));
        return Err(Fault::NoSuch(format!(
            "there is no {kind} {name} in {place}, and no record lists one"
        ))
        .into());
    }
    Ok(explanations)
}

/// The records of all engines or, for a user who may not list those, the ones in `namespace`.
async fn records(
    client: &Client,
    discovery: &Discovery,
    namespace: Option<&str>,
) -> Result<Vec<Record>> {
    let (resource, ours) = (
        Resource::records(),
        Selector::Labels(ENGINE_LABEL.to_owned()),
    );
    if !discovery.serves(&resource) {
        return Ok(Vec::new());
    }
    let listed = match client.list(&resource, None, &ours, Form::Whole).await {
        Err(failure) if failure.is_forbidden() && namespace.is_some() => {
            client
                .list(&resource, namespace, &ours, Form::Whole)
                .await?
        }
        listed => listed?,
    };
    // Another engine's damaged record must not stand in the way of an answer.
    Ok(listed
        .into_iter()
        .filter_map(|it| Record::parse(it.metadata, &it.body).ok())
        .collect())
}

/// As much of its Engine as a record tells. The `include` stands for the rest, which is then taken
/// from the newest snapshot.
fn engine_of(record: &Record) -> Engine {
    let spec = EngineSpec {
        target_namespace: record.metadata.namespace.clone().unwrap_or_default(),
        owner_label: record.owner_label().map(str::to_owned),
        include: Some(String::new()),
        ..EngineSpec::default()
    };
    Engine::new(
        record.metadata.label(ENGINE_LABEL).unwrap_or_default(),
        spec,
    )
}

async fn explain(
    cluster: &Cluster,
    id: &ObjectId,
    resource: &Resource,
    live: Option<&Live>,
    records: &[Record],
) -> Result<Explanation> {
    let listing = Vec::from_iter(
        records
            .iter()
            .filter(|it| it.contents.entries.contains_key(id)),
    );
    let mark = live.and_then(|it| it.metadata.label(OWNER_ID_LABEL));
    let marked = records
        .iter()
        .find(|it| mark.is_some() && it.metadata.label(OWNER_ID_LABEL) == mark);
    let mut explanation = Explanation {
        object: Object::of(id, &resource.version),
        exists: live.is_some(),
        components: Vec::from_iter(listing.iter().map(|it| it.contents.component.clone())),
        engine: None,
        rendered: None,
        dropped_in: None,
        action: None,
        reason: None,
        prune_digest: None,
    };
    let Some(engine) = listing.first().copied().or(marked).map(engine_of) else {
        let parent = live.and_then(|it| it.metadata.controller());
        explanation.reason = Some(match (parent, mark) {
            (Some(parent), _) => format!(
                "no engine lists it; {} {} controls it",
                parent.kind, parent.name
            ),
            (None, Some(_)) => "it has the marks of an engine whose records are gone".to_owned(),
            (None, None) => "no engine lists it, and it has the marks of none".to_owned(),
        });
        return Ok(explanation);
    };
    explanation.engine.clone_from(&engine.metadata.name);
    let archive = Archive::open_if_allowed(cluster, &engine).await?;
    (explanation.rendered, explanation.dropped_in) = trace(&archive, id).await?;
    if let Some(live) = live.filter(|_| listing.is_empty()) {
        let keep = keeps::keep(&live.metadata, &Owner::of(&engine), None, Occasion::Removal);
        let keep = keep.map_or(
            "`secateur orphans` lists all such objects".to_owned(),
            |it| it.to_string(),
        );
        explanation.action = Some(Action::Keep);
        explanation.reason = Some(format!("no record lists it, so it is never pruned; {keep}"));
    } else if let Some(release) = archive.installed(&engine).await? {
        let options = Options {
            separate_install: true,
            ..Options::default()
        };
        let plan = crate::plan(cluster, &release, &options).await?;
        let is_it = |it: &Change| {
            let object = &it.object;
            (&object.kind, &object.name) == (&id.kind.kind, &id.name)
                && object.namespace == id.namespace.as_deref().unwrap_or_default()
        };
        let change = plan.changes.into_iter().find(is_it);
        if let Some(change) = change.filter(|it| !it.reason.is_empty()) {
            explanation.prune_digest = change.approvable.then_some(plan.prune_digest);
            (explanation.action, explanation.reason) = (Some(change.action), Some(change.reason));
        }
    }
    Ok(explanation)
}

/// Goes back through the releases to the last that rendered the object, and on for as long as its
/// manifest stays the same. The number is that of the release that dropped it.
async fn trace(archive: &Archive, id: &ObjectId) -> Result<(Option<Rendering>, Option<u32>)> {
    let (key, mut dropped_in) = (id.key(), None);
    let mut found: Option<(String, Rendering)> = None;
    for (serial, summary) in archive.releases().into_iter().rev() {
        let Some(contents) = archive.try_read::<IgnoredAny>(serial, summary).await? else {
            continue;
        };
        let here = contents.components.into_iter().find_map(|component| {
            let mut manifests = component.manifests.into_iter().chain(component.hooks);
            let manifest = manifests.find(|it| it.key == key)?;
            let rendering = Rendering {
                component: component.name,
                chart: component.chart,
                version: component.version,
                template: manifest.source,
                release: summary.number,
                revision: summary.revision.clone(),
            };
            Some((manifest.hash, rendering))
        });
        match (&mut found, here) {
            (None, None) => dropped_in = Some(summary.number),
            (None, here) => found = here,
            (Some((hash, rendering)), Some((same, earlier))) if *hash == same => {
                (rendering.release, rendering.revision) = (earlier.release, earlier.revision);
            }
            (Some(_), _) => break,
        }
    }
    let dropped_in = dropped_in.filter(|_| found.is_some());
    Ok((found.map(|(_, rendering)| rendering), dropped_in))
}
