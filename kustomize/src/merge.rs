//! The strategic merge of a kustomization's patches.
//!
//! Maps merge field by field, and null deletes a field. A list merges by key if the schema says so,
//! and is replaced otherwise. Kustomize also tidies the parts of an object that the patch does not
//! mention: it drops fields with nothing after the colon, and items whose key is repeated.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::budget::Budget;
use crate::error::Result;
use crate::node::{Entries, Node};
use crate::schema::{Field, Schema};

const DIRECTIVE: &str = "$patch";

#[derive(Clone, Copy, PartialEq)]
enum Directive {
    Merge,
    Replace,
    Delete,
}

fn directive(map: &Node) -> Result<Directive> {
    match map.get(DIRECTIVE).map(Node::written) {
        None | Some("merge") => Ok(Directive::Merge),
        Some("replace") => Ok(Directive::Replace),
        Some("delete") => Ok(Directive::Delete),
        Some(_) => Err("`$patch` must be merge, replace or delete".into()),
    }
}

pub(crate) struct Merger<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) budget: &'a Budget,
}

impl Merger<'_> {
    /// `None` if the patch deletes the object.
    pub(crate) fn object(&self, old: Node, patch: &Node) -> Result<Option<Node>> {
        self.budget.write(patch, 0)?;
        // Kustomize takes no notice of a patch that says to replace a whole object.
        if directive(patch)? == Directive::Replace {
            return Ok(Some(old));
        }
        self.value(Some(old), Some(patch), None, None)
    }

    fn field(
        &self,
        old: Option<Node>,
        patch: Option<&Node>,
        field: Option<&Field>,
    ) -> Result<Option<Node>> {
        let keys = field.and_then(|it| it.keys.as_deref());
        self.value(old, patch, field.and_then(|it| it.of_type), keys)
    }

    fn value(
        &self,
        old: Option<Node>,
        patch: Option<&Node>,
        of_type: Option<usize>,
        keys: Option<&[String]>,
    ) -> Result<Option<Node>> {
        let Some(patch) = patch else {
            return Ok(match (old, keys) {
                (Some(old), _) if old.is_null() && old.written().is_empty() => None,
                (Some(old @ Node::Map(_)), _) => Some(self.map(old, None, of_type)?),
                (Some(Node::List(old)), Some(keys)) => Some(self.list(&old, &[], of_type, keys)?),
                (old, _) => old,
            });
        };
        if patch.is_null() {
            return Ok(None);
        }
        let old = old.filter(|old| !old.is_null());
        if let Some(old) = old.as_ref().filter(|old| old.sort() != patch.sort()) {
            return Err(format!("it is {}, but the patch has {}", old.sort(), patch.sort()).into());
        }
        Ok(match (patch, keys) {
            (Node::Map(_), _) => match directive(patch)? {
                Directive::Delete => None,
                how => {
                    let old = old
                        .filter(|_| how == Directive::Merge)
                        .unwrap_or_else(Node::empty_map);
                    Some(self.map(old, Some(patch), of_type)?)
                }
            },
            (Node::List(items), Some(keys)) => {
                let is_directive =
                    |item: &&Node| item.entries().len() == 1 && item.get(DIRECTIVE).is_some();
                let how = items
                    .iter()
                    .find(is_directive)
                    .map_or(Ok(Directive::Merge), directive)?;
                let items = Vec::from_iter(items.iter().filter(|it| !is_directive(it)).cloned());
                let old = old.filter(|_| how == Directive::Merge);
                let old = old.as_ref().map_or(&items[..], Node::items);
                (how != Directive::Delete)
                    .then(|| self.list(old, &items, of_type, keys))
                    .transpose()?
            }
            _ => {
                let mut new = old.unwrap_or_else(Node::open);
                new.assign(patch.clone());
                Some(new)
            }
        })
    }

    fn map(&self, old: Node, patch: Option<&Node>, of_type: Option<usize>) -> Result<Node> {
        let of_type = of_type
            .or_else(|| self.schema.type_of(&old))
            .or_else(|| self.schema.type_of(patch?));
        let patch = patch.map_or(&[][..], Node::entries);
        let mut changes: HashMap<&str, &Node> = patch
            .iter()
            .rev()
            .map(|(key, it)| (&*key.text, it))
            .collect();
        let has_directive = changes.remove(DIRECTIVE).is_some();
        let old = match old {
            Node::Map(entries) => Arc::unwrap_or_clone(entries),
            _ => Entries::new(),
        };
        self.budget.steps(old.len() + patch.len())?;
        let (count, mut merged) = (old.len(), Vec::with_capacity(old.len()));
        let old = old.into_iter().map(|(key, value)| (key, Some(value)));
        for (at, (key, old)) in old
            .chain(patch.iter().map(|(key, _)| (key.clone(), None)))
            .enumerate()
        {
            let change = changes.remove(&*key.text);
            if (at >= count && change.is_none()) || (has_directive && &*key.text == DIRECTIVE) {
                continue;
            }
            let new = self.field(old, change, self.schema.field(of_type, &key.text));
            if let Some(new) = new.map_err(|error| error.within(&key.text))? {
                merged.push((key, new));
            }
        }
        Ok(Node::map(merged))
    }

    fn list(
        &self,
        old: &[Node],
        patch: &[Node],
        of_type: Option<usize>,
        keys: &[String],
    ) -> Result<Node> {
        self.budget.steps(old.len() + patch.len())?;
        let Some((first, others)) = keys.split_first() else {
            let mut seen = HashSet::default();
            let items = patch
                .iter()
                .chain(old)
                .filter(|it| !it.is_null() && seen.insert(it.written()));
            return Ok(Node::list(items.cloned().collect()));
        };
        let [old, patch] =
            [old, patch].map(|items| Vec::from_iter(items.iter().filter(|it| !it.is_empty())));
        if patch.is_empty() && old.iter().all(|item| item.text(first).is_empty()) {
            return Ok(Node::list(old.into_iter().cloned().collect()));
        }
        // Kustomize answers this by silently dropping the list's other items.
        if old
            .iter()
            .chain(&patch)
            .any(|item| item.text(first).is_empty())
        {
            return Err(format!("each item needs `{first}`, by which this list is merged").into());
        }
        let is_used = |key: &&String| old.iter().chain(&patch).any(|it| !it.text(key).is_empty());
        let others = Vec::from_iter(others.iter().filter(is_used));
        Ok(Node::list(if others.is_empty() {
            self.by_one_key(&old, &patch, of_type, first)?
        } else {
            self.by_several_keys(&old, &patch, of_type, first, &others)?
        }))
    }

    /// `None` if the item is deleted. Kustomize leaves an existing item alone if the patch says to
    /// replace it.
    fn item(
        &self,
        old: Option<&Node>,
        patch: Option<&Node>,
        of_type: Option<usize>,
    ) -> Result<Option<Node>> {
        if old.is_some()
            && old != patch
            && patch.map(directive).transpose()? == Some(Directive::Replace)
        {
            return Ok(old.cloned());
        }
        self.value(old.cloned(), patch, of_type, None)
    }

    /// The patch's items come first. Of several old items with one key, the last stands unpatched.
    fn by_one_key(
        &self,
        old: &[&Node],
        patch: &[&Node],
        of_type: Option<usize>,
        key: &str,
    ) -> Result<Vec<Node>> {
        let mut by_key = HashMap::<&str, Vec<&Node>>::default();
        for item in old {
            by_key.entry(item.text(key)).or_default().push(item);
        }
        let (mut seen, mut merged) = (HashSet::default(), Vec::new());
        let changes = patch.iter().map(|it| (it.text(key), Some(*it)));
        for (name, change) in changes.chain(old.iter().map(|it| (it.text(key), None))) {
            if seen.insert(name) {
                let same = by_key.get(name).map_or(&[][..], Vec::as_slice);
                let new = self.item(same.first().copied(), change, of_type)?;
                merged.extend(new.map(|new| match same {
                    [_, .., last] => Node::clone(last),
                    _ => new,
                }));
            }
        }
        Ok(merged)
    }

    /// For ports, by number and protocol. New items come first and old ones keep their order. An
    /// item that leaves its protocol out never merges with one that states it: a patch's is ignored,
    /// and an old one displaces those before it.
    fn by_several_keys(
        &self,
        old: &[&Node],
        patch: &[&Node],
        of_type: Option<usize>,
        first: &str,
        others: &[&String],
    ) -> Result<Vec<Node>> {
        self.budget
            .steps((old.len() + patch.len()).pow(2) * others.len())?;
        let is_partial = |item: &Node| others.iter().any(|key| item.text(key).is_empty());
        let covers = |a: &Node, b: &Node| {
            a.text(first) == b.text(first)
                && others
                    .iter()
                    .all(|key| ["", b.text(key)].contains(&a.text(key)))
        };
        let is_same = |a: &Node, b: &Node| covers(a, b) && covers(b, a);
        let is_shadowed = |item: &Node| {
            old.iter()
                .chain(patch)
                .any(|it| covers(item, it) && !covers(it, item))
        };
        let mut merged: Vec<Node> = Vec::new();
        for item in patch {
            if !is_shadowed(item)
                && !old
                    .iter()
                    .copied()
                    .chain(&merged)
                    .any(|it| is_same(it, item))
            {
                merged.extend(self.item(None, Some(item), of_type)?);
            }
        }
        for item in old {
            let change = patch
                .iter()
                .copied()
                .find(|it| is_same(it, item) && !is_shadowed(it));
            let new = self.item(Some(item), change, of_type)?;
            merged.retain(|it| !covers(item, it));
            merged.extend(new.or_else(|| is_partial(item).then(|| Node::clone(item))));
        }
        Ok(merged)
    }
}
