//! The built-in generators, and how what they make joins the objects that are already there.

mod data;
pub(crate) mod hash;
mod helm;

use serde_json::json;

use crate::error::Result;
use crate::fields::Fields;
use crate::host::Surroundings;
use crate::node::Node;
use crate::resource::Resource;
use crate::set::Set;
use data::{Data, Options};
pub(crate) use helm::ChartSetting;
use helm::HelmChart;

pub(crate) struct Generator {
    /// The field or the object that sets it up, for messages.
    pub(crate) at: String,
    /// Its name as a plugin.
    pub(crate) kind: &'static str,
    recipe: Recipe,
}

enum Recipe {
    Data(Data),
    Chart(HelmChart),
    Fixed(Node),
}

/// What to do if the object exists.
#[derive(Clone, Copy, PartialEq)]
enum Behavior {
    Create,
    Merge,
    Replace,
}

impl Generator {
    /// Those that a kustomization's fields stand for, in the order in which they run.
    pub(crate) fn of_kustomization(fields: &Fields) -> Result<Vec<Self>> {
        let new = |it: &Fields, kind, recipe| Self {
            at: it.at.clone(),
            kind,
            recipe,
        };
        let shared = fields.inner("generatorOptions", Options::read)?;
        let mut all = fields.each("configMapGenerator", |it| {
            Ok(new(
                it,
                "ConfigMapGenerator",
                Recipe::Data(Data::read(it, "ConfigMap", &shared)?),
            ))
        })?;
        all.extend(fields.each("secretGenerator", |it| {
            Ok(new(
                it,
                "SecretGenerator",
                Recipe::Data(Data::read(it, "Secret", &shared)?),
            ))
        })?);
        let home = fields.inner("helmGlobals", |it| {
            it.text("configHome").and(it.text("chartHome"))
        })?;
        let chart =
            |it: &Fields, chart| new(it, "HelmChartInflationGenerator", Recipe::Chart(chart));
        all.extend(fields.each("helmCharts", |it| {
            Ok(chart(it, HelmChart::read(it, &home)?))
        })?);
        all.extend(fields.each("helmChartInflationGenerator", |it| {
            Ok(chart(it, HelmChart::read_old_form(it)?))
        })?);
        Ok(all)
    }

    /// From an object whose `apiVersion` is `builtin`.
    pub(crate) fn of_plugin(fields: &Fields, at: &str) -> Result<Self> {
        let data = |kind| -> Result<_> {
            let mut data = Data::read(fields, kind, &Options::default())?;
            fields.inner("metadata", |it| data.name_by_default(it))?;
            Ok(Recipe::Data(data))
        };
        let recipe = match &*fields.text("kind")? {
            "ConfigMapGenerator" => data("ConfigMap")?,
            "SecretGenerator" => data("Secret")?,
            "HelmChartInflationGenerator" => {
                Recipe::Chart(HelmChart::read(fields, &fields.text("chartHome")?)?)
            }
            "IAMPolicyGenerator" => Recipe::Fixed(workload_identity(fields)?),
            _ => return Err("it is no built-in generator".into()),
        };
        Ok(Self {
            at: at.to_owned(),
            kind: "",
            recipe,
        })
    }

    /// `adopt` makes a resource of each object.
    pub(crate) fn run(
        &self,
        set: &mut Set,
        adopt: &dyn Fn(Node) -> Resource,
        setting: &ChartSetting,
        around: &dyn Surroundings,
    ) -> Result<()> {
        match &self.recipe {
            Recipe::Data(data) => {
                let mut resource = adopt(data.generate(around)?);
                resource.needs_hash = data.needs_hash();
                around.budget().objects(1)?;
                absorb(set, resource, data.behavior)
            }
            Recipe::Chart(chart) => {
                chart
                    .render(setting, around)?
                    .into_iter()
                    .try_for_each(|object| {
                        let mut resource = adopt(object);
                        resource.is_from_chart = true;
                        resource.metadata()?.map_at("annotations")?;
                        absorb(set, resource, Behavior::Create)
                    })
            }
            Recipe::Fixed(object) => absorb(set, adopt(object.clone()), Behavior::Create),
        }
    }
}

fn absorb(set: &mut Set, new: Resource, behavior: Behavior) -> Result<()> {
    let id = new.id();
    match (set.find(&id)?, behavior) {
        (None, Behavior::Create) => set.push(new),
        (None, _) => {
            return Err(
                format!("there is no {id} to merge into or replace; check its namespace").into(),
            );
        }
        (Some(_), Behavior::Create) => {
            return Err(format!("{id} exists already; set `behavior` to merge or replace").into());
        }
        (Some(at), _) => set.edit(at, |old| take_over(old, new, behavior))?,
    }
    Ok(())
}

/// Of the old object, only its names, labels and annotations stay, and its data for a merge.
fn take_over(old: &mut Resource, mut new: Resource, behavior: Behavior) -> Result<()> {
    let join = |old: Option<&Node>, parent: &mut Node, key| {
        let own = parent.remove(key);
        let joined = Node::strings(
            [old, own.as_ref()]
                .into_iter()
                .flatten()
                .flat_map(Node::entries),
        );
        if joined.is_empty() && key != "annotations" {
            Ok(())
        } else {
            parent.set(key, joined)
        }
    };
    if behavior == Behavior::Merge {
        for key in ["data", "binaryData"] {
            join(old.node.get(key), &mut new.node, key)?;
        }
    }
    let metadata = new.metadata()?;
    for key in ["labels", "annotations"] {
        join(old.node.at(&["metadata", key]), metadata, key)?;
    }
    metadata.set("name", Node::string(old.id().name))?;
    match old.id().namespace {
        "" => drop(metadata.remove("namespace")),
        namespace => metadata.set("namespace", Node::string(namespace))?,
    }
    old.node = new.node;
    old.needs_hash &= new.needs_hash;
    Ok(())
}

/// A ServiceAccount that stands for one of Google Cloud.
fn workload_identity(fields: &Fields) -> Result<Node> {
    if fields.text("cloud")? != "gke" {
        return Err(fields.wrong("cloud", "gke"));
    }
    let address = fields.inner("serviceAccount", |it| {
        Ok(format!(
            "{}@{}.iam.gserviceaccount.com",
            it.text("name")?,
            it.text("projectId")?
        ))
    })?;
    fields.inner("kubernetesService", |it| {
        let mut metadata = json!({"name": it.text("name")?, "annotations": {"iam.gke.io/gcp-service-account": address}});
        let namespace = it.text("namespace")?;
        if !namespace.is_empty() {
            metadata["namespace"] = namespace.into();
        }
        Ok(Node::from_json(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})))
    })
}
