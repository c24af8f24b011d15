//! Lists an engine's past releases, and turns one of them back into a [`Release`].
//!
//! All of it comes from the snapshots on the cluster, with no source and no render. Nothing is
//! written here: a rollback is a release like any other, which the caller plans or applies.

mod archive;
mod restore;

use futures::{StreamExt, TryStreamExt, stream};
use secateur_crds::Engine;
use secateur_release::{Rejected, Release, Rollback};
use serde::Serialize;
use serde::de::IgnoredAny;

use crate::error::{Fault, Result};
use crate::snapshot::{Contents, Standing, Summary};
use crate::{Cluster, Error, Plan};
pub(crate) use archive::Archive;

/// Bounds the memory that reading the whole history takes.
const AT_ONCE: usize = 4;

/// The releases that an engine still has snapshots of.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct History {
    /// The oldest first.
    pub releases: Vec<PastRelease>,
    /// Names each snapshot that is damaged or of a later format.
    pub error: Option<Error>,
}

/// One release of a [`History`].
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PastRelease {
    pub number: u32,
    /// The revision of the source that it was rendered from.
    pub revision: String,
    /// When it began, in RFC 3339.
    pub time: String,
    pub outcome: Standing,
    /// The number of the release that it restored, if it was a rollback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback_to: Option<u32>,
    /// The components that `--only` named.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// Empty if its snapshot is damaged.
    pub components: Vec<PastComponent>,
}

/// A component of a [`PastRelease`], with the name and version of its chart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PastComponent {
    pub name: String,
    pub chart: String,
    pub version: String,
}

/// The engine's releases. Only its name and `targetNamespace` count.
pub async fn history(cluster: &Cluster, engine: &Engine) -> Result<History> {
    let archive = Archive::open(cluster, engine).await?;
    let reads = archive.releases().into_iter();
    let reads = Vec::from_iter(reads.map(|(serial, summary)| entry(&archive, serial, summary)));
    let entries: Vec<_> = stream::iter(reads).buffered(AT_ONCE).try_collect().await?;
    let (releases, damage): (_, Vec<_>) = entries.into_iter().unzip();
    let foreign = archive.foreign().map(|(_, error)| Err(error));
    let error = Error::of_all(damage.into_iter().chain(foreign)).err();
    Ok(History { releases, error })
}

async fn entry(
    archive: &Archive,
    serial: u32,
    summary: &Summary,
) -> Result<(PastRelease, Result<()>)> {
    let contents = archive.try_read::<IgnoredAny>(serial, summary).await?;
    let damage = (contents.as_ref().map(drop)).ok_or_else(|| archive.damaged(serial, summary));
    let components = contents.into_iter().flat_map(|it| it.components);
    let release = PastRelease {
        number: summary.number,
        revision: summary.revision.clone(),
        time: jiff::Timestamp::from_second(summary.time)
            .unwrap_or_default()
            .to_string(),
        outcome: summary.outcome,
        rollback_to: summary.rollback.as_ref().map(|it| it.to),
        only: summary.only.iter().cloned().collect(),
        components: Vec::from_iter(components.map(|it| PastComponent {
            name: it.name,
            chart: it.chart,
            version: it.version,
        })),
    };
    Ok((release, damage))
}

/// What the release of this number changed from the one before it, as the plan between the two.
pub async fn changes_of(cluster: &Cluster, engine: &Engine, number: u32) -> Result<Plan> {
    let archive = Archive::open(cluster, engine).await?;
    let (serial, summary) = archive.release(number)?;
    let mut new = restore::as_it_was(engine, archive.read(serial, summary).await?, summary);
    new.rollback.clone_from(&summary.rollback);
    let earlier = archive
        .releases()
        .into_iter()
        .rfind(|(_, it)| it.number < number);
    let old = match earlier {
        Some((serial, summary)) => {
            restore::as_it_was(engine, archive.read(serial, summary).await?, summary)
        }
        None => restore::before_any(&new),
    };
    let mut plan = compare(old, new).await?;
    plan.notes = match earlier.map(|(_, it)| it.number) {
        Some(earlier) if earlier + 1 == number => Vec::new(),
        Some(earlier) => vec![format!(
            "The releases in between are no longer stored, so this is compared with release {earlier}."
        )],
        None if number > 1 => {
            vec!["No earlier release is stored, so all of it shows as new.".to_owned()]
        }
        None => Vec::new(),
    };
    Ok(plan)
}

/// The plan that leads from one release to another, whichever of them came first.
pub async fn changes_between(
    cluster: &Cluster,
    engine: &Engine,
    from: u32,
    to: u32,
) -> Result<Plan> {
    let archive = Archive::open(cluster, engine).await?;
    let (old, new) = (archive.release(from)?, archive.release(to)?);
    let old = restore::as_it_was(engine, archive.read(old.0, old.1).await?, old.1);
    let new = restore::as_it_was(engine, archive.read(new.0, new.1).await?, new.1);
    let mut plan = compare(old, new).await?;
    // They are about rendering without a cluster, and these releases were rendered with one.
    plan.notes.clear();
    Ok(plan)
}

async fn compare(old: Release, new: Release) -> Result<Plan> {
    let compared = tokio::task::spawn_blocking(move || crate::compare(&old, &new));
    let abrupt = |_| Fault::Internal("the comparison ended abruptly".to_owned());
    compared.await.map_err(abrupt)?
}

/// Where a rollback goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Back {
    /// To the last earlier release that was in place as a whole. If the newest release is a rollback
    /// that has not finished, on with that.
    Previous,
    /// The same, provided that this is still the newest release.
    From(u32),
    /// To this release.
    To(u32),
}

/// The release that brings the engine back, to be planned or applied.
///
/// `rejected` is what a controller would otherwise apply again; with
/// an empty revision, that of the newest release counts. Of `engine`, what may be pruned and which
/// components are left alone count as they are now. It need not have its `include` worked in.
pub async fn rollback(
    cluster: &Cluster,
    engine: &Engine,
    back: Back,
    mut rejected: Rejected,
) -> Result<Release> {
    let archive = Archive::open(cluster, engine).await?;
    let newest = archive.newest();
    let to = match back {
        Back::To(number) => Some(number),
        Back::From(number) if newest.is_none_or(|(_, it)| it.number != number) => {
            return Err(Fault::Overtaken.into());
        }
        Back::From(_) | Back::Previous => None,
    };
    let last_rollback = newest.and_then(|(_, it)| it.rollback.as_ref());
    let unfinished = newest.filter(|(_, it)| !it.outcome.is_whole());
    let resumed = unfinished
        .zip(last_rollback)
        .filter(|(_, last)| to.is_none_or(|to| to == last.to));
    let ((serial, summary), to) = match (resumed, to) {
        (Some((newest, last)), _) => (newest, last.to),
        (None, Some(to)) => (archive.release(to)?, to),
        (None, None) => archive.last_good().map(|it| (it, it.1.number))?,
    };
    if rejected.revision.is_empty() {
        let known = last_rollback.map(|it| &it.rejected.revision);
        let known = known.or(newest.map(|(_, it)| &it.revision));
        rejected.revision = known.cloned().unwrap_or_default();
    }
    let undone = match last_rollback {
        Some(last) => last.rejected.undone.as_ref(),
        None => newest.map(|(_, it)| &it.revision),
    };
    rejected.undone = undone.filter(|it| **it != rejected.revision).cloned();
    let contents = archive.read(serial, summary).await?;
    // It only adds to what `engine` says, so a rollback from a damaged snapshot still works.
    let latest = match newest.filter(|(newest, _)| *newest != serial) {
        Some((serial, summary)) => archive.try_read::<IgnoredAny>(serial, summary).await?,
        None => None,
    };
    let mut release = restore::to_apply(engine, contents, summary, latest.as_ref());
    let mut rollback = Rollback::default();
    (rollback.to, rollback.rejected) = (to, rejected);
    release.rollback = Some(rollback);
    Ok(release)
}

/// The newest release, as it was rendered. `None` if there is no snapshot that this user may list.
pub async fn installed(cluster: &Cluster, engine: &Engine) -> Result<Option<Release>> {
    Archive::open_if_allowed(cluster, engine)
        .await?
        .installed(engine)
        .await
}

impl Archive {
    pub(crate) async fn installed(&self, engine: &Engine) -> Result<Option<Release>> {
        let Some((serial, summary)) = self.newest() else {
            return Ok(None);
        };
        let mut release = restore::to_apply(
            engine,
            self.read(serial, summary).await?,
            summary,
            None::<&Contents<()>>,
        );
        release.rollback.clone_from(&summary.rollback);
        Ok(Some(release))
    }
}
