//! Installs the programs from conda-forge. This is tried first if the user has conda, mamba or
//! micromamba.

use std::env;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Version, candidates, is_executable, search_path};

pub(super) fn find() -> Option<PathBuf> {
    let folders = search_path();
    let on_path = ["micromamba", "mamba", "conda"].map(|name| candidates(&folders, name).next());
    // Their shell hooks define a function and these variables, and may add nothing to PATH.
    let hooked = ["MAMBA_EXE", "CONDA_EXE"].map(|name| env::var_os(name).map(PathBuf::from));
    let mut programs = on_path.into_iter().chain(hooked).flatten();
    programs.find(|program| is_executable(program))
}

pub(super) fn install(
    program: &Path,
    prefix: &Path,
    version: &Version,
    lock: &File,
) -> io::Result<()> {
    let output = Command::new(program)
        .args(["create", "--yes", "--quiet", "--override-channels"])
        .args(["--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args([&format!("kubernetes-server={version}"), "etcd"])
        // The lock lasts while any process has the file open, so it covers an installer that outlives us.
        .stdin(lock.try_clone()?)
        .output()?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let message = format!("{} failed: {}", program.display(), said.trim());
    Err(io::Error::other(message))
}
