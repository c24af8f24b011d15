//! Records and objects as plain data, for the planner to plan against.

use std::collections::BTreeMap;

use secateur_cluster::{Discovery, Live, Redactor, Resource};
use secateur_crds::Engine;
use secateur_inventory::{Contents, Metadata, ObjectId, Record, kinds};
use secateur_release::{Desired, Object, Output, Release};
use secateur_renderer::Manifest;
use serde_json::{Value, json};

use crate::error::Result;
use crate::observe::{self, Found, Observed, Question, Records, Stored};
use crate::plan::{self, Inputs, Schedule};
use crate::{Approval, Plan};

/// A stand-in for a cluster, which a test changes directly.
#[derive(Clone, Default)]
pub(super) struct World {
    pub(super) records: BTreeMap<String, Record>,
    pub(super) objects: BTreeMap<ObjectId, Metadata>,
    pub(super) approval: Approval,
    pub(super) adopt: bool,
    uids: usize,
}

/// The result of planning against a `World`.
pub(super) struct Planned {
    pub(super) desired: Desired,
    pub(super) schedule: Schedule,
    pub(super) plan: Plan,
}

fn discovery() -> Discovery {
    let core = ["ConfigMap", "Namespace", "PersistentVolumeClaim"];
    let core = core.map(|kind| Resource::known(("", kind), ""));
    let widgets =
        ["a.example.com", "b.example.com"].map(|g| Resource::known((g, "Widget"), "widgets"));
    Discovery::default().with(core.into_iter().chain(widgets).chain([Resource::crds()]))
}

/// `Kind.group namespace/name`. A bare name is a ConfigMap, and the namespace defaults to `home`.
pub(super) fn id(text: &str) -> ObjectId {
    let (kind, place) = text.split_once(' ').unwrap_or(("ConfigMap", text));
    let kind = match kind {
        "CRD" => kinds::kind(kinds::CRD),
        kind => kinds::kind(
            kind.split_once('.')
                .map_or(("", kind), |(kind, group)| (group, kind)),
        ),
    };
    let (namespace, name) = place.split_once('/').unwrap_or(("home", place));
    Resource::known(kind.pair(), "").id(namespace, name)
}

fn manifest(text: &str) -> Manifest {
    let id = id(text);
    let metadata = json!({"name": id.name, "namespace": id.namespace});
    Manifest {
        source: "chart/templates/all.yaml".to_owned(),
        object: json!({"apiVersion": id.kind.api_version("v1"), "kind": id.kind.kind, "metadata": metadata}),
    }
}

/// An Engine's spec in which each component lists what it `renders`.
fn release(mut spec: Value) -> (Release, Vec<Output>) {
    spec["targetNamespace"] = "home".into();
    let components = spec["components"]
        .as_array_mut()
        .expect("components")
        .iter_mut();
    let renders: Vec<_> = components
        .map(|c| c.as_object_mut().and_then(|c| c.remove("renders")))
        .collect();
    let engine = Engine::new("mce", serde_json::from_value(spec).expect("a spec"));
    let output = |(component, renders): (&secateur_crds::Component, Option<Value>)| {
        let names: Vec<String> =
            serde_json::from_value(renders.unwrap_or(json!([]))).expect("names");
        let manifests = names.iter().map(|name| manifest(name)).collect();
        component
            .enabled()
            .then(|| Output::new(component.clone(), manifests))
    };
    let outputs = engine
        .spec
        .components
        .iter()
        .zip(renders)
        .filter_map(output)
        .collect();
    (
        Release::new(engine, String::new(), BTreeMap::new()),
        outputs,
    )
}

impl World {
    pub(super) fn installed(spec: Value) -> Self {
        let mut world = Self::default();
        let Planned {
            desired, schedule, ..
        } = world.plan(spec).expect("a plan");
        for ahead in schedule.ahead {
            world.write_record(&ahead.name, ahead.contents);
        }
        desired
            .objects
            .values()
            .for_each(|object| world.apply(object));
        world
    }

    pub(super) fn write_record(&mut self, name: &str, contents: Contents) {
        let record = self.records.entry(name.to_owned()).or_default();
        record.metadata.name = name.to_owned();
        record.contents = contents;
    }

    pub(super) fn create(&mut self, id: ObjectId) -> &mut Metadata {
        self.uids += 1;
        let uid = self.uids.to_string();
        self.objects.entry(id).or_insert_with(|| Metadata {
            uid,
            ..Metadata::default()
        })
    }

    pub(super) fn apply(&mut self, object: &Object) {
        let text = object.with_hash(&object.hash)["metadata"].to_string();
        let applied: Metadata = serde_json::from_str(&text).expect("metadata");
        let live = self.create(object.id.clone());
        live.labels.extend(applied.labels);
        live.annotations.extend(applied.annotations);
    }

    pub(super) fn live(&mut self, text: &str) -> &mut Metadata {
        self.create(id(text))
    }

    pub(super) fn plan(&self, spec: Value) -> Result<Planned> {
        let (release, outputs) = release(spec);
        self.plan_release(&release, outputs)
    }

    pub(super) fn plan_removal(&self, spec: Value) -> Planned {
        let removal = Release::removal(release(spec).0.engine().clone());
        self.plan_release(&removal, Vec::new()).expect("a plan")
    }

    fn plan_release(&self, release: &Release, outputs: Vec<Output>) -> Result<Planned> {
        let discovery = discovery();
        let desired = Desired::assemble(release, outputs, &discovery)?;
        let records = Records::new(&release.engine.spec, self.records.values().cloned());
        let stored = Stored {
            records,
            ..Stored::default()
        };
        let tracked = observe::tracked(release, &stored, &discovery);
        let found = |id: &ObjectId| {
            let present = |metadata: &Metadata| {
                let live = Live::new(metadata.clone(), Value::Null);
                Found::Present(Resource::known(id.kind.pair(), "").into(), Box::new(live))
            };
            (
                id.clone(),
                self.objects.get(id).map_or(Found::Absent, present),
            )
        };
        let objects = tracked
            .keys()
            .chain(desired.objects.keys())
            .map(found)
            .collect();
        let mut observed = Observed {
            stored,
            tracked,
            objects,
            is_offline: true,
            ..Observed::default()
        };
        loop {
            let (approval, adopt) = (&self.approval, self.adopt);
            let inputs = Inputs {
                release,
                discovery: &discovery,
                desired: &desired,
                observed: &observed,
                approval,
                adopt,
                diffs: false,
                prunes_nothing: false,
                postponed: &Default::default(),
            };
            let schedule = plan::schedule(inputs)?;
            if schedule.questions.is_empty() {
                let plan = plan::describe::plan(inputs, &schedule, &Redactor::default(), 0);
                return Ok(Planned {
                    desired,
                    schedule,
                    plan,
                });
            }
            for question in schedule.questions {
                match question {
                    Question::Contents(id) | Question::Claims(id, _) => {
                        _ = observed.answers.contents.insert(id, Default::default())
                    }
                    Question::DryRun(id, ..) => {
                        _ = observed.answers.dry_runs.insert(id, Default::default())
                    }
                    Question::EngineExists(ref name) => {
                        let exists = name != "retired";
                        observed.answers.exists.insert(question, exists);
                    }
                    question => _ = observed.answers.exists.insert(question, true),
                }
            }
        }
    }
}
