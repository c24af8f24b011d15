//! The branches and tags of a repository, and which of them a reference means.

use std::collections::BTreeMap;

use git2::Oid;

use crate::{Error, Reference, Version};

#[derive(Default)]
pub(super) struct Refs(pub(super) BTreeMap<String, Tip>);

#[derive(Clone, Copy)]
pub(super) struct Tip {
    /// An annotated tag's own id, and otherwise the commit's.
    pub(super) object: Oid,
    pub(super) commit: Oid,
}

impl Refs {
    pub(super) fn of(git: &git2::Repository) -> Result<Self, git2::Error> {
        let tip = |reference: &git2::Reference<'_>| {
            let (object, commit) = (reference.target()?, reference.peel_to_commit().ok()?.id());
            Some(Tip { object, commit })
        };
        let all = git.references()?.flatten();
        let all = all.filter_map(|r| Some((r.name().ok()?.to_owned(), tip(&r)?)));
        let head = git
            .head()
            .ok()
            .and_then(|r| Some(("HEAD".into(), tip(&r)?)));
        Ok(Self(all.chain(head).collect()))
    }

    /// The tip and its short name, or `None` for what only the history can tell.
    pub(super) fn find(&self, reference: Reference<'_>) -> Result<Option<(String, Tip)>, Error> {
        let named = |prefixes: &[&str], name: &str| {
            let mut tips = prefixes
                .iter()
                .filter_map(|p| self.0.get(&format!("{p}{name}")));
            tips.next().map(|tip| (name.to_owned(), *tip))
        };
        let (found, missing) = match reference {
            Reference::Commit(_) => return Ok(None),
            Reference::DefaultBranch => (named(&[""], "HEAD"), "default branch; name one".into()),
            Reference::Branch(name) => (named(&["refs/heads/"], name), format!("branch `{name}`")),
            Reference::Tag(name) => (named(&["refs/tags/"], name), format!("tag `{name}`")),
            Reference::Range(range) => {
                let tags = self.0.keys().filter_map(|n| n.strip_prefix("refs/tags/"));
                let best = Version::Range(range).choose(&tags.collect::<Vec<_>>())?;
                (named(&["refs/tags/"], &best), format!("tag `{best}`"))
            }
            // The order is git's own.
            Reference::Revision(name) => {
                match named(&["", "refs/", "refs/tags/", "refs/heads/"], name) {
                    None if is_id(name) || name.contains(['~', '^']) => return Ok(None),
                    found => (found, format!("branch, tag or commit `{name}`")),
                }
            }
        };
        let absent = || Error::not_found(format!("it has no {missing}"));
        found.ok_or_else(absent).map(Some)
    }

    /// Whether a revision of this name means a branch. A tag would win.
    pub(super) fn is_branch(&self, name: &str) -> bool {
        let has = |kind: &str| self.0.contains_key(&format!("refs/{kind}/{name}"));
        has("heads") && !has("tags")
    }

    pub(super) fn at(&self, commit: Oid) -> Option<Tip> {
        self.0.values().find(|tip| tip.commit == commit).copied()
    }

    /// Drops the likes of `refs/pull/`, and any name that is not safe to write down.
    pub(super) fn keep_branches_and_tags(&mut self) {
        self.0.retain(|name, _| {
            let wanted = name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
            let is_valid = || !name.contains('\0') && git2::Reference::is_valid_name(name);
            name == "HEAD" || (wanted && is_valid())
        });
    }
}

/// Whole or abbreviated.
pub(super) fn is_id(text: &str) -> bool {
    (4..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn whole_id(text: &str) -> Option<Oid> {
    (text.len() == 40 && is_id(text)).then(|| text.parse().ok())?
}
