//! Takes turns with kubectl at changing a kubeconfig.
//!
//! kubectl creates `FILE.lock` before it reads the file and removes it once it has written. Without
//! the same lock, its write could undo ours, and the user would be left with a spent refresh token.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::OidcError;

/// kubectl holds the lock only for one write, so one that lasts this long was left by a crash.
const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(20);

/// Released when dropped.
pub(super) struct Lock(PathBuf);

impl Lock {
    /// Links in `kubeconfig` are not resolved, since kubectl does not resolve them either.
    pub(super) async fn take(kubeconfig: &Path) -> Result<Self, OidcError> {
        let lock = kubeconfig.with_added_extension("lock");
        let deadline = Instant::now() + PATIENCE;
        while let Err(cause) = File::create_new(&lock) {
            if cause.kind() != ErrorKind::AlreadyExists {
                let path = kubeconfig.to_owned();
                return Err(OidcError::Unsaved { path, cause });
            }
            if Instant::now() >= deadline {
                return Err(OidcError::Locked(lock));
            }
            sleep(PAUSE).await;
        }
        Ok(Self(lock))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // If it stays, the next writer's error names it.
        let _ = fs::remove_file(&self.0);
    }
}
