//! Loads the operator's installed release together with the ones before it.
//!
//! The operator keeps no list of what it applied. So what an earlier release left behind is found
//! by rendering each release's branch with this site's settings.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::Engine;
use secateur_renderer::Package;
use secateur_source::Tree;

use super::context::{Draft, LoadContext, RootDocument};
use super::locate::{self, Checkout};
use super::{finish, packages};
use crate::formats::Definition;
use crate::formats::mce::Catalog;
use crate::formats::mce::site::{self, Operator, Site};
use crate::formats::mce::version::Version;
use crate::{Error, Resolved};

/// A release and its predecessors.
#[non_exhaustive]
pub struct Lineage {
    pub installed: Resolved,
    /// Oldest first, and empty unless the release is an operator's. The last is the installed one
    /// again, with all of its components, and so is any other of its name.
    pub editions: Vec<Edition>,
    /// The annotation and value of an object that the installed operator has written.
    pub mark: Option<(String, String)>,
    /// The operator's field manager.
    pub manager: Option<String>,
}

/// One release of an operator, with every component enabled that it has.
#[non_exhaustive]
pub struct Edition {
    /// Such as `2.10`.
    pub name: String,
    pub engine: Engine,
    pub packages: BTreeMap<String, Package>,
    /// Why each of the other components could not be loaded.
    pub failures: BTreeMap<String, Error>,
}

impl LoadContext {
    /// The address of the operator's resource that the request is for, if it is for one.
    pub(super) fn operators_name(&self, root: &RootDocument) -> Result<Option<String>, Error> {
        let spec = match &root.definition {
            Definition::Engine(engine) => &engine.spec,
            Definition::MultiClusterEngine(resource) => return Ok(Some(resource.address())),
        };
        match spec.include.as_deref().map(site::live_name) {
            None => Ok(None),
            Some(Some(name)) => Ok(Some(name.to_owned())),
            Some(None) => Ok(self.draft()?.adapter.map(|it| it.address)),
        }
    }

    fn checkout(&self, catalog: &Catalog, root: &RootDocument) -> Result<Checkout, Error> {
        let git = root
            .spec()
            .and_then(|spec| Some((spec, spec.source.as_ref()?.git()?)));
        match (&self.request.source, git) {
            (Some(folder), _) => Checkout::at(folder),
            (None, Some((spec, git))) => {
                let remote = self.remote(spec, git)?;
                Ok(Checkout::whole(
                    self.fetcher.git_history(&remote, self.max_age)?,
                ))
            }
            (None, None) => Err(catalog.needs_source()),
        }
    }

    pub(super) fn lineage(&self) -> Result<Lineage, Error> {
        let root = self.root()?;
        let Some(name) = self.operators_name(&root)? else {
            let installed = finish(self, self.draft()?)?;
            return Ok(Lineage {
                installed,
                editions: Vec::new(),
                mark: None,
                manager: None,
            });
        };
        let site = Site::read(self.reader.as_ref(), &name)?;
        let (catalog, (current, mark)) = (site.catalog, site.installed()?);
        let checkout = self.checkout(catalog, &root)?;
        let git = root.spec().and_then(|spec| spec.source.as_ref()?.git());
        let tree = |revision: &str| {
            let tree = checkout.tree(revision)?;
            self.verify_in(&checkout.repository, root.spec(), &tree, Some(revision))?;
            locate::enter(tree, git.and_then(|it| it.path.as_deref()))
        };
        // `--revision` can say which commit of the installed release it is, and nothing else.
        let given = self.request.revision.as_deref().map(tree).transpose()?;
        let is_installed = |it: &Tree| Version::of(catalog, it).is_ok_and(|it| it == Some(current));
        let is_ignored = given.as_ref().is_some_and(|it| !is_installed(it));
        let branches = checkout.repository.branches()?;
        let minors = branches
            .iter()
            .filter_map(|it| Version::of_branch(catalog, it));
        let minors = BTreeSet::from_iter(minors);
        // A later branch may still have this release's version file, so the release's own branch
        // counts as well.
        let given = given.filter(is_installed);
        let tip =
            (given.is_some() && minors.contains(&current)).then(|| tree(&current.branch(catalog)));
        let own = given.map_or_else(|| tree(&current.branch(catalog)), Ok)?;
        let tip = tip.transpose()?.filter(|tip| tip.commit() != own.commit());
        let mut editions = Vec::new();
        for minor in minors.range(..current) {
            let mut draft = self.compose(&root, Some(tree(&minor.branch(catalog))?))?;
            if let Some(adapter) = &draft.adapter {
                adapter.forget_unlabelled_crds(&mut draft.engine.spec);
            }
            editions.push(self.edition(*minor, draft)?);
        }
        let lacks_branches = editions.is_empty() && catalog.knows_a_release_before(current);
        let is_first = editions.is_empty() && !lacks_branches;
        for tree in tip.into_iter().chain([own.clone()]) {
            let mut all = self.compose(&root, Some(tree))?;
            let components = &mut all.engine.spec.components;
            // What someone else manages is in use too.
            components
                .iter_mut()
                .for_each(|it| it.externally_managed = None);
            // The shared CRDs are slow to read, and `installed` has those of `own`.
            if all.tree.as_ref().map(Tree::commit) == Some(own.commit()) {
                components.retain(|it| it.chart.is_some());
            }
            editions.push(self.edition(current, all)?);
        }
        // The notes so far are about images and settings, which do not decide what is left over.
        let mut installed = finish(self, self.compose(&root, Some(own))?)?;
        installed.notes.clear();
        installed.notes.extend(is_ignored.then(|| {
            format!(
                "The operator has {current} installed, so that release counts, and not --revision."
            )
        }));
        installed.notes.extend(lacks_branches.then(|| {
            format!("The source has no branch of a release before {current}; fetch those of earlier releases.")
        }));
        installed.notes.extend(is_first.then(|| {
            format!("secateur knows no release before {current}, so it cannot tell what those left behind.")
        }));
        Ok(Lineage {
            installed,
            editions,
            mark: Some(mark),
            manager: Some(site.manager()),
        })
    }

    fn edition(&self, minor: Version, mut draft: Draft) -> Result<Edition, Error> {
        for component in draft
            .engine
            .spec
            .components
            .iter_mut()
            .filter(|it| it.chart.is_some())
        {
            component.enabled = Some(true);
        }
        let (mut loaded, mut failures) = (BTreeMap::new(), BTreeMap::new());
        let inputs = self.inputs(&draft);
        let shared = packages::shared_values(&inputs, &draft)?;
        for component in draft
            .engine
            .spec
            .enabled_components()
            .filter(|it| it.chart.is_some() || !it.crds.is_empty())
        {
            match packages::one(&inputs, &draft, &shared, component) {
                Ok(package) => _ = loaded.insert(component.name.clone(), package),
                Err(error) => _ = failures.insert(component.name.clone(), error),
            }
        }
        drop(inputs);
        if let Some(adapter) = &draft.adapter {
            adapter.fill_images(&draft.engine.spec, &mut loaded)?;
        }
        Ok(Edition {
            name: minor.to_string(),
            engine: draft.engine,
            packages: loaded,
            failures,
        })
    }

    /// The operator that the request's install belongs to, if any. `applied` is the commit that was
    /// last applied, if that is known.
    pub(super) fn operator(&self, applied: Option<&str>) -> Result<Option<Operator>, Error> {
        let root = self.root()?;
        let Some(name) = self.operators_name(&root)? else {
            return Ok(None);
        };
        let site = Site::read(self.reader.as_ref(), &name)?;
        let (running, operator) = (site.running()?, site.operator()?);
        let Some((running, revision)) = running.zip(applied.or(self.request.revision.as_deref()))
        else {
            return Ok(Some(operator));
        };
        let catalog = site.catalog;
        let checkout = self.checkout(catalog, &root)?;
        let tree = checkout.tree(revision)?;
        // A new branch has its predecessor's version file for a while.
        let is_its_tip = checkout
            .tree(&running.branch(catalog))
            .is_ok_and(|tip| tip.commit() == tree.commit());
        match Version::of(catalog, &tree)? {
            Some(last) if last != running && !is_its_tip => Err(Error::Refused(format!(
                "the installed operator is of release {running}, and the release last applied is {last}, so \
                 nothing was written. Install the operator of {last} and leave it paused, or apply {}; then \
                 run this again",
                running.branch(catalog)
            ))),
            _ => Ok(Some(operator)),
        }
    }
}
