//! The git generator, which gives parameters for each folder or each file that a pattern matches.

use std::collections::BTreeSet;

use secateur_crds::Values;
use secateur_renderer::{dns_name, yaml};
use secateur_source::Tree;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Generators, bounded, invalid};
use crate::Error;
use crate::formats::argo::patterns;
use crate::formats::argo::templating::{Syntax, flattened};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Git {
    #[serde(rename = "repoURL")]
    repo_url: String,
    revision: String,
    directories: Vec<Pattern>,
    files: Vec<Pattern>,
    path_param_prefix: String,
    values: Values,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pattern {
    path: String,
    exclude: bool,
}

/// What the patterns find, less what those that exclude find, whatever their order.
fn found(
    tree: &Tree,
    patterns: &[Pattern],
    find: fn(&Tree, &str) -> Result<Vec<String>, Error>,
) -> Result<Vec<String>, Error> {
    let (mut included, mut excluded) = (BTreeSet::new(), BTreeSet::new());
    for Pattern { path, exclude } in patterns {
        let paths = if *exclude {
            &mut excluded
        } else {
            &mut included
        };
        paths.extend(find(tree, path)?);
    }
    Ok(included.difference(&excluded).cloned().collect())
}

/// A file holds one set of parameters, or a list of them.
fn sets_in(tree: &Tree, path: &str) -> Result<Vec<Values>, Error> {
    let label = tree.label(path);
    let sets = match yaml::documents(&label, &tree.read(path)?)?
        .into_iter()
        .next()
    {
        None => return Ok(vec![Values::new()]),
        Some(Value::Object(set)) => return Ok(vec![set]),
        Some(other) => serde_json::from_value(other),
    };
    sets.or_else(|_| invalid(format!("{label} is neither a map nor a list of maps")))
}

impl Generators<'_> {
    pub(super) fn git(&self, git: Git) -> Result<Vec<Values>, Error> {
        let tree = self.repositories.open(&git.repo_url, &git.revision).files?;
        let mut sets = Vec::new();
        if !git.directories.is_empty() {
            for folder in found(&tree, &git.directories, patterns::folders)? {
                sets.push(self.at(&git, Values::new(), &folder, None)?);
            }
        } else if git.files.is_empty() {
            return invalid("a git generator needs `directories` or `files`");
        } else {
            for path in found(&tree, &git.files, patterns::files)? {
                let (folder, file) = path.rsplit_once('/').unwrap_or((".", &path));
                for set in sets_in(&tree, &path)? {
                    sets.push(self.at(&git, set, folder, Some(file))?);
                }
                bounded(&sets)?;
            }
        }
        Ok(sets)
    }

    /// Adds the parameters that say where a set was found, and then the generator's `values`.
    fn at(
        &self,
        git: &Git,
        mut set: Values,
        folder: &str,
        file: Option<&str>,
    ) -> Result<Values, Error> {
        let base = folder.rsplit('/').next().unwrap_or(folder);
        let mut path = json!({"basename": base, "basenameNormalized": dns_name(base)});
        if let Some(file) = file {
            (path["filename"], path["filenameNormalized"]) = (file.into(), dns_name(file).into());
        }
        let prefix = &git.path_param_prefix;
        if self.syntax == Syntax::Names {
            let key = if prefix.is_empty() {
                "path".to_owned()
            } else {
                format!("{prefix}.path")
            };
            set.insert(key.clone(), path);
            set = flattened(&set);
            for (index, segment) in folder.split('/').enumerate() {
                set.insert(format!("{key}[{index}]"), segment.into());
            }
            set.insert(key, folder.into());
        } else {
            (path["path"], path["segments"]) = (folder.into(), folder.split('/').collect());
            match prefix.as_str() {
                "" => set.insert("path".to_owned(), path),
                _ => set.insert(prefix.clone(), json!({"path": path})),
            };
        }
        if !git.values.is_empty() {
            let values = self.syntax.fill(&git.values.clone().into(), &set)?;
            let values = Values::from_iter([("values".to_owned(), values)]);
            set.extend(if self.syntax == Syntax::Names {
                flattened(&values)
            } else {
                values
            });
        }
        Ok(set)
    }
}
