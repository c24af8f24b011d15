//! Reads the kubeconfig files that kubectl would.
//!
//! A wrong guess here sends a release to another cluster. So the pod's own cluster is used only
//! when nothing was named and there is no `~/.kube/config`. See rule 22 in docs/safety-rules.md.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use kube::config::{Kubeconfig, KubeconfigError};

use crate::error::{Error, Result};

pub(super) const ADVICE: &str = "pass --kubeconfig or set KUBECONFIG";

#[derive(Default)]
pub(super) struct Files {
    pub(super) merged: Kubeconfig,
    /// The file that each user comes from, which is where its refreshed tokens belong.
    pub(super) origins: BTreeMap<String, PathBuf>,
}

impl Files {
    /// Adds a file that loses to those before it.
    fn with(mut self, path: &Path, file: Kubeconfig) -> Result<Self> {
        for user in &file.auth_infos {
            let origin = self.origins.entry(user.name.clone());
            origin.or_insert_with(|| path.to_owned());
        }
        self.merged = self
            .merged
            .merge(file)
            .map_err(|error| unusable(path, error))?;
        Ok(self)
    }
}

/// Reads the file of `--kubeconfig`, else those of `KUBECONFIG`, else `~/.kube/config`. Returns
/// `None` only if nothing was named and that last file does not exist.
pub(super) fn read(
    flag: Option<&Path>,
    variable: Option<&OsStr>,
    home: Option<&Path>,
) -> Result<Option<Files>> {
    if let Some(path) = flag {
        let file = Kubeconfig::read_from(path).map_err(|error| unusable(path, error))?;
        return Files::default().with(path, file).map(Some);
    }
    match (variable.filter(|list| !list.is_empty()), home) {
        (Some(list), _) => merged(list).map(Some),
        (None, Some(home)) => {
            let path = home.join(".kube/config");
            let file = if_present(&path)?;
            file.map(|file| Files::default().with(&path, file))
                .transpose()
        }
        (None, None) => Ok(None),
    }
}

/// Merges the files that `KUBECONFIG` lists, as kubectl does: the first file to set something wins,
/// and a missing file is skipped. It is an error if all of them are missing.
fn merged(list: &OsStr) -> Result<Files> {
    let mut merged: Option<Files> = None;
    for path in env::split_paths(list).filter(|path| !path.as_os_str().is_empty()) {
        let Some(mut file) = if_present(&path)? else {
            continue;
        };
        // kubectl writes an empty `current-context` to mean "none". That must not hide the context
        // that a later file sets.
        file.current_context.take_if(|name| name.is_empty());
        merged = Some(merged.unwrap_or_default().with(&path, file)?);
    }
    merged.ok_or_else(|| {
        Error::Kubeconfig(format!(
            "cannot read the kubeconfig {}: KUBECONFIG names no file that exists, so no cluster \
             was contacted; correct it, or pass --kubeconfig",
            list.display()
        ))
    })
}

fn if_present(path: &Path) -> Result<Option<Kubeconfig>> {
    match Kubeconfig::read_from(path) {
        Ok(file) => Ok(Some(file)),
        Err(KubeconfigError::ReadConfig(cause, _)) if cause.kind() == ErrorKind::NotFound => {
            Ok(None)
        }
        Err(error) => Err(unusable(path, error)),
    }
}

fn unusable(path: &Path, error: KubeconfigError) -> Error {
    let path = path.display();
    Error::Kubeconfig(match error {
        KubeconfigError::ReadConfig(cause, _) => {
            format!("cannot read the kubeconfig {path}: {cause}; {ADVICE}")
        }
        // The parser's own message quotes the file, credentials and all.
        _ => format!(
            "the kubeconfig is not valid; `kubectl config view --kubeconfig {path}` shows where"
        ),
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn named_kubeconfig_that_cannot_be_used_never_leads_to_another_cluster() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for name in ["home/.kube", "odd-home/.kube/config", "folder"] {
            fs::create_dir_all(path(name)).unwrap();
        }
        for (name, text) in [
            ("home/.kube/config", "current-context: home"),
            ("east", "current-context: east"),
            ("west", "current-context: west"),
            ("unset", "current-context: ''"),
            ("empty", ""),
            ("broken", "users: ["),
        ] {
            fs::write(path(name), text).unwrap();
        }
        for (flag, list, home, expected) in [
            (Some("west"), Some("east"), "home", "west"),
            (None, Some("missing:east::west"), "home", "east"),
            (None, Some("empty:unset:west"), "home", "west"),
            (None, Some("empty"), "home", "no context"),
            (Some("missing"), Some("east"), "home", "error"),
            (None, Some("missing"), "home", "error"),
            (None, Some("missing:gone"), "nobody", "error"),
            (None, Some(":"), "home", "error"),
            (None, Some("broken:east"), "home", "error"),
            (None, Some("east:folder"), "home", "error"),
            (None, None, "odd-home", "error"),
            (None, Some(""), "home", "home"),
            (None, None, "nobody", "the pod's own"),
        ] {
            let entry = |name: &str| {
                if name.is_empty() {
                    "".into()
                } else {
                    path(name)
                }
            };
            let variable = list.map(|list| env::join_paths(list.split(':').map(entry)).unwrap());
            let found = match read(
                flag.map(path).as_deref(),
                variable.as_deref(),
                Some(&path(home)),
            ) {
                Ok(Some(files)) => files.merged.current_context.unwrap_or("no context".into()),
                Ok(None) => "the pod's own".into(),
                Err(_) => "error".into(),
            };
            assert_eq!(found, expected, "{flag:?} {list:?} {home}");
        }
    }
}
