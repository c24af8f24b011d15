//! Two releases and no cluster: the old one stands in for it, and the same planner runs.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::{Contents, GroupKind, Metadata, Record, sha256, split_api_version};

use crate::cluster::{Discovery, Live, Resource};
use crate::desired::{self, Desired, History, Output, Seed, Setting, kind_of};
use crate::error::Result;
use crate::observe::{self, Found, Observed, Origin, Question, Records, Stored, Trial};
use crate::plan::{self, Inputs, diff, keeps, yields};
use crate::redact::Redactor;
use crate::{Approval, Object, Plan, Release, kinds};

/// What upgrading from `old` to `new` would do to a cluster that holds exactly `old`. It blocks.
pub fn compare(old: &Release, new: &Release) -> Result<Plan> {
    let redactor = Redactor::default();
    let (before, after) = std::thread::scope(|scope| {
        let before = scope.spawn(|| render(old, &redactor));
        let after = render(new, &redactor);
        (
            before
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            after,
        )
    });
    let (before, after) = (before?, after?);
    let (discovery, guessed) = guess_kinds(new, before.iter().chain(&after));
    let before = Desired::assemble(old, before, &discovery)?;
    let mut desired = Desired::assemble(new, after, &discovery)?;
    for part in &mut desired.parts {
        let former = [&part.settings.name]
            .into_iter()
            .chain(&part.settings.previous_names);
        if let Some(old) = former.filter_map(|name| before.part(name)).next() {
            part.facts.install = false;
            part.facts.pending = old.facts.input_digest != part.facts.input_digest;
        }
    }
    let mut observed = stand_in(old, new, &before, &discovery);
    loop {
        let inputs = Inputs {
            release: new,
            discovery: &discovery,
            desired: &desired,
            observed: &observed,
            approval: &Approval::None,
            adopt: false,
            diffs: true,
        };
        let schedule = plan::schedule(inputs)?;
        if schedule.questions.is_empty() {
            let mut plan = plan::report::plan(inputs, &schedule, &redactor, 0);
            plan.notes.extend(unknowns([&before, &desired], &guessed));
            return Ok(plan);
        }
        for question in schedule.questions {
            answer(question, new, &before, &desired, &discovery, &mut observed);
        }
    }
}

/// The objects of each component, hooks included, as rendered with no cluster. It blocks.
pub fn rendered(release: &Release) -> Result<BTreeMap<String, Vec<(Object, serde_json::Value)>>> {
    let outputs = render(release, &Redactor::default())?;
    let (discovery, _) = guess_kinds(release, outputs.iter());
    let desired = Desired::assemble(release, outputs, &discovery)?;
    let mut components: BTreeMap<_, Vec<_>> = desired
        .parts
        .iter()
        .map(|part| (part.name().to_owned(), Vec::new()))
        .collect();
    for object in desired.objects_and_hooks() {
        let objects = components.entry(object.component.clone()).or_default();
        objects.push((object.report(), object.body.clone()));
    }
    Ok(components)
}

/// Both sides are rendered as an install at one time from one seed, so only real changes show.
fn render(release: &Release, redactor: &Redactor) -> Result<Vec<Output>> {
    desired::render(&Setting {
        release,
        history: &History::new(),
        discovery: None,
        lookup: None,
        redactor,
        seed: Seed {
            bytes: sha256(["no cluster"]),
            is_provisional: true,
        },
        now: 0,
        find_unknown: true,
    })
}

/// Also gives the kinds whose scope is a guess: namespaced if any manifest names a namespace.
fn guess_kinds<'a>(
    release: &Release,
    outputs: impl Iterator<Item = &'a Output>,
) -> (Discovery, BTreeSet<GroupKind>) {
    let (mut used, mut namespaced, mut defined) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for object in outputs
        .flat_map(|output| &output.manifests)
        .map(|manifest| &manifest.object)
    {
        let kind = kind_of(object);
        if kind.pair() == kinds::CRD {
            defined.extend(Resource::defined_by(object));
        }
        if object["metadata"]["namespace"]
            .as_str()
            .is_some_and(|name| !name.is_empty())
        {
            namespaced.insert(kind.clone());
        }
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        used.insert((kind, split_api_version(api_version).1.to_owned()));
    }
    let components = release.engine.spec.components.iter();
    for entry in components.flat_map(|component| &component.legacy_resources) {
        let kind = GroupKind::of(&entry.api_version, &entry.kind);
        namespaced.extend(entry.namespace.is_some().then(|| kind.clone()));
        used.insert((kind, split_api_version(&entry.api_version).1.to_owned()));
    }
    let known = Discovery::default().with(defined);
    let (mut guessed, mut resources) = (BTreeSet::new(), Vec::new());
    for (kind, version) in used {
        let resource = known.versions(&kind).first().cloned().unwrap_or_else(|| {
            let scope = kinds::is_namespaced(&kind);
            guessed.extend(scope.is_none().then(|| kind.clone()));
            let namespaced = scope.unwrap_or(namespaced.contains(&kind));
            Resource {
                namespaced,
                has_status: true,
                ..Resource::known(kind.pair(), "")
            }
        });
        resources.push(Resource {
            version,
            ..resource
        });
    }
    (known.with(resources), guessed)
}

fn stand_in(old: &Release, new: &Release, before: &Desired, discovery: &Discovery) -> Observed {
    let record = |part: &desired::Part| Record {
        metadata: Metadata {
            name: part.name().to_owned(),
            ..Metadata::default()
        },
        contents: Contents {
            component: part.name().to_owned(),
            entries: part.entries.clone(),
            facts: Some(part.facts.clone()),
        },
        ..Record::default()
    };
    let with_hooks = before
        .parts
        .iter()
        .filter(|part| part.facts.delete_hooks.is_some());
    let stored = Stored {
        records: Records::new(&new.engine.spec, before.parts.iter().map(record)),
        delete_hooks: with_hooks
            .map(|part| (part.name().to_owned(), part.hooks.clone()))
            .collect(),
        ..Stored::default()
    };
    let tracked = observe::tracked(new, &stored, discovery);
    let already_bridged = observe::tracked(old, &Stored::default(), discovery);
    let mut objects = BTreeMap::new();
    for (id, entry) in &tracked {
        let is_new_in_bridge = entry.origin == Origin::Legacy && !already_bridged.contains_key(id);
        let labels = new
            .owner
            .labels()
            .map(|(key, value)| (key.to_owned(), value.to_owned()));
        let metadata = Metadata {
            uid: id.key(),
            labels: labels.into(),
            ..Metadata::default()
        };
        let resource = Resource::known(id.kind.pair(), "").into();
        let present = Found::Present(
            resource,
            Box::new(Live {
                metadata,
                ..Live::default()
            }),
        );
        objects.insert(
            id.clone(),
            if is_new_in_bridge {
                present
            } else {
                Found::Absent
            },
        );
    }
    for object in before.objects_and_hooks() {
        let mut body = object.with_hash(&object.hash);
        let texts = |value: &serde_json::Value| {
            let fields = value.as_object().into_iter().flatten();
            fields
                .map(|(k, v)| (k.clone(), v.as_str().unwrap_or_default().to_owned()))
                .collect()
        };
        let metadata = Metadata {
            uid: object.id.key(),
            labels: texts(&body["metadata"]["labels"]),
            annotations: texts(&body["metadata"]["annotations"]),
            ..Metadata::default()
        };
        let live = Live {
            metadata,
            body: body.take(),
        };
        objects.insert(
            object.id.clone(),
            Found::Present(object.resource.clone(), Box::new(live)),
        );
    }
    Observed {
        stored,
        tracked,
        objects,
        is_offline: true,
        ..Observed::default()
    }
}

fn answer(
    question: Question,
    new: &Release,
    before: &Desired,
    desired: &Desired,
    discovery: &Discovery,
    observed: &mut Observed,
) {
    match question {
        Question::Trial(id, yielded) => {
            let sides = observed.live(&id).zip(desired.objects.get(&id));
            let differences = sides.map(|(live, object)| {
                diff::between(&live.body, &yields::manifest(object, &yielded, live))
            });
            let trial = Trial {
                differences: differences.unwrap_or_default(),
                ..Trial::default()
            };
            observed.answers.trials.insert(id, trial);
        }
        Question::Contents(id) => {
            let contains = discovery.contained_by(&id);
            let mut contents = observe::Contents::default();
            for inner in before.objects.keys().filter(|inner| contains(inner)) {
                *contents.counts.entry(inner.kind.kind.clone()).or_default() += 1;
                let why = observed
                    .live(inner)
                    .and_then(|live| keeps::protection(&live.metadata, &new.owner));
                contents.obstacle = contents
                    .obstacle
                    .or(why.map(|why| format!("contains {inner}, {why}")));
            }
            observed.answers.contents.insert(id.clone(), contents);
        }
        other => _ = observed.answers.exists.insert(other, true),
    }
}

fn unknowns(releases: [&Desired; 2], guessed: &BTreeSet<GroupKind>) -> Vec<String> {
    let mut notes = vec![
        "No cluster was asked. Live ownership, keep marks that people added, and anything else in a \
         Namespace or CRD are unknown."
            .to_owned(),
    ];
    let parts = releases.into_iter().flat_map(|desired| &desired.parts);
    let looking: BTreeSet<_> = parts
        .filter(|part| part.used_lookup)
        .map(|part| part.name())
        .collect();
    if !looking.is_empty() {
        let names = Vec::from_iter(looking).join(", ");
        notes.push(format!(
            "`lookup` found nothing, so these may render differently on a cluster: {names}."
        ));
    }
    if !guessed.is_empty() {
        let names: Vec<_> = guessed.iter().map(|kind| kind.kind.as_str()).collect();
        notes.push(format!(
            "The scope of these kinds is unknown, and was guessed from their manifests: {}.",
            names.join(", ")
        ));
    }
    notes
}
