//! The two releases that `--from` compares: which Engine each side has, and which files.
//!
//! This is what a pull request's gate sees. Its Engine usually names the very repository that it
//! lies in, and asking the server would give both sides the same files. So each side's Engine is
//! found first (here), and then the files that its source stands for (in `files`).
//! See rule 20 in docs/safety-rules.md.

mod files;
mod side;

use std::path::Path;
use std::thread;

use secateur_crds::{ChartRef, GitSource};
use secateur_source::{Kind, WorkTree};

use super::context::{LoadContext, RootDocument};
use super::request::Origin;
use super::{finish, locate, resolve};
use crate::formats::translation::Format;
use crate::{Error, Resolved};
use side::{EngineLocation, Side};

/// An earlier release and the one that would replace it.
#[non_exhaustive]
pub struct Comparison {
    pub old: Compared,
    /// Its notes also say what the comparison assumed, or could not see.
    pub new: Compared,
}

/// One side of a [`Comparison`].
#[non_exhaustive]
pub struct Compared {
    pub release: Resolved,
    /// Where it was read, for people: `engine.yaml at origin/main (1a2b3c4d5e6f)`.
    pub description: String,
}

/// `old` and `new` start from the same request. Each has its own notes.
pub(crate) fn compare(
    mut old: LoadContext,
    mut new: LoadContext,
    from: &str,
) -> Result<Comparison, Error> {
    let request = new.request.clone();
    if request.repository().is_some() || Format::of(from).is_some() {
        old.request = request.earlier(from);
        return of_repository(&old, &new);
    }
    let (Origin::File(file), None, None) = (&request.origin, &request.revision, &request.source)
    else {
        old.request = request.earlier(from);
        return Ok(with_sameness_noted(as_requested(&old, &new)?));
    };
    let mut now = Side::on_disk(file)?;
    if now.git.is_none() && !Path::new(from).is_file() {
        now.checkout = WorkTree::around(locate::folder_of(file))?;
    }
    let then = match earlier(&now, from, &new)? {
        Earlier::Side(side) => side,
        Earlier::Nothing(revision) => return first_install(&mut new, &now, revision),
        Earlier::OfSource => {
            old.request = request.earlier(from);
            return of_source(&old, &new, &now, from);
        }
    };
    let [old_files, new_files] = files::choose(&then, &now, &new)?;
    (old.source_files, new.source_files) = (old_files, new_files);
    let comparison = side_by_side(|| load(&old, &then), || load(&new, &now))?;
    let is_same_place = then.is_head_of(&now)?
        || comparison.old.release.revision == comparison.new.release.revision;
    if is_same_place && is_same_release(&comparison) && now.clone_of_source(&new)?.is_none() {
        refuse_unnamed_clone(&now, &comparison.new.release.revision)?;
    }
    Ok(noted(comparison, is_same_place))
}

enum Earlier {
    Side(Box<Side>),
    /// The engine did not exist at this revision.
    Nothing(Revision),
    /// `--from` can only mean a revision of the Engine's source, which is somewhere else.
    OfSource,
}

/// A commit of the checkout, and what the user called it.
#[derive(Clone)]
struct Revision {
    name: String,
    commit: String,
}

fn earlier(now: &Side, from: &str, context: &LoadContext) -> Result<Earlier, Error> {
    if Path::new(from).is_file() {
        return Ok(Earlier::Side(Side::on_disk(Path::new(from))?.into()));
    }
    let clone = now.clone_of_source(context)?;
    let is_elsewhere = now.git.is_some() && clone.is_none();
    let Some(checkout) = clone.as_ref().or(now.checkout.as_ref()) else {
        if is_elsewhere {
            return Ok(Earlier::OfSource);
        }
        return Err(Error::Missing(format!(
            "`{from}` is no file, and {} is not in a git work tree, so it has no revisions; \
             give --from the earlier Engine's file",
            now.file.display()
        )));
    };
    let revision = match checkout.commit(from)? {
        Some(commit) => Revision {
            name: from.to_owned(),
            commit,
        },
        None if is_elsewhere => return Ok(Earlier::OfSource),
        None => return Err(checkout.lacks(from).into()),
    };
    if let Some(path) = path_at(checkout, &revision, now)? {
        let side = Side::at(checkout, revision, &path)?;
        return Ok(Earlier::Side(side.into()));
    }
    // A file that git does not track may be older than the revision, and its engine installed.
    if now.git.is_none() || checkout.tracks(&now.path_in(checkout))? {
        Ok(Earlier::Nothing(revision))
    } else if is_elsewhere {
        Ok(Earlier::OfSource)
    } else {
        context.notes.add(format!(
            "git does not track {}, so both sides have the Engine as it is now.",
            now.file.display()
        ));
        Ok(Earlier::Side(now.standing_in_at(revision)?.into()))
    }
}

/// Where the Engine's file was. A pull request that moves it must not pass for a first install.
fn path_at(checkout: &WorkTree, revision: &Revision, now: &Side) -> Result<Option<String>, Error> {
    let (tree, path) = (
        checkout.repository.tree(&revision.commit)?,
        now.path_in(checkout),
    );
    if tree.kind(&path)? != Kind::Absent {
        return Ok(Some(path));
    }
    let mut found = Vec::new();
    for removed in checkout.removed_since(&revision.commit)? {
        let is_document = [".yaml", ".yml", ".json"]
            .iter()
            .any(|end| removed.ends_with(end));
        if !is_document || tree.kind(&removed)? != Kind::File {
            continue;
        }
        // Most are templates, and no Engine at all.
        match locate::read_in(&tree, &removed).and_then(RootDocument::of) {
            Ok(root) if root.name() == now.root.name() => found.push(removed),
            Ok(_) | Err(Error::Invalid(_) | Error::Chart(_)) => {}
            Err(error) => return Err(error),
        }
    }
    let same_name = |it: &String| locate::name_of(Path::new(it)) == locate::name_of(&now.file);
    if found.len() > 1 && found.iter().any(same_name) {
        found.retain(same_name);
    }
    if found.len() > 1 {
        return Err(Error::Invalid(format!(
            "{path} does not exist at {0}, and it may have been any of {1}; run \
             `git worktree add ../base {0}`, and give --from the right one in ../base",
            revision.name,
            found.join(", ")
        )));
    }
    Ok(found.pop())
}

fn load(context: &LoadContext, side: &Side) -> Result<Compared, Error> {
    let tree = context.source_tree(side.root.spec())?;
    let mut draft = context.compose(
        &side.root,
        Some(tree.unwrap_or_else(|| side.folder.clone())),
    )?;
    if let (EngineLocation::StandIn(_), Some(tree)) = (&side.place, &draft.tree) {
        // Today's Engine may name charts that came later.
        for component in &mut draft.engine.spec.components {
            if let Some(ChartRef::Location(path)) = &component.chart
                && !path.starts_with("oci://")
                && component.source.is_none()
                && tree.kind(path)? == Kind::Absent
            {
                component.enabled = Some(false);
            }
        }
    }
    let description = side.describe(draft.tree.as_ref());
    let release = finish(context, draft)?;
    Ok(Compared {
        release,
        description,
    })
}

fn first_install(
    context: &mut LoadContext,
    now: &Side,
    revision: Revision,
) -> Result<Comparison, Error> {
    context.notes.add(format!(
        "{} does not exist at {}, so this is shown as a first install.",
        now.file.display(),
        revision.name
    ));
    context.source_files = files::alone(now, context)?;
    Ok(after_nothing(load(context, now)?, revision))
}

fn after_nothing(new: Compared, revision: Revision) -> Comparison {
    let mut release = new.release.clone();
    release.engine.spec.components.clear();
    release.packages.clear();
    release.failed.clear();
    let description = format!("no Engine at {}", side::shown(&revision));
    release.revision = revision.commit;
    let old = Compared {
        release,
        description,
    };
    Comparison { old, new }
}

/// `flux:PATH` or `argo:PATH`, each side translated from its own files.
fn of_repository(old: &LoadContext, new: &LoadContext) -> Result<Comparison, Error> {
    if let (Some((_, path)), Some(name)) = (old.request.repository(), &old.request.revision) {
        let (tree, path) = old.around(path)?;
        if tree.kind(&path)? == Kind::Absent {
            new.notes.add(format!(
                "{path} does not exist at {name}, so this is shown as a first install. If it was \
                 moved, what the move drops is not shown."
            ));
            let (name, commit) = (name.clone(), tree.commit().unwrap_or_default().to_owned());
            return Ok(after_nothing(requested(new)?, Revision { name, commit }));
        }
    }
    Ok(with_sameness_noted(as_requested(old, new)?))
}

/// Today's Engine on two revisions of its source.
fn of_source(
    old: &LoadContext,
    new: &LoadContext,
    now: &Side,
    from: &str,
) -> Result<Comparison, Error> {
    let file = now.file.display();
    let lacking = match &now.checkout {
        Some(checkout) if checkout.tracks(&now.path_in(checkout))? => {
            // The revision may well be one of this repository, and was only not fetched.
            if checkout.is_shallow()? {
                let other = "To compare two revisions of the source instead, give --revision too";
                return Err(Error::Missing(format!("{}. {other}", checkout.lacks(from))));
            }
            Some(checkout.lacks(from))
        }
        _ => None,
    };
    let comparison = match (as_requested(old, new), &lacking) {
        (Err(error), Some(lacking)) if error.class() == secateur_source::Class::NotFound => {
            return Err(Error::Missing(format!("{error}; and {lacking}")));
        }
        (loaded, _) => loaded?,
    };
    // A tag or commit that happens to be the newest is a fair thing to ask about. The source's own
    // branch could never differ, and is what a pipeline means when its clone lacks the base.
    let is_own_branch = |git: &GitSource| match &git.branch {
        Some(branch) => branch == from,
        None => matches!(from, "HEAD" | "main" | "master"),
    };
    let is_same = comparison.old.release.revision == comparison.new.release.revision;
    if is_same && now.git.as_ref().is_some_and(is_own_branch) {
        let advice = lacking.map_or_else(
            || "give --from an earlier revision, or the earlier Engine's file".to_owned(),
            |lacking| lacking.to_string(),
        );
        return Err(Error::Invalid(format!(
            "`{from}` is the commit that {file} already takes from its source, so the release \
             would be compared with itself; {advice}"
        )));
    }
    let mut comparison = with_sameness_noted(comparison);
    comparison.new.release.notes.push(format!(
        "`{from}` was taken as a revision of the source. Both sides have {file} as it is now, so \
         changes to that file are not shown."
    ));
    Ok(comparison)
}

/// A mirror or a fork holds the source's commits under another URL. Its changes would go unseen.
fn refuse_unnamed_clone(now: &Side, commit: &str) -> Result<(), Error> {
    let (Some(checkout), Some(_)) = (&now.checkout, &now.git) else {
        return Ok(());
    };
    if checkout.commit(commit)?.is_none() {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{} has the commits of the Engine's source, but no remote with its URL, so the source \
         would be compared with itself; run `git remote add source URL` with `source.git.url`",
        checkout.top.display()
    )))
}

fn as_requested(old: &LoadContext, new: &LoadContext) -> Result<Comparison, Error> {
    side_by_side(|| requested(old), || requested(new))
}

fn requested(context: &LoadContext) -> Result<Compared, Error> {
    let release = resolve(context)?;
    let description = side::describe_request(&context.request, &release);
    Ok(Compared {
        release,
        description,
    })
}

fn side_by_side(
    old: impl FnOnce() -> Result<Compared, Error> + Send,
    new: impl FnOnce() -> Result<Compared, Error>,
) -> Result<Comparison, Error> {
    thread::scope(|scope| {
        let old = scope.spawn(old);
        let new = new();
        let old = old
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(Comparison {
            new: new?,
            old: old?,
        })
    })
}

fn is_same_release(Comparison { old, new }: &Comparison) -> bool {
    let digests = |release: &Resolved| -> Vec<_> {
        let packages = release.packages.iter();
        packages.map(|(name, it)| it.digest(name, "")).collect()
    };
    old.release.engine.spec == new.release.engine.spec
        && digests(&old.release) == digests(&new.release)
}

fn with_sameness_noted(comparison: Comparison) -> Comparison {
    let is_same_place = comparison.old.release.revision == comparison.new.release.revision;
    noted(comparison, is_same_place)
}

/// "No changes" must not pass for a verdict on a pull request that neither side holds.
fn noted(mut comparison: Comparison, is_same_place: bool) -> Comparison {
    if is_same_place && is_same_release(&comparison) {
        let note = "Both sides are the same release, so it was compared with itself. If you \
                    expected changes, check what --from names.";
        comparison.new.release.notes.push(note.to_owned());
    }
    comparison
}
