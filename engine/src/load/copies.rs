//! Puts together, in memory, the folder that a component's `copy` describes.

use secateur_crds::CopyRule;
use secateur_kustomize::as_yaml;
use secateur_renderer::{Files, merge_values};
use secateur_source::{Kind, Tree};

use super::inputs::Inputs;
use crate::Error;
use crate::document::values::parse;
use crate::glob::{self, Glob};
use crate::selection::{self, Purpose};

impl Inputs<'_> {
    /// These must be the Engine's own inputs.
    pub(crate) fn copied(&self, rules: &[CopyRule]) -> Result<Tree, Error> {
        self.copies.first(rules, || {
            let mut files = Files::new();
            for rule in rules {
                let own = rule.source.as_ref();
                let own = own.map(|it| self.context.open_source(it, self.namespace));
                let tree = own.unwrap_or_else(|| self.tree(&rule.from).cloned())?;
                for (from, to) in pairs(&tree, rule)? {
                    let mut bytes = tree.read(&from)?;
                    self.budget.charge(bytes.len())?;
                    if let Some(below) = files.get(&to).filter(|_| rule.merge == Some(true)) {
                        let mut merged = parse(&to, below, None)?;
                        merge_values(&mut merged, parse(&tree.label(&from), &bytes, None)?);
                        bytes = as_yaml(&merged.into()).into();
                    }
                    files.insert(to, bytes);
                }
            }
            Ok(Tree::of_files("copy", files)?)
        })
    }
}

/// The path of each file that the rule takes, and the path that it gets.
fn pairs(tree: &Tree, rule: &CopyRule) -> Result<Vec<(String, String)>, Error> {
    let joined = |parts: &[&str]| {
        let names = parts.iter().flat_map(|it| it.split('/'));
        Vec::from_iter(names.filter(|it| !matches!(*it, "" | "."))).join("/")
    };
    let (start, pattern) = glob::split(&rule.from);
    let last = start.trim_end_matches('/').rsplit('/').next();
    let last = last
        .filter(|it| pattern.is_empty() && *it != "..")
        .unwrap_or_default();
    if tree.kind(start)? == Kind::File {
        let name = if rule.to.ends_with('/') { last } else { "" };
        return Ok(vec![(start.to_owned(), joined(&[&rule.to, name]))]);
    }
    let wanted = Glob::new(if pattern.is_empty() { "**" } else { pattern })?;
    let unwanted = rule.exclude.iter().map(|it| match it.strip_prefix('/') {
        None if !it.contains('/') => Glob::new(&format!("**/{it}")),
        anchored => Glob::new(anchored.unwrap_or(it)),
    });
    let unwanted: Vec<_> = unwanted.collect::<Result<_, _>>()?;
    let mut pairs = Vec::new();
    for file in selection::list(&tree.subtree(start)?, None, Purpose::Manifests)? {
        let from = joined(&[start, &file]);
        let is_left_out = |it: &Glob| it.matches(&file) || it.matches(&from);
        if wanted.matches(&file) && !unwanted.iter().any(is_left_out) {
            pairs.push((from, joined(&[&rule.to, last, &file])));
        }
    }
    // Whatever it was meant to bring would be pruned.
    if pairs.is_empty() {
        let label = tree.label(&rule.from);
        return Err(Error::Missing(format!("no file to copy matches {label}")));
    }
    Ok(pairs)
}
