//! Finding the control plane's programs, or installing them into the user's cache.

mod conda;
mod install;
mod upstream;
mod version;

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use crate::{Controllers, Error, Options};
use version::Version;

pub(crate) const ETCD: &str = "etcd";
pub(crate) const API_SERVER: &str = "kube-apiserver";
pub(crate) const CONTROLLER_MANAGER: &str = "kube-controller-manager";

pub(crate) struct Programs {
    pub(crate) etcd: PathBuf,
    pub(crate) api_server: PathBuf,
    /// `None` when no controller is wanted.
    pub(crate) controller_manager: Option<PathBuf>,
}

impl Programs {
    pub(crate) fn find_or_install(options: &Options) -> Result<Self, Error> {
        let wanted = options.kubernetes_version.as_deref();
        let wanted = wanted.map(Version::parse).transpose()?;
        let mut folders: Vec<_> = env::var_os("KUBEBUILDER_ASSETS")
            .map(PathBuf::from)
            .into_iter()
            .collect();
        folders.extend(search_path());
        if let Some(programs) = Self::find(&folders, wanted.as_ref(), &options.controllers) {
            return Ok(programs);
        }
        let folder = install::into_cache(&wanted.unwrap_or_default(), options)?;
        Ok(Self {
            etcd: folder.join(ETCD),
            api_server: folder.join(API_SERVER),
            controller_manager: (options.controllers != Controllers::None)
                .then(|| folder.join(CONTROLLER_MANAGER)),
        })
    }

    fn find(
        folders: &[PathBuf],
        wanted: Option<&Version>,
        controllers: &Controllers,
    ) -> Option<Self> {
        let fits = |program: &PathBuf| wanted.is_none_or(|version| version.is_of(program));
        let controller_manager = match controllers {
            Controllers::None => None,
            _ => Some(candidates(folders, CONTROLLER_MANAGER).find(fits)?),
        };
        Some(Self {
            etcd: candidates(folders, ETCD).next()?,
            api_server: candidates(folders, API_SERVER).find(fits)?,
            controller_manager,
        })
    }
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// Absolute, since the programs run in another folder.
fn candidates(folders: &[PathBuf], name: &str) -> impl Iterator<Item = PathBuf> {
    let paths = folders
        .iter()
        .filter_map(move |folder| path::absolute(folder.join(name)).ok());
    paths.filter(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    let metadata = path.metadata();
    metadata.is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0)
}
