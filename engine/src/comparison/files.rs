//! Which files stand for each side's source, when the checkout is a clone of that source.
//!
//! Usually they are the side's own: the working tree, or the commit of `--from`. But a pull request
//! that moves the source's tag from `v1` to `v2` deploys `v2`, whatever its working tree holds. So
//! where the two sides name different revisions, each gets the one that it names.

use secateur_crds::GitSource;
use secateur_source::{Class, Tree, WorkTree};

use super::side::Side;
use crate::job::Job;
use crate::{Error, locate};

/// The top of each side's source. `None` leaves it to be fetched, as `apply` would.
pub(super) fn choose(old: &Side, new: &Side, job: &Job) -> Result<[Option<Tree>; 2], Error> {
    let (old_clone, new_clone) = (old.clone_of_source(job)?, new.clone_of_source(job)?);
    let is_moved = old.git.as_ref().map(pin) != new.git.as_ref().map(pin)
        || (old.revision().is_some() && old_clone.is_some() != new_clone.is_some());
    let (old_files, is_old_own) = match (&old_clone, &old.git) {
        (Some(clone), Some(git)) if old_is_own(old, new, clone, git, is_moved)? => {
            (Some(own(old, clone)?), true)
        }
        (Some(clone), Some(git)) => (pinned(clone, git)?, false),
        _ => (None, false),
    };
    let new_files = match (&new_clone, &new.git) {
        // Two files with one tag: all that was committed since that tag is no part of the change.
        (Some(clone), Some(git)) if !is_moved && !is_old_own && !follows_branch(git) => {
            pinned(clone, git)?
        }
        (Some(clone), Some(git)) if !is_moved || new_is_own(old, clone, git)? => {
            if !follows_branch(git) {
                job.notes.add(
                    "The source is pinned, so changes to its files in the working tree reach a \
                     cluster only once the pin moves."
                        .to_owned(),
                );
            }
            Some(own(new, clone)?)
        }
        (Some(clone), Some(git)) => {
            job.notes.add(
                "The source's revision changes, so the new side has the files of that revision \
                 and not those of the working tree."
                    .to_owned(),
            );
            pinned(clone, git)?
        }
        (None, Some(_)) if new.checkout.is_some() => {
            job.notes.add(
                "The source is no remote of this checkout, so its files were fetched, and those \
                 of the working tree were not read."
                    .to_owned(),
            );
            None
        }
        _ => None,
    };
    Ok([old_files, new_files])
}

/// For a side that has no other.
pub(super) fn alone(side: &Side, job: &Job) -> Result<Option<Tree>, Error> {
    match (side.clone_of_source(job)?, &side.git) {
        (Some(clone), Some(git)) if follows_branch(git) => own(side, &clone).map(Some),
        (Some(clone), Some(git)) => pinned(&clone, git),
        _ => Ok(None),
    }
}

fn old_is_own(
    old: &Side,
    new: &Side,
    clone: &WorkTree,
    git: &GitSource,
    is_moved: bool,
) -> Result<bool, Error> {
    let Some(revision) = old.revision() else {
        // An earlier file that was copied into the same working tree has no files of its own there.
        let is_beside = (new.checkout.as_ref()).is_some_and(|checkout| checkout.top == clone.top);
        return Ok(!is_beside && (!is_moved || follows_branch(git)));
    };
    Ok(!is_moved || (follows_branch(git) && is_on_branch(clone, &revision.commit, git)?))
}

/// Whether the source moves to the branch that the working tree will become part of.
fn new_is_own(old: &Side, clone: &WorkTree, git: &GitSource) -> Result<bool, Error> {
    if !follows_branch(git) {
        return Ok(false);
    }
    if let Some(branch) = &git.branch
        && clone.is_on(branch)?
    {
        return Ok(true);
    }
    let old_branch = old.git.as_ref().and_then(|git| git.branch.as_ref());
    let leaves_a_branch =
        old_branch.is_some() && git.branch.is_some() && old_branch != git.branch.as_ref();
    match old.revision() {
        // A branch that was cut from the base holds it too, so only being the base counts.
        Some(base) if leaves_a_branch => {
            Ok(clone.tip(git.branch.as_deref())?.as_ref() == Some(&base.commit))
        }
        Some(base) => is_on_branch(clone, &base.commit, git),
        None => Ok(!leaves_a_branch),
    }
}

/// A clone for a pipeline often has no branch at all, and then nothing speaks against it.
fn is_on_branch(clone: &WorkTree, commit: &str, git: &GitSource) -> Result<bool, Error> {
    match clone.tip(git.branch.as_deref())? {
        Some(tip) => Ok(clone.leads_to(commit, &tip)?),
        None => Ok(true),
    }
}

fn own(side: &Side, clone: &WorkTree) -> Result<Tree, Error> {
    Ok(match side.revision() {
        Some(revision) => clone.repository.tree(&revision.commit)?,
        None => Tree::anywhere(&clone.top)?,
    })
}

/// The revision that a source names, if the clone has it.
fn pinned(clone: &WorkTree, git: &GitSource) -> Result<Option<Tree>, Error> {
    let tag = |name: &str| clone.commit(&format!("refs/tags/{name}"));
    let commit = match (&git.tag, &git.commit, &git.semver) {
        (Some(name), ..) => tag(name)?,
        (_, Some(id), _) => clone.commit(id)?,
        // It has only some of the tags, and the best may be among the others.
        (.., Some(_)) if clone.is_shallow()? => None,
        (.., Some(_)) => match locate::own_revision(&clone.repository, Some(git)) {
            Err(error) if error.class() == Class::NotFound => None,
            best => tag(&best?)?,
        },
        _ => clone.tip(git.branch.as_deref())?,
    };
    Ok(commit.map(|id| clone.repository.tree(&id)).transpose()?)
}

fn pin(git: &GitSource) -> [&Option<String>; 4] {
    [&git.branch, &git.tag, &git.commit, &git.semver]
}

fn follows_branch(git: &GitSource) -> bool {
    git.tag.is_none() && git.commit.is_none() && git.semver.is_none()
}
