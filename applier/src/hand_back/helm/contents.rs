//! Works out what Helm would have stored, had it installed a component.
//!
//! The charts are rendered again with the recorded past and the stored seed, which gives what was
//! applied. A snapshot would not do, since it has no values: a `helm upgrade` that names none takes
//! them from the last release, and would put everything back to the chart's defaults.

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::Client;
use secateur_crds::Component;
use secateur_inventory::{Entries, ObjectId, sha256};
use secateur_release::{
    Desired, History, Lookups, Object, Output, Release, RenderedComponent, Seed, Setting,
};
use secateur_renderer::{Manifest, Package};
use serde_json::{Map, Value, json};

use super::Candidate;
use super::refusal::Reason;
use crate::error::{Fault, Result};
use crate::observe::{Prerequisites, Records};

const HOOK: &str = "helm.sh/hook";

/// The installed release, rendered.
pub(super) struct Rendering {
    release: Release,
    seed: Seed,
    desired: Desired,
    /// By component, as the chart wrote them: with those that we never run, and with no name made
    /// from a `generateName`.
    hooks: BTreeMap<String, Vec<Value>>,
    /// The objects that another seed would change, since no `lookup` keeps their random values.
    redrawn: BTreeSet<ObjectId>,
}

/// One component in Helm's terms.
pub(super) struct Contents {
    pub(super) chart: Value,
    pub(super) values: Map<String, Value>,
    pub(super) manifest: String,
    /// What `manifest` lists.
    pub(super) objects: Entries,
    pub(super) hooks: Vec<Value>,
    pub(super) notes: String,
    /// What templates saw as `.Release.Revision`.
    pub(super) revision: u32,
}

impl Rendering {
    pub(super) async fn of(
        client: &Client,
        release: &Release,
        records: &Records,
        prerequisites: &Prerequisites,
    ) -> Result<Self> {
        let past = |name: &String| {
            let mut past = records.past(name)?;
            // What a rollback restored is to be rendered as it is, and not as the next revision.
            past.facts.rollback = false;
            Some((name.clone(), past))
        };
        let history: History = release.packages.keys().filter_map(past).collect();
        let (client, release, discovery) = (
            client.clone(),
            release.clone(),
            prerequisites.discovery.clone(),
        );
        let (seed, lookups) = (
            prerequisites.seed(&release.owner)?,
            Lookups::new(client.clone(), discovery.clone()),
        );
        let render = tokio::task::spawn_blocking(move || {
            let mut setting = Setting::new(client.redactor(), seed);
            (setting.history, setting.find_unknown) = (&history, false);
            setting.discovery = Some(&*discovery);
            setting.lookup = Some(&lookups);
            let outputs = secateur_release::render(&release, &setting)?;
            let hooks_of = |it: &Output| {
                (
                    it.component.name().to_owned(),
                    it.manifests.iter().filter_map(hook).collect(),
                )
            };
            let hooks = outputs.iter().map(hooks_of).collect();
            let desired = Desired::assemble(&release, outputs, &discovery)?;
            let mut redrawn = BTreeSet::new();
            if desired.components.iter().any(|it| it.used_seed) {
                setting.seed = Seed::stored(sha256([seed.bytes]));
                let outputs = secateur_release::render(&release, &setting)?;
                let twins = Desired::assemble(&release, outputs, &discovery)?.objects;
                let differs =
                    |it: &&Object| twins.get(&it.id).is_none_or(|twin| twin.hash != it.hash);
                redrawn.extend(
                    desired
                        .objects
                        .values()
                        .filter(differs)
                        .map(|it| it.id.clone()),
                );
            }
            Ok(Self {
                release,
                seed,
                desired,
                hooks,
                redrawn,
            })
        });
        render
            .await
            .map_err(|_| Fault::Internal("rendering ended abruptly".to_owned()))?
    }

    /// Adds to `notes` what Helm will not carry on with.
    pub(super) fn contents(
        &self,
        candidate: &Candidate,
        notes: &mut Vec<String>,
    ) -> Result<Contents, Reason> {
        let name = &candidate.component.name;
        let found = self
            .desired
            .component(name)
            .zip(self.release.packages.get(name));
        let (component, package) = found.ok_or(Reason::NotInstalled)?;
        self.check(candidate, component)?;
        let chart = package.chart.as_helm_stores_it();
        let (mut manifest, mut objects, mut caveats) = (String::new(), Entries::new(), Vec::new());
        for object in self.desired.manifests_of(component) {
            if !is_in_manifest(object, package, chart.is_some())
                || !candidate.entries.contains_key(&object.id)
            {
                continue;
            }
            if object.component == *name {
                manifest += &format!(
                    "---\n# Source: {}\n{}",
                    object.source.replace(char::is_control, " "),
                    yaml(&self.unmarked(object))
                );
                objects.insert(object.id.clone(), object.resource.version.clone());
            } else {
                caveats.push(format!("it shares {} with component {}, whose release gets it, so drop it from this chart", object.id, object.component));
            }
        }
        if chart.is_none() && !objects.is_empty() {
            caveats.push(
                "it has no chart, so `helm upgrade` needs one with its manifests in templates/"
                    .to_owned(),
            );
        }
        caveats.extend(objects.keys().filter(|it| self.redrawn.contains(it)).map(|id| {
            format!("{id} has random values that no `lookup` keeps, so each `helm upgrade` replaces them unless you set them as values")
        }));
        caveats.extend(lost_settings(&component.settings).map(str::to_owned));
        notes.extend(
            caveats
                .iter()
                .map(|it| format!("Component {name} under Helm: {it}.")),
        );
        let stand_in =
            || json!({"metadata": {"apiVersion": "v2", "name": name, "version": "0.0.0"}});
        Ok(Contents {
            chart: chart.unwrap_or_else(stand_in),
            values: package.values.clone(),
            hooks: self.hooks.get(name).cloned().unwrap_or_default(),
            notes: component.notes.clone().unwrap_or_default(),
            revision: component.facts.revision,
            manifest,
            objects,
        })
    }

    /// Helm takes a deployed release to be on the cluster, and would run none of its hooks that
    /// are left.
    fn check(&self, candidate: &Candidate, component: &RenderedComponent) -> Result<(), Reason> {
        let recorded = candidate
            .record
            .contents
            .facts
            .as_ref()
            .ok_or(Reason::NotInstalled)?;
        if self.seed.is_provisional && component.used_seed {
            Err(Reason::LostSeed)
        } else if recorded.revision != component.facts.revision {
            Err(Reason::NotInstalled)
        } else if recorded.unapplied || recorded.pending {
            Err(Reason::Unfinished)
        } else {
            Ok(())
        }
    }

    /// `helm rollback` applies this, and must not bring our labels back.
    fn unmarked(&self, object: &Object) -> Value {
        let mut body = object.body.clone();
        if let Some(labels) = body["metadata"]["labels"].as_object_mut() {
            for (key, _) in self.release.owner.labels() {
                labels.remove(key);
            }
        }
        if let Some(metadata) = body["metadata"].as_object_mut() {
            metadata.retain(|key, value| key != "labels" || *value != json!({}));
        }
        body
    }
}

/// Only what templates give. Helm's next upgrade would not render anything else, and so would
/// delete it, be it a CRD with all its objects.
fn is_in_manifest(object: &Object, package: &Package, is_chart: bool) -> bool {
    let holder = object
        .source
        .split('/')
        .find(|it| matches!(*it, "templates" | "crds"));
    !object.is_static_crd
        && !package.crds.contains_key(&object.source)
        && (!is_chart || holder == Some("templates"))
}

/// What the Engine did for the component, and Helm will not.
fn lost_settings(settings: &Component) -> impl Iterator<Item = &'static str> {
    let all = [
        (
            !settings.patches.is_empty(),
            "the next `helm upgrade` undoes its patches, unless a post-renderer makes them",
        ),
        (
            !settings.ignore_fields.is_empty(),
            "Helm writes the fields in its ignoreFields, and reports a conflict where others have changed them",
        ),
        (
            settings.scale.is_some(),
            "its record is gone, so point autoscalers at the workload itself",
        ),
        (
            !settings.crds.is_empty(),
            "Helm does not upgrade what its `crds` names",
        ),
    ];
    all.into_iter()
        .filter_map(|(applies, text)| applies.then_some(text))
}

/// The entry of a release's `hooks`, if the manifest is one.
fn hook(Manifest { source, object }: &Manifest) -> Option<Value> {
    let annotation = |key: &str| object["metadata"]["annotations"][key].as_str();
    let words = |key: &str| {
        let words = annotation(key).into_iter().flat_map(|text| text.split(','));
        Vec::from_iter(words.map(|word| word.trim().to_lowercase().replace("test-success", "test")))
    };
    annotation(HOOK)?;
    Some(json!({
        "name": object["metadata"]["name"].as_str().unwrap_or_default(),
        "kind": object["kind"],
        "path": source,
        "manifest": yaml(object),
        "events": words(HOOK),
        "weight": annotation("helm.sh/hook-weight").and_then(|it| it.parse::<i64>().ok()).unwrap_or(0),
        "delete_policies": words("helm.sh/hook-delete-policy"),
        "output_log_policies": words("helm.sh/hook-output-log-policy"),
        "last_run": {"phase": ""},
    }))
}

/// Helm reads YAML 1.1, in which some plain words are booleans or numbers. Where it would take the
/// usual form to mean something else, the object is written as JSON.
fn yaml(object: &Value) -> String {
    let is_faithful = |text: &String| {
        let read = Manifest::read_all("", text.as_bytes()).unwrap_or_default();
        // Helm trims each document, which would cost a block of text its last line break.
        let trimmed = Manifest::read_all("", text.trim_end().as_bytes()).unwrap_or_default();
        [read, trimmed]
            .iter()
            .all(|it| matches!(&it[..], [only] if only.object == *object))
    };
    let plain = serde_yaml::to_string(object).ok().filter(is_faithful);
    plain.unwrap_or_else(|| format!("{object:#}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_helm_could_misread_is_read_back_as_it_was() {
        for text in [
            "plain",
            "yes",
            "off",
            "0644",
            "1_000",
            "12:30",
            "a\n---\nb\n",
            "~",
            "<<",
        ] {
            let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"key": text}});
            let read = Manifest::read_all("", yaml(&object).as_bytes()).unwrap();
            assert_eq!((read.len(), &read[0].object), (1, &object), "{text}");
        }
    }
}
