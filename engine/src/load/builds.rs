//! Keeps Kustomize builds from one run of the controller to the next.
//!
//! A build is a function of the answers that its [`Host`] gives. So its questions are noted, and
//! the next load asks them again, with its own source, rights and keys. If every answer is the
//! same, so is the output, and nothing has to be parsed, patched or rendered.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use secateur_inventory::sha256;
use secateur_kustomize::{Cause, Entry, Host};
use secateur_renderer::Chart;

use super::folders::bare_package;
use crate::Error;
use crate::recent::{Packed, Recent};

/// About what a noted question takes, with its texts.
const QUESTION_BYTES: usize = 160;

type Digest = [u8; 32];
/// The YAML of the objects, by the file that they came from.
pub(super) type Output = BTreeMap<String, String>;

/// The builds that were used last, of all Engines. Clones share them.
#[derive(Clone)]
#[non_exhaustive]
pub struct BuildCache {
    builds: Recent<Digest, Build>,
    on_build: Arc<dyn Fn() + Send + Sync>,
}

struct Build {
    /// In order, each with the digest of its answer.
    asked: Vec<(Question, Digest)>,
    output: Packed,
}

/// One call of a [`Host`]. Folders are numbered in the order in which they were reached.
enum Question {
    RealPath(usize, String),
    Entry(usize, String),
    Enter(usize, String),
    Read(usize, String),
    Download(String),
    Repository(String, Option<String>),
    LocalChart(usize, String),
    RemoteChart(String, String, String),
}

impl BuildCache {
    /// `on_build` is called whenever a folder has to be built after all.
    pub fn new(on_build: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            builds: Recent::default(),
            on_build: Arc::new(on_build),
        }
    }

    /// What `build` gives for the folder `top`, which it knows by the number that it is passed.
    ///
    /// `place` only picks the earlier build to compare with. Any would be safe.
    pub(super) fn output<H: Host>(
        &self,
        place: &str,
        host: &H,
        top: H::Folder,
        build: impl FnOnce(&Recorder<H>, usize) -> Result<Output, Error>,
    ) -> Result<Output, Error> {
        let (key, mut recorder) = (sha256([place]), Recorder::new(host, top));
        let same = (self.builds.get(&key)).filter(|it| recorder.is_answered_alike(&it.asked));
        if let Some(output) = same.and_then(|it| it.output.unpack()) {
            return Ok(output);
        }
        (self.on_build)();
        recorder.start_over();
        let built = build(&recorder, 0)?;
        if let Some(output) = Packed::of(&built) {
            let asked = recorder.asked.into_inner();
            let bytes = output.bytes() + asked.len() * QUESTION_BYTES;
            self.builds.insert(key, Build { asked, output }, bytes);
        }
        Ok(built)
    }
}

/// Passes each question on to the real host, and notes it.
pub(super) struct Recorder<'a, H: Host> {
    host: &'a H,
    folders: RefCell<Vec<H::Folder>>,
    asked: RefCell<Vec<(Question, Digest)>>,
}

impl<'a, H: Host> Recorder<'a, H> {
    fn new(host: &'a H, top: H::Folder) -> Self {
        Self {
            host,
            folders: RefCell::new(vec![top]),
            asked: RefCell::default(),
        }
    }

    fn start_over(&mut self) {
        self.folders.get_mut().truncate(1);
        self.asked.get_mut().clear();
    }

    /// It stops at the first answer that differs, so it asks nothing that a build would not.
    fn is_answered_alike(&self, earlier: &[(Question, Digest)]) -> bool {
        earlier.iter().all(|(question, before)| {
            match question {
                Question::RealPath(at, path) => drop(self.real_path(at, path)),
                Question::Entry(at, path) => drop(self.entry(at, path)),
                Question::Enter(at, path) => drop(self.enter(at, path)),
                Question::Read(at, path) => drop(self.read(at, path)),
                Question::Download(url) => drop(self.download(url)),
                Question::Repository(url, at) => drop(self.repository(url, at.as_deref())),
                Question::LocalChart(at, path) => drop(self.local_chart(at, path)),
                Question::RemoteChart(url, name, at) => drop(self.remote_chart(url, name, at)),
            }
            let now = self.asked.borrow_mut().pop();
            now.is_some_and(|(_, now)| now == *before)
        })
    }

    /// A failure is an answer too: a build that cannot download an address tries it as a repository.
    fn note<T>(
        &self,
        question: Question,
        answer: Result<T, Cause>,
        digest: impl FnOnce(&T) -> Digest,
    ) -> Result<T, Cause> {
        let digest = match &answer {
            Ok(answer) => digest(answer),
            Err(cause) => sha256(["failed", &cause.to_string()]),
        };
        self.asked.borrow_mut().push((question, digest));
        answer
    }

    /// What is in the folder is learnt by later questions.
    fn reach(&self, question: Question, folder: Result<H::Folder, Cause>) -> Result<usize, Cause> {
        let folder = self.note(question, folder, |_| Digest::default())?;
        let mut folders = self.folders.borrow_mut();
        folders.push(folder);
        Ok(folders.len() - 1)
    }
}

impl<H: Host> Host for Recorder<'_, H> {
    type Folder = usize;

    /// Not noted: a label names the revision, and is only for messages.
    fn label(&self, at: &usize, path: &str) -> String {
        self.host.label(&self.folders.borrow()[*at], path)
    }

    fn real_path(&self, at: &usize, path: &str) -> Result<String, Cause> {
        let answer = self.host.real_path(&self.folders.borrow()[*at], path);
        let question = Question::RealPath(*at, path.into());
        self.note(question, answer, |it| sha256([it]))
    }

    fn entry(&self, at: &usize, path: &str) -> Result<Entry, Cause> {
        let answer = self.host.entry(&self.folders.borrow()[*at], path);
        let question = Question::Entry(*at, path.into());
        self.note(question, answer, |it| sha256([[*it as u8]]))
    }

    fn enter(&self, at: &usize, path: &str) -> Result<usize, Cause> {
        let folder = self.host.enter(&self.folders.borrow()[*at], path);
        self.reach(Question::Enter(*at, path.into()), folder)
    }

    fn read(&self, at: &usize, path: &str) -> Result<Bytes, Cause> {
        let answer = self.host.read(&self.folders.borrow()[*at], path);
        self.note(Question::Read(*at, path.into()), answer, |it| sha256([it]))
    }

    fn download(&self, url: &str) -> Result<Bytes, Cause> {
        let answer = self.host.download(url);
        self.note(Question::Download(url.into()), answer, |it| sha256([it]))
    }

    fn repository(&self, url: &str, revision: Option<&str>) -> Result<usize, Cause> {
        let question = Question::Repository(url.into(), revision.map(Into::into));
        self.reach(question, self.host.repository(url, revision))
    }

    fn local_chart(&self, at: &usize, path: &str) -> Result<Chart, Cause> {
        let answer = self.host.local_chart(&self.folders.borrow()[*at], path);
        self.note(Question::LocalChart(*at, path.into()), answer, chart_digest)
    }

    fn remote_chart(&self, repository: &str, name: &str, version: &str) -> Result<Chart, Cause> {
        let answer = self.host.remote_chart(repository, name, version);
        let question = Question::RemoteChart(repository.into(), name.into(), version.into());
        self.note(question, answer, chart_digest)
    }
}

fn chart_digest(chart: &Chart) -> Digest {
    bare_package(chart).digest("", "")
}
