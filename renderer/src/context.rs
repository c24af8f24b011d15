//! What a template sees as `.`: `.Values`, `.Release`, `.Chart`, `.Files` and `.Capabilities`.
//!
//! The caller's [`Context`] supplies what the chart does not. Each chart of the tree gets a
//! [`Scope`] of its own.

mod capabilities;
mod chart;
mod files;
mod values;

use std::rc::Rc;
use std::time::SystemTime;

use secateur_gotemplate::{Map, Value};

use crate::host::{ApiSurvey, Lookup};
use crate::values::Instance;
pub use capabilities::Capabilities;
pub(crate) use values::VALUES;

/// Everything but the chart and its values that a render depends on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// `.Release.Name`.
    pub release_name: &'a str,
    /// `.Release.Namespace`.
    pub namespace: &'a str,
    /// `.Release.Revision`, which is Helm's count of releases and no revision of the source.
    pub revision: u32,
    /// `.Release.IsUpgrade`. `.Release.IsInstall` is its opposite.
    pub is_upgrade: bool,
    /// `.Capabilities`.
    pub capabilities: &'a Capabilities,
    /// Without one, `lookup` finds nothing.
    pub lookup: Option<&'a dyn Lookup>,
    /// What `now` gives.
    pub now: SystemTime,
    /// Every random string, key and certificate is derived from it.
    pub seed: [u8; 32],
}

/// `.Release`.
pub(crate) struct Release {
    name: String,
    namespace: String,
    revision: u32,
    is_upgrade: bool,
}

impl Release {
    pub(crate) fn of(context: &Context) -> Self {
        Self {
            name: context.release_name.to_owned(),
            namespace: context.namespace.to_owned(),
            revision: context.revision,
            is_upgrade: context.is_upgrade,
        }
    }
}

/// One chart of the tree, ready for its templates to run.
pub(crate) struct Scope<'a> {
    pub(crate) instance: &'a Instance<'a>,
    /// Such as `parent/charts/child`.
    pub(crate) path: String,
    /// The dot. All templates of the chart share it, so each sees what the earlier ones set.
    pub(crate) top: Map,
}

/// Parents come before their subcharts.
pub(crate) fn scopes<'a>(
    root: &'a Instance<'a>,
    values: &Map,
    release: &Release,
    capabilities: &Capabilities,
    survey: &Rc<ApiSurvey>,
) -> Vec<Scope<'a>> {
    let release = Map::from_iter([
        ("IsInstall", (!release.is_upgrade).into()),
        ("IsUpgrade", release.is_upgrade.into()),
        ("Name", release.name.as_str().into()),
        ("Namespace", release.namespace.as_str().into()),
        ("Revision", Value::Int(release.revision.into())),
        ("Service", "Helm".into()),
    ]);
    let shared = Map::from_iter([
        ("Release", release.into()),
        ("Capabilities", capabilities.to_value(survey)),
    ]);
    let mut scopes = Vec::new();
    add_scopes(root, root.name.clone(), values, &shared, &mut scopes);
    scopes
}

fn add_scopes<'a>(
    instance: &'a Instance<'a>,
    path: String,
    values: &Map,
    shared: &Map,
    scopes: &mut Vec<Scope<'a>>,
) -> Map {
    let (top, subcharts) = (shared.shallow_copy(Map::ANY), Map::new());
    top.insert("Chart", chart::describe(instance, scopes.is_empty()));
    top.insert("Files", files::of(instance.chart));
    top.insert("Values", values.as_type(&VALUES));
    top.insert("Subcharts", subcharts.clone());
    scopes.push(Scope {
        instance,
        path: path.clone(),
        top: top.clone(),
    });
    for subchart in &instance.subcharts {
        let name = subchart.name.as_str();
        let inner = values.get(name).and_then(|inner| inner.as_map().cloned());
        let (path, inner) = (format!("{path}/charts/{name}"), inner.unwrap_or_default());
        subcharts.insert(name, add_scopes(subchart, path, &inner, shared, scopes));
    }
    top
}

impl Scope<'_> {
    /// Sets `.Template` for the file that is about to run, and returns its dot.
    pub(crate) fn enter(&self, template_name: &str) -> Value {
        let template = Map::typed(&VALUES);
        template.insert("Name", template_name);
        template.insert("BasePath", format!("{}/templates", self.path));
        self.top.insert("Template", template);
        self.top.as_type(&VALUES).into()
    }
}
