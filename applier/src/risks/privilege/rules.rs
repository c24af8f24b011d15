//! Splits RBAC rules into single grants, so that rules can be compared however they are grouped.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::risks::{items, listed, quoted, texts};

/// A rule's lists multiply, so a short one can stand for more grants than there is time to check.
const MOST_GRANTS: usize = 20_000;
const MOST_CLAUSES: usize = 3;
const USUAL_VERBS: [&str; 7] = [
    "create", "delete", "get", "list", "patch", "update", "watch",
];

/// One verb on one resource, or on one URL.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Grant<'a> {
    /// `None` for a URL.
    group: Option<&'a str>,
    resource: &'a str,
    /// `None` for every object of the resource.
    name: Option<&'a str>,
    verb: &'a str,
    /// Stands for the grants past [`MOST_GRANTS`], which no rule is taken to cover.
    is_overflow: bool,
}

/// The grants of the rules in `new` that those in `old` do not cover.
pub(super) fn beyond<'a>(new: &'a Value, old: &Value) -> Vec<Grant<'a>> {
    let changed = items(new).filter(|rule| !items(old).any(|it| it == *rule));
    let mut grants = Vec::from_iter(changed.flat_map(grants).take(MOST_GRANTS + 1));
    if let Some(last) = grants.get_mut(MOST_GRANTS) {
        last.is_overflow = true;
    }
    grants.retain(|grant| !grant.is_covered_by(old));
    grants
}

fn grants(rule: &Value) -> impl Iterator<Item = Grant<'_>> {
    let resources = texts(&rule["apiGroups"])
        .flat_map(|group| texts(&rule["resources"]).map(move |resource| (Some(group), resource)));
    let urls = texts(&rule["nonResourceURLs"]).map(|url| (None, url));
    // Without a verb there is no grant, and no reason to walk through all the pairs.
    let pairs = if texts(&rule["verbs"]).next().is_some() {
        usize::MAX
    } else {
        0
    };
    resources
        .chain(urls)
        .take(pairs)
        .flat_map(move |(group, resource)| {
            let names = &rule["resourceNames"];
            let names = texts(names)
                .map(Some)
                .chain(texts(names).next().is_none().then_some(None));
            names.flat_map(move |name| {
                texts(&rule["verbs"]).map(move |verb| Grant {
                    group,
                    resource,
                    name,
                    verb,
                    is_overflow: false,
                })
            })
        })
}

impl Grant<'_> {
    pub(super) fn is_covered_by(&self, rules: &Value) -> bool {
        !self.is_overflow && items(rules).any(|rule| self.is_allowed_by(rule))
    }

    fn is_allowed_by(&self, rule: &Value) -> bool {
        let has = |list: &str, word: &str| texts(&rule[list]).any(|it| it == "*" || it == word);
        let Some(group) = self.group else {
            let covers = |url: &str| {
                url == self.resource
                    || url
                        .strip_suffix('*')
                        .is_some_and(|it| self.resource.starts_with(it))
            };
            return has("verbs", self.verb) && texts(&rule["nonResourceURLs"]).any(covers);
        };
        let of_any_resource = |(_, part)| has("resources", &format!("*/{part}"));
        let mut names = texts(&rule["resourceNames"]).peekable();
        (has("resources", self.resource)
            || self.resource.split_once('/').is_some_and(of_any_resource))
            && has("apiGroups", group)
            && has("verbs", self.verb)
            && (names.peek().is_none() || names.any(|name| Some(name) == self.name))
    }

    /// Whether it is a known way to more rights than it names.
    fn escalates(&self) -> bool {
        matches!(self.verb, "bind" | "escalate" | "impersonate")
            || matches!(
                self.resource,
                "*" | "secrets"
                    | "pods/exec"
                    | "nodes/proxy"
                    | "serviceaccounts/token"
                    | "clusterroles"
                    | "clusterrolebindings"
                    | "mutatingwebhookconfigurations"
            )
    }

    fn target(&self) -> String {
        match (self.resource, self.group) {
            ("*", Some("*")) => "everything".to_owned(),
            ("*", Some("")) => "everything in the core group".to_owned(),
            ("*", Some(group)) => format!("everything in {group}"),
            (resource, None | Some("")) => resource.to_owned(),
            (resource, Some(group)) => match resource.split_once('/') {
                Some((resource, part)) => format!("{resource}.{group}/{part}"),
                None => format!("{resource}.{group}"),
            },
        }
    }
}

/// Such as "`get`, `list` on secrets and pods; `create` on events". What escalates comes first,
/// since a long list is cut.
pub(super) fn worded(grants: &[Grant]) -> Option<String> {
    let mut targets = BTreeMap::<_, (bool, BTreeSet<_>, BTreeSet<_>)>::new();
    for grant in grants {
        let (escalates, verbs, names) = targets
            .entry((grant.target(), grant.name.is_some()))
            .or_default();
        *escalates |= grant.escalates();
        verbs.insert(grant.verb);
        names.extend(grant.name);
    }
    let mut clauses = BTreeMap::<_, Vec<_>>::new();
    for ((target, _), (escalates, verbs, names)) in targets {
        let target = match Vec::from_iter(names)[..] {
            [] => target,
            [name] => format!("{target} named {name}"),
            ref names => format!("{} named {target}", names.len()),
        };
        clauses.entry(verbs).or_default().push((!escalates, target));
    }
    clauses.values_mut().for_each(|targets| targets.sort());
    let mut clauses = Vec::from_iter(clauses);
    clauses.sort_by_key(|(verbs, targets)| (targets[0].0, usize::MAX - verbs.len()));
    let rest = clauses.split_off(clauses.len().min(MOST_CLAUSES));
    let clause = |(verbs, targets): (BTreeSet<&str>, Vec<(bool, String)>)| {
        let usual = verbs.iter().filter(|it| **it != "deletecollection");
        let verbs = if usual.eq(&USUAL_VERBS) {
            "full access".to_owned()
        } else {
            Vec::from_iter(verbs.into_iter().map(quoted)).join(", ")
        };
        Some(format!(
            "{verbs} on {}",
            listed(targets.into_iter().map(|it| it.1))?
        ))
    };
    let mut clauses = Vec::from_iter(clauses.into_iter().filter_map(clause));
    let more: usize = rest.iter().map(|(_, targets)| targets.len()).sum();
    clauses.extend((more > 0).then(|| format!("other verbs on {more} more")));
    (!clauses.is_empty()).then(|| clauses.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::risks::yaml;

    #[test]
    fn a_grant_is_new_only_if_no_old_rule_covers_it() {
        let rule = |resources: &str, verbs: &str| {
            format!("{{apiGroups: [''], resources: [{resources}], verbs: [{verbs}]}}")
        };
        let named =
            "{apiGroups: [''], resources: [secrets], resourceNames: [a], verbs: [get]}".to_owned();
        let url = |url: &str| format!("{{nonResourceURLs: ['{url}'], verbs: [get]}}");
        for (old, new, expected) in [
            (
                rule("secrets", "get"),
                rule("secrets", "get, list"),
                "`list` on secrets",
            ),
            (
                rule("secrets", "get"),
                rule("secrets", "'*'"),
                "`*` on secrets",
            ),
            (
                String::new(),
                rule("pods, secrets", "get"),
                "`get` on secrets and pods",
            ),
            (
                rule("pods", "get"),
                rule("pods/log", "get"),
                "`get` on pods/log",
            ),
            (named.clone(), rule("secrets", "get"), "`get` on secrets"),
            (url("/metrics"), url("/metrics/*"), "`get` on /metrics/*"),
            (rule("secrets", "get"), named, ""),
            (rule("secrets", "'*'"), rule("secrets", "get"), ""),
            (rule("'*/scale'", "get"), rule("pods/scale", "get"), ""),
            (url("/metrics/*"), url("/metrics/slis"), ""),
            (
                rule("pods, secrets", "get"),
                format!("{}, {}", rule("secrets", "get"), rule("pods", "get")),
                "",
            ),
        ] {
            let [old, new] = [old, new].map(|rules| yaml(&format!("[{rules}]")));
            assert_eq!(
                worded(&beyond(&new, &old)).unwrap_or_default(),
                expected,
                "{new}"
            );
        }
    }

    #[test]
    fn a_rule_with_too_many_grants_to_check_counts_as_more() {
        let words = Vec::from_iter((0..1000).map(|it| it.to_string()));
        let rule = |verbs: &[String]| serde_json::json!([{"apiGroups": words, "resources": words, "verbs": verbs}]);
        assert_eq!(beyond(&rule(&words), &rule(&words[..999])).len(), 21);
    }
}
