//! Lists the files of a folder by a component's `files`, for plain manifests and for a folder that
//! gets a kustomization made for it.

use secateur_crds::FileSelection;
use secateur_kustomize::FILE_NAMES;
use secateur_source::{Kind, Tree};

use crate::Error;
use crate::glob::Glob;

const MOST_ENTRIES: usize = 100_000;
const DEEPEST: usize = 64;

/// What a listing is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Every file.
    Manifests,
    /// As Flux makes a kustomization: the `.yaml` and `.yml` files, and as one entry each subfolder
    /// that has a kustomization of its own.
    Resources,
}

/// The name of the folder's kustomization, if it has one.
pub(crate) fn kustomization_in(tree: &Tree, folder: &str) -> Result<Option<&'static str>, Error> {
    for name in FILE_NAMES {
        if tree.kind(&format!("./{folder}/{name}"))? == Kind::File {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// Paths from the current folder of `tree`, in the order of a walk.
pub(crate) fn list(
    tree: &Tree,
    selection: Option<&FileSelection>,
    purpose: Purpose,
) -> Result<Vec<String>, Error> {
    let selection = selection.cloned().unwrap_or_default();
    let compile =
        |all: &[String]| Result::<Vec<_>, _>::from_iter(all.iter().map(|it| Glob::new(it)));
    let (include, exclude) = (compile(&selection.include)?, compile(&selection.exclude)?);
    let mut walk = Walk {
        purpose,
        recurses: selection.recurse != Some(false),
        exclude,
        entries: 0,
        found: Vec::new(),
    };
    walk.visit(tree, "", 0)?;
    (walk.found).retain(|path| include.is_empty() || include.iter().any(|it| it.matches(path)));
    Ok(walk.found)
}

struct Walk {
    purpose: Purpose,
    recurses: bool,
    exclude: Vec<Glob>,
    entries: usize,
    found: Vec<String>,
}

impl Walk {
    fn visit(&mut self, folder: &Tree, prefix: &str, depth: usize) -> Result<(), Error> {
        let names = folder.list(".")?;
        self.entries += names.len();
        if self.entries > MOST_ENTRIES || depth > DEEPEST {
            return Err(Error::Invalid(format!(
                "{} is past the limit of {MOST_ENTRIES} files or {DEEPEST} levels; does a symbolic \
                 link lead to a folder above?",
                folder.label(".")
            )));
        }
        let takes_all = self.purpose == Purpose::Manifests;
        for name in names {
            let path = format!("{prefix}{name}");
            let is_taken = match folder.kind(&name)? {
                Kind::Folder if !self.recurses => false,
                Kind::Folder if !takes_all && kustomization_in(folder, &name)?.is_some() => true,
                Kind::Folder => {
                    self.visit(&folder.subtree(&name)?, &format!("{path}/"), depth + 1)?;
                    false
                }
                // A link to nothing is listed, so that it is an error and prunes nothing.
                _ => takes_all || name.ends_with(".yaml") || name.ends_with(".yml"),
            };
            if is_taken && !self.exclude.iter().any(|it| it.matches(&path)) {
                self.found.push(path);
            }
        }
        Ok(())
    }
}
