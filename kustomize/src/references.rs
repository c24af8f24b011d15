//! Brings up to date each field that names an object which has since been renamed or moved.
//!
//! This runs once, when all objects have their final names. One old name may belong to several
//! objects, as when two overlays use one base; the namespace, and then the prefixes and suffixes,
//! tell which is meant.

use foldhash::{HashMap, HashSet};

use crate::budget::Budget;
use crate::config::Config;
use crate::error::Result;
use crate::field_spec::Types;
use crate::node::{Node, Text};
use crate::resource::{NO_NAMESPACE, Resource};
use crate::set::Set;

pub(crate) fn follow(set: &mut Set, config: &Config, budget: &Budget) -> Result<()> {
    if set.all().iter().all(|it| it.past_ids().next().is_none()) {
        return Ok(());
    }
    let references = config.references(budget)?;
    let before = set.all().to_vec();
    let known = Known::of(&before);
    let mut by_type = HashMap::default();
    for (referrer, target) in before.iter().zip(set.all_mut()) {
        let id = referrer.first_id();
        let fields = by_type
            .entry((id.group, id.version, id.kind))
            .or_insert_with(|| {
                let all = references
                    .iter()
                    .flat_map(|it| it.from.iter().map(move |spec| (&it.to, spec)));
                Vec::from_iter(all.filter(|(_, spec)| spec.types.include(&id)))
            });
        budget.steps(fields.len() * 4)?;
        let reach = subjects_namespaces(referrer);
        for (to, spec) in fields {
            let role = referrer
                .node
                .get("roleRef")
                .filter(|_| spec.path.ends_with(&["roleRef".into(), "name".into()]));
            let role = role.map(|it| Types {
                group: it.text("apiGroup").to_owned(),
                version: String::new(),
                kind: it.text("kind").to_owned(),
            });
            let search = Search {
                known: &known,
                referrer,
                reach: &reach,
                to,
                role,
                budget,
            };
            let followed = spec.visit(&mut target.node, None, &mut |field| search.update(field));
            followed.map_err(|error| error.within(referrer.id()))?;
        }
    }
    Ok(())
}

struct Known<'a> {
    by_old_name: HashMap<&'a str, Vec<&'a Resource>>,
    /// For each namespace that objects started in, one object for each that they are in now.
    by_first_scope: HashMap<&'a str, Vec<&'a Resource>>,
}

impl<'a> Known<'a> {
    fn of(resources: &'a [Resource]) -> Self {
        let mut known = Self {
            by_old_name: HashMap::default(),
            by_first_scope: HashMap::default(),
        };
        let mut moves = HashSet::default();
        for resource in resources {
            for id in resource.past_ids() {
                let named = known.by_old_name.entry(id.name).or_default();
                if !named
                    .last()
                    .is_some_and(|last| std::ptr::eq(*last, resource))
                {
                    named.push(resource);
                }
            }
            let first = resource.first_id().scope();
            if moves.insert((first, resource.id().namespace)) {
                known
                    .by_first_scope
                    .entry(first)
                    .or_default()
                    .push(resource);
            }
        }
        known
    }
}

/// A RoleBinding may name accounts in other namespaces than its own.
fn subjects_namespaces(referrer: &Resource) -> HashSet<&str> {
    let subjects = referrer
        .node
        .get("subjects")
        .filter(|_| referrer.id().kind == "RoleBinding");
    let subjects = subjects.into_iter().flat_map(Node::items);
    let accounts = subjects.filter(|it| it.text("kind") == "ServiceAccount");
    accounts
        .filter_map(|it| Some(it.get("namespace")?.written()))
        .collect()
}

/// The search for what one field of one object names.
struct Search<'a> {
    known: &'a Known<'a>,
    referrer: &'a Resource,
    reach: &'a HashSet<&'a str>,
    to: &'a Types,
    /// What a binding's `roleRef` says that it names.
    role: Option<Types>,
    budget: &'a Budget,
}

impl Search<'_> {
    /// The field is a name, a map with a name and perhaps a namespace, or a list of either.
    fn update(&self, field: &mut Node) -> Result<()> {
        if let Some(items) = field.items_mut() {
            return items.iter_mut().try_for_each(|item| self.update(item));
        }
        if field.is_null() {
            return Ok(());
        }
        if !field.is_map() {
            if let Some(found) = self.find(field.written(), None)?
                && found.id().name != field.written()
            {
                field.assign(Node::string(found.id().name));
            }
            return Ok(());
        }
        let name = field
            .get("name")
            .ok_or("it names another object, but has no `name`")?;
        if let Some(found) = self.find(name.written(), field.get("namespace").map(Node::written))? {
            field.set("name", Node::string(found.id().name))?;
            if !found.id().namespace.is_empty() {
                field.set("namespace", Node::string(found.id().namespace))?;
            }
        }
        Ok(())
    }

    fn is_in_reach(&self, other: &Resource) -> bool {
        let (own, other) = (self.referrer.id(), other.id());
        own.is_cluster_scoped
            || other.is_cluster_scoped
            || own.scope() == other.scope()
            || other.kind == "ServiceAccount" && self.reach.contains(other.namespace)
    }

    fn find(&self, name: &str, namespace: Option<&str>) -> Result<Option<&Resource>> {
        let Some(named) = self.known.by_old_name.get(name) else {
            return Ok(None);
        };
        self.budget.steps(named.len() * 4)?;
        let was = |it: &Resource, types: &Types| it.past_ids().any(|id| types.include(&id));
        let mut found = named.clone();
        found.retain(|it| {
            self.is_in_reach(it)
                && was(it, self.to)
                && self.role.as_ref().is_none_or(|role| was(it, role))
        });
        if let Some(namespace) = namespace {
            // It means the namespace that the object started in, if any object did.
            let mut started = self
                .known
                .by_first_scope
                .get(namespace)
                .into_iter()
                .flatten();
            let is_old =
                started.any(|it| self.is_in_reach(it) || self.reach.contains(it.id().namespace));
            let scope =
                |it: &Resource| if is_old { it.first_id() } else { it.id() }.scope() == namespace;
            found.retain(|it| namespace != NO_NAMESPACE && scope(it));
        }
        for lets_none_pass in [true, false] {
            if found.len() > 1 {
                found.retain(|it| {
                    end_alike(&it.prefixes, &self.referrer.prefixes, lets_none_pass)
                        && end_alike(&it.suffixes, &self.referrer.suffixes, lets_none_pass)
                });
            }
        }
        let differ = |pair: &&[&Resource]| {
            let (one, other) = (pair[0].id(), pair[1].id());
            one.name != other.name || namespace.is_some() && one.namespace != other.namespace
        };
        if let Some([one, other]) = found.windows(2).find(differ) {
            let (one, other) = (one.id(), other.id());
            return Err(
                format!("`{name}` could mean {one} or {other}; give them different names").into(),
            );
        }
        Ok(found.first().copied())
    }
}

/// Whether the same overlays, counted from the outermost, gave these prefixes or suffixes.
fn end_alike(one: &[Text], other: &[Text], lets_none_pass: bool) -> bool {
    if one.is_empty() != other.is_empty() {
        return lets_none_pass;
    }
    one.ends_with(other) || other.ends_with(one)
}
