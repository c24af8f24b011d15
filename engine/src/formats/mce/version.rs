//! The operator's release number, and the values by which its charts learn of an upgrade.

use secateur_crds::{Engine, Values};
use secateur_source::{Kind, Tree};
use serde::Deserialize;
use serde_json::json;

use super::catalog::{Catalog, ENGINE};
use crate::Error;

/// A major and a minor number. Patch releases never differ in what the catalog knows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Version(u32, u32);

impl Version {
    /// `None` for a source that does not say.
    pub(crate) fn of(catalog: &Catalog, tree: &Tree) -> Result<Option<Self>, Error> {
        if tree.kind(&catalog.version_file)? != Kind::File {
            return Ok(None);
        }
        let bytes = tree.read(&catalog.version_file)?;
        Ok(Self::parse(&String::from_utf8_lossy(&bytes)))
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim().split('.').map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??))
    }

    /// `None` for any other branch, and for that of a release from before the catalog's first.
    pub(crate) fn of_branch(catalog: &Catalog, name: &str) -> Option<Self> {
        let site = &catalog.site;
        let version = Self::parse(name.strip_prefix(&site.branch_prefix)?)?;
        let is_release = version >= site.first_release && !site.never_released.contains(&version);
        (is_release && version.branch(catalog) == name).then_some(version)
    }

    pub(crate) fn branch(self, catalog: &Catalog) -> String {
        format!("{}{self}", catalog.site.branch_prefix)
    }

    /// Whether `release` is this one or later. One that is unknown is taken to be the newest.
    pub(super) fn is_reached_by(self, release: Option<Self>) -> bool {
        release.is_none_or(|release| release >= self)
    }

    /// `None` unless both are known, and differ.
    pub(super) fn upgrade_values(from: Option<Self>, to: Option<Self>) -> Option<Values> {
        let (from, to) = from.zip(to).filter(|(from, to)| from != to)?;
        let skips_a_release = to.1.checked_sub(from.1) == Some(2);
        let global = json!({"upgrading": true, "eusUpgrading": skips_a_release});
        Some(Values::from_iter([("global".to_owned(), global)]))
    }

    /// Notes the version on a loaded Engine, for [`upgrade_values`].
    pub(super) fn mark(self, engine: &mut Engine) {
        let annotations = engine.metadata.annotations.get_or_insert_default();
        annotations.insert(ENGINE.annotations.release[0].clone(), self.to_string());
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("`{text}` is not a version"))
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// The values that the charts of the loaded Engine `new` gain where it replaces `old`, if any.
///
/// The charts of a MultiClusterEngine render some objects only during an upgrade. A load learns of
/// one from the cluster, so a comparison that has no cluster asks here.
pub fn upgrade_values(old: &Engine, new: &Engine) -> Option<Values> {
    let version = |engine: &Engine| {
        let annotations = engine.metadata.annotations.as_ref()?;
        Version::parse(annotations.get(&ENGINE.annotations.release[0])?)
    };
    Version::upgrade_values(version(old), version(new))
}
