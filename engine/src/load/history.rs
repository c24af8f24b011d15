//! Walks a repository's commits and loads the release at each.
//!
//! An install from before there were records may hold objects that only an old release rendered.
//! `secateur bridge` renders these past releases to find them.

use std::collections::{BTreeMap, HashSet};

use secateur_crds::{ChartRef, Component, Engine, Source};
use secateur_renderer::Package;
use secateur_source::{Commit, ContentId, Kind, Tree};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};

use super::context::{Draft, LoadContext, RootDocument};
use super::locate::{self, Checkout};
use super::packages;
use super::request::Origin;
use crate::Error;
use crate::document::text;

/// Releases, oldest first. Commits that change no component are passed over.
pub struct History {
    releases: mpsc::Receiver<PastRelease>,
    walk: Option<JoinHandle<Result<(), Error>>>,
}

/// What one commit changed.
#[non_exhaustive]
pub struct PastRelease {
    pub commit: Commit,
    /// `None` when the commit's Engine could not be read.
    pub engine: Option<Engine>,
    /// The components whose chart, values or settings no earlier commit had.
    pub packages: BTreeMap<String, Package>,
    /// What could not be loaded at this commit. One broken commit does not end the walk.
    pub failures: Vec<Error>,
}

impl History {
    pub(crate) fn start(context: LoadContext, since: Vec<String>) -> Self {
        let (sender, releases) = mpsc::channel(4);
        let walk = spawn_blocking(move || {
            walk(&context, &since, |release| {
                sender.blocking_send(release).is_ok()
            })
        });
        let walk = Some(walk);
        Self { releases, walk }
    }

    /// The next release, or `None` after the last. A commit that cannot be read is no error here:
    /// see [`PastRelease::failures`].
    pub async fn next(&mut self) -> Result<Option<PastRelease>, Error> {
        let release = self.releases.recv().await;
        if let Some(walk) = self.walk.take_if(|_| release.is_none()) {
            walk.await??;
        }
        Ok(release)
    }
}

fn walk(
    context: &LoadContext,
    since: &[String],
    mut send: impl FnMut(PastRelease) -> bool,
) -> Result<(), Error> {
    let root = context.root()?;
    let source = root.spec().and_then(|spec| spec.source.as_ref());
    let git = source.and_then(Source::git);
    let (checkout, own_file) = match (
        &context.request.source,
        root.spec().zip(git),
        &context.request.origin,
    ) {
        (Some(folder), ..) => (Checkout::at(folder)?, None),
        (_, Some((spec, git)), _) => {
            let repository =
                (context.fetcher).git_history(&context.remote(spec, git)?, context.max_age)?;
            (Checkout::whole(repository), None)
        }
        _ if source.is_some() => {
            return Err(Error::Invalid(
                "an artifact has no history; give --source the git repository that it is made from"
                    .to_owned(),
            ));
        }
        (.., Origin::File(file)) => (
            Checkout::at(locate::folder_of(file))?,
            Some(locate::name_of(file)),
        ),
        (.., Origin::Resource(_)) => {
            return Err(Error::Invalid(
                "an Engine with no source has no history".to_owned(),
            ));
        }
    };
    let until = match &context.request.revision {
        Some(revision) => revision.clone(),
        None => locate::own_revision(&checkout.repository, git)?,
    };
    // A signature covers the commits before it.
    if source.and_then(Source::verify).is_some() {
        let (last, named) = (checkout.tree(&until)?, context.request.revision.as_deref());
        context.verify_in(&checkout.repository, root.spec(), &last, named)?;
    }
    let mut seen = Seen::default();
    let mut commits = Vec::new();
    for first in since {
        commits.extend(checkout.repository.history(first, &until)?);
    }
    let mut visited = HashSet::new();
    commits.retain(|commit| visited.insert(commit.id.clone()));
    for commit in commits {
        let tree = (checkout.tree(&commit.id))
            .and_then(|tree| locate::enter(tree, source.and_then(Source::path)));
        let mut release = PastRelease {
            commit,
            engine: None,
            packages: BTreeMap::new(),
            failures: Vec::new(),
        };
        let read = tree
            .and_then(|tree| draft_at(context, &root, tree, own_file.as_deref()))
            .and_then(|draft| read_changes(context, draft, &mut seen, &mut release));
        release.failures.extend(read.err());
        let has_changed = !release.packages.is_empty() || !release.failures.is_empty();
        if has_changed && !send(release) {
            break;
        }
    }
    Ok(())
}

/// Today's Engine stands in at commits from before there was one.
fn draft_at(
    context: &LoadContext,
    today: &RootDocument,
    tree: Tree,
    own_file: Option<&str>,
) -> Result<Draft, Error> {
    match own_file {
        Some(name) if tree.kind(name)? == Kind::File => context.compose(
            &RootDocument::of(locate::read_in(&tree, name)?)?,
            Some(tree),
        ),
        _ => context.compose(today, Some(tree)),
    }
}

/// The components of earlier commits.
#[derive(Default)]
struct Seen {
    /// Their settings, and the ids of the paths that they name.
    contents: HashSet<(String, Vec<Option<ContentId>>)>,
    /// The digests of those whose charts draw on other folders too.
    packages: HashSet<[u8; 32]>,
}

fn read_changes(
    context: &LoadContext,
    mut draft: Draft,
    seen: &mut Seen,
    release: &mut PastRelease,
) -> Result<(), Error> {
    if let Some(adapter) = &draft.adapter {
        adapter.forget_unlabelled_crds(&mut draft.engine.spec);
    }
    let inputs = context.inputs(&draft);
    let shared = packages::shared_values(&inputs, &draft)?;
    for component in draft.engine.spec.enabled_components() {
        let own = match inputs.open_own(component) {
            Ok(own) => own,
            Err(error) => {
                release.failures.push(error.in_component(&component.name));
                continue;
            }
        };
        let tree = own.as_ref().map_or_else(|| inputs.tree("."), Ok)?;
        let chart = chart_path(component);
        if chart.is_some_and(|path| tree.kind(path).is_ok_and(|kind| kind == Kind::Absent)) {
            continue;
        }
        let paths = chart
            .into_iter()
            .chain(&component.values_files)
            .chain(&component.crds);
        let ids = paths.map(|path| tree.content_id(path));
        let settings = serde_json::json!([inputs.namespace, component, shared.values]).to_string();
        let is_new = seen
            .contents
            .insert((settings.clone(), ids.collect::<Result<_, _>>()?));
        // The operator's charts never have their dependencies read.
        let is_spread = draft.adapter.is_none() && chart.is_some_and(|it| reaches_out(tree, it));
        if !is_new && !is_spread {
            continue;
        }
        match packages::one(&inputs, &draft, &shared, component) {
            Ok(package) if is_spread && !seen.packages.insert(package.digest(&settings, "")) => {}
            Ok(package) => drop(release.packages.insert(component.name.clone(), package)),
            Err(error) => release.failures.push(error.in_component(&component.name)),
        }
    }
    if let Some(adapter) = &draft.adapter {
        adapter.fill_images(&draft.engine.spec, &mut release.packages)?;
    }
    release.engine = Some(draft.engine);
    Ok(())
}

/// Whether a chart may have a dependency or a base in another folder, which its own id does not cover.
fn reaches_out(tree: &Tree, chart: &str) -> bool {
    super::kustomize::is_kustomization(tree, chart).unwrap_or(true)
        || ["Chart.yaml", "requirements.yaml"].iter().any(|name| {
            let bytes = tree.read(&format!("{chart}/{name}")).unwrap_or_default();
            text::decode(name, &bytes).is_ok_and(|text| text.contains("file://"))
        })
}

fn chart_path(component: &Component) -> Option<&String> {
    match &component.chart {
        Some(ChartRef::Location(path)) if !path.starts_with("oci://") => Some(path),
        _ => None,
    }
}
