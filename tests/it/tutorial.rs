//! The commands in docs/tutorial.md, run as they are printed, against the output that it shows.

use std::fs;
use std::net::TcpListener;

use crate::support::{Project, Run};

/// Printed before each block of commands, to tell their outputs apart.
const DIVIDER: &str = "--- next block ---";

/// Keeps fetched sources out of the user's cache, and stops the servers if a command fails.
const PREAMBLE: &str = r#"exec 2>&1
export XDG_CACHE_HOME="$PWD/../cache"
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
"#;

/// Each block of commands, with the output that the page shows after it, if any.
fn steps(page: &str) -> Vec<(&str, &str)> {
    let mut steps = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => steps.push((commands, "")),
            ("text", output) => steps.last_mut().unwrap().1 = output,
            (language, _) => panic!("nothing checks a block of {language}"),
        }
    }
    steps
}

/// Whether a line is the one that the page shows, where `…` stands for any text.
fn fits(line: &str, shown: &str) -> bool {
    let Some((start, rest)) = shown.split_once('…') else {
        return line == shown;
    };
    line.strip_prefix(start).is_some_and(|line| {
        let mut tails = (0..=line.len()).filter_map(|at| line.get(at..));
        tails.any(|tail| fits(tail, rest))
    })
}

/// Output is aligned in columns, whose widths depend on what the page leaves out.
fn lines(text: &str) -> impl Iterator<Item = String> {
    let words = text.lines().map(|it| Vec::from_iter(it.split_whitespace()));
    words
        .map(|words| words.join(" "))
        .filter(|line| !line.is_empty() && line != "…")
}

#[test]
fn the_tutorial_prints_what_it_shows() {
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let page = fs::read_to_string(Project::shipped("docs/tutorial.md")).unwrap();
    let page = page.replace("9418", &free.unwrap().port().to_string());
    let steps = steps(&page);

    // The first block opens a shell in a sandbox, and the reader types the others into it.
    let ((opening, _), typed) = steps.split_first().unwrap();
    let mut script = String::from(PREAMBLE);
    for (commands, _) in typed {
        script += &format!("echo '{DIVIDER}'\n{commands}");
    }
    let project = Project::offline();
    project.write("typed", script);
    let opening = format!("{} -e ../typed", opening.trim_end());
    let binaries = Project::binary().parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let mut shell = project.program("bash");
    let run = Run::of(shell.env("PATH", path).args(["-ec", &opening])).exits(0);

    let outputs = Vec::from_iter(run.stdout.split(DIVIDER).skip(1));
    assert_eq!(outputs.len(), typed.len());
    for ((commands, shown), output) in typed.iter().zip(outputs) {
        let mut printed = lines(output);
        for line in lines(shown) {
            assert!(
                printed.any(|it| fits(&it, &line)),
                "{commands}did not print, in its place: {line}\n{output}"
            );
        }
    }
}
