//! Finds the Kustomizations, HelmReleases and Applications that track what a run adopts.
//!
//! The search starts at the marks on the live objects, and goes on to whatever deploys those trackers
//! in turn, since that could start them again. A run that adopts nothing makes no request here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use secateur_cluster::{Client, Discovery, Failure, Form, Resource, Selector, Served};
use secateur_inventory::{GroupKind, HASH_ANNOTATION, Metadata, ObjectId, kinds};
use secateur_release::{Desired, Object, Release};

use super::helm::{self, HelmRelease};
use super::tracked::normalise;
use super::{Observed, Origin, Stored, Tracked, objects};
use crate::error::{Error, Fault, Result};
use crate::trackers::marks::{self, Mark};
use crate::trackers::{APPLICATION, HELM_RELEASE, Tracker};

/// All that a run knows of the trackers that it takes objects from.
#[derive(Debug, Default)]
pub(crate) struct Trackers {
    pub(crate) sources: BTreeMap<ObjectId, Source>,
    /// The rendered objects that have marks which their manifests lack.
    pub(crate) marked: BTreeMap<ObjectId, Marked>,
    /// What has to be stopped first, parents before their children, each with the command.
    pub(crate) obstacles: Vec<String>,
    /// The trackers that marks name, and that this cluster does not have.
    pub(crate) missing: BTreeSet<String>,
    /// The Helm release of each HelmRelease.
    helm: BTreeMap<ObjectId, HelmRelease>,
    /// Something was concluded from a kind not being served.
    pub(crate) trusts_discovery: bool,
}

/// A tracker that the run takes objects from.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) tracker: Arc<Tracker>,
    /// The components that take them. There is at least one.
    pub(crate) components: BTreeSet<String>,
    /// See [`Tracker::is_replaced_by`].
    pub(crate) is_replaced: bool,
    /// See [`Tracker::threat_to`]. One object is enough to name.
    threat: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Marked {
    pub(crate) component: String,
    pub(crate) marks: BTreeSet<Mark>,
    pub(crate) tracker: Option<ObjectId>,
}

/// Which rendered objects are looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Search {
    /// Those that we have never applied. An Engine that always adopts may share an object with a
    /// tracker for good, as happens with Namespaces.
    NewObjects,
    /// Also those of ours that a tracker has marked again, as after going back to it for a while.
    AllMarked,
}

/// Reads each tracker once.
struct Reader<'a> {
    client: &'a Client,
    discovery: &'a Discovery,
    named: BTreeMap<ObjectId, Option<Arc<Tracker>>>,
    applications: Option<Result<Vec<Arc<Tracker>>, Failure>>,
    found: Trackers,
}

impl Trackers {
    pub(crate) async fn find(
        client: &Client,
        release: &Release,
        discovery: &Discovery,
        (desired, observed): (&Desired, &Observed),
        search: Search,
    ) -> Result<Self> {
        let mut reader = Reader {
            client,
            discovery,
            named: BTreeMap::new(),
            applications: None,
            found: Self::default(),
        };
        for (object, live) in adoptees(release, desired, observed, search) {
            let trackers = reader.trackers_of(&object.id, live).await?;
            reader.found.note(object, live, trackers);
        }
        // A chart may have renamed every object, and the release is still a HelmRelease's.
        for (component, id, live, named) in left_by_helm(observed) {
            if let Some(tracker) = reader.named(&named, id).await?
                && tracker.tracks(id, live)
            {
                reader.found.add(tracker, component);
            }
        }
        for parent in reader.find_obstacles().await? {
            reader.found.add_if_replaced(&parent, release, desired);
        }
        Ok(reader.found)
    }

    fn add(&mut self, tracker: Arc<Tracker>, component: &str) -> &mut Source {
        let source = self.sources.entry(tracker.id.clone()).or_insert(Source {
            tracker,
            components: BTreeSet::new(),
            is_replaced: false,
            threat: None,
        });
        source.components.insert(component.to_owned());
        source
    }

    /// A Kustomization of nothing but HelmReleases marks no rendered object. It is a source all the
    /// same if a component builds its folder, since that may have dropped something.
    fn add_if_replaced(&mut self, parent: &Arc<Tracker>, release: &Release, desired: &Desired) {
        let mut components = desired.components.iter().map(|it| &it.settings);
        if parent.entries.is_some()
            && let Some(it) =
                components.find(|it| parent.is_replaced_by(release, &[it], &|_| false))
        {
            self.add(parent.clone(), &it.name);
        }
    }

    fn note(&mut self, object: &Object, live: &Metadata, trackers: Vec<Arc<Tracker>>) {
        let mut marks = marks::on(live);
        for tracker in &trackers {
            let source = self.add(tracker.clone(), &object.component);
            if let Some(label) = tracker.shared_label(live).map(Mark::label) {
                if source.threat.is_none() && label.is_in(&object.body) {
                    source.threat = tracker.threat_to(&object.id, &label.key);
                }
                marks.insert(label);
            }
        }
        marks.retain(|mark| !mark.is_in(&object.body));
        if !marks.is_empty() {
            let marked = Marked {
                component: object.component.clone(),
                marks,
                tracker: trackers.first().map(|it| it.id.clone()),
            };
            self.marked.insert(object.id.clone(), marked);
        }
    }

    /// Gives each new component the release of its HelmRelease, which Flux may store in another
    /// namespace than Helm would. Returns whether that changes any component's past.
    pub(crate) fn reveal_helm_releases(&self, release: &Release, stored: &mut Stored) -> bool {
        let mut has_changed = false;
        for (id, helm) in &self.helm {
            let Some(source) = self.sources.get(id) else {
                continue;
            };
            let components = source.components.iter();
            for component in components.filter_map(|it| release.engine.spec.component(it)) {
                let name = &component.name;
                let known = stored.helm.get(name);
                if source
                    .tracker
                    .is_release_of(component, &release.owner.namespace)
                    && stored.records.facts(name).is_none()
                    && known.is_none_or(|it| it.stored_in != helm.stored_in)
                {
                    stored.helm.insert(name.clone(), helm.clone());
                    has_changed = true;
                }
            }
        }
        has_changed
    }

    /// The source that lists the object. If several do, the one whose marks it has.
    pub(crate) fn listing(&self, id: &ObjectId, live: &Metadata) -> Option<&Source> {
        let listing = self.sources.values().filter(|it| it.tracker.lists(id));
        listing.min_by_key(|it| !it.tracker.has_marked(id, live))
    }
}

impl Observed {
    /// Tracks and reads what `trackers` list and the release does not render.
    pub(crate) async fn inherit(
        &mut self,
        client: &Client,
        release: &Release,
        discovery: &Discovery,
        desired: &Desired,
        mut trackers: Trackers,
    ) -> Result<()> {
        let new = trackers.unrendered(release, discovery, desired, self);
        let wanted = BTreeMap::from_iter(new.iter().map(|(id, it)| (id, it.version.as_str())));
        let found = objects::find(client, &release.owner, discovery, wanted, |_| {
            Form::Metadata
        });
        self.objects.extend(found.await?);
        self.tracked.extend(new);
        self.trackers = trackers;
        Ok(())
    }
}

impl Trackers {
    /// Settles which sources the release replaces, and returns their entries that are new to the run.
    fn unrendered(
        &mut self,
        release: &Release,
        discovery: &Discovery,
        desired: &Desired,
        observed: &Observed,
    ) -> BTreeMap<ObjectId, Tracked> {
        let mut new = BTreeMap::new();
        if self.sources.is_empty() {
            return new;
        }
        let rendered = desired.components.iter().flat_map(|it| it.entries.keys());
        let rendered = BTreeSet::from_iter(rendered.chain(desired.objects.keys()));
        for source in self.sources.values_mut() {
            let names = source.components.iter();
            let components =
                Vec::from_iter(names.filter_map(|it| release.engine.spec.component(it)));
            let (tracker, is_rendered) = (&source.tracker, |id: &ObjectId| rendered.contains(id));
            source.is_replaced = tracker.is_replaced_by(release, &components, &is_rendered);
            for (id, version) in tracker.entries.iter().flatten() {
                // Nothing of a tracker that stays in use is needed, so it must not fail the run.
                let is_readable = matches!(discovery.preferably(&id.kind, version), Served::As(_));
                if !is_rendered(id)
                    && !observed.objects.contains_key(id)
                    && (is_readable || source.is_replaced)
                    && let Some(component) = source.components.first()
                {
                    let tracked = Tracked {
                        version: version.clone(),
                        component: component.clone(),
                        origin: Origin::Tracker,
                    };
                    new.entry(id.clone()).or_insert(tracked);
                }
            }
        }
        new
    }
}

/// The rendered objects that exist and may be a tracker's.
fn adoptees<'a>(
    release: &Release,
    desired: &'a Desired,
    observed: &'a Observed,
    search: Search,
) -> Vec<(&'a Object, &'a Metadata)> {
    let adoptee = |object: &'a Object| {
        let live = &observed.live(&object.id)?.metadata;
        let is_unapplied = live.annotation(HASH_ANNOTATION).is_none();
        // Hooks and create-only objects may stay unapplied for good.
        let is_due = observed.stored.records.facts(&object.component).is_none()
            || (desired.objects.contains_key(&object.id)
                && !object.is_never_updated()
                && !release.owner.owns(live));
        let is_marked = || marks::on(live).iter().any(|it| !it.is_in(&object.body));
        let is_adoptee = if is_unapplied {
            is_due || is_marked()
        } else {
            search == Search::AllMarked && is_marked()
        };
        is_adoptee.then_some((object, live))
    };
    desired.objects_and_hooks().filter_map(adoptee).collect()
}

/// The objects of adopted Helm releases that name a HelmRelease, each after its component.
fn left_by_helm(observed: &Observed) -> Vec<(&str, &ObjectId, &Metadata, ObjectId)> {
    let mut found = Vec::new();
    for (id, tracked) in &observed.tracked {
        if let Some(live) = observed.live(id).filter(|_| tracked.origin == Origin::Helm) {
            let named = marks::named_by(&live.metadata).into_iter();
            let named = named.filter(|it| it.kind.pair() == HELM_RELEASE);
            found.extend(named.map(|it| (tracked.component.as_str(), id, &live.metadata, it)));
        }
    }
    found
}

fn unreadable(what: &dyn ToString, object: &ObjectId, cause: impl Into<Error>) -> Error {
    let fault = Fault::HiddenTracker {
        what: what.to_string(),
        object: object.clone(),
        cause: cause.into(),
    };
    fault.into()
}

impl<'a> Reader<'a> {
    async fn trackers_of(&mut self, id: &ObjectId, live: &Metadata) -> Result<Vec<Arc<Tracker>>> {
        let mut found = Vec::new();
        for named in marks::named_by(live) {
            found.extend(self.named(&named, id).await?);
        }
        found.retain(|it| it.tracks(id, live));
        let applications = self.applications_of(id, live).await?;
        let name = marks::tracking_application(id, live);
        let is_known = applications.iter().any(|it| it.has_marked(id, live));
        let missing = name.filter(|_| !is_known);
        (self.found.missing).extend(missing.map(|name| format!("Application {name}")));
        found.extend(applications);
        Ok(found)
    }

    /// The kind, unless the cluster is known not to have it. `object` is why it is needed.
    fn served(&mut self, kind: &GroupKind, object: &ObjectId) -> Result<Option<&'a Resource>> {
        match self.discovery.preferably(kind, "") {
            Served::As(resource) => Ok(Some(resource)),
            Served::No => {
                self.found.trusts_discovery = true;
                Ok(None)
            }
            Served::Unreachable => {
                let (group, objects) = (kind.group.clone(), vec![object.to_string()]);
                Err(Fault::Unreachable { group, objects }.into())
            }
        }
    }

    /// Reads the tracker that a mark on `object` names.
    async fn named(&mut self, id: &ObjectId, object: &ObjectId) -> Result<Option<Arc<Tracker>>> {
        if let Some(known) = self.named.get(id) {
            return Ok(known.clone());
        }
        let live = match self.served(&id.kind, object)? {
            Some(resource) => self.client.get(resource, id, Form::Whole).await,
            None => Ok(None),
        };
        let Some(live) = live.map_err(|failure| unreadable(id, object, failure))? else {
            self.found.missing.insert(id.to_string());
            self.named.insert(id.clone(), None);
            return Ok(None);
        };
        let mut tracker = Tracker::new(id.clone(), live);
        if let Some(storage) = tracker.helm_storage() {
            let helm = helm::read(self.client, &storage, self.discovery).await;
            let what = format!("the Helm release of {id}");
            if let Some(helm) = helm.map_err(|error| unreadable(&what, object, error))? {
                tracker.entries = Some(helm.entries.clone());
                self.found.helm.insert(id.clone(), helm);
            }
        }
        let tracker = Some(self.normalised(tracker));
        self.named.insert(id.clone(), tracker.clone());
        Ok(tracker)
    }

    /// A list may give a namespace to a cluster-scoped object, which would then look unrendered.
    fn normalised(&self, mut tracker: Tracker) -> Arc<Tracker> {
        let home = tracker.id.namespace.clone().unwrap_or_default();
        let entry = |(id, version)| (normalise(id, &home, self.discovery), version);
        tracker.entries = (tracker.entries.take()).map(|it| it.into_iter().map(entry).collect());
        Arc::new(tracker)
    }

    /// Argo CD's marks do not say where an Application is, and may be a label that any chart sets, or
    /// missing. So all Applications are listed. Only for an object with no sign of Argo CD on it is a
    /// user who may not do that spared the error.
    async fn applications_of(
        &mut self,
        id: &ObjectId,
        live: &Metadata,
    ) -> Result<Vec<Arc<Tracker>>> {
        let (kind, is_needed) = (kinds::kind(APPLICATION), marks::suggests_argo(id, live));
        if !is_needed && self.discovery.versions(&kind).is_empty() {
            return Ok(Vec::new());
        }
        if self.applications.is_none()
            && let Some(resource) = self.served(&kind, id)?
        {
            self.applications = Some(self.list_applications(resource).await);
        }
        match &self.applications {
            Some(Ok(all)) => Ok(all
                .iter()
                .filter(|it| it.tracks(id, live))
                .cloned()
                .collect()),
            Some(Err(failure)) if is_needed || !failure.is_forbidden() => {
                let what = "the Applications of all namespaces";
                Err(unreadable(&what, id, failure.clone()))
            }
            _ => Ok(Vec::new()),
        }
    }

    async fn list_applications(&self, resource: &Resource) -> Result<Vec<Arc<Tracker>>, Failure> {
        let (mut all, mut label_keys) = (Vec::new(), BTreeMap::new());
        let listed = self
            .client
            .list(resource, None, &Selector::All, Form::Whole);
        for live in listed.await? {
            let home = live.body["status"]["controllerNamespace"].as_str();
            let home = home.or(live.metadata.namespace.as_deref());
            let home = home.unwrap_or_default().to_owned();
            if !label_keys.contains_key(&home) {
                label_keys.insert(home.clone(), self.label_key(&home).await?);
            }
            let mut application = Tracker::new(live.id(resource), live);
            application.label_key = label_keys.get(&home).cloned().flatten();
            all.push(self.normalised(application));
        }
        Ok(all)
    }

    /// The tracking label in Argo CD's settings. If this user may not read those, the usual labels are
    /// assumed. An object with some other label then counts as unmarked, and is never pruned.
    async fn label_key(&self, namespace: &str) -> Result<Option<String>, Failure> {
        let maps = Resource::known(("", "ConfigMap"), "configmaps");
        let id = maps.id(namespace, "argocd-cm");
        let settings = match self.client.get(&maps, &id, Form::Whole).await {
            Err(failure) if failure.is_forbidden() => None,
            settings => settings?,
        };
        let settings = settings.map(|it| it.body).unwrap_or_default();
        let key = settings["data"]["application.instanceLabelKey"].as_str();
        Ok(key.filter(|it| !it.is_empty()).map(str::to_owned))
    }

    /// Asks each source, and each generation of its parents, whether it is still at work. Returns the
    /// parents that are stopped, or have to be.
    async fn find_obstacles(&mut self) -> Result<Vec<Arc<Tracker>>> {
        let mut parents = BTreeMap::new();
        let (mut generation, mut obstacles) = (Vec::new(), Vec::new());
        for source in self.found.sources.values().rev() {
            obstacles.extend(source.threat.clone());
            obstacles.extend(source.tracker.activity(None));
            generation.push(source.tracker.clone());
        }
        let mut seen = BTreeSet::from_iter(self.found.sources.keys().cloned());
        while !generation.is_empty() {
            for child in std::mem::take(&mut generation) {
                for parent in self.trackers_of(&child.id, &child.live.metadata).await? {
                    let might_restart = parent.might_restart(&child);
                    if might_restart || parent.activity(None).is_empty() {
                        parents.insert(parent.id.clone(), parent.clone());
                    }
                    if might_restart {
                        obstacles.extend(parent.activity(Some(&child.id)));
                        if seen.insert(parent.id.clone()) {
                            generation.push(parent);
                        }
                    }
                }
            }
        }
        self.found.obstacles = eldest_first(obstacles);
        Ok(parents.into_values().collect())
    }
}

/// Reverses the lines, and leaves one for each command. A parent has a line for each of its children.
fn eldest_first(mut obstacles: Vec<String>) -> Vec<String> {
    let mut commands = BTreeSet::new();
    obstacles.reverse();
    obstacles.retain(|line| commands.insert(line.rsplit(": ").next().map(str::to_owned)));
    obstacles
}
