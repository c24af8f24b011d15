//! Works out what a release's snapshot is to hold.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeSet;

use secateur_cluster::{Finder, Redactor};
use secateur_inventory::{ObjectId, kinds};
use secateur_release::{Desired, Object, Particulars, Release, RenderedComponent};
use secateur_renderer::Manifest;
use serde_json::{Value, json};

use super::{Contents, StoredComponent, StoredManifest};
use crate::fields::hidden;

/// A manifest of this run, or one that is carried over from an earlier snapshot.
pub(crate) type Packable<'a> = Cow<'a, Value>;

/// `carried` are the components that the run sets aside, as an earlier snapshot has them. With
/// them, each snapshot describes the whole engine. `has_hidden_fields` says whether a component is
/// worth searching for secret values.
pub(crate) fn contents<'a>(
    release: &Release,
    desired: &'a Desired,
    carried: Vec<StoredComponent<Packable<'a>>>,
    redactor: &Redactor,
    has_hidden_fields: impl Fn(&str) -> bool,
) -> Contents<Packable<'a>> {
    let stored = |object: &'a Object| StoredManifest {
        key: object.id.key(),
        hash: object.hash.clone(),
        source: object.source.clone(),
        object: Cow::Borrowed(&object.body),
    };
    let dormant = |manifest: &'a Manifest| StoredManifest {
        key: String::new(),
        hash: String::new(),
        source: manifest.source.clone(),
        object: Cow::Borrowed(&manifest.object),
    };
    let finder = LazyCell::new(|| redactor.finder());
    let components = desired.components.iter().map(|component| {
        let (chart, version) = release.chart_of(component.name());
        let mut settings = component.settings.clone();
        settings.values.clear();
        let mut particulars = particulars(component);
        if has_hidden_fields(component.name()) || !component.dormant.is_empty() {
            particulars.secrets = secrets(desired, component, &finder);
        }
        StoredComponent {
            name: component.name().to_owned(),
            chart: chart.to_owned(),
            version: version.to_owned(),
            settings: json!(settings),
            manifests: desired.manifests_of(component).map(stored).collect(),
            hooks: component.hooks.iter().map(stored).collect(),
            dormant: component.dormant.iter().map(dormant).collect(),
            particulars: Some(particulars),
        }
    });
    let mut spec = release.engine.spec.clone();
    let declared = std::mem::take(&mut spec.components);
    spec.values.clear();
    // What `--only` left out is carried over, or else was not installed.
    let is_out_of_scope = |name: &str| {
        let mut aside = release.set_aside.iter();
        aside.any(|it| it.name == name && !it.suspend()) && carried.iter().any(|it| it.name == name)
    };
    let left_alone = declared
        .into_iter()
        .filter(|it| it.externally_managed() && !is_out_of_scope(&it.name));
    Contents {
        spec: json!(spec),
        left_alone: left_alone.map(|it| it.name).collect(),
        components: components.chain(carried).collect(),
    }
}

fn particulars(component: &RenderedComponent) -> Particulars {
    let (mut particulars, facts) = (Particulars::default(), &component.facts);
    particulars.input_digest.clone_from(&facts.input_digest);
    particulars.seeded = facts.seeded.unwrap_or(component.used_seed);
    particulars.drawn_from.clone_from(&facts.drawn_from);
    particulars.source_replicas = facts.source_replicas;
    particulars.install_only = Some(component.install_only.keys().map(ObjectId::key).collect());
    particulars
}

/// Only what the manifests hold anyway. A value that no template used stays in its own Secret,
/// which may be on another cluster.
fn secrets(desired: &Desired, component: &RenderedComponent, finder: &Finder) -> BTreeSet<String> {
    let objects = desired.manifests_of(component).chain(&component.hooks);
    let bodies = objects.map(|object| &object.body);
    let bodies = bodies.chain(component.dormant.iter().map(|it| &it.object));
    let bodies = bodies.filter(|it| secateur_release::kind_of(it).pair() != kinds::SECRET);
    hidden::texts(bodies, |value| finder.finds(value))
}
