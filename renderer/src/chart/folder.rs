//! Reads a chart from a folder on disk. Symbolic links may not lead out of it, or a chart could put
//! any of the user's files into a manifest.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Files, Ignore, Quota};
use crate::Error;
use crate::limits::FILE_BYTES;

pub(super) fn read(root: &Path) -> Result<Files, Error> {
    let label = root.display().to_string();
    let mut rules = Vec::new();
    let rules_path = root.join(".helmignore");
    if rules_path.is_file() {
        File::open(&rules_path)
            .and_then(|file| file.take(FILE_BYTES as u64).read_to_end(&mut rules))
            .map_err(unreadable(&rules_path))?;
    }
    let mut walk = Walk {
        ignore: Ignore::parse(&label, &rules)?,
        label,
        boundaries: vec![root.canonicalize().map_err(unreadable(root))?],
        quota: Quota::default(),
        files: Files::new(),
    };
    walk.folder(root, "")?;
    Ok(walk.files)
}

struct Walk {
    label: String,
    ignore: Ignore,
    /// Where links may lead: into the chart, or into a chart that is linked from `charts/`.
    boundaries: Vec<PathBuf>,
    quota: Quota,
    files: Files,
}

impl Walk {
    fn folder(&mut self, folder: &Path, prefix: &str) -> Result<(), Error> {
        for entry in fs::read_dir(folder).map_err(unreadable(folder))? {
            let entry = entry.map_err(unreadable(folder))?;
            let path = entry.path();
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            let mut kind = entry.file_type().map_err(unreadable(&path))?;
            let is_link = kind.is_symlink();
            let is_folder = kind.is_dir() || (is_link && path.is_dir());
            if self.ignore.hides(&name, is_folder)? {
                continue;
            }
            let boundaries = self.boundaries.len();
            if is_link {
                kind = self.follow(&path, &name)?;
            }
            if kind.is_dir() {
                self.quota.admit(&self.label, &name, 0)?;
                self.folder(&path, &format!("{name}/"))?;
            } else if kind.is_file() {
                self.file(&path, name)?;
            } else {
                return Err(self.refuse(&name, "is neither a file nor a folder"));
            }
            self.boundaries.truncate(boundaries);
        }
        Ok(())
    }

    fn follow(&mut self, link: &Path, name: &str) -> Result<fs::FileType, Error> {
        let target = link.canonicalize().map_err(unreadable(link))?;
        let kind = target.metadata().map_err(unreadable(link))?.file_type();
        if name.rsplit('/').nth(1) == Some("charts") && target.join("Chart.yaml").is_file() {
            self.boundaries.push(target);
        } else if !self.boundaries.iter().any(|root| target.starts_with(root)) {
            return Err(self.refuse(
                name,
                "is a link that leads out of the chart; copy the file in",
            ));
        }
        Ok(kind)
    }

    fn file(&mut self, path: &Path, name: String) -> Result<(), Error> {
        let file = File::open(path).map_err(unreadable(path))?;
        let size = file.metadata().map_err(unreadable(path))?.len();
        self.quota.admit(&self.label, &name, size)?;
        let mut contents = Vec::with_capacity(size as usize);
        let read = file.take(size).read_to_end(&mut contents);
        read.map_err(unreadable(path))?;
        self.files.insert(name, contents.into());
        Ok(())
    }

    fn refuse(&self, name: &str, problem: &str) -> Error {
        Error::Chart(format!("{}: {name} {problem}", self.label))
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Chart(format!("cannot read {}: {error}", path.display()))
}
