//! Child processes and a scratch folder that cannot outlive this process, however it ends.
//!
//! Two shells each wait for a pipe to close. Only this process holds the first, whose shell then
//! kills the children's process group. The children hold the second too, so its shell removes the
//! folder once nothing can write there. Neither is in the terminal's group, so Ctrl-C spares them.

use std::fs::{self, File, Permissions};
use std::io::{self, PipeWriter};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::Error;

const LOG_LINES: usize = 12;

pub(crate) struct Supervisor {
    folder: PathBuf,
    // Dropped in this order: kill, then sweep.
    killer: Watcher,
    sweeper: Watcher,
}

/// A shell that runs a script when its pipe closes.
struct Watcher {
    // Dropped in this order: close the pipe, then wait for the script.
    pipe: PipeWriter,
    shell: Awaited,
}

struct Awaited(Child);

/// Killed on drop.
pub(crate) struct Process {
    pub(crate) name: &'static str,
    child: Child,
    log: PathBuf,
}

impl Supervisor {
    pub(crate) fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("secateur-sandbox-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let sweeper = Watcher::start(r#"command -p rm -rf -- "$1""#, folder.path())?;
        Ok(Self {
            killer: Watcher::start("kill -s KILL 0", folder.path())?,
            sweeper,
            folder: folder.keep(),
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Runs the command in the scratch folder, with its output in `NAME.log` there.
    pub(crate) fn spawn(&self, name: &'static str, mut command: Command) -> Result<Process, Error> {
        let log = self.folder.join(format!("{name}.log"));
        let mut start = || {
            let output = File::create(&log)?;
            command
                .current_dir(&self.folder)
                .process_group(self.killer.shell.0.id().cast_signed())
                .stdin(self.sweeper.pipe.try_clone()?)
                .stdout(output.try_clone()?)
                .stderr(output)
                .spawn()
        };
        let child = start().map_err(|cause| Error::system(format!("run {name}"), cause))?;
        Ok(Process { name, child, log })
    }
}

impl Watcher {
    fn start(script: &str, folder: &Path) -> io::Result<Self> {
        let (reader, pipe) = io::pipe()?;
        let shell = Command::new("/bin/sh")
            .arg("-c")
            .arg(format!("trap '' HUP INT TERM; read -r _; {script}"))
            .arg("secateur-sandbox")
            .arg(folder)
            .process_group(0)
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let shell = Awaited(shell);
        Ok(Self { pipe, shell })
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

impl Process {
    pub(crate) fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub(crate) fn log_tail(&self) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
