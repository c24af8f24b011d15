//! The `secateur` binary: arguments, output and progress.
//!
//! The work is done in the library crates. `cli` parses the command line and starts one of
//! `commands`. Most of those reach a cluster through `secateur_operations`, run once for each
//! context through `fleet`, and print through `terminal`.

mod arguments;
mod cli;
mod commands;
mod engine_yaml;
mod error;
mod fleet;
mod mirrors;
mod progress;
mod runtime;
mod saved_plan;
mod template;
mod terminal;
mod warnings;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Makes this process the one that renders another's Tera files.
const SERVE_TERA: &str = "--serve-tera";

fn main() -> ExitCode {
    if std::env::args_os()
        .nth(1)
        .is_some_and(|first| first == SERVE_TERA)
    {
        return secateur_renderer::serve_tera();
    }
    secateur_renderer::isolate_tera(SERVE_TERA);
    let command = match cli::parse() {
        Ok(command) => command,
        // clap would exit with 2, which `plan --detailed-exitcode` gives another meaning.
        Err(usage) => {
            let _ = usage.print();
            return u8::from(usage.use_stderr()).into();
        }
    };
    command.run().unwrap_or_else(|error| {
        terminal::say_error(&error);
        ExitCode::FAILURE
    })
}
