//! `secateur bridge`: computes `legacyResources` from git history, with no cluster.
//!
//! An install from before records has nothing that says what to prune. So this renders the old
//! commits, and lists each object that one of them rendered and the release does not.

use std::collections::{BTreeMap, BTreeSet};

use secateur_applier::{Object, Release};
use secateur_crds::{Component, Engine, EngineSpec, LegacyResource};
use secateur_engine::PastRelease;
use secateur_renderer::Package;
use secateur_report::text::{count, note_lines};
use serde::Serialize;
use serde_json::json;
use tokio::task::block_in_place;

use crate::arguments::{EngineArgs, Format};
use crate::connection::{offline_loader, offline_request};
use crate::engine_yaml;
use crate::error::Result;
use crate::terminal;

const SHORT_ID: usize = 12;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  secateur bridge engine.yaml --since v1.0.0
  secateur bridge mce.yaml --source operator.git --revision release-3 --since release-1 --since release-2")]
pub(crate) struct Args {
    #[command(flatten)]
    engine: EngineArgs,
    /// The oldest revision that may have been installed; repeat it for other release branches
    #[arg(long, value_name = "REF", required = true)]
    since: Vec<String>,
    /// The form of the output; text is YAML for the Engine's spec
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// Kind, group, name and namespace.
type Identity = [String; 4];

struct Bridge {
    spec: EngineSpec,
    current: BTreeSet<Identity>,
    /// With the component that rendered it last.
    dropped: BTreeMap<Identity, (String, Object)>,
    unrendered: BTreeSet<Unrendered>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Unrendered {
    commit: String,
    subject: String,
    error: String,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let (loader, request) = (offline_loader(), offline_request(&args.engine).await?);
    let loaded = secateur_release::load(&loader, &request).await?;
    terminal::say(&note_lines(&loaded.notes));
    let now = loaded.release;
    let mut bridge = Bridge {
        spec: now.engine().spec.clone(),
        current: block_in_place(|| objects(&now))?.into_keys().collect(),
        dropped: BTreeMap::new(),
        unrendered: BTreeSet::new(),
    };
    bridge.current.extend(left_to_others(&bridge.spec));
    let mut history = loader.history(&request, &args.since);
    while let Some(past) = history.next().await? {
        block_in_place(|| bridge.add(past));
    }
    bridge.print(args.output)
}

fn objects(release: &Release) -> Result<BTreeMap<Identity, Object>> {
    let rendered = secateur_applier::rendered(release)?.into_iter();
    Ok(rendered.map(|object| (identity(&object), object)).collect())
}

/// What the externally managed components list, such as the objects that a hub passed to its engine.
fn left_to_others(spec: &EngineSpec) -> Vec<Identity> {
    let external = spec.components.iter().filter(|it| it.externally_managed());
    let of_component = |component: &Component| {
        let home = component.namespace(&spec.target_namespace);
        Vec::from_iter(component.legacy_resources.iter().map(|it| {
            let group = it.api_version.rsplit_once('/').unwrap_or_default().0;
            let namespace = it.namespace.as_deref().unwrap_or(home);
            [&it.kind, group, &it.name, namespace].map(str::to_owned)
        }))
    };
    external.flat_map(of_component).collect()
}

fn namespace_of<'a>(spec: &'a EngineSpec, component: &str) -> &'a str {
    let component = spec.component(component);
    component.map_or(&spec.target_namespace, |c| {
        c.namespace(&spec.target_namespace)
    })
}

fn identity(object: &Object) -> Identity {
    let group = object.api_version.rsplit_once('/').unwrap_or_default().0;
    [&object.kind, group, &object.name, &object.namespace].map(str::to_owned)
}

/// With no cluster a custom kind's scope is a guess, so no namespace matches any namespace.
fn is_among(id: &Identity, all: &BTreeSet<Identity>) -> bool {
    let [kind, group, name, namespace] = id.clone();
    let namesakes = all.range([kind, group, name, String::new()]..);
    let mut namesakes = namesakes.take_while(|other| other[..3] == id[..3]);
    namesakes.any(|[.., other]| *other == namespace || other.is_empty() || namespace.is_empty())
}

/// One component on its own, so that a broken one hides nothing of the others.
fn alone(engine: &Engine, name: &str, package: Package) -> Release {
    let mut engine = engine.clone();
    engine
        .spec
        .components
        .retain(|component| component.name == name);
    for component in &mut engine.spec.components {
        component.depends_on.clear();
    }
    Release::new(engine, String::new(), [(name.to_owned(), package)].into())
}

impl Bridge {
    fn add(&mut self, past: PastRelease) {
        let mut errors: Vec<String> = past.failures.iter().map(ToString::to_string).collect();
        for (name, package) in past.packages {
            let Some(engine) = &past.engine else { continue };
            match objects(&alone(engine, &name, package)) {
                Ok(objects) => {
                    let dropped = objects
                        .into_iter()
                        .filter(|(id, _)| !is_among(id, &self.current));
                    (self.dropped).extend(dropped.map(|(id, object)| (id, (name.clone(), object))));
                }
                Err(error) => errors.push(error.to_string()),
            }
        }
        self.unrendered
            .extend(errors.into_iter().map(|error| Unrendered {
                commit: past.commit.id.clone(),
                subject: past.commit.subject.clone(),
                error,
            }));
    }

    /// A component that no longer exists comes back disabled, to carry its list.
    fn components(&self) -> Vec<Component> {
        let mut components = BTreeMap::new();
        for (then, object) in self.dropped.values() {
            let is_heir = |c: &&Component| c.name == *then || c.previous_names.contains(then);
            let heir = self.spec.components.iter().find(is_heir);
            let name = heir.map_or(then, |heir| &heir.name);
            let component = components.entry(name).or_insert_with(|| Component {
                name: name.clone(),
                enabled: heir.is_none().then_some(false),
                ..Component::default()
            });
            let is_default =
                ["", namespace_of(&self.spec, name)].contains(&object.namespace.as_str());
            component.legacy_resources.push(LegacyResource {
                api_version: object.api_version.clone(),
                kind: object.kind.clone(),
                name: object.name.clone(),
                namespace: (!is_default).then(|| object.namespace.clone()),
            });
        }
        components.into_values().collect()
    }

    fn print(&self, format: Format) -> Result<()> {
        let components = self.components();
        if format == Format::Json {
            return terminal::print_json(
                &json!({"components": components, "unrendered": self.unrendered}),
            );
        }
        for Unrendered {
            commit,
            subject,
            error,
        } in &self.unrendered
        {
            let (id, error) = (
                commit.get(..SHORT_ID).unwrap_or(commit),
                error.lines().next(),
            );
            terminal::say_line(&format!(
                "warning: cannot render {id} ({subject}): {}",
                error.unwrap_or_default()
            ));
        }
        terminal::print_bytes(engine_yaml::legacy_resources(&components).as_bytes())?;
        terminal::say_line(&format!(
            "Old commits rendered {} that this release does not.",
            count(self.dropped.len(), "object")
        ));
        Ok(())
    }
}
