//! The tokio runtime, which only the commands that need it start, and the signals that end it.
//!
//! `cli` runs most commands through [`interruptible`]. `controller`, `sandbox` and `ui` have their own
//! way to shut down, so they use [`run`] and listen for [`Signals`] themselves.

use std::process;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use secateur_applier::Stop;
use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::{Error, Result};
use crate::terminal;

/// How long a run that is writing gets to release its Lease.
const GRACE: Duration = Duration::from_secs(5);

/// Set by a signal. The options of every run share it, so a whole fleet stops together.
pub(crate) static STOP: LazyLock<Stop> = LazyLock::new(Stop::default);
static IS_WRITING: AtomicBool = AtomicBool::new(false);

/// Ctrl-C and SIGTERM. Once these are listened for, they no longer end the process by themselves.
pub(crate) struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub(crate) fn listen() -> Result<Self> {
        let listen = |kind| signal(kind).map_err(Error::system("listen for signals"));
        Ok(Self {
            interrupt: listen(SignalKind::interrupt())?,
            terminate: listen(SignalKind::terminate())?,
        })
    }

    /// Gives the exit code that a shell reports for the signal.
    pub(crate) async fn next(&mut self) -> u8 {
        tokio::select! {
            _ = self.interrupt.recv() => EXIT_INTERRUPTED,
            _ = self.terminate.recv() => EXIT_TERMINATED,
        }
    }
}

const EXIT_INTERRUPTED: u8 = 130;
pub(crate) const EXIT_TERMINATED: u8 = 143;

/// From here on, a signal ends the run through [`STOP`] rather than at once.
pub(crate) fn begin_writing() {
    IS_WRITING.store(true, Ordering::Relaxed);
}

/// Runs a command that a signal may end. That is safe: a record is written before its objects.
pub(crate) fn interruptible<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    run(async {
        let mut signals = Signals::listen()?;
        let (finished, mut has_finished) = tokio::sync::oneshot::channel();
        // A task of its own, since the command may be blocked on a question.
        let watcher = tokio::spawn(async move {
            let code = tokio::select! {
                biased;
                code = signals.next() => code,
                _ = &mut has_finished => return,
            };
            STOP.stop();
            if IS_WRITING.load(Ordering::Relaxed) {
                tokio::select! {
                    _ = has_finished => {}
                    _ = signals.next() => {}
                    () = tokio::time::sleep(GRACE) => {}
                }
            }
            terminal::say("\ninterrupted; running the command again is safe\n");
            process::exit(code.into());
        });
        let result = command.await;
        let _ = finished.send(());
        watcher.await?;
        result
    })
}

/// Runs a command on a new runtime, and leaves signals to it.
pub(crate) fn run<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = Builder::new_multi_thread().enable_all().build();
    let runtime = runtime.map_err(Error::system("start its threads"))?;
    let result = runtime.block_on(command);
    // A fetch that nobody waits for any more must not hold up the exit.
    runtime.shutdown_background();
    result
}
