//! Reads a file or folder of Argo CD Applications and ApplicationSets as an Engine.
//!
//! Each source of an Application becomes a component with `lifecycle: Argo`. `roots` finds the first
//! resources, `set` makes the Applications of a set, and `sources` and `policy` translate one
//! Application. What that renders may hold further ones, which are followed here. Argo CD's own
//! resources are no part of the result. docs/argo-cd.md lists what is honoured.

mod application;
mod directory;
mod generators;
mod helm;
mod kustomize;
mod order;
mod patterns;
mod policy;
mod project;
mod remarks;
mod repositories;
mod roots;
mod set;
mod sources;
mod templating;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use secateur_crds::{Component, PruneMode};
use secateur_inventory::{hex, sha256};
use secateur_renderer::Manifest;
use serde_json::Value;

use super::translation::{Context, Translation, as_name};
use crate::{Error, parallel};
use application::{Application, is_argos, typed};
use order::{Group, wave_of};
use project::Project;
use remarks::Remarks;
use repositories::Repositories;
use set::ApplicationSet;
use sources::Translated;

const DEEPEST: usize = 16;
const MOST_APPLICATIONS: usize = 5000;

/// The kind, namespace and name of one of Argo CD's resources.
type Key = [String; 3];

pub(super) fn translate(context: &Context<'_>) -> Result<Translation, Error> {
    let (mut roots, notes) = roots::read(context)?;
    let namespace = |it: &Manifest| {
        it.object["metadata"]["namespace"]
            .as_str()
            .map(str::to_owned)
    };
    let argos_home = roots
        .iter()
        .find_map(namespace)
        .unwrap_or("argocd".to_owned());
    let home = match context.outer.target_namespace.as_str() {
        "" => &argos_home,
        outer => outer,
    };
    let repositories = Repositories { context, home };
    let mut walk = Walk::through(&repositories, &argos_home, &roots)?;
    // A file that only starts things off gives way to what its own Application renders for it.
    if !walk.superseded.is_empty() {
        for root in &mut roots {
            if let Some(rendered) = walk.superseded.remove(&key_of(&root.object, &argos_home)) {
                *root = rendered;
            }
        }
        walk = Walk::through(&repositories, &argos_home, &roots)?;
        for (key, again) in std::mem::take(&mut walk.superseded) {
            walk.add_twice_defined(&key, &again.source);
        }
    }
    let mut translation = walk.finish();
    translation.spec.target_namespace = home.to_owned();
    translation.notes.extend(notes);
    Ok(translation)
}

fn key_of(object: &Value, default_namespace: &str) -> Key {
    let metadata = &object["metadata"];
    let namespace = metadata["namespace"].as_str().filter(|it| !it.is_empty());
    let (kind, name) = (object["kind"].as_str(), metadata["name"].as_str());
    [kind, namespace.or(Some(default_namespace)), name].map(|it| it.unwrap_or_default().to_owned())
}

/// The state of the search through Applications and those that they render.
struct Walk<'a> {
    repositories: &'a Repositories<'a>,
    /// The namespace of most of Argo CD's resources, which names need not mention.
    argos_home: &'a str,
    /// The `spec` of each resource that has been met, and whether PATH itself holds it.
    seen: BTreeMap<Key, (Value, bool)>,
    /// Resources of PATH that an Application renders in another way.
    superseded: BTreeMap<Key, Manifest>,
    projects: BTreeMap<String, Result<Project, Arc<Error>>>,
    found: Vec<Found>,
    names: BTreeSet<String>,
    remarks: Remarks,
    translation: Translation,
}

/// An Application that has been translated.
struct Found {
    application: Application,
    urls: Vec<String>,
    /// Indexes into the spec's components.
    components: Vec<usize>,
    /// The index of the Application that renders it.
    parent: Option<usize>,
    restriction: Option<String>,
}

/// An Application that is yet to be translated.
struct Pending {
    application: Application,
    origin: String,
    /// The index of the resource that it came from, and its step among that resource's Applications.
    place: (usize, i64),
}

impl<'a> Walk<'a> {
    fn through(
        repositories: &'a Repositories<'a>,
        argos_home: &'a str,
        roots: &[Manifest],
    ) -> Result<Self, Error> {
        let mut walk = Self {
            repositories,
            argos_home,
            seen: BTreeMap::new(),
            superseded: BTreeMap::new(),
            projects: BTreeMap::new(),
            found: Vec::new(),
            names: BTreeSet::new(),
            remarks: Remarks::default(),
            translation: Translation::default(),
        };
        let groups = walk.visit(roots, None, 0)?;
        order::link(&groups, &mut walk.translation.spec.components);
        Ok(walk)
    }

    /// Translates resources that one Application renders, or that PATH holds. Each gives a group.
    fn visit(
        &mut self,
        resources: &[Manifest],
        parent: Option<usize>,
        depth: usize,
    ) -> Result<Vec<Group>, Error> {
        let mut pending = Vec::new();
        for (index, resource) in resources.iter().enumerate() {
            self.expand(resource, index, parent, &mut pending);
            if depth > DEEPEST || self.found.len() + pending.len() > MOST_APPLICATIONS {
                return Err(Error::Invalid(format!(
                    "{} passes the limit of {MOST_APPLICATIONS} Applications, nested {DEEPEST} deep",
                    resource.source
                )));
            }
        }
        let repositories = self.repositories;
        let translated = parallel::map(&pending, |it| {
            sources::translate(&it.application, repositories)
        });
        let mut steps = BTreeMap::<usize, Vec<Group>>::new();
        for (pending, translated) in pending.into_iter().zip(translated) {
            let (index, step) = pending.place;
            let members = self.add(pending, translated, parent, depth)?;
            steps
                .entry(index)
                .or_default()
                .push(Group::at(step, members));
        }
        let group = |(index, steps): (usize, Vec<Group>)| {
            let members = order::link(&steps, &mut self.translation.spec.components);
            Group::at(wave_of(&resources[index].object), members)
        };
        Ok(steps.into_iter().map(group).collect())
    }

    /// Adds the Applications that a resource stands for to `pending`, unless they are known already.
    fn expand(
        &mut self,
        resource: &Manifest,
        index: usize,
        parent: Option<usize>,
        pending: &mut Vec<Pending>,
    ) {
        let outer = parent.map(|it| &*self.found[it].application.spec.destination.namespace);
        let default_namespace = outer.filter(|it| !it.is_empty()).unwrap_or(self.argos_home);
        let key = key_of(&resource.object, default_namespace);
        let ([kind, namespace, name], mut object) = (&key, resource.object.clone());
        if object["metadata"].is_object() {
            object["metadata"]["namespace"] = namespace.as_str().into();
        }
        if parent.is_some()
            && object["metadata"]["annotations"]["argocd.argoproj.io/hook"] == "Skip"
        {
            return self.remarks.add(name, "marked Skip, and so left out");
        }
        if !self.is_new(&key, &resource.source, &object, parent.is_none()) {
            return;
        }
        let origin = format!("{kind} {name}, in {}", resource.source);
        let mut push = |application, step| {
            let (origin, place) = (origin.clone(), (index, step));
            pending.push(Pending {
                application,
                origin,
                place,
            });
        };
        let expanded = match kind.as_str() {
            "AppProject" => {
                let project = typed(object).map_err(|it| Arc::new(within(&origin, it)));
                return drop(self.projects.insert(name.clone(), project));
            }
            "Application" => typed(object).map(|application| push(application, 0)),
            _ => typed(object).and_then(|set: ApplicationSet| {
                set.unread()
                    .iter()
                    .for_each(|field| self.remarks.add_unread(name, field));
                for (application, step) in set.applications(self.repositories)? {
                    let metadata = &application.metadata;
                    let key =
                        ["Application", &metadata.namespace, &metadata.name].map(str::to_owned);
                    if self
                        .seen
                        .insert(key.clone(), (Value::Null, false))
                        .is_some()
                    {
                        self.add_twice_defined(&key, &origin);
                    } else {
                        push(application, step);
                    }
                }
                Ok(())
            }),
        };
        if let Err(error) = expanded {
            self.add_unknown(&key, within(&origin, error));
        }
    }

    fn is_new(&mut self, key: &Key, source: &str, object: &Value, is_root: bool) -> bool {
        match self.seen.get(key) {
            None => {
                return self
                    .seen
                    .insert(key.clone(), (object["spec"].clone(), is_root))
                    .is_none();
            }
            Some((spec, _)) if *spec == object["spec"] => {}
            Some((_, true)) if !is_root => {
                let (source, object) = (source.to_owned(), object.clone());
                self.superseded
                    .insert(key.clone(), Manifest { source, object });
            }
            Some(_) => self.add_twice_defined(key, source),
        }
        false
    }

    fn add_twice_defined(&mut self, key: &Key, source: &str) {
        let [kind, _, name] = key;
        let problem = format!(
            "{kind} {name} is defined twice, the second time by {source}; rename one, or give a PATH that has only one"
        );
        self.add_unknown(
            &[kind.clone(), key[1].clone(), format!("{name}-again")],
            Error::Invalid(problem),
        );
    }

    /// A component stands for whatever the resource would have installed, so that nothing is pruned.
    fn add_unknown(&mut self, [_, namespace, name]: &Key, error: Error) {
        let name = self.name(namespace, name);
        self.translation.unknown.insert(name.clone(), error.into());
        let component = Component {
            name,
            ..Component::default()
        };
        self.translation.spec.components.push(component);
    }

    /// A name that no other component has.
    fn name(&mut self, namespace: &str, wish: &str) -> String {
        let wish = if namespace == self.argos_home {
            wish.to_owned()
        } else {
            format!("{namespace}-{wish}")
        };
        let mut name = as_name(&wish);
        while !self.names.insert(name.clone()) {
            name = as_name(&format!("{wish}-{}", hex(&sha256([&wish, &name])[..3])));
        }
        name
    }

    /// Adds an Application and all below it, and gives their components.
    fn add(
        &mut self,
        pending: Pending,
        translated: Translated,
        parent: Option<usize>,
        depth: usize,
    ) -> Result<Vec<usize>, Error> {
        let Pending {
            application,
            origin,
            ..
        } = pending;
        let (metadata, mut children, mut waves) = (&application.metadata, Vec::new(), Vec::new());
        let mut components = Vec::new();
        self.remarks.extend(translated.remarks);
        for mut part in translated.parts {
            let (own, found): (Vec<_>, Vec<_>) =
                (part.manifests.iter().flatten()).partition(|it| !is_argos(&it.object));
            children.extend(found.iter().copied().cloned());
            if !found.is_empty() && own.is_empty() {
                continue;
            }
            if part.manifests.as_ref().is_some_and(Vec::is_empty) {
                self.guard_against_emptiness(&application);
            }
            let name = self.name(
                &metadata.namespace,
                &format!("{}{}", metadata.name, part.suffix),
            );
            let component = &mut part.component;
            component
                .omit
                .extend((!found.is_empty()).then(sources::argos_kinds));
            component.release_name.take_if(|it| *it == name);
            component.name.clone_from(&name);
            let translation = &mut self.translation;
            if let Some(error) = part.error {
                translation
                    .unknown
                    .insert(name.clone(), within(&origin, error).into());
            }
            translation.comments.insert(name, vec![origin.clone()]);
            components.push(translation.spec.components.len());
            waves.extend(own.iter().map(|it| wave_of(&it.object)));
            translation.spec.components.push(part.component);
        }
        self.found.push(Found {
            application,
            urls: translated.urls,
            components: components.clone(),
            parent,
            restriction: translated.restriction,
        });
        if children.is_empty() {
            return Ok(components);
        }
        let mut groups = self.visit(&children, Some(self.found.len() - 1), depth + 1)?;
        groups.push(Group::spanning(&waves, components));
        Ok(order::link(&groups, &mut self.translation.spec.components))
    }

    /// An app of apps that suddenly renders nothing takes all its components out of the Engine, where
    /// the hold on a component that renders nothing would not see it.
    fn guard_against_emptiness(&mut self, application: &Application) {
        let (metadata, spec) = (&application.metadata, &application.spec);
        let may_be_empty = spec
            .sync_policy
            .automated
            .as_ref()
            .is_some_and(|it| it.allow_empty);
        if !may_be_empty && [&metadata.namespace, ""].contains(&&*spec.destination.namespace) {
            self.translation.spec.prune.get_or_insert_default().mode = Some(PruneMode::Approve);
            let remark = "renders nothing, and may have held other Applications, so every delete waits for approval";
            self.remarks.add(&metadata.name, remark);
        }
    }

    /// Applies the restrictions, which are known only once every AppProject has been found.
    fn finish(mut self) -> Translation {
        let cluster = |it: &Found| it.application.spec.destination.cluster().to_owned();
        let installing = self.found.iter().filter(|it| !it.components.is_empty());
        let has_one_cluster = BTreeSet::from_iter(installing.map(cluster)).len() == 1;
        let mut found = std::mem::take(&mut self.found);
        for index in 0..found.len() {
            let inherited = found[index]
                .parent
                .and_then(|it| found[it].restriction.clone());
            let it = &mut found[index];
            let (name, destination) = (
                &it.application.metadata.name,
                &it.application.spec.destination,
            );
            let (allow, restriction) = match self.admit(it) {
                Ok(allow) => (allow, it.restriction.take()),
                Err(why) => (None, Some(why.to_string())),
            };
            it.restriction = restriction
                .map(|why| format!("Application {name}: {why}"))
                .or(inherited);
            for &index in &it.components {
                let component = &mut self.translation.spec.components[index];
                component.allow.clone_from(&allow);
                let (name, Some(why)) = (component.name.clone(), it.restriction.clone()) else {
                    continue;
                };
                // The objects of several clusters would clash in one preview.
                if has_one_cluster || destination.is_own_cluster() {
                    self.translation.restricted.insert(name, why);
                } else {
                    self.translation
                        .unknown
                        .insert(name, Error::Refused(why).into());
                }
            }
        }
        self.translation.notes = self.remarks.into_notes();
        self.translation
    }

    fn admit(&mut self, found: &Found) -> Result<Option<secateur_crds::Allow>, Error> {
        let (application, spec) = (&found.application, &found.application.spec);
        if !spec.destination.is_own_cluster() {
            return Err(Error::Refused(format!(
                "its destination is the cluster `{}`, and an Engine installs only on the one that it is given",
                spec.destination.cluster()
            )));
        }
        let project = Some(spec.project.as_str())
            .filter(|it| !it.is_empty())
            .unwrap_or("default");
        match self.projects.get(project) {
            Some(Ok(project)) => project.admit(application, &found.urls),
            Some(Err(error)) => Err(Error::Earlier(error.clone())),
            None if project == "default" => Ok(None),
            None => {
                let remark = format!(
                    "the AppProject {} is not among these files, so its restrictions are not checked",
                    spec.project
                );
                self.remarks.add(&application.metadata.name, &remark);
                Ok(None)
            }
        }
    }
}

/// Says where a mistake is. An error of another class keeps it, so that it is tried again.
fn within(origin: &str, error: Error) -> Error {
    match error {
        Error::Invalid(_) | Error::Chart(_) => Error::Invalid(format!("{origin}: {error}")),
        other => other,
    }
}
