//! Loads a release: from a [`Request`] to a [`Resolved`].
//!
//! A load has two steps. `context` finds the Engine and its source, and works in its `include`,
//! which gives a [`Draft`]. Then `packages` reads each component's chart and values. `comparison`
//! and `history` repeat those steps for other revisions.
//!
//! Fetching blocks, so each of [`Loader`]'s methods moves the work to a blocking thread.

mod answers;
mod awaited;
mod budget;
mod builds;
mod charts;
mod comparison;
mod context;
mod copies;
mod decryption;
mod folders;
mod helm;
mod history;
mod import;
mod include;
mod inputs;
mod kustomize;
mod lineage;
mod locate;
mod manifests;
mod outline;
mod own_sources;
mod packages;
mod request;
mod signatures;
mod sources;
mod translating;
mod values;
mod variables;
mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use secateur_crds::Engine;
use secateur_source::{Fetcher, Tree};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use crate::cluster::Cluster;
use crate::notes::Notes;
use crate::reader::ClusterReader;
use crate::{Error, Precondition, Resolved};
use answers::FixedAnswers;
pub use builds::BuildCache;
pub use comparison::{Compared, Comparison};
use context::{Draft, LoadContext};
pub use history::{History, PastRelease};
pub use import::Imported;
use inputs::Inputs;
pub use kustomize::build_kustomization;
pub use lineage::{Edition, Lineage};
pub use request::Request;
pub use translating::READ_FROM;
pub use versions::with_chart_version;

/// The revision of files that were read from a folder rather than from a commit.
pub(crate) const LOCAL: &str = "local";

/// Loads releases. Clones share the cache of sources.
#[derive(Clone)]
pub struct Loader {
    fetcher: Fetcher,
    cluster: Option<Arc<dyn Cluster>>,
    max_age: Duration,
    answers: FixedAnswers,
    builds: Option<BuildCache>,
    listener: Option<sources::Listener>,
}

impl Loader {
    /// With no cluster: `valuesFrom` is left out with a note, and no `secretRef` is read.
    pub fn new(fetcher: Fetcher) -> Self {
        Self {
            fetcher,
            cluster: None,
            max_age: Duration::ZERO,
            answers: FixedAnswers::default(),
            builds: None,
            listener: None,
        }
    }

    /// Lets the loader read `valuesFrom`, the Secrets of sources, and the operator's settings.
    pub fn with_cluster(mut self, cluster: Arc<dyn Cluster>) -> Self {
        self.cluster = Some(cluster);
        self
    }

    /// How old a cached answer about a branch, tag or index may be. By default it is asked again.
    pub fn with_max_age(mut self, max_age: Duration) -> Self {
        self.max_age = max_age;
        self
    }

    /// `listener` is told the URL of each repository or artifact that a load is about to read files
    /// from. Those of an included Engine's components cannot be known any sooner.
    pub fn with_source_listener(mut self, listener: Arc<dyn Fn(&str) + Send + Sync>) -> Self {
        self.listener = Some(listener);
        self
    }

    /// Reuses the build of a Kustomize folder while all that it read stays the same.
    pub fn with_builds(mut self, builds: BuildCache) -> Self {
        self.builds = Some(builds);
        self
    }

    /// From here on, this loader and its clones resolve each branch, tag and version range once.
    ///
    /// They share what they fetched whatever the credentials, so this is for one user's command.
    pub fn with_fixed_answers(mut self) -> Self {
        self.answers = FixedAnswers::fixed();
        self
    }

    /// The release of `request`, and the earlier one that `from` names: a file, or else a revision.
    ///
    /// Each side has its own Engine. Where that lies in a checkout of its source, the new side is
    /// the working tree and the revision is looked up there. A request with a revision or source of
    /// its own is compared with [`Request::earlier`].
    pub async fn compare(&self, request: &Request, from: &str) -> Result<Comparison, Error> {
        let (old, new, from) = (
            self.context(request),
            self.context(request),
            from.to_owned(),
        );
        let (request, fetcher) = (request.clone(), self.fetcher.clone());
        spawn_blocking(move || {
            let mut comparison = comparison::compare(old, new, &from)?;
            own_sources::note_unseen_changes(&request, &fetcher, &mut comparison);
            Ok(comparison)
        })
        .await?
    }

    /// Fetches the source and every enabled component's chart, and merges their values.
    pub async fn load(&self, request: &Request) -> Result<Resolved, Error> {
        let context = self.context(request);
        spawn_blocking(move || resolve(&context)).await?
    }

    /// Like [`load`](Self::load), but a component with `dependsOn` whose `valuesFrom` is missing is
    /// no error. It is listed in [`Resolved::awaited`].
    pub async fn load_what_can_be(&self, request: &Request) -> Result<Resolved, Error> {
        let context = self.context(request);
        spawn_blocking(move || awaited::resolve(&context)).await?
    }

    /// The final Engine, with no chart or values read.
    pub async fn engine(&self, request: &Request) -> Result<Engine, Error> {
        Ok(self.engine_to_delete(request).await?.0)
    }

    /// The same, with what must hold before its components are deleted.
    pub async fn engine_to_delete(
        &self,
        request: &Request,
    ) -> Result<(Engine, Vec<Precondition>), Error> {
        let context = self.context(request);
        spawn_blocking(move || context.engine()).await?
    }

    /// The release whose objects stand in for lost records, when its engine is deleted.
    ///
    /// `valuesFrom` objects are often lost along with the records, and seldom decide which objects
    /// there are, so the release is loaded without them if it has to be.
    pub async fn load_stand_in(&self, request: &Request) -> Result<Resolved, Error> {
        match self.load_verified(request).await {
            Err(error) if self.cluster.is_some() && !error.may_pass() => {
                let mut offline = self.clone();
                offline.cluster = None;
                offline.load_verified(request).await.or(Err(error))
            }
            loaded => loaded,
        }
    }

    async fn load_verified(&self, request: &Request) -> Result<Resolved, Error> {
        let context = self.context(request);
        let load = move || {
            resolve(&context).and_then(|it| context.opened.verdicts.require_all().map(|()| it))
        };
        spawn_blocking(load).await?
    }

    /// Whether the request is for an operator's resource, or for an Engine that includes one.
    pub async fn is_operators(&self, request: &Request) -> Result<bool, Error> {
        let context = self.context(request);
        spawn_blocking(move || Ok(context.operators_name(&context.root()?)?.is_some())).await?
    }

    /// The release that is installed and, if it is an operator's, the releases before it.
    pub async fn lineage(&self, request: &Request) -> Result<Lineage, Error> {
        let context = self.context(request);
        let load = move || {
            context
                .lineage()
                .and_then(|it| context.opened.verdicts.require_all().map(|()| it))
        };
        spawn_blocking(load).await?
    }

    /// The operator that the install would be handed back to, if it has one. It is refused if that is
    /// of another release than `applied`, the commit that was last applied.
    pub async fn operator(
        &self,
        request: &Request,
        applied: Option<String>,
    ) -> Result<Option<crate::Operator>, Error> {
        let context = self.context(request);
        spawn_blocking(move || context.operator(applied.as_deref())).await?
    }

    /// The releases from each revision of `since` up to the one that `request` names.
    pub fn history(&self, request: &Request, since: &[String]) -> History {
        History::start(self.context(request), since.to_vec())
    }

    fn context(&self, request: &Request) -> LoadContext {
        let reader = |cluster| ClusterReader::new(cluster, Handle::current());
        LoadContext {
            request: request.clone(),
            fetcher: self.fetcher.for_one_load(),
            max_age: self.max_age,
            reader: self.cluster.clone().map(reader),
            notes: Notes::default(),
            answers: self.answers.clone(),
            builds: self.builds.clone(),
            source_files: None,
            opened: sources::Opened::new(self.listener.clone()),
        }
    }
}

pub(crate) fn resolve(context: &LoadContext) -> Result<Resolved, Error> {
    finish(context, context.draft()?)
}

/// Reads the charts and values of a draft.
pub(crate) fn finish(context: &LoadContext, mut draft: Draft) -> Result<Resolved, Error> {
    context.account_for(&draft);
    let keep_going = context.request.keep_going;
    let (mut packages, mut failed) = (BTreeMap::new(), Vec::new());
    let (loaded, refusal) = {
        let inputs = context.inputs(&draft);
        let loaded = packages::each(&inputs, &draft, keep_going)?;
        note_unread_values(&inputs, &draft.engine);
        (loaded, inputs.keyring.refusal())
    };
    for (name, package) in loaded {
        match package.map_err(|error| error.in_component(&name)) {
            Ok(package) => _ = packages.insert(name, package),
            Err(error) if keep_going => failed.push((name, error.to_string())),
            Err(error) => return Err(error),
        }
    }
    for component in &mut draft.engine.spec.components {
        if failed.iter().any(|(name, _)| *name == component.name) {
            component.externally_managed = Some(true);
        }
    }
    let commit = draft.tree.as_ref().and_then(Tree::commit);
    let unverified = context.opened.verdicts.refusal().map(Precondition::failed);
    let mut resolved = Resolved {
        revision: commit.unwrap_or(LOCAL).to_owned(),
        notes: context.notes.take(),
        engine: draft.engine,
        packages,
        preconditions: refusal.into_iter().chain(unverified).collect(),
        awaited: Vec::new(),
        failed,
    };
    if let Some(adapter) = draft.adapter {
        adapter.finish(&mut resolved)?;
    }
    Ok(resolved)
}

fn note_unread_values(inputs: &Inputs<'_>, engine: &Engine) {
    let own = engine
        .spec
        .enabled_components()
        .flat_map(|c| &c.values_from);
    let sources = engine.spec.values_from.iter().chain(own);
    let mut unread: Vec<String> = sources
        .filter(|it| !inputs.is_supplied(it.kind, it.namespace.as_deref(), &it.name))
        .map(|source| format!("{} {}", source.kind.as_str(), source.name))
        .collect();
    unread.sort_unstable();
    unread.dedup();
    if inputs.reader.is_none() && !unread.is_empty() {
        inputs.notes.add(format!(
            "valuesFrom needs the cluster, so these were left out: {}.",
            unread.join(", ")
        ));
    }
}
