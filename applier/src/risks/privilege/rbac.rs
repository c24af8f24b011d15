//! Finds what a role or a binding grants that its subjects did not have.
//!
//! Charts rename, split and merge roles, so one object cannot be judged alone. A new rule is flagged
//! on its role, and a new subject on its binding, each only if it adds to what the old release gave.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::{ObjectId, kinds};
use serde_json::Value;

use super::rules::{Grant, beyond, worded};
use crate::risks::{ACCOUNT, RBAC, items, listed, quoted, text};

const AGGREGATE_TO: &str = "rbac.authorization.k8s.io/aggregate-to-";

/// A user, group or service account: its kind, namespace and name.
type Subject<'a> = [&'a str; 3];
/// The namespace that a role is bound in. `None` is the whole cluster.
type Scope<'a> = Option<&'a str>;

/// The roles and bindings of one release.
#[derive(Default)]
pub(crate) struct Access<'a> {
    roles: BTreeMap<&'a ObjectId, &'a Value>,
    /// The service accounts that it renders.
    accounts: BTreeSet<Subject<'a>>,
    holders: BTreeMap<ObjectId, BTreeSet<(Scope<'a>, Subject<'a>)>>,
    held: BTreeMap<Subject<'a>, Vec<(Scope<'a>, ObjectId)>>,
}

impl<'a> Access<'a> {
    /// Objects of other kinds are passed over.
    pub(crate) fn of(objects: impl Iterator<Item = (&'a ObjectId, &'a Value)>) -> Self {
        let mut access = Self::default();
        for (id, object) in objects {
            if id.kind.pair() == ACCOUNT {
                let namespace = id.namespace.as_deref().unwrap_or_default();
                access.accounts.insert([ACCOUNT.1, namespace, &id.name]);
            }
            if id.kind.group != RBAC {
                continue;
            }
            if !id.kind.kind.ends_with("Binding") {
                access.roles.insert(id, object);
                continue;
            }
            let (role, scope) = (role_of(id, object), id.namespace.as_deref());
            for subject in subjects(id, object) {
                access
                    .holders
                    .entry(role.clone())
                    .or_default()
                    .insert((scope, subject));
                access
                    .held
                    .entry(subject)
                    .or_default()
                    .push((scope, role.clone()));
            }
        }
        access
    }

    /// Lets each service account that `new` renames count as having had what the old one had. The
    /// sign of a rename is that one account goes, and one comes whose name holds it or is held by it.
    pub(crate) fn follow_renames(&mut self, new: &Self) {
        let gone = Vec::from_iter(self.accounts.difference(&new.accounts).copied());
        for account @ [_, namespace, name] in &new.accounts - &self.accounts {
            let is_former = |it: &&Subject| {
                it[1] == namespace && (name.contains(it[2]) || it[2].contains(name))
            };
            let held = gone
                .iter()
                .find(is_former)
                .and_then(|it| self.held.get(it))
                .cloned();
            self.held
                .entry(account)
                .or_default()
                .extend(held.into_iter().flatten());
        }
    }

    fn role(&self, id: &ObjectId) -> &'a Value {
        self.roles.get(id).copied().unwrap_or(&Value::Null)
    }

    fn roles_of(&self, subject: Subject<'a>, scope: Scope) -> impl Iterator<Item = &ObjectId> {
        let held = self.held.get(&subject).into_iter().flatten();
        held.filter(move |it| it.0.is_none() || it.0 == scope)
            .map(|it| &it.1)
    }

    fn gives(&self, subject: Subject<'a>, scope: Scope, grant: &Grant) -> bool {
        self.roles_of(subject, scope)
            .any(|role| match self.roles.get(role) {
                Some(role) => grant.is_covered_by(&role["rules"]),
                None => is_cluster_admin(role),
            })
    }
}

pub(crate) fn of_write<'a>(
    id: &'a ObjectId,
    object: &'a Value,
    [old, new]: [&Access<'a>; 2],
) -> Vec<String> {
    match id.kind.pair() {
        (RBAC, "Role" | "ClusterRole") => {
            let lines = [
                of_rules(id, object, [old, new]),
                of_aggregation(old.role(id), object),
            ];
            lines.into_iter().flatten().collect()
        }
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => {
            Vec::from_iter(of_binding(id, object, [old, new]))
        }
        _ => Vec::new(),
    }
}

fn of_rules<'a>(id: &ObjectId, role: &Value, [old, new]: [&Access<'a>; 2]) -> Option<String> {
    let mut grants = beyond(&role["rules"], &old.role(id)["rules"]);
    let holders = new.holders.get(id);
    if let Some(holders) = holders {
        grants.retain(|grant| {
            !holders
                .iter()
                .all(|(scope, who)| old.gives(*who, *scope, grant))
        });
    } else if !old.roles.contains_key(id) && !grants.is_empty() {
        // Nothing here binds it, so all that can be seen is whether it is an old role renamed.
        let is_former = |(other, body): (&&ObjectId, &&Value)| {
            !new.roles.contains_key(other)
                && other.namespace == id.namespace
                && aggregates(role).all(|it| aggregates(body).any(|other| other == it))
                && grants
                    .iter()
                    .all(|grant| grant.is_covered_by(&body["rules"]))
        };
        if old.roles.iter().any(is_former) {
            return None;
        }
    }
    let grants = worded(&grants)?;
    let scopes = BTreeSet::from_iter(holders.into_iter().flatten().map(|it| it.0));
    let reach = match (&id.namespace, listed(aggregates(role).map(quoted))) {
        (Some(namespace), _) => format!("in namespace {namespace}"),
        _ if scopes.contains(&None) => "cluster-wide".to_owned(),
        (None, Some(roles)) => format!("to whoever has the role {roles}"),
        (None, None) => match listed(scopes.into_iter().flatten()) {
            Some(namespaces) => format!("in namespace {namespaces}"),
            None => "cluster-wide or wherever it is bound".to_owned(),
        },
    };
    Some(format!("grants {grants}, {reach}"))
}

/// The roles that Kubernetes adds this one's rules to.
fn aggregates(role: &Value) -> impl Iterator<Item = &str> {
    let labels = role["metadata"]["labels"].as_object().into_iter().flatten();
    labels
        .filter(|it| it.1 == "true")
        .filter_map(|it| it.0.strip_prefix(AGGREGATE_TO))
}

fn of_aggregation(before: &Value, after: &Value) -> Option<String> {
    let [old, new] =
        [before, after].map(|it| items(&it["aggregationRule"]["clusterRoleSelectors"]));
    if new
        .into_iter()
        .any(|selector| !old.clone().any(|it| it == selector))
    {
        return Some(
            "grants the rules of every ClusterRole that its new `aggregationRule` selects"
                .to_owned(),
        );
    }
    // A new role's own line says whom it reaches.
    let joined = aggregates(after)
        .filter(|it| !before.is_null() && aggregates(before).all(|old| old != *it));
    Some(format!(
        "grants its rules to whoever has the role {}",
        listed(joined.map(quoted))?
    ))
}

fn of_binding<'a>(
    id: &'a ObjectId,
    binding: &'a Value,
    [old, new]: [&Access<'a>; 2],
) -> Option<String> {
    let (role, scope) = (role_of(id, binding), id.namespace.as_deref());
    let had_it = |who| {
        old.roles_of(who, scope)
            .any(|it| *it == role || is_cluster_admin(it))
    };
    let mut newcomers = Vec::from_iter(subjects(id, binding).filter(|who| !had_it(*who)));
    if newcomers.is_empty() {
        return None;
    }
    let rules = &new.role(&role)["rules"];
    let what = if rules.is_array() {
        // What the role itself gains is on the role's own line.
        let mut grants = beyond(rules, &Value::Null);
        grants.retain(|grant| grant.is_covered_by(&old.role(&role)["rules"]));
        newcomers.retain(|who| !grants.iter().all(|grant| old.gives(*who, scope, grant)));
        grants.retain(|grant| !newcomers.iter().all(|who| old.gives(*who, scope, grant)));
        worded(&grants)?
    } else {
        format!("the {} {}", role.kind.kind, quoted(&role.name))
    };
    let whom = listed(
        newcomers
            .into_iter()
            .map(|[kind, namespace, name]| match namespace {
                "" => format!("{kind} {name}"),
                _ => format!("{kind} {namespace}/{name}"),
            }),
    )?;
    let reach = scope.map_or("cluster-wide".to_owned(), |it| format!("in namespace {it}"));
    Some(format!("grants {what} to {whom}, {reach}"))
}

fn is_cluster_admin(role: &ObjectId) -> bool {
    role.namespace.is_none() && role.name == "cluster-admin"
}

fn role_of(id: &ObjectId, binding: &Value) -> ObjectId {
    let (kind, name) = (
        text(&binding["roleRef"]["kind"]),
        text(&binding["roleRef"]["name"]),
    );
    kinds::kind((RBAC, kind)).object(id.namespace.as_deref().filter(|_| kind == "Role"), name)
}

fn subjects<'a>(id: &'a ObjectId, binding: &'a Value) -> impl Iterator<Item = Subject<'a>> {
    items(&binding["subjects"]).map(|subject| {
        let namespace = match (text(&subject["kind"]), text(&subject["namespace"])) {
            ("ServiceAccount", "") => id.namespace.as_deref().unwrap_or_default(),
            ("ServiceAccount", namespace) => namespace,
            _ => "",
        };
        [text(&subject["kind"]), namespace, text(&subject["name"])]
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::risks::yaml;

    fn role(name: &str, verbs: &str) -> (ObjectId, Value) {
        let rules = format!("rules: [{{apiGroups: [''], resources: [secrets], verbs: [{verbs}]}}]");
        (
            kinds::kind((RBAC, "ClusterRole")).object(None, name),
            yaml(&rules),
        )
    }

    fn binding(scope: Scope, role: &str, user: &str) -> (ObjectId, Value) {
        let kind = scope.map_or("ClusterRoleBinding", |_| "RoleBinding");
        let body = format!(
            "{{roleRef: {{kind: ClusterRole, name: {role}}}, subjects: [{{kind: User, name: {user}}}]}}"
        );
        (kinds::kind((RBAC, kind)).object(scope, role), yaml(&body))
    }

    #[test]
    fn a_renamed_service_account_gains_nothing() {
        let release = |name: &str| {
            let mut bound = binding(None, "a", name);
            bound.1["subjects"][0] = yaml(&format!(
                "{{kind: ServiceAccount, namespace: shop, name: {name}}}"
            ));
            [
                role("a", "get"),
                (kinds::kind(ACCOUNT).object(Some("shop"), name), Value::Null),
                bound,
            ]
        };
        for (name, is_flagged) in [("shop-manager", false), ("stranger", true)] {
            let (before, after) = (release("manager"), release(name));
            let [mut old, new] =
                [&before, &after].map(|all| Access::of(all.iter().map(|it| (&it.0, &it.1))));
            old.follow_renames(&new);
            let (id, body) = &after[2];
            assert_eq!(
                of_write(id, body, [&old, &new]).len(),
                usize::from(is_flagged)
            );
        }
    }

    #[test]
    fn only_what_a_subject_did_not_have_is_flagged_and_only_once() {
        let reader = || vec![role("a", "get"), binding(None, "a", "ci")];
        let mut viewed = role("a", "get");
        viewed.1["metadata"]["labels"][format!("{AGGREGATE_TO}view")] = "true".into();
        for (before, after, expected) in [
            (
                reader(),
                vec![role("a", "get, list"), binding(None, "a", "ci")],
                "grants `list` on secrets, cluster-wide",
            ),
            (
                vec![],
                vec![role("a", "get"), binding(Some("shop"), "a", "ci")],
                "grants `get` on secrets, in namespace shop",
            ),
            (
                reader(),
                vec![role("a", "get"), binding(None, "a", "dev")],
                "grants `get` on secrets to User dev, cluster-wide",
            ),
            (
                vec![role("a", "get"), binding(Some("shop"), "a", "ci")],
                reader(),
                "grants `get` on secrets to User ci, cluster-wide",
            ),
            (
                vec![],
                vec![binding(None, "cluster-admin", "ci")],
                "grants the ClusterRole `cluster-admin` to User ci, cluster-wide",
            ),
            (
                vec![role("a", "get")],
                vec![viewed],
                "grants its rules to whoever has the role `view`",
            ),
            (
                reader(),
                vec![role("b", "get"), binding(None, "b", "ci")],
                "",
            ),
            (
                reader(),
                vec![role("a", "get"), binding(Some("shop"), "a", "ci")],
                "",
            ),
            (vec![role("a", "get")], vec![role("b", "get")], ""),
            (vec![binding(None, "cluster-admin", "ci")], reader(), ""),
        ] {
            let [old, new] =
                [&before, &after].map(|all| Access::of(all.iter().map(|it| (&it.0, &it.1))));
            let lines = after
                .iter()
                .flat_map(|(id, body)| of_write(id, body, [&old, &new]));
            assert_eq!(Vec::from_iter(lines).join(" | "), expected);
        }
    }
}
