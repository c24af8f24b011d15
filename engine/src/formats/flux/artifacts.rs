//! Follows an ArtifactGenerator's copy rules, for a source that is one of its ExternalArtifacts.

use secateur_crds::CopyRule;
use serde::Deserialize;

use super::ignore::Ignore;
use super::resource::{Key, Reference, Resource, clean, is_within, items};
use super::sources::{Catalog, Files};
use crate::selection::{self, Purpose};
use crate::{Error, glob};

#[derive(Deserialize)]
struct Spec {
    sources: Vec<Alias>,
    artifacts: Vec<Artifact>,
}

#[derive(Deserialize)]
struct Alias {
    alias: String,
    #[serde(flatten)]
    source: Reference,
}

#[derive(Deserialize)]
struct Artifact {
    name: String,
    copy: Vec<Copy>,
}

#[derive(Deserialize)]
struct Copy {
    from: String,
    to: String,
    #[serde(default)]
    exclude: Vec<String>,
    strategy: Option<String>,
}

/// `path` is clean, and starts at the top of the artifact.
pub(super) fn files(catalog: &Catalog<'_>, key: &Key, path: &str) -> Result<Files, Error> {
    let generators = catalog.of_kind("ArtifactGenerator", &key.namespace);
    let generator = generators.into_iter().find(|it| {
        (items(&it.spec["artifacts"]).iter()).any(|artifact| artifact["name"] == key.name)
    });
    let generator = generator.ok_or_else(|| {
        Error::Invalid(format!(
            "no ArtifactGenerator in the repository names {key}, so it is not known what that holds"
        ))
    })?;
    let spec: Spec = generator.read()?;
    let artifacts = spec.artifacts.iter().filter(|it| it.name == key.name);
    let copies = artifacts.flat_map(|it| &it.copy);
    let rules = copies.map(|copy| rule(catalog, generator, &spec.sources, copy));
    let rules: Vec<_> = rules.collect::<Result<_, _>>()?;
    if let Some(prefix) = common_prefix(&rules, path) {
        let files = rules[0].1.clone();
        return Ok(Files { prefix, ..files });
    }
    let mut files = Files::default();
    for (mut rule, origin) in rules {
        leave_out_ignored(catalog, &mut rule, &origin)?;
        files.copies.push(rule);
        files.restriction = files.restriction.or(origin.restriction);
        files.remarks.extend(origin.remarks);
    }
    Ok(files)
}

fn rule(
    catalog: &Catalog<'_>,
    generator: &Resource,
    aliases: &[Alias],
    copy: &Copy,
) -> Result<(CopyRule, Files), Error> {
    let from = copy
        .from
        .strip_prefix('@')
        .and_then(|it| it.split_once('/'));
    let from =
        from.and_then(|(alias, rest)| Some((aliases.iter().find(|it| it.alias == alias)?, rest)));
    let (Some((alias, from)), Some(to)) = (from, copy.to.strip_prefix("@artifact/")) else {
        return Err(generator.refuse("has a copy that is not from `@ALIAS/…` to `@artifact/…`"));
    };
    let key = alias.source.key(&generator.key);
    let origin = catalog.repository(&key)?;
    let from = format!(
        "{}/{from}",
        catalog.packed_folder(&key, glob::split(from).0)
    );
    let [from, to] =
        [from.trim_start_matches('/'), to].map(|it| if it.is_empty() { "./" } else { it });
    let mut rule = CopyRule::new(origin.source.clone(), from, to);
    rule.exclude.clone_from(&copy.exclude);
    match copy.strategy.as_deref() {
        None | Some("Overwrite") => {}
        Some("Merge") => rule.merge = Some(true),
        Some(other) => {
            return Err(generator.refuse(format!("has `strategy: {other}`, which is not read")));
        }
    }
    Ok((rule, origin))
}

/// The folder of one source of which the artifact is a plain part, if `path` is copied whole. The
/// component can then name its files where they are.
fn common_prefix(rules: &[(CopyRule, Files)], path: &str) -> Option<String> {
    let prefix = |(rule, files): &(CopyRule, Files)| {
        let (from, to) = (clean(rule.from.strip_suffix("/**")?), clean(&rule.to));
        let is_plain = rule.exclude.is_empty() && rule.merge.is_none() && !glob::is_pattern(&from);
        let prefix = from.strip_suffix(&to)?;
        let is_folder = to.is_empty() || prefix.is_empty() || prefix.ends_with('/');
        (is_plain && is_folder && *files == rules[0].1).then(|| clean(prefix))
    };
    let mut prefixes = rules.iter().map(prefix);
    let first = prefixes.next()??;
    let is_whole = rules.iter().any(|it| is_within(path, &clean(&it.0.to)));
    (is_whole && prefixes.all(|it| it.as_ref() == Some(&first))).then_some(first)
}

/// What the source ignores never reaches the generator.
fn leave_out_ignored(
    catalog: &Catalog<'_>,
    rule: &mut CopyRule,
    origin: &Files,
) -> Result<(), Error> {
    let top = origin.open(catalog.context, catalog.home)?;
    let folder = clean(glob::split(&rule.from).0);
    let Ok(tree) = top.subtree(&folder) else {
        return Ok(());
    };
    let mut ignore = Ignore::new(&top, &origin.ignore);
    for file in selection::list(&tree, None, Purpose::Manifests)? {
        let path = clean(&format!("{folder}/{file}"));
        if (file.ends_with(".yaml") || file.ends_with(".yml")) && ignore.has(&path)? {
            rule.exclude.push(format!("/{}", glob::escape(&file)));
        }
    }
    Ok(())
}
