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
use crate::formats::mce::site::{Operator, Site};
use crate::formats::mce::version::Version;
use crate::formats::mce::{self, OperatorAdapter};
use crate::{Error, Resolved};

/// A release and its predecessors.
#[non_exhaustive]
pub struct Lineage {
    pub installed: Resolved,
    /// Empty unless the release is an operator's. Otherwise the last is the installed one again,
    /// with all of its components.
    pub editions: Vec<Edition>,
    /// The annotation and value of an object that the installed operator has written.
    pub mark: Option<(String, String)>,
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
    /// The name of the MultiClusterEngine that the request is for, if it is for one.
    pub(super) fn operators_name(&self, root: &RootDocument) -> Result<Option<String>, Error> {
        let Some(spec) = root.spec() else {
            return Ok(Some(root.name().to_owned()));
        };
        match spec.include.as_deref().map(mce::site::live_name) {
            None => Ok(None),
            Some(Some(name)) => Ok(Some(name.to_owned())),
            Some(None) => {
                let draft = self.draft()?;
                Ok(draft.adapter.and(draft.engine.metadata.name))
            }
        }
    }

    fn checkout(&self, root: &RootDocument) -> Result<Checkout, Error> {
        let git = root
            .spec()
            .and_then(|spec| Some((spec, &spec.source.as_ref()?.git)));
        match (&self.request.source, git) {
            (Some(folder), _) => Checkout::at(folder),
            (None, Some((spec, git))) => {
                let remote = self.remote(spec, git)?;
                Ok(Checkout::whole(
                    self.fetcher.git_history(&remote, self.max_age)?,
                ))
            }
            (None, None) => Err(mce::needs_source()),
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
            });
        };
        let (current, mark) = Site::read(self.reader.as_ref(), &name)?.installed()?;
        let checkout = self.checkout(&root)?;
        let git = root
            .spec()
            .and_then(|spec| Some(&spec.source.as_ref()?.git));
        let tree = |revision: &str| {
            locate::enter(
                checkout.tree(revision)?,
                git.and_then(|it| it.path.as_deref()),
            )
        };
        // `--revision` can say which commit of the installed release it is, and nothing else.
        let given = self.request.revision.as_deref().map(tree).transpose()?;
        let is_installed = |it: &Tree| Version::of(it).is_ok_and(|it| it == Some(current));
        let is_ignored = given.as_ref().is_some_and(|it| !is_installed(it));
        let own = given
            .filter(is_installed)
            .map_or_else(|| tree(&current.branch()), Ok)?;
        let branches = checkout.repository.branches()?;
        let minors = BTreeSet::from_iter(branches.iter().filter_map(|it| Version::of_branch(it)));
        let mut editions = Vec::new();
        for minor in minors.range(..current) {
            let mut draft = self.compose(&root, Some(tree(&minor.branch())?))?;
            OperatorAdapter::forget_crds(&mut draft.engine.spec);
            editions.push(self.edition(*minor, draft)?);
        }
        let mut all = self.compose(&root, Some(own.clone()))?;
        // What someone else manages is in use too.
        all.engine
            .spec
            .components
            .iter_mut()
            .for_each(|it| it.externally_managed = None);
        editions.push(self.edition(current, all)?);
        // The notes so far are about images and settings, which do not decide what is left over.
        let mut installed = finish(self, self.compose(&root, Some(own))?)?;
        installed.notes.clear();
        installed.notes.extend(is_ignored.then(|| {
            format!(
                "The operator has {current} installed, so that release counts, and not --revision."
            )
        }));
        installed.notes.extend((editions.len() == 1).then(|| {
            format!("The source has no branch of a release before {current}; fetch those of earlier releases.")
        }));
        Ok(Lineage {
            installed,
            editions,
            mark: Some(mark),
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
            .filter(|it| it.chart.is_some())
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
        let checkout = self.checkout(&root)?;
        let tree = checkout.tree(revision)?;
        // A new branch has its predecessor's version file for a while.
        let is_its_tip = checkout
            .tree(&running.branch())
            .is_ok_and(|tip| tip.commit() == tree.commit());
        match Version::of(&tree)? {
            Some(last) if last != running && !is_its_tip => Err(Error::Refused(format!(
                "the installed operator is of release {running}, and the release last applied is {last}, so \
                 nothing was written. Install the operator of {last} and leave it paused, or apply {}; then \
                 run this again",
                running.branch()
            ))),
            _ => Ok(Some(operator)),
        }
    }
}
