//! What happens only on a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::{Api, Project, Run, assert_says, config_map, namespace};

/// A program whose input and output are a pseudo-terminal.
pub(crate) struct Terminal {
    child: Child,
    keyboard: File,
    screen: Vec<u8>,
}

impl Terminal {
    pub(crate) fn start(mut command: Command) -> Self {
        let keyboard =
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&keyboard)
            .and_then(|()| unlockpt(&keyboard))
            .unwrap();
        let name = ptsname(&keyboard, Vec::new())
            .unwrap()
            .into_string()
            .unwrap();
        let device = || File::options().read(true).write(true).open(&name).unwrap();
        command
            .env("TERM", "xterm")
            .stdin(device())
            .stdout(device())
            .stderr(device());
        Self {
            child: command.spawn().unwrap(),
            keyboard: keyboard.into(),
            screen: Vec::new(),
        }
    }

    /// Reads until the screen shows `text`, or the program has ended.
    fn read_until(&mut self, text: &str) -> String {
        let mut chunk = [0; 4096];
        while !String::from_utf8_lossy(&self.screen).contains(text) {
            match self.keyboard.read(&mut chunk) {
                Ok(length @ 1..) => self.screen.extend(&chunk[..length]),
                _ => break,
            }
        }
        String::from_utf8_lossy(&self.screen).into_owned()
    }

    fn answer(mut self, line: &str) -> (Option<i32>, String) {
        assert_says(&self.read_until("[y/N"), &["Delete 1 object?"]);
        writeln!(self.keyboard, "{line}").unwrap();
        self.finish()
    }

    pub(crate) fn finish(mut self) -> (Option<i32>, String) {
        let screen = self.read_until("\0");
        (self.child.wait().unwrap().code(), screen)
    }
}

fn about_to_prune(name: &str) -> Project {
    let project = Project::on_cluster(name);
    project.release(&[
        config_map("one", "a"),
        config_map("two", "a"),
        namespace(&format!("{name}-data")),
    ]);
    project.succeeds("apply engine.yaml");
    project.release(&[config_map("one", "b")]);
    project
}

#[test]
fn nothing_is_written_until_the_answer_is_yes() {
    let (api, project) = (Api::shared(), about_to_prune("question"));
    let start = || Terminal::start(project.command("apply engine.yaml --no-wait"));
    assert_eq!(start().answer("").0, Some(1));

    let mut interrupted = start();
    interrupted.read_until("[y/N");
    let kill = format!("kill -INT {}", interrupted.child.id());
    Run::of(project.program("sh").args(["-c", &kill])).exits(0);
    assert_eq!(interrupted.finish().0, Some(130));
    assert_eq!(
        api.get(&project.object("configmaps", "one")).unwrap()["data"]["key"],
        "a"
    );

    assert_eq!(start().answer("y").0, Some(0));
    assert!(api.uid(&project.object("configmaps", "two")).is_none());
    assert!(api.uid("/api/v1/namespaces/question-data").is_some());
}

#[test]
fn answer_all_approves_the_holds() {
    let project = about_to_prune("all-of-it");
    let (code, screen) =
        Terminal::start(project.command("apply engine.yaml --no-wait")).answer("all");
    assert_eq!(code, Some(0), "{screen}");
    assert!(
        Api::shared()
            .uid("/api/v1/namespaces/all-of-it-data")
            .is_none()
    );
}

#[test]
fn yes_skips_the_question_and_notes_are_shown() {
    let project = about_to_prune("no-question");
    project.write("charts/web/templates/NOTES.txt", "Open {{ .Release.Name }}");
    let (code, screen) = Terminal::start(project.command("apply engine.yaml --yes")).finish();
    assert_eq!(code, Some(0), "{screen}");
    assert_says(&screen, &["Open web", "1 pruned, 1 held"]);
}

#[test]
fn no_color_turns_colour_off() {
    let project = about_to_prune("colour");
    let is_coloured = |command| Terminal::start(command).finish().1.contains('\u{1b}');
    assert!(is_coloured(project.command("plan engine.yaml")));
    let mut plain = project.command("plan engine.yaml");
    plain.env("NO_COLOR", "1");
    assert!(!is_coloured(plain));
}
