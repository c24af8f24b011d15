//! Reading everything under a folder, within the limits.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::cursor::{Cursor, Found};
use crate::{Error, limits};

pub(super) fn files(folder: &Cursor) -> Result<BTreeMap<String, Bytes>, Error> {
    let mut collector = Collector {
        label: folder.label("."),
        ..Collector::default()
    };
    collector.visit(folder, "", 0)?;
    Ok(collector.files)
}

#[derive(Default)]
struct Collector {
    label: String,
    files: BTreeMap<String, Bytes>,
    entries: usize,
    bytes: u64,
}

impl Collector {
    fn visit(&mut self, folder: &Cursor, prefix: &str, depth: usize) -> Result<(), Error> {
        let names = folder.directory().names()?;
        self.admit(names.len(), depth)?;
        for name in names {
            let (path, label) = (format!("{prefix}{name}"), folder.label(&name));
            match folder.find(&name)? {
                Some(Found::File(file)) => self.add(path, file.read(&label)?)?,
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

    fn add(&mut self, path: String, bytes: Bytes) -> Result<(), Error> {
        self.bytes += bytes.len() as u64;
        if self.bytes > limits::FOLDER_BYTES {
            return Err(limits::too_large(&self.label, limits::FOLDER_BYTES));
        }
        self.files.insert(path, bytes);
        Ok(())
    }
}
