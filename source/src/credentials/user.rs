//! The person at this machine: their environment variables, and the settings files that these lead
//! to. The sibling modules add a method for each tool whose logins are read.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Error;
use crate::deadline::Deadline;

#[derive(Clone, Copy)]
pub(crate) struct User<'a> {
    pub(super) environment: &'a BTreeMap<String, String>,
    pub(super) deadline: Deadline,
}

impl<'a> User<'a> {
    pub(crate) fn new(environment: &'a BTreeMap<String, String>, deadline: Deadline) -> Self {
        Self {
            environment,
            deadline,
        }
    }

    /// An empty variable counts as unset.
    pub(crate) fn variable(self, name: &str) -> Option<&'a str> {
        let value = self.environment.get(name)?;
        (!value.is_empty()).then_some(value)
    }

    pub(super) fn path(self, variable: &str) -> Option<PathBuf> {
        self.variable(variable).map(PathBuf::from)
    }

    pub(crate) fn read_in_home(self, path: &str) -> Result<String, Error> {
        let path = self.in_home(path);
        path.map_or(Ok(String::new()), |path| read_settings(&path))
    }

    pub(super) fn in_home(self, path: &str) -> Option<PathBuf> {
        Some(self.path("HOME")?.join(path))
    }

    pub(super) fn in_config_home(self, path: &str) -> Option<PathBuf> {
        let home = self.path("XDG_CONFIG_HOME");
        Some(home.or_else(|| self.in_home(".config"))?.join(path))
    }

    /// Expands a leading `~/`.
    pub(crate) fn expand(self, path: &str) -> PathBuf {
        let in_home = path.strip_prefix("~/").and_then(|rest| self.in_home(rest));
        in_home.unwrap_or_else(|| path.into())
    }

    pub(super) fn has_program(self, name: &str) -> bool {
        let path = self.variable("PATH").unwrap_or_default();
        env::split_paths(path).any(|folder| folder.join(name).is_file())
    }
}

/// One of the user's settings files. Only one that is absent counts as empty.
pub(crate) fn read_settings(path: &Path) -> Result<String, Error> {
    match fs::read(path) {
        // A comment in another encoding must not hide the rest.
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) => match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(String::new()),
            _ => Err(Error::io(path, &error)),
        },
    }
}
