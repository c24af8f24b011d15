//! Finds what a deleted engine owns when its records are lost, as with its Namespace.
//!
//! Its cluster-scoped objects, and those in other namespaces, would otherwise stay for ever. What
//! the release renders takes the place of the records. See rule 22 in docs/safety-rules.md.

use std::sync::Arc;

use secateur_cluster::Class;
use secateur_crds::Component;
use secateur_inventory::Entries;
use secateur_release::{History, Output, Past, Release};

use super::renderer::{Memory, Renderer};
use crate::Cluster;
use crate::error::Result;
use crate::observe::{Prerequisites, Records, Stored, entries_of};

/// Whether the engine has no records, or lacks that of an enabled component.
///
/// If so, deleting it needs [a stand-in](secateur_release::Loaded::add_stand_in). Usually it does
/// not, and can be deleted without its charts or their source.
pub async fn lacks_records(cluster: &Cluster, removal: &Release) -> Result<bool> {
    let client = cluster.0.session();
    let prerequisites = Prerequisites::read(cluster, &client, &removal.owner).await?;
    let records = Records::read(&client, removal, &prerequisites, true).await?;
    let mut enabled = removal.were_enabled.iter();
    Ok(records.all().next().is_none() || enabled.any(|it| is_unrecorded(it, &records)))
}

fn is_unrecorded(component: &Component, records: &Records) -> bool {
    let mut names = component.previous_names.iter().chain([&component.name]);
    names.all(|name| records.facts(name).is_none())
}

/// Renders each component that has no record, and puts its objects into `stored.stand_ins`. Returns
/// the notes for the plan.
pub(super) async fn fill(renderer: &Renderer<'_>, stored: &mut Stored) -> Result<Vec<String>> {
    let (mut notes, Some(release)) = (Vec::new(), &renderer.run.release.stand_in) else {
        return Ok(Vec::new());
    };
    for component in release.engine.spec.enabled_components() {
        if !is_unrecorded(component, &stored.records) {
            continue;
        }
        match entries(renderer, release, component).await {
            Ok(entries) => _ = stored.stand_ins.insert(component.name.clone(), entries),
            // A chart that never rendered has installed nothing, and must not block the removal.
            Err(error) if error.class() == Class::Invalid => notes.push(format!(
                "Component {} has no record and cannot be rendered, so whatever it installed stays; \
                 `secateur orphans` finds it. The error was: {error}",
                component.name
            )),
            Err(error) => return Err(error),
        }
    }
    if !stored.stand_ins.is_empty() {
        let names = Vec::from_iter(stored.stand_ins.keys().map(String::as_str)).join(", ");
        notes.push(format!(
            "These components have no record, so what they render is looked for instead, and none of \
             their delete hooks run: {names}."
        ));
    }
    Ok(notes)
}

/// What the component renders at an install or at an upgrade, since either may have been its last.
pub(super) async fn entries(
    renderer: &Renderer<'_>,
    release: &Release,
    component: &Component,
) -> Result<Entries> {
    let mut alone = release.clone();
    Arc::make_mut(&mut alone.engine).spec.components = vec![component.clone()];
    let namespace = component.namespace(&release.owner.namespace);
    // Its own, since what a stand-in looks up is no reason to hold an object of the removal.
    let memory = Memory::new(renderer.run, renderer.discovery, None);
    let render = async |history| {
        let outputs: Vec<Output> = renderer
            .render(alone.clone(), history, memory.clone(), Ok)
            .await?;
        let manifests = Vec::from_iter(outputs.into_iter().flat_map(|it| it.manifests));
        Result::Ok(entries_of(&manifests, namespace, renderer.discovery))
    };
    let mut installed = Past::default();
    installed.facts.revision = 1;
    let as_install = render(History::new()).await;
    // Many charts refuse an upgrade once the Secret with their password is gone.
    match (
        as_install,
        render([(component.name.clone(), installed)].into()).await,
    ) {
        (Ok(install), Ok(upgrade)) => Ok(install.into_iter().chain(upgrade).collect()),
        (install, upgrade) => install.or(upgrade),
    }
}
