//! What the tests share. Start with [`Project::on_cluster`] or [`Project::offline`].

mod api;
mod project;
mod registry;
mod run;
mod trackers;

use std::time::{Duration, Instant};

pub(crate) use api::Api;
pub(crate) use project::Project;
pub(crate) use registry::Registry;
pub(crate) use run::{Run, assert_says, named};
pub(crate) use trackers::serve_trackers;

pub(crate) fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: {value}\n")
}

pub(crate) fn namespace(name: &str) -> String {
    format!("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {name}\n")
}

/// `app` is its selector, which cannot change.
pub(crate) fn deployment(name: &str, app: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\nspec:
  selector:\n    matchLabels: {{app: {app}}}
  template:\n    metadata:\n      labels: {{app: {app}}}
    spec:\n      containers:\n      - {{name: app, image: 'app:1', env: [{{name: A, value: a}}]}}\n"
    )
}

pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
