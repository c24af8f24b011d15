//! Refuses what the operator's webhook would refuse, and any write beside a running operator.
//!
//! The webhook sees only the live resource, so an edited file passes none of its checks. These are
//! preconditions and not errors of the load, so that a refused release can still be planned.

use secateur_crds::EngineSpec;
use serde_json::Value;

use super::MultiClusterEngine;
use super::catalog::{ENGINE, GUARDS};
use super::live::LiveSettings;
use super::version::Version;
use crate::reader::ClusterReader;
use crate::{Error, Precondition};

/// The operator is paused, and the document describes the install that the cluster has.
pub(super) fn before_apply(
    mce: &MultiClusterEngine,
    reader: Option<&ClusterReader>,
    live: Option<&LiveSettings>,
) -> Result<Vec<Precondition>, Error> {
    let mut guards = vec![is_paused(mce.name()), is_only_engine(mce.name())];
    if let Some(spec) = live.and_then(|live| live.spec.as_ref()) {
        guards.extend(moved_namespaces(mce, spec).map(Precondition::failed));
    }
    // A hub may have thousands of clusters, so they are listed only if the local one is missing.
    let (clusters, local) = (&GUARDS.managed_cluster, mce.local_cluster_name());
    if let Some(reader) = reader
        && reader.get(&clusters.named(local))?.is_none()
    {
        let refusal = format!(
            "and is the local cluster, so spec.localClusterName cannot become {local}; \
             write its name there, or detach it first"
        );
        guards.push(Precondition::none_of(
            clusters.all(),
            is_local,
            local,
            refusal,
        ));
    }
    Ok(guards)
}

/// The operator is paused, and nothing is left that the components still serve.
pub(super) fn before_delete(name: &str) -> Precondition {
    let refusal =
        || format!("so MultiClusterEngine {name} cannot be deleted; delete all of that kind first");
    let in_use = GUARDS.in_use.iter();
    let in_use = in_use.map(|kind| Precondition::none_of(kind.all(), |_| true, "", refusal()));
    let clusters = Precondition::none_of(
        GUARDS.managed_cluster.all(),
        |cluster| !is_local(cluster),
        "",
        format!(
            "so MultiClusterEngine {name} cannot be deleted; detach all but the local cluster first"
        ),
    );
    let parts = [is_paused(name), clusters].into_iter().chain(in_use);
    Precondition::all(parts.collect())
}

impl Precondition {
    /// That the MultiClusterEngine of this name is paused, if there is one.
    pub fn operator_is_paused(name: &str) -> Self {
        is_paused(name)
    }
}

/// Why this release cannot have these components enabled.
pub(super) fn of_choice(
    spec: &EngineSpec,
    switches: &[&String],
    release: Option<Version>,
) -> Vec<String> {
    let is_on = |name: &str| {
        switches.iter().any(|switch| *switch == name)
            || spec.enabled_components().any(|it| it.name == name)
    };
    let on = |names: &[String]| {
        let on = names.iter().map(String::as_str).filter(|name| is_on(name));
        Vec::from_iter(on).join(", ")
    };
    let (exclusive, mut refusals) = (&GUARDS.exclusive, Vec::new());
    let (these, those) = (on(&exclusive.these), on(&exclusive.those));
    if exclusive.since.is_reached_by(release) && !these.is_empty() && !those.is_empty() {
        refusals.push(format!(
            "from release {} on, {those} cannot be enabled together with {these}; \
             set `enabled: false` for one group in spec.overrides.components",
            exclusive.since
        ));
    }
    for (name, since) in &GUARDS.retired {
        if since.is_reached_by(release) && is_on(name) {
            refusals.push(format!(
                "from release {since} on, {name} cannot be enabled; \
                 set `enabled: false` for it in spec.overrides.components"
            ));
        }
    }
    refusals
}

/// Nothing is left that a disabled component still serves.
pub(super) fn of_disabled(spec: &EngineSpec) -> impl Iterator<Item = Precondition> {
    GUARDS.in_use.iter().filter_map(|kind| {
        let component = spec.component(kind.component.as_ref()?)?;
        let refusal = format!(
            "so {} cannot be disabled; delete all of that kind first",
            component.name
        );
        let is_removed = !component.enabled() && !component.externally_managed();
        is_removed.then(|| Precondition::none_of(kind.all(), |_| true, "", refusal))
    })
}

fn is_paused(name: &str) -> Precondition {
    let pause = &ENGINE.annotations.pause;
    let refusal = format!(
        "the operator of MultiClusterEngine {name} is not paused, and would undo this run; \
         run `kubectl annotate multiclusterengine {name} {}=true --overwrite`",
        pause[0]
    );
    Precondition::annotated(ENGINE.resource("", name), pause.clone(), refusal)
}

/// One in hosted mode installs its components on another cluster.
fn is_only_engine(name: &str) -> Precondition {
    let is_standalone = |engine: &Value| {
        let mut keys = ENGINE.annotations.deployment_mode.iter();
        keys.all(|key| engine["metadata"]["annotations"][key] != "Hosted")
    };
    let refusal = format!("and a cluster can have only one; use its name in place of {name}");
    Precondition::none_of(ENGINE.resource("", ""), is_standalone, name, refusal)
}

fn is_local(cluster: &Value) -> bool {
    cluster["metadata"]["labels"][&GUARDS.local_cluster_label] == "true"
}

fn moved_namespaces(mce: &MultiClusterEngine, live: &Value) -> impl Iterator<Item = String> {
    let (target, infrastructure) = (
        live["targetNamespace"].as_str().filter(|it| !it.is_empty()),
        live["overrides"]["infrastructureCustomNamespace"].as_str(),
    );
    let fields = [
        (
            "targetNamespace",
            target.unwrap_or(&ENGINE.default_namespace),
            mce.namespace(),
        ),
        (
            "overrides.infrastructureCustomNamespace",
            infrastructure.unwrap_or_default(),
            &mce.spec.overrides.infrastructure_custom_namespace,
        ),
    ];
    let moved = fields.into_iter().filter(|(_, was, is)| was != is);
    moved.map(|(field, was, is)| {
        format!(
            "spec.{field} cannot change from \"{was}\" to \"{is}\"; \
             write what the MultiClusterEngine on the cluster has"
        )
    })
}
