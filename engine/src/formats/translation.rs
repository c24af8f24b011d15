//! What the formats that are a whole repository, and not one document, have in common: how they are
//! named, what their translator is given, and what it gives back.
//!
//! A translator follows Kustomizations or Applications, and has to build some of them to find the
//! next. It asks the loader for that through [`Workspace`], which keeps what it has built for the
//! rest of the load.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use secateur_crds::{Component, CopyRule, EngineSpec, Source};
use secateur_inventory::{hex, sha256};
use secateur_renderer::Manifest;
use secateur_source::Tree;
use serde_json::Value;

use crate::Error;
use crate::supplied::Supplied;

/// Another deployer's way to lay out a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Flux,
    Argo,
}

impl Format {
    /// The format and the path of `flux:PATH` or `argo:PATH`.
    pub(crate) fn of(spelling: &str) -> Option<(Self, &str)> {
        let strip = |it: Self| Some((it, spelling.strip_prefix(it.prefix())?));
        strip(Self::Flux).or_else(|| strip(Self::Argo))
    }

    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::Flux => "flux:",
            Self::Argo => "argo:",
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Flux => "Flux",
            Self::Argo => "Argo CD",
        }
    }

    pub(crate) fn translate(self, context: &Context<'_>) -> Result<Translation, Error> {
        match self {
            Self::Flux => super::flux::translate(context),
            Self::Argo => super::argo::translate(context),
        }
    }
}

/// What a translator works from.
pub(crate) struct Context<'a> {
    /// The top of the repository around PATH, at the revision that is asked for.
    pub(crate) top: &'a Tree,
    /// PATH from that top, with no `.`, `..` or last `/`. It exists, and is empty for the top itself.
    pub(crate) path: &'a str,
    /// What the including Engines set, which will be laid over the result.
    pub(crate) outer: &'a EngineSpec,
    pub(crate) workspace: &'a dyn Workspace,
}

/// The loader, as a translator sees it. The paths of a component with no `source` start at
/// [`Context::top`]. `home` is the `targetNamespace` that the Engine will have, where its Secrets
/// are. Each method blocks, and may be called from several threads.
pub(crate) trait Workspace: Sync {
    /// Whether the repository around PATH stands in for this URL.
    fn is_own(&self, url: &str) -> bool;

    /// Whether the result may be applied, so that nothing in it may be a guess.
    fn has_cluster(&self) -> bool;

    /// The files of another repository or artifact.
    fn open(&self, source: &Source, home: &str) -> Result<Tree, Error>;

    /// The folder that a component's `copy` puts together.
    fn copied(&self, rules: &[CopyRule], home: &str) -> Result<Tree, Error>;

    /// As [`folder`](Self::folder), with placeholders for what is encrypted.
    fn glance(&self, component: &Component) -> Result<Arc<Contents>, Error>;

    /// The objects of a component that is not a chart, with its `kustomize` and `files`, and before
    /// its variables and `omit`. It is built once, however often it is asked for.
    fn folder(&self, component: &Component, home: &str) -> Result<Arc<Contents>, Error>;

    /// The objects of any component, as at a first install with no cluster, but with no `omit`.
    fn render(&self, component: &Component, home: &str) -> Result<Vec<Manifest>, Error>;

    /// Each object of `contents` that has a variable, by its index, with the component's variables
    /// put in as under Flux. An object of `substituteFrom` is looked for in `supplied` first.
    fn substitute(
        &self,
        component: &Component,
        home: &str,
        supplied: &Supplied,
        contents: &Contents,
    ) -> Result<BTreeMap<usize, Substituted>, Error>;
}

/// What a folder builds.
pub(crate) struct Contents {
    pub(crate) manifests: Vec<Manifest>,
    /// The values in them that were encrypted.
    pub(crate) secrets: Vec<String>,
}

/// One object with its variables put in.
pub(crate) struct Substituted {
    /// Or else why that failed.
    pub(crate) object: Result<Value, String>,
    /// The values that came from a Secret.
    pub(crate) secrets: Vec<String>,
    /// The variables that have no value, and were left empty.
    pub(crate) unset: BTreeSet<String>,
    /// Those that may be in an object that could not be read, and stay as they are written.
    pub(crate) unread: BTreeSet<String>,
}

/// An Engine's spec, and what it cannot say. The maps are by the name of a component of that spec.
#[derive(Default)]
pub(crate) struct Translation {
    /// With a `targetNamespace` and no `source`. Paths start at [`Context::top`].
    pub(crate) spec: EngineSpec,
    /// Whole sentences for the user, about what was assumed or is not honoured.
    pub(crate) notes: Vec<String>,
    /// Components that cannot be known, which need have no chart. Loading one fails with its error,
    /// unless an including Engine gives it a chart or sets it aside.
    pub(crate) unknown: BTreeMap<String, Arc<Error>>,
    /// Components that can be rendered, but have a restriction that we cannot keep. Each is an error
    /// too, but `--keep-going` shows its objects. An including Engine waives that with `enabled: true`.
    pub(crate) restricted: BTreeMap<String, String>,
    /// Secret values that are in a component's fields, for the redactor. An import is given none.
    pub(crate) secrets: BTreeMap<String, Vec<String>>,
    /// What `import` prints above a component, such as where it came from.
    pub(crate) comments: BTreeMap<String, Vec<String>>,
}

/// A name for an Engine or a component that is as close to `text` as a DNS label can be. One that
/// is too long ends in a hash of the whole.
pub(crate) fn as_name(text: &str) -> String {
    const LONGEST: usize = 63;
    const HASH_BYTES: usize = 4;
    let lower = text.to_lowercase();
    let words = lower.split(|it: char| !it.is_ascii_alphanumeric());
    let mut name = Vec::from_iter(words.filter(|it| !it.is_empty())).join("-");
    if name.is_empty() || name.len() > LONGEST {
        name.truncate(LONGEST - 1 - 2 * HASH_BYTES);
        let hash = hex(&sha256([text])[..HASH_BYTES]);
        name = format!("{}-{hash}", name.trim_end_matches('-'));
    }
    name.trim_start_matches('-').to_owned()
}
