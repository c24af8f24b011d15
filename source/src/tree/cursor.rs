//! Following a path one name at a time, so that neither `..` nor a link can leave the root.

use std::sync::Arc;

use super::{Directory, File, Node};
use crate::{Error, limits};

/// A folder, with the real folders that lead to it from the root.
#[derive(Clone)]
pub(super) struct Cursor {
    place: Arc<Place>,
    /// What to put before a name in this folder to show it to the user.
    prefix: String,
}

struct Place {
    name: String,
    directory: Directory,
    parent: Option<Arc<Place>>,
    depth: usize,
}

pub(super) enum Found {
    File(File),
    Folder(Cursor),
}

enum Step {
    File(File),
    Folder(Arc<Place>),
}

enum Stop {
    Absent,
    Outside,
    Loop,
    TooDeep,
    Failed(Error),
}

impl Cursor {
    pub(super) fn new(directory: Directory, prefix: String) -> Self {
        let place = Arc::new(Place {
            name: String::new(),
            directory,
            parent: None,
            depth: 0,
        });
        Self { place, prefix }
    }

    pub(super) fn directory(&self) -> &Directory {
        &self.place.directory
    }

    pub(super) fn real_path(&self) -> String {
        let places = std::iter::successors(Some(&self.place), |it| it.parent.as_ref());
        let mut names = Vec::from_iter(places.map(|it| it.name.as_str()));
        names.pop();
        names.reverse();
        let is_on_disk = matches!(self.directory(), Directory::Disk(_));
        format!("{}{}", if is_on_disk { "/" } else { "" }, names.join("/"))
    }

    pub(super) fn relabel(&mut self, prefix: String) {
        self.prefix = prefix;
    }

    pub(super) fn label(&self, path: &str) -> String {
        match self.prefix_of(path).as_str() {
            "" => ".".to_owned(),
            "/" => "/".to_owned(),
            prefix => prefix.strip_suffix('/').unwrap_or(prefix).to_owned(),
        }
    }

    fn prefix_of(&self, path: &str) -> String {
        let on_disk = matches!(self.directory(), Directory::Disk(_));
        let start = if on_disk && path.starts_with('/') {
            "/"
        } else {
            &self.prefix
        };
        names(path).fold(start.to_owned(), |prefix, name| prefix + name + "/")
    }

    pub(super) fn find(&self, path: &str) -> Result<Option<Found>, Error> {
        let refuse = |why: &str| Err(Error::invalid(format!("{} {why}", self.label(path))));
        let mut links_left = limits::LINKS_PER_PATH;
        match follow(&self.place, path, &mut links_left) {
            Ok(Step::File(file)) => Ok(Some(Found::File(file))),
            Ok(Step::Folder(place)) => {
                let prefix = self.prefix_of(path);
                Ok(Some(Found::Folder(Self { place, prefix })))
            }
            Err(Stop::Absent) => Ok(None),
            Err(Stop::Outside) => {
                refuse("leads outside the source; keep paths and symbolic links within it")
            }
            Err(Stop::Loop) => refuse(&format!(
                "is a loop of symbolic links, or leads through more than {}",
                limits::LINKS_PER_PATH
            )),
            Err(Stop::TooDeep) => {
                refuse(&format!("is more than {} folders deep", limits::PATH_DEPTH))
            }
            Err(Stop::Failed(error)) => Err(error),
        }
    }
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

fn follow(from: &Arc<Place>, path: &str, links_left: &mut usize) -> Result<Step, Stop> {
    let start = if path.starts_with('/') {
        root_of_disk(from)?
    } else {
        from
    };
    let mut step = Step::Folder(Arc::clone(start));
    for name in names(path) {
        let Step::Folder(place) = step else {
            return Err(Stop::Absent);
        };
        step = descend(place, name, links_left)?;
    }
    Ok(step)
}

/// An absolute path means nothing in a commit.
fn root_of_disk(mut place: &Arc<Place>) -> Result<&Arc<Place>, Stop> {
    while let Some(parent) = &place.parent {
        place = parent;
    }
    match place.directory {
        Directory::Disk(_) => Ok(place),
        Directory::Git(_) => Err(Stop::Outside),
    }
}

fn descend(place: Arc<Place>, name: &str, links_left: &mut usize) -> Result<Step, Stop> {
    if name == ".." {
        return place.parent.clone().map(Step::Folder).ok_or(Stop::Outside);
    }
    let node = place.directory.child(name).map_err(Stop::Failed)?;
    match node.ok_or(Stop::Absent)? {
        Node::File(file) => Ok(Step::File(file)),
        Node::Directory(_) if place.depth == limits::PATH_DEPTH => Err(Stop::TooDeep),
        Node::Directory(directory) => Ok(Step::Folder(Arc::new(Place {
            name: name.to_owned(),
            directory,
            depth: place.depth + 1,
            parent: Some(place),
        }))),
        Node::Link(target) => {
            *links_left = links_left.checked_sub(1).ok_or(Stop::Loop)?;
            follow(&place, &target, links_left)
        }
    }
}
