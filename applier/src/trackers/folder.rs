//! Decides whether a component takes all that a tracker takes from a folder.

use secateur_crds::{ChartRef, Component};
use serde_json::Value;

/// The folder of a Kustomization, or of one source of an Application.
pub(super) struct Folder<'a> {
    pub(super) path: &'a str,
    /// The Kustomize components that add objects to it.
    parts: &'a Value,
    /// An Application's choice among its files.
    directory: &'a Value,
    is_recursive: bool,
}

impl<'a> Folder<'a> {
    pub(super) fn of_kustomization(spec: &'a Value) -> Self {
        Self {
            path: spec["path"].as_str().unwrap_or_default(),
            parts: &spec["components"],
            directory: &Value::Null,
            is_recursive: true,
        }
    }

    pub(super) fn of_source(source: &'a Value) -> Self {
        Self {
            path: source["path"].as_str().unwrap_or_default(),
            parts: &source["kustomize"]["components"],
            directory: &source["directory"],
            is_recursive: source["directory"]["recurse"] == true,
        }
    }

    /// A component's path starts at its Engine's file, and a tracker's at the root of a repository.
    /// Every Engine can call its own folder `.`, so there the component must have the tracker's name.
    pub(super) fn is_built_by(&self, component: &Component, tracker: &str) -> bool {
        let Some(ChartRef::Location(own)) = &component.chart else {
            return false;
        };
        let own = steps(own);
        own == steps(self.path)
            && (!own.is_empty() || component.name == tracker)
            && self.has_its_parts_in(component)
            && !self.is_narrowed_by(component)
    }

    fn has_its_parts_in(&self, component: &Component) -> bool {
        let own = component
            .kustomize
            .as_ref()
            .and_then(|it| it.get("components"));
        let own = paths(own.unwrap_or(&Value::Null));
        paths(self.parts).iter().all(|it| own.contains(it))
    }

    fn is_narrowed_by(&self, component: &Component) -> bool {
        let count = |key: &str| {
            usize::from(
                self.directory[key]
                    .as_str()
                    .is_some_and(|it| !it.is_empty()),
            )
        };
        component.files.as_ref().is_some_and(|files| {
            (files.recurse == Some(false) && self.is_recursive)
                || (!files.include.is_empty() && count("include") == 0)
                || files.exclude.len() > count("exclude")
        })
    }
}

fn paths(list: &Value) -> Vec<Vec<&str>> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(Value::as_str).map(steps).collect()
}

fn steps(path: &str) -> Vec<&str> {
    let steps = path.split('/').filter(|it| !matches!(*it, "" | "."));
    steps.skip_while(|it| *it == "..").collect()
}
