//! Holds an Application to the restrictions of its AppProject.
//!
//! Those about its sources and its destination are checked here. Those about its objects become the
//! component's `allow`. One that secateur cannot honour is an error.

use secateur_crds::{Allow, Values};
use secateur_renderer::Wildcard;
use serde::Deserialize;

use super::application::{Application, Destination, Metadata, is_blank};
use crate::Error;

/// Who may use Argo CD's own API, and what its pages show.
const IDLE: [&str; 3] = ["description", "roles", "orphanedResources"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Project {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    source_repos: Vec<String>,
    source_namespaces: Vec<String>,
    destinations: Vec<Destination>,
    cluster_resource_whitelist: Vec<Objects>,
    cluster_resource_blacklist: Vec<Objects>,
    namespace_resource_whitelist: Option<Vec<Objects>>,
    namespace_resource_blacklist: Vec<Objects>,
    sync_windows: Vec<Window>,
    #[serde(flatten)]
    other: Values,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Objects {
    group: String,
    kind: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Window {
    applications: Vec<String>,
    namespaces: Vec<String>,
    clusters: Vec<String>,
    and_operator: bool,
}

/// Whether a pattern, which `!` may negate, matches.
fn matches(pattern: &str, text: &str) -> Result<bool, Error> {
    let denied = pattern.strip_prefix('!');
    Ok(Wildcard::of_text(denied.unwrap_or(pattern))?.matches(text) != denied.is_some())
}

impl Window {
    fn covers(&self, application: &Application) -> Result<bool, Error> {
        let own_cluster = [Destination::OWN_SERVER, Destination::OWN_NAME];
        let mut verdicts = Vec::new();
        for (patterns, texts) in [
            (
                &self.applications,
                &[application.metadata.name.as_str()][..],
            ),
            (
                &self.namespaces,
                &[application.spec.destination.namespace.as_str()],
            ),
            (&self.clusters, &own_cluster),
        ] {
            let mut is_named = false;
            for text in texts {
                is_named |= Wildcard::permits(patterns, text)?;
            }
            verdicts.extend((!patterns.is_empty()).then_some(is_named));
        }
        Ok(verdicts.contains(&true) && !(self.and_operator && verdicts.contains(&false)))
    }
}

/// `None` if the lists leave nothing out.
fn patterns(allowed: Option<&[Objects]>, denied: &[Objects]) -> Option<Vec<String>> {
    const ALL: &str = "*/*/*";
    let pattern = |it: &Objects| {
        let name = if it.name.is_empty() { "*" } else { &it.name };
        format!("{}/{}/{name}", it.group, it.kind)
    };
    let mut patterns = allowed.map_or(vec![ALL.to_owned()], |it| it.iter().map(pattern).collect());
    patterns.extend(denied.iter().map(|it| format!("!{}", pattern(it))));
    (!denied.is_empty() || !patterns.iter().any(|it| it == ALL)).then_some(patterns)
}

impl Project {
    /// What an Application for Argo CD's own cluster may render, if there are bounds to that.
    pub(super) fn admit(
        &self,
        application: &Application,
        urls: &[String],
    ) -> Result<Option<Allow>, Error> {
        let (spec, name) = (&self.spec, &self.metadata.name);
        let refuse = |why: String| Err(Error::Invalid(format!("its AppProject {name} {why}")));
        let mut other = spec.other.iter();
        if let Some((field, _)) = other.find(|it| !IDLE.contains(&it.0.as_str()) && !is_blank(it.1))
        {
            return refuse(format!(
                "sets `{field}`, a restriction that secateur cannot honour"
            ));
        }
        for window in &spec.sync_windows {
            if window.covers(application)? {
                return refuse(
                    "has a sync window for it (`syncWindows`), which secateur cannot honour"
                        .to_owned(),
                );
            }
        }
        let homes = [&self.metadata.namespace, &application.metadata.namespace];
        if homes.iter().all(|it| !it.is_empty())
            && homes[0] != homes[1]
            && !Wildcard::permits(&spec.source_namespaces, homes[1])?
        {
            return refuse(format!(
                "takes no Application from the namespace {} (`sourceNamespaces`)",
                homes[1]
            ));
        }
        for (index, url) in urls.iter().enumerate() {
            if !self.permits_source(url)? {
                // The URL may hold a password.
                return refuse(format!(
                    "does not permit the repository of source {} (`sourceRepos`)",
                    index + 1
                ));
            }
        }
        let (namespaces, namespace) = (self.namespaces()?, &application.spec.destination.namespace);
        if !Wildcard::permits(&namespaces, namespace)? {
            return refuse(format!(
                "does not permit the namespace `{namespace}` (`destinations`)"
            ));
        }
        let mut allow = Allow::default();
        let is_open = namespaces.iter().any(|it| it == "*")
            && !namespaces.iter().any(|it| it.starts_with('!'));
        allow.namespaces = (!is_open).then_some(namespaces);
        allow.namespaced = patterns(
            spec.namespace_resource_whitelist.as_deref(),
            &spec.namespace_resource_blacklist,
        );
        allow.cluster_scoped = patterns(
            Some(&spec.cluster_resource_whitelist),
            &spec.cluster_resource_blacklist,
        );
        Ok((allow != Allow::default()).then_some(allow))
    }

    /// A pattern that denies one repository permits all others.
    fn permits_source(&self, url: &str) -> Result<bool, Error> {
        let plain = |url: &str| {
            let url = url.trim().to_lowercase();
            url.trim_start_matches("ssh://")
                .trim_end_matches(".git")
                .to_owned()
        };
        let mut is_permitted = false;
        for pattern in &self.spec.source_repos {
            let denied = pattern.strip_prefix('!');
            let is_named = pattern == "*"
                || Wildcard::of_path(&plain(denied.unwrap_or(pattern)))?.matches(&plain(url));
            if is_named && denied.is_some() {
                return Ok(false);
            }
            is_permitted |= is_named || denied.is_some();
        }
        Ok(is_permitted)
    }

    /// The patterns for namespaces on Argo CD's own cluster.
    fn namespaces(&self) -> Result<Vec<String>, Error> {
        let mut patterns = Vec::new();
        for Destination {
            server,
            name,
            namespace,
        } in &self.spec.destinations
        {
            if matches(server, Destination::OWN_SERVER)? || matches(name, Destination::OWN_NAME)? {
                patterns.extend(namespace.starts_with('!').then(|| "*".to_owned()));
                patterns.push(namespace.clone());
            } else if server.starts_with('!') || name.starts_with('!') {
                patterns.push(format!("!{}", namespace.trim_start_matches('!')));
            }
        }
        Ok(patterns)
    }
}
