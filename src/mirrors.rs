//! `--mirror`, which every command that fetches takes.
//!
//! It is added to the commands here and not in each one's `Args`, so that a new command has it too.

use std::ffi::OsStr;

use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};
use secateur_source::{Mirror, Mode, Options};

use crate::terminal::shell_word;

const FLAG: &str = "mirror";
const NEVER_FETCH: [&str; 6] = ["completions", "crds", "init", "man", "sandbox", "why"];

pub(crate) fn add_flag(program: Command) -> Command {
    let flag = Arg::new(FLAG)
        .long(FLAG)
        .value_name("FROM=TO")
        .action(ArgAction::Append)
        .value_parser(Parser)
        .help_heading("Sources")
        .help("Fetch from TO whatever has a URL that starts with FROM; it may be repeated");
    program.mut_subcommands(|command| {
        if NEVER_FETCH.contains(&command.get_name()) {
            command
        } else {
            command.arg(flag.clone())
        }
    })
}

/// Makes the mirrors on the command line hold for every fetch of this process.
pub(crate) fn adopt(matches: &ArgMatches) {
    let given = matches
        .subcommand()
        .and_then(|(_, it)| it.try_get_many::<Mirror>(FLAG).ok()?);
    Options::set_default_mirrors(given.into_iter().flatten().cloned().collect());
}

/// As they would be typed, each after a space, and without any login.
pub(crate) fn flags() -> String {
    let mirrors = Options::new(Mode::User).mirrors.into_iter();
    mirrors
        .map(|it| format!(" --{FLAG} {}", shell_word(&it.to_string())))
        .collect()
}

/// clap's own error would repeat the value, which may hold a password.
#[derive(Clone)]
struct Parser;

impl TypedValueParser for Parser {
    type Value = Mirror;

    fn parse_ref(
        &self,
        command: &Command,
        _: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Mirror, clap::Error> {
        let parsed = value.to_string_lossy().parse();
        parsed.map_err(|error| {
            command
                .clone()
                .error(ErrorKind::InvalidValue, format!("--{FLAG}: {error}"))
        })
    }
}
