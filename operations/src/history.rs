//! Reads what the snapshots tell of an engine's past and of one object's origin, and puts it into words.

use futures::future::BoxFuture;
use secateur_applier::{Cluster, Explanation, History, PastComponent, PastRelease, Plan};
use secateur_crds::Engine;
use secateur_report::text::short;

use crate::Result;

/// How many changes of charts the remarks on a release name.
const NAMED: usize = 3;

/// The releases that are stored.
pub fn releases<'a>(cluster: &'a Cluster, engine: &'a Engine) -> BoxFuture<'a, Result<History>> {
    Box::pin(async move { Ok(secateur_applier::history(cluster, engine).await?) })
}

/// What release `to` changed from release `from`, or by default from the one before it.
pub fn changes<'a>(
    cluster: &'a Cluster,
    engine: &'a Engine,
    from: Option<u32>,
    to: u32,
) -> BoxFuture<'a, Result<Plan>> {
    Box::pin(async move {
        Ok(match from {
            Some(from) => secateur_applier::changes_between(cluster, engine, from, to).await?,
            None => secateur_applier::changes_of(cluster, engine, to).await?,
        })
    })
}

/// What sets the release apart from the one `before` it.
pub fn remarks(release: &PastRelease, before: Option<&PastRelease>) -> String {
    let earlier = before.map_or(&[][..], |it| &it.components);
    let named = |all: &[PastComponent], name: &str| all.iter().find(|it| it.name == name).cloned();
    let moved = |now: &PastComponent| match named(earlier, &now.name) {
        None => Some(
            format!("+{} {}", now.name, now.version)
                .trim_end()
                .to_owned(),
        ),
        Some(then) => (then.version != now.version)
            .then(|| format!("{} {} -> {}", now.name, then.version, now.version)),
    };
    let mut charts = Vec::from_iter(release.components.iter().filter_map(moved));
    // A damaged snapshot has no components, which is not to say that all were removed.
    let is_gone = |it: &&PastComponent| {
        !release.components.is_empty() && named(&release.components, &it.name).is_none()
    };
    charts.extend(
        earlier
            .iter()
            .filter(is_gone)
            .map(|it| format!("-{}", it.name)),
    );
    let more = charts.len().saturating_sub(NAMED);
    charts.truncate(NAMED);
    charts.extend((more > 0).then(|| format!("{more} more")));
    let remarks = [
        release.rollback_to.map(|to| format!("rollback to {to}")),
        (!release.only.is_empty()).then(|| format!("only {}", release.only.join(", "))),
        (!charts.is_empty()).then(|| charts.join(", ")),
    ];
    Vec::from_iter(remarks.into_iter().flatten()).join("; ")
}

/// [`secateur_applier::why`], boxed.
pub fn why<'a>(
    cluster: &'a Cluster,
    kind: &'a str,
    name: &'a str,
    namespace: Option<&'a str>,
) -> BoxFuture<'a, Result<Vec<Explanation>>> {
    Box::pin(async move { Ok(secateur_applier::why(cluster, kind, name, namespace).await?) })
}

/// Each thing that is known of the object, after a word for what it is.
pub fn facts(it: &Explanation) -> Vec<(&'static str, String)> {
    let rendered = it.rendered.as_ref();
    let listed_by = Some(it.components.join(", ")).filter(|names| !names.is_empty());
    let chart = rendered.filter(|it| !it.chart.is_empty());
    let facts = [
        ("engine", it.engine.clone()),
        (
            "component",
            listed_by.or(rendered.map(|it| it.component.clone())),
        ),
        (
            "chart",
            chart.map(|it| format!("{} {}", it.chart, it.version)),
        ),
        ("template", rendered.map(|it| it.template.clone())),
        (
            "made by",
            rendered.map(|it| format!("release {}, revision {}", it.release, short(&it.revision))),
        ),
        (
            "dropped by",
            it.dropped_in.map(|number| format!("release {number}")),
        ),
        (
            "state",
            (!it.exists).then(|| "not on the cluster".to_owned()),
        ),
        (
            it.action.map_or("owner", |action| action.as_str()),
            it.reason.clone(),
        ),
        ("digest", it.prune_digest.clone()),
    ];
    let known = facts.into_iter();
    known
        .filter_map(|(name, fact)| Some((name, fact?)))
        .collect()
}
