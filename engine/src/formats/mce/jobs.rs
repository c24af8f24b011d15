//! Adds the objects that the operator's code makes outside charts to their components.
//!
//! The catalog lists these jobs, and `jobs/` has their templates. They are rendered here, with the
//! component's final values, and join its package as plain manifests whose source is
//! `operator/NAME`. So they are planned, recorded and pruned like any other object, and can still
//! be told from a chart's. Past releases get none, since a bridge must never list them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use secateur_crds::{EngineSpec, Values};
use secateur_renderer::{Capabilities, Chart, Context, Files, Package, manifest_files};
use secateur_source::{Kind, Tree};
use serde_json::{Value, json};

use super::catalog::{Catalog, Job};
use super::live::LiveSettings;
use super::version::Version;
use super::{MultiClusterEngine, images, patches};
use crate::Error;

const TEMPLATES: [(&str, &str); 8] = [
    ("cluster-manager", include_str!("jobs/cluster-manager.yaml")),
    ("hive-config", include_str!("jobs/hive-config.yaml")),
    (
        "hypershift-addon",
        include_str!("jobs/hypershift-addon.yaml"),
    ),
    ("local-cluster", include_str!("jobs/local-cluster.yaml")),
    (
        "maestro-namespace",
        include_str!("jobs/maestro-namespace.yaml"),
    ),
    ("moved-to-engine", include_str!("jobs/moved-to-engine.yaml")),
    ("tls-profile", include_str!("jobs/tls-profile.yaml")),
    (
        "trusted-ca-bundle",
        include_str!("jobs/trusted-ca-bundle.yaml"),
    ),
];
const HELPERS: &str = include_str!("jobs/_helpers.tpl");
const ABOUT: &str = "{apiVersion: v2, name: operator, version: 1.0.0}";

/// What the jobs need to know besides their component's values.
pub(super) struct Jobs {
    catalog: &'static Catalog,
    pub(super) version: Option<Version>,
    /// The switches without a chart that are on.
    pub(super) switches: Vec<&'static String>,
    externally_managed: Vec<String>,
    has_own_tolerations: bool,
    api_server: Option<Value>,
}

impl Jobs {
    pub(super) fn new(
        mce: &MultiClusterEngine,
        version: Option<Version>,
        live: Option<&LiveSettings>,
    ) -> Self {
        Self {
            catalog: mce.catalog,
            version,
            switches: mce.switches().collect(),
            externally_managed: mce.externally_managed.clone(),
            has_own_tolerations: !mce.spec.tolerations.is_empty(),
            // With no cluster, OpenShift's defaults are assumed.
            api_server: live.map_or(Some(json!({})), |live| live.api_server.clone()),
        }
    }

    /// Returns the keys of the images that the objects need and that nobody gave.
    pub(super) fn add(
        &self,
        tree: &Tree,
        spec: &EngineSpec,
        packages: &mut BTreeMap<String, Package>,
    ) -> Result<BTreeSet<String>, Error> {
        let mut missing = BTreeSet::new();
        let is_due = |job: &&Job| job.since.is_none_or(|it| it.is_reached_by(self.version));
        for job in self.catalog.jobs.iter().filter(is_due) {
            let is_on = job.switches.iter().all(|it| self.switches.contains(&it));
            let external = (job.switches.iter()).find(|it| self.externally_managed.contains(it));
            let package = packages.get_mut(&job.component);
            let Some(package) = package.filter(|_| is_on || external.is_some()) else {
                continue;
            };
            let mut values = package.values.clone();
            values.insert("operator".to_owned(), self.values(spec));
            let files = files(job, tree)?;
            let placeholders = images::fill(&files, &mut values);
            let mut objects = render(job, files, values, &package.secrets)?;
            // To omit someone else's object would prune it, if an earlier run recorded it.
            if let Some(switch) = external {
                for object in &mut objects {
                    let reason = format!("{switch} is externally managed");
                    object["metadata"]["annotations"][patches::SKIP] = reason.into();
                }
            }
            let list = json!({"kind": "List", "items": objects}).to_string();
            // A template may name an image in a branch that it did not take.
            let is_used = |key: &String| list.contains(&images::placeholder(key));
            missing.extend(placeholders.into_iter().filter(is_used));
            (package.crds).insert(format!("operator/{}", job.name), list.into());
        }
        Ok(missing)
    }

    /// The note that names what only a running operator does.
    pub(super) fn left_undone(&self, spec: &EngineSpec) -> String {
        let is_enabled = |name: &String| spec.enabled_components().any(|it| it.name == *name);
        let jobs = self.catalog.jobs_left_undone.iter();
        let jobs = jobs.filter(|job| job.component.as_ref().is_none_or(is_enabled));
        let jobs = Vec::from_iter(jobs.map(|job| job.what.as_str()));
        format!("Only a running operator looks after: {}.", jobs.join("; "))
    }

    /// `.Values.operator` in the templates.
    fn values(&self, spec: &EngineSpec) -> Value {
        let enabled = Vec::from_iter(spec.enabled_components().map(|it| &it.name));
        json!({
            "version": self.version.map(|version| version.to_string()),
            "enabled": enabled,
            "hasOwnTolerations": self.has_own_tolerations,
            "apiServer": self.api_server,
            "moved": self.catalog.moved(self.version),
        })
    }
}

/// A chart of the job's template, or the plain manifests of its folder.
fn files(job: &Job, tree: &Tree) -> Result<Files, Error> {
    match &job.folder {
        Some(folder) if tree.kind(folder)? == Kind::Folder => {
            Ok(manifest_files(&tree.label(folder), tree.files(folder)?)?)
        }
        Some(_) => Ok(Files::new()),
        None => {
            let own = TEMPLATES.into_iter().filter(|(name, _)| *name == job.name);
            let own = own.map(|(name, text)| (format!("templates/{name}.yaml"), text.into()));
            let shared = [("Chart.yaml", ABOUT), ("templates/_helpers.tpl", HELPERS)];
            let shared = shared.map(|(path, text)| (path.to_owned(), text.into()));
            Ok(own.chain(shared).collect())
        }
    }
}

fn render(
    job: &Job,
    files: Files,
    values: Values,
    secrets: &[String],
) -> Result<Vec<Value>, Error> {
    let package = Package {
        chart: Chart::from_files(&format!("operator/{}", job.name), files)?,
        values,
        crds: Files::new(),
        secrets: secrets.to_vec(),
    };
    // The templates read nothing but their values.
    let context = Context {
        release_name: &job.component,
        namespace: "",
        revision: 1,
        is_upgrade: false,
        capabilities: &Capabilities::default(),
        lookup: None,
        now: SystemTime::UNIX_EPOCH,
        seed: [0; 32],
    };
    let manifests = package.render(&context)?.manifests;
    Ok(manifests.into_iter().map(|it| it.object).collect())
}
