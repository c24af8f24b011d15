//! Runs Tera templates in a child process. Tera keeps no account of steps or memory, so ending its
//! process is the only way to enforce a limit.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{self, Command, ExitCode, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use super::{Batch, Texts, render};
use crate::limits::{TERA_MEMORY, TERA_SECONDS, THREAD_STACK};

const EXIT_MEMORY: i32 = 3;
const EXIT_TIME: i32 = 4;

static ARGUMENT: OnceLock<&'static str> = OnceLock::new();

/// From now on, Tera files are rendered by running this same program with `argument`, to which it
/// must respond by calling [`serve_tera`].
pub fn isolate_tera(argument: &'static str) {
    ARGUMENT.get_or_init(|| argument);
}

/// The child's side of [`isolate_tera`]: reads templates from stdin, writes their output to stdout,
/// and ends the process if it passes a limit.
pub fn serve_tera() -> ExitCode {
    let serve = || -> io::Result<()> {
        let mut input = Vec::new();
        io::stdin().read_to_end(&mut input)?;
        let batches: Vec<Batch> = serde_json::from_slice(&input)?;
        io::stdout().write_all(&serde_json::to_vec(&render(&batches))?)?;
        io::stdout().flush()
    };
    thread::spawn(enforce_limits);
    match thread::Builder::new()
        .stack_size(THREAD_STACK)
        .spawn(serve)
        .map(|worker| worker.join())
    {
        Ok(Ok(Ok(()))) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn enforce_limits() {
    let started = Instant::now();
    while started.elapsed().as_secs() < TERA_SECONDS {
        if resident_bytes().is_some_and(|bytes| bytes > TERA_MEMORY) {
            process::exit(EXIT_MEMORY);
        }
        thread::sleep(Duration::from_millis(2));
    }
    process::exit(EXIT_TIME);
}

/// Known on Linux only.
fn resident_bytes() -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    line.trim_end_matches("kB")
        .trim()
        .parse::<usize>()
        .ok()?
        .checked_mul(1024)
}

pub(super) fn run(batches: &[Batch]) -> Texts {
    match (ARGUMENT.get(), batches.first()) {
        (Some(argument), Some(first)) => {
            let failed = |problem| Err(format!("the Tera files in {} {problem}", first.base_path));
            match run_apart(argument, batches) {
                Ok(Ok(texts)) => texts,
                Ok(Err(Some(EXIT_MEMORY))) => failed(format!(
                    "need more than {} MiB, which is the limit",
                    TERA_MEMORY >> 20
                )),
                Ok(Err(Some(EXIT_TIME))) => failed(format!(
                    "take more than {TERA_SECONDS} s, which is the limit"
                )),
                Ok(Err(_)) => failed("ran out of memory or stack, or were interrupted".to_owned()),
                Err(error) => failed(format!("could not be given a process: {error}")),
            }
        }
        _ => render(batches),
    }
}

/// The inner error is the exit code.
fn run_apart(argument: &str, batches: &[Batch]) -> io::Result<Result<Texts, Option<i32>>> {
    // This link still works after the program's file is replaced.
    let running = PathBuf::from("/proc/self/exe");
    let program = if running.exists() {
        running
    } else {
        env::current_exe()?
    };
    let input = serde_json::to_vec(batches)?;
    let mut command = Command::new(program);
    command
        .arg(argument)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // If it ends before it has read everything, its exit code says why.
        let _ = stdin.write_all(&input);
    }
    let output = child.wait_with_output()?;
    if output.status.success() {
        Ok(Ok(serde_json::from_slice(&output.stdout)?))
    } else {
        Ok(Err(output.status.code()))
    }
}
