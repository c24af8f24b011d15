//! Reading everything under a folder, within the limits.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::File;
use super::cursor::{Cursor, Found};
use crate::deadline::Deadline;
use crate::{Error, limits};

/// Links and submodules can make few entries take long, hence the deadline.
pub(super) fn files(folder: &Cursor, deadline: Deadline) -> Result<BTreeMap<String, Bytes>, Error> {
    let mut collector = Collector {
        label: folder.label("."),
        deadline,
        files: Vec::new(),
        entries: 0,
        bytes: 0,
    };
    // All is measured before any is read, so that a refusal takes no memory.
    collector.visit(folder, "", 0)?;
    let read = |(path, file): (String, File)| {
        deadline.left().map_err(|e| e.within(&collector.label))?;
        let bytes = file.read(&folder.label(&path))?;
        Ok((path, bytes))
    };
    collector.files.into_iter().map(read).collect()
}

struct Collector {
    label: String,
    deadline: Deadline,
    files: Vec<(String, File)>,
    entries: usize,
    bytes: u64,
}

impl Collector {
    fn visit(&mut self, folder: &Cursor, prefix: &str, depth: usize) -> Result<(), Error> {
        let names = folder.directory().names()?;
        self.admit(names.len(), depth)?;
        let paths: usize = names.iter().map(|name| prefix.len() + name.len()).sum();
        self.spend(paths as u64)?;
        for name in names {
            self.deadline.left().map_err(|e| e.within(&self.label))?;
            let (path, label) = (format!("{prefix}{name}"), folder.label(&name));
            match folder.find(&name)? {
                Some(Found::File(file)) => {
                    self.spend(file.size(&label)?)?;
                    self.files.push((path, file));
                }
                Some(Found::Folder(child)) => self.visit(&child, &(path + "/"), depth + 1)?,
                None => {
                    let message = format!("{label} is a symbolic link to nothing");
                    return Err(Error::invalid(message));
                }
            }
        }
        Ok(())
    }

    fn admit(&mut self, entries: usize, depth: usize) -> Result<(), Error> {
        self.entries += entries;
        let fault = if depth > limits::FOLDER_DEPTH {
            format!("is more than {} folders deep", limits::FOLDER_DEPTH)
        } else if self.entries > limits::FOLDER_ENTRIES {
            format!("has more than {} entries", limits::FOLDER_ENTRIES)
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!(
            "{} {fault}; does a symbolic link in it lead to a folder above?",
            self.label
        )))
    }

    fn spend(&mut self, bytes: u64) -> Result<(), Error> {
        self.bytes += bytes;
        if self.bytes > limits::FOLDER_BYTES {
            return Err(limits::too_large(&self.label, limits::FOLDER_BYTES));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Tree;

    #[test]
    fn reading_a_folder_ends_at_its_deadline() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("file"), "").unwrap();
        let tree = Tree::anywhere(folder.path()).unwrap();
        let error = files(&tree.cursor, Deadline::after(Duration::ZERO)).unwrap_err();
        assert_eq!(error.class(), crate::Class::Timeout);
    }
}
