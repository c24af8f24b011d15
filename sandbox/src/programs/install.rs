//! Installs the programs into the user's cache. A lock and a marker file make that happen once,
//! however many runs race and wherever one is killed.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, path};

use super::upstream::Releases;
use super::{API_SERVER, CONTROLLER_MANAGER, ETCD, Version, conda, is_executable};
use crate::{Error, Options};

/// Written last. A folder without it is what a killed install left.
const COMPLETE: &str = "complete";

/// Returns the folder that holds the programs.
pub(super) fn into_cache(version: &Version, options: &Options) -> Result<PathBuf, Error> {
    let install = || {
        let prefix = cache()?.join(format!("secateur/kubernetes/{version}"));
        once(&prefix, options, |lock| {
            fill(&prefix, version, lock, options)
        })
    };
    install().map_err(|cause| Error::Install {
        version: version.to_string(),
        reason: cause.to_string(),
    })
}

fn cache() -> io::Result<PathBuf> {
    let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let home = || env::home_dir().map(|home| home.join(".cache"));
    let cache = xdg.filter(|path| path.is_absolute()).or_else(home);
    path::absolute(cache.ok_or_else(|| io::Error::other("set HOME or XDG_CACHE_HOME"))?)
}

fn once(
    prefix: &Path,
    options: &Options,
    fill: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<PathBuf> {
    if !is_complete(prefix) {
        let lock = lock(prefix, options)
            .map_err(|e| io::Error::other(format!("{}: {e}", prefix.display())))?;
        if !is_complete(prefix) {
            clear(prefix)?;
            fill(&lock)?;
            File::create(prefix.join(COMPLETE))?;
        }
    }
    Ok(prefix.join("bin"))
}

fn is_complete(prefix: &Path) -> bool {
    let is_there = |name| is_executable(&prefix.join("bin").join(name));
    prefix.join(COMPLETE).exists()
        && [ETCD, API_SERVER, CONTROLLER_MANAGER]
            .into_iter()
            .all(is_there)
}

fn lock(prefix: &Path, options: &Options) -> io::Result<File> {
    fs::create_dir_all(prefix.parent().unwrap_or(prefix))?;
    let lock = File::create(prefix.with_added_extension("lock"))?;
    if lock.try_lock().is_err() {
        options.report("waiting for another run to install Kubernetes");
        lock.lock()?;
    }
    Ok(lock)
}

fn clear(prefix: &Path) -> io::Result<()> {
    match fs::remove_dir_all(prefix) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

fn fill(prefix: &Path, version: &Version, lock: &File, options: &Options) -> io::Result<()> {
    let announce = |from: &str| {
        let place = prefix.display();
        options.report(&format!(
            "installing Kubernetes {version} and etcd from {from} into {place}, once"
        ));
    };
    let mut earlier = String::new();
    if let Some(program) = conda::find() {
        announce("conda-forge");
        match conda::install(&program, prefix, version, lock) {
            Ok(()) => return Ok(()),
            Err(error) => earlier = format!("{error}\nthen "),
        }
        clear(prefix)?;
    }
    announce("their releases");
    let downloaded = Releases::official().and_then(|r| r.download(version, &prefix.join("bin")));
    downloaded.map_err(|error| io::Error::other(format!("{earlier}{error}")))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn write_programs(prefix: &Path) -> io::Result<()> {
        fs::create_dir_all(prefix.join("bin"))?;
        for name in [ETCD, API_SERVER, CONTROLLER_MANAGER] {
            let file = File::create(prefix.join("bin").join(name))?;
            file.set_permissions(fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    #[test]
    fn racing_runs_install_once() {
        let cache = tempfile::tempdir().unwrap();
        let (prefix, installs) = (cache.path().join("1.34.3"), AtomicUsize::new(0));
        let run = || {
            let fill = |_: &File| {
                installs.fetch_add(1, Ordering::SeqCst);
                write_programs(&prefix)
            };
            assert!(
                once(&prefix, &Options::default(), fill)
                    .unwrap()
                    .join(ETCD)
                    .exists()
            );
        };
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(run))));
        assert_eq!(installs.into_inner(), 1);
    }

    #[test]
    fn interrupted_install_is_done_again_from_nothing() {
        let cache = tempfile::tempdir().unwrap();
        let (prefix, options) = (cache.path().join("1.34.3"), Options::default());
        let interrupted = |_: &File| write_programs(&prefix).and(Err(io::Error::other("killed")));
        assert!(once(&prefix, &options, interrupted).is_err());
        assert!(!is_complete(&prefix));
        let again = |_: &File| {
            assert!(!prefix.exists());
            write_programs(&prefix)
        };
        once(&prefix, &options, again).unwrap();
        assert!(is_complete(&prefix));
    }
}
