//! The tokio runtime, which only the commands that need it start.

use tokio::runtime::Builder;

use crate::error::{Error, Result};
use crate::output::terminal;

pub(crate) const EXIT_INTERRUPTED: u8 = 130;

/// Runs a command that Ctrl-C ends at once. That is safe: a record is written before its objects.
pub(crate) fn interruptible<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    run(async {
        // A task of its own, since the command may be blocked on a question.
        tokio::spawn(async {
            if tokio::signal::ctrl_c().await.is_ok() {
                terminal::say("\ninterrupted; running the command again is safe\n");
                std::process::exit(EXIT_INTERRUPTED.into());
            }
        });
        command.await
    })
}

pub(crate) fn run<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = Builder::new_multi_thread().enable_all().build();
    let runtime = runtime.map_err(Error::system("start its threads"))?;
    let result = runtime.block_on(command);
    // A fetch that nobody waits for any more must not hold up the exit.
    runtime.shutdown_background();
    result
}
